//! Formats a note's state as text.

use super::drain::relative;
use crate::guard::StepDown;
use crate::guard::patterns::{GuardAction, Patterns};
use crate::notes::file::lesson::ProposalKind;
use crate::notes::guard::message::quoted;
use crate::notes::index::card::Standing;
use crate::notes::report::stats::{EventCounts, Totals};
use crate::notes::report::{GuardView, NoteView, TargetView};
use crate::recall::OmissionReason;
use crate::recall::preview::CutNote;
use crate::session::record::events::NoteEvent;
use crate::sys::{platform, text};

pub const LAPSED_ADVICE: &str = "A note about a file that has gone is given only in a checkout that has the \
                                 file. Edit or retire the note if the file is gone for good.";

pub fn kind(kind: ProposalKind) -> String {
    kind.to_string().replace('_', " ")
}

/// Returns the note's heading: its rule if the title is only the start of the rule, and otherwise
/// its title.
pub fn headline(note: &NoteView) -> &str {
    if note.rule.starts_with(note.title.trim_end_matches('…')) {
        &note.rule
    } else {
        &note.title
    }
}

/// Returns what a note tells an agent, or the title of a proposal that has no rule.
pub fn words(note: &NoteView) -> &str {
    if note.rule.is_empty() {
        &note.title
    } else {
        &note.rule
    }
}

pub fn project(note: &NoteView) -> &str {
    note.project_id.as_deref().unwrap_or("global")
}

/// Returns short labels for a note: its project, proofs and age, and any flags such as "pinned".
pub fn facts(note: &NoteView) -> Vec<String> {
    let mut facts = vec![project(note).to_owned(), relative(note.updated)];
    if !note.rule.is_empty() {
        facts.insert(1, text::counted(note.proof_count, "proof"));
    }
    facts.extend(states(note));
    facts
}

/// Returns what a list of one line for each note says about a note besides its rule.
pub fn flags(note: &NoteView) -> Vec<String> {
    let mut flags = states(note);
    if note.guard.is_some() && note.kind != ProposalKind::Guard {
        flags.push("guard".into());
    }
    flags
}

fn states(note: &NoteView) -> Vec<String> {
    let gone = text::one_line(&note.gone_files.join(" and no "));
    let mut states = Vec::new();
    for (holds, word) in [
        (note.pinned, "pinned".into()),
        (note.by_person, "yours".into()),
        (note.finding, "finding".into()),
        (note.speculative, "speculative".into()),
        (note.kind != ProposalKind::Note, kind(note.kind)),
        (note.standing != Standing::Live, note.standing.to_string()),
        (note.lapsed, "not given".into()),
        (!gone.is_empty(), format!("there is no {gone}")),
    ] {
        if holds {
            states.push(word);
        }
    }
    states
}

/// Says in one sentence what a guard does.
pub fn guard(guard: &GuardView) -> String {
    let (patterns, conditions) = (&guard.patterns, &guard.patterns.conditions);
    let verb = match guard.action {
        GuardAction::Mention => "Mentions the rule at",
        GuardAction::Remind => "Reminds at",
        GuardAction::Block => "Blocks",
    };
    let mut sentence = format!("{verb} {}", triggers(patterns, guard.action).join(" or "));
    if !conditions.branch.is_empty() {
        sentence += &format!(" on branch {}", quoted(&conditions.branch, "or"));
    }
    let fires_at_the_edit = patterns.finish && guard.action == GuardAction::Mention;
    if !conditions.edited.is_empty() && !fires_at_the_edit {
        sentence += &format!(", after an edit of {}", quoted(&conditions.edited, "or"));
    }
    if !conditions.except.is_empty() {
        sentence += &format!(", except for {}", quoted(&conditions.except, "and"));
    }
    let mut steps = Vec::new();
    if !conditions.unless_ran.is_empty() {
        let verb = if conditions.unless_ran.len() == 1 {
            "has"
        } else {
            "have"
        };
        let since = if conditions.edited.is_empty() {
            ""
        } else {
            " since"
        };
        steps.push(format!(
            "{} {verb} run{since}",
            quoted(&conditions.unless_ran, "and")
        ));
    }
    if !conditions.unless_edited.is_empty() {
        steps.push(format!(
            "{} was edited",
            quoted(&conditions.unless_edited, "or")
        ));
    }
    if !steps.is_empty() {
        sentence += &format!(", unless {}", steps.join(" or "));
    }
    sentence += match guard.stepped_down {
        None => ".",
        Some(StepDown::TooWide) => "; as a reminder it would have interrupted too often.",
        Some(StepDown::Overridden) => "; as a reminder it was overridden five sessions running.",
    };
    sentence
}

/// Describes each moment at which a guard fires.
fn triggers(patterns: &Patterns, action: GuardAction) -> Vec<String> {
    let mut triggers = Vec::new();
    if !patterns.command.is_empty() {
        triggers.push(quoted(&patterns.command, "or"));
    }
    if patterns.is_for_edits() {
        let mut edit = "an edit".to_owned();
        if !patterns.path.is_empty() {
            edit += &format!(" of {}", quoted(&patterns.path, "or"));
        }
        if !patterns.text.is_empty() {
            edit += &format!(" that adds {}", quoted(&patterns.text, "or"));
        }
        triggers.push(edit);
    }
    if !patterns.tool.is_empty() {
        triggers.push(format!("a call of {}", quoted(&patterns.tool, "or")));
    }
    match (patterns.finish, action) {
        (false, _) => {}
        (true, GuardAction::Mention) => {
            triggers.push(format!(
                "an edit of {}",
                quoted(&patterns.conditions.edited, "or")
            ));
        }
        (true, _) => triggers.push("the end of a turn".into()),
    }
    triggers
}

/// Says in how many sessions a guard has fired, and what came of that.
pub fn guard_record(counts: &EventCounts) -> String {
    let mut parts = Vec::new();
    if counts.reminded > 0 {
        let (heeded, overridden) = (counts.heeded, counts.ignored);
        let sessions = text::counted(counts.reminded, "session");
        parts.push(format!(
            "Fired in {sessions}: heeded in {heeded}, overridden in {overridden}."
        ));
    }
    if counts.mentioned > 0 {
        parts.push(format!(
            "Mentioned in {}.",
            text::counted(counts.mentioned, "session")
        ));
    }
    if parts.is_empty() {
        return "It has not fired yet.".into();
    }
    parts.join(" ")
}

/// Returns the verb for what a note does to its target at `position`, such as "merges".
pub fn verb_for_target(note: &NoteView, position: usize) -> &'static str {
    match note.kind {
        ProposalKind::Exception => "sets aside here",
        ProposalKind::Merge if position == 0 && note.rule.is_empty() => "keeps",
        ProposalKind::Merge => "merges",
        ProposalKind::Guard => "guards",
        ProposalKind::Rewording => "rewords",
        _ => "retires",
    }
}

pub fn target(target: &TargetView) -> &str {
    target.rule.as_deref().unwrap_or("a note that has gone")
}

/// Returns the labelled texts that the user needs, besides the targets, to review a held note.
pub fn review_details(note: &NoteView) -> Vec<(&str, String)> {
    let mut grounds = Vec::new();
    if !note.applies_when.is_empty() {
        grounds.push(("applies when", note.applies_when.clone()));
    }
    if let Some(evidence) = &note.evidence
        && !evidence.quote.is_empty()
    {
        grounds.push((&evidence.by, format!("“{}”", evidence.quote)));
    }
    if let Some(reason) = &note.reason {
        grounds.push(("reason", reason.clone()));
    }
    if let Some(doubt) = &note.held_because {
        grounds.push(("held because", doubt.clone()));
    }
    grounds
}

/// Formats the events that have occurred, each with its number of sessions.
pub fn event_counts(counts: &EventCounts) -> String {
    let mut parts = Vec::new();
    for (event, sessions) in counts.each() {
        match event {
            _ if sessions == 0 => {}
            NoteEvent::Ignored => parts.push(format!("overridden {sessions}")),
            _ => parts.push(format!("{event} {sessions}")),
        }
    }
    parts.join(" · ")
}

/// Formats the totals of all notes as labelled lines.
pub fn totals(totals: &Totals) -> Vec<(&'static str, String)> {
    let EventCounts {
        given,
        reminded,
        heeded,
        ignored,
        repeated,
        ..
    } = totals.counts;
    let mut lines = Vec::new();
    if given > 0 {
        lines.push(("Notes given", text::counted(given, "time")));
    }
    if reminded > 0 {
        let times = text::counted(reminded, "time");
        let line = format!("{times}; {heeded} heeded, {ignored} overridden");
        lines.push(("Guards fired", line));
    }
    if let Some(share) = totals.repeated_share {
        let (all, percent) = (totals.corrections, share * 100.0);
        let line = format!("{all}, of which {repeated} had to be repeated ({percent:.0}%)");
        lines.push(("Corrections", line));
    }
    lines
}

/// Suggests a guard, or a stricter guard, for a note in use whose lesson had to be repeated.
pub fn guard_suggestion(note: &NoteView) -> Option<String> {
    let counts = note.events?;
    if counts.repeated == 0 || note.standing != Standing::Live {
        return None;
    }
    let id = shlex::try_quote(&note.id.0).ok()?;
    let has_finish = note.guard.as_ref().is_some_and(|it| it.patterns.finish);
    Some(match note.guard.as_ref().map(|guard| guard.action) {
        None => format!(
            "Telling the agent was not enough. Give it a guard: `reflect-drain guards add {id} --command 'PROGRAM ARGUMENT'`"
        ),
        Some(GuardAction::Mention) => {
            format!("If a mention is not enough: `reflect-drain guards add {id} --remind`")
        }
        Some(GuardAction::Remind) if counts.ignored > 0 && !has_finish => {
            format!("If a reminder is not enough: `reflect-drain guards add {id} --block`")
        }
        Some(_) => return None,
    })
}

/// Groups the notes that recall left out by the text of the reason.
pub fn cut_by_reason(cut: &[CutNote]) -> Vec<(String, Vec<&CutNote>)> {
    let mut reasons: Vec<(String, Vec<&CutNote>)> = Vec::new();
    for note in cut {
        let reason = why_cut(&note.why);
        match reasons.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, notes)) => notes.push(note),
            None => reasons.push((reason, vec![note])),
        }
    }
    reasons
}

fn why_cut(why: &OmissionReason) -> String {
    match why {
        OmissionReason::NoRoom => "for want of room (a prompt may still find them)".into(),
        OmissionReason::GivenBefore => "as given before".into(),
        OmissionReason::SameAs(id) => format!("as the same rule as {id}"),
        OmissionReason::InRepository(file) => {
            format!("as the agent reads it in {}", platform::tilde(file))
        }
        OmissionReason::Changed => "as the file has just changed".into(),
        OmissionReason::FilesGone(files) => {
            format!("as this checkout has no {}", files.join(" and no "))
        }
        OmissionReason::WeakMatch => "as too weak a match (1 is enough)".into(),
        OmissionReason::Outranked => "as others match better".into(),
        OmissionReason::Overridden => "as this project has an exception".into(),
        OmissionReason::Excluded => "as the `exclude` setting names this project".into(),
        OmissionReason::Held => "until you accept them (`reflect-drain notes review`)".into(),
    }
}
