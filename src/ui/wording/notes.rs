//! Formats a note's state as text.

use super::drain::relative;
use crate::guard::patterns::{GuardAction, Patterns};
use crate::notes::file::lesson::ProposalKind;
use crate::notes::index::card::Standing;
use crate::notes::report::stats::{EventCounts, Totals};
use crate::notes::report::{GuardView, NoteView, TargetView};
use crate::recall::OmissionReason;
use crate::recall::preview::CutNote;
use crate::sys::{platform, text};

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

/// Returns short labels for a note: its project, proofs and age, and any flags such as "pinned".
pub fn facts(note: &NoteView) -> Vec<String> {
    let mut facts = vec![
        note.project_id.clone().unwrap_or_else(|| "global".into()),
        relative(note.updated),
    ];
    if !note.rule.is_empty() {
        facts.insert(1, text::counted(note.proof_count, "proof"));
    }
    for (holds, word) in [
        (note.pinned, "pinned".into()),
        (note.by_person, "yours".into()),
        (note.speculative, "speculative".into()),
        (note.kind != ProposalKind::Note, kind(note.kind)),
        (note.standing != Standing::Live, note.standing.to_string()),
    ] {
        if holds {
            facts.push(word);
        }
    }
    facts
}

/// Describes a guard as pairs of verb and patterns: one for its commands, and one for its edits.
pub fn guard(guard: &GuardView) -> Vec<(&'static str, String)> {
    let verb = match guard.action {
        GuardAction::Remind => "reminds at",
        GuardAction::Block => "blocks",
    };
    let Patterns {
        command,
        path,
        text,
    } = &guard.patterns;
    let either = |patterns: &[String]| format!("`{}`", patterns.join("` or `"));
    let mut lines = Vec::new();
    if !command.is_empty() {
        lines.push((verb, either(command)));
    }
    let edit = match (path.is_empty(), text.is_empty()) {
        (true, true) => return lines,
        (false, true) => format!("an edit of {}", either(path)),
        (true, false) => format!("an edit that adds {}", either(text)),
        (false, false) => format!("an edit of {} that adds {}", either(path), either(text)),
    };
    lines.push((verb, edit));
    lines
}

/// Returns the verb for what a note does to its target at `position`, such as "merges".
pub fn verb_for_target(note: &NoteView, position: usize) -> &'static str {
    match note.kind {
        ProposalKind::Exception => "sets aside here",
        ProposalKind::Merge if position == 0 && note.rule.is_empty() => "keeps",
        ProposalKind::Merge => "merges",
        ProposalKind::Guard => "guards",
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
        if sessions > 0 {
            parts.push(format!("{event} {sessions}"));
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
        let line = format!("{times}; {heeded} heeded, {ignored} ignored");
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
    Some(match note.guard.as_ref().map(|guard| guard.action) {
        None => format!(
            "Telling the agent was not enough. Give it a guard: `reflect-drain guards add {id} --command 'PROGRAM ARGUMENT'`"
        ),
        Some(GuardAction::Remind) if counts.ignored > 0 => {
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
        OmissionReason::WeakMatch => "as too weak a match (1 is enough)".into(),
        OmissionReason::Outranked => "as others match better".into(),
        OmissionReason::Overridden => "as this project has an exception".into(),
        OmissionReason::Excluded => "as the `exclude` setting names this project".into(),
        OmissionReason::Held => "until you accept them (`reflect-drain notes review`)".into(),
    }
}
