//! What an agent reads when a guard fires.

use super::checker::FiredGuard;
use crate::guard::firing::MissingSteps;
use crate::guard::patterns::GuardAction;
use crate::notes::for_agents::pointer_to;
use crate::scrub::tags::{self, RECALL_TAG};
use crate::sys::text;

/// The limit on the rules in a message, low enough for every harness to pass the message on.
const RULES_BYTES: usize = 8000;

const AFTER_REMINDER: &str = "The user taught this in an earlier session, so follow it. Only if the \
                              user has asked for this very call, or the rule does not fit it, make \
                              it again unchanged and it will run.";
const AFTER_BLOCK: &str = "The user has blocked such calls, so trying again as things are will not \
                           help. Follow the rule and look for no way around it; if you cannot, ask \
                           the user.";
const AFTER_SEND_BACK: &str = "The user taught this in an earlier session, so follow it now. If the \
                               rule does not fit, say why and finish. You will not be sent back again.";
const WITHOUT_WORDS: &str =
    "Its words may not be sent. The user can read them with `reflect-drain guards list`.";

/// The reason for denying a call. Its first line is all that the user may see of it. A harness records
/// it as a tool's result, which is never learned from.
pub fn denial(fired: &[FiredGuard]) -> String {
    let is_blocked = fired.iter().any(|it| it.action == GuardAction::Block);
    let (verb, advice) = if is_blocked {
        ("blocked", AFTER_BLOCK)
    } else {
        ("paused", AFTER_REMINDER)
    };
    format!("reflect-drain {verb} this call. {}{advice}", rules(fired))
}

/// The context for a call that runs. Its tag keeps it from being learned again.
pub fn mention(fired: &[FiredGuard]) -> String {
    let opening = if fired.iter().any(|it| it.is_finding) {
        "reflect-drain: this is from an earlier session, and it bears on this call. A finding is the \
         agent's own, not the user's rule."
    } else {
        "reflect-drain: the user taught this in an earlier session, and it bears on this call."
    };
    format!("<{RECALL_TAG}>\n{opening}\n{}</{RECALL_TAG}>", rules(fired))
}

/// The words that send an agent back.
pub fn send_back(fired: &[FiredGuard]) -> String {
    let rules = rules(fired);
    format!("reflect-drain: not finished yet. {rules}{AFTER_SEND_BACK}")
}

/// Returns a line for each rule, followed by what is missing and by the note's id.
fn rules(fired: &[FiredGuard]) -> String {
    let mut lines = String::new();
    for (position, one) in fired.iter().enumerate() {
        let mut entry = format!("Rule: {WITHOUT_WORDS}\n");
        if one.may_be_told {
            let is_only_a_finding = one.is_finding && one.action == GuardAction::Mention;
            let label = if is_only_a_finding { "Finding" } else { "Rule" };
            entry = format!("{label}: {}\n", one.rule);
            for step in missing_steps(&one.missing) {
                entry += &format!("Missing: {step}.\n");
            }
            entry += &format!("(note {})\n", text::one_line(&one.id.0));
        }
        if entry.len() > RULES_BYTES {
            entry = format!("Rule: {}\n", pointer_to(&one.id));
        }
        if lines.len() + entry.len() > RULES_BYTES {
            lines += &format!("And {} more.\n", fired.len() - position);
            break;
        }
        lines += &tags::escape_tags(&entry);
    }
    lines
}

/// Describes each step that is missing.
pub fn missing_steps(missing: &MissingSteps) -> Vec<String> {
    let mut steps = Vec::new();
    let since = match &missing.edited[..] {
        [] => "in this session".to_owned(),
        edited => format!("since the last edit of {}", quoted(edited, "or")),
    };
    for pattern in &missing.unless_ran {
        steps.push(format!("`{pattern}` has not run {since}"));
    }
    if !missing.unless_edited.is_empty() {
        let files = quoted(&missing.unless_edited, "or");
        steps.push(format!("this session has made no edit of {files}"));
    }
    steps
}

/// Puts each pattern between backticks, and joins them with a word such as "or".
pub fn quoted(patterns: &[String], word: &str) -> String {
    format!("`{}`", patterns.join(&format!("` {word} `")))
}
