//! How a note looks in a list, in review and after a change.

use anyhow::Result;

use crate::base::{clock, platform, text};
use crate::cli::screen::{self, Screen, Tone};
use crate::model::guard::{GuardAction, Patterns};
use crate::model::lesson::Kind;
use crate::notes::card::Standing;
use crate::ops::notes::Changed;
use crate::views::notes::{GuardView, NoteList, NoteView};

pub fn warn_of(skipped: &[String]) {
    for problem in skipped {
        screen::warn(&format!("skipped {}", platform::without_home(problem)));
    }
}

pub fn list(screen: &mut Screen, list: &NoteList, if_empty: &str) -> Result<()> {
    warn_of(&list.skipped);
    screen.report(&list.notes, |screen, notes| {
        if notes.is_empty() {
            screen.line(if_empty);
        }
        for one in notes {
            note(screen, one);
        }
        if notes.iter().any(|note| note.standing == Standing::Held) {
            screen.blank();
            screen.paragraph(
                "`notes review` goes through what is held. `notes accept ID` or `notes retire ID` \
                 decides on one.",
            );
        }
    })
}

/// Says what was done to each note, and shows it as it is now.
pub fn changes(screen: &mut Screen, done: &str, changed: &[Changed]) -> Result<()> {
    screen.report(&changed, |screen, changed| {
        for one in *changed {
            change(screen, done, one);
        }
    })
}

pub fn change(screen: &mut Screen, done: &str, changed: &Changed) {
    let view = &changed.note;
    let done = if view.standing == Standing::Applied {
        "Done"
    } else {
        done
    };
    screen.labelled(Tone::Good, &format!("{done}: "), headline(view));
    facts(screen, view);
    for id in &changed.retired {
        screen.toned(Tone::Faint, format!("  out of use: {id}"));
    }
}

pub fn summary(screen: &mut Screen, note: &NoteView) {
    screen.paragraph(headline(note));
    facts(screen, note);
}

pub fn note(screen: &mut Screen, note: &NoteView) {
    summary(screen, note);
    if note.standing == Standing::Held {
        grounds(screen, note);
    }
}

pub fn kind(kind: Kind) -> String {
    kind.to_string().replace('_', " ")
}

/// The rule where the title is only its start, and else the title.
fn headline(note: &NoteView) -> &str {
    if note.rule.starts_with(note.title.trim_end_matches('…')) {
        &note.rule
    } else {
        &note.title
    }
}

/// What stands under the headline. That includes the rule, which is what an agent is told.
fn facts(screen: &mut Screen, note: &NoteView) {
    let mut facts = vec![
        note.project_id.clone().unwrap_or_else(|| "global".into()),
        clock::relative(note.updated, clock::now()),
    ];
    if !note.rule.is_empty() {
        facts.insert(1, text::counted(note.proof_count, "proof"));
    }
    for (holds, word) in [
        (note.pinned, "pinned".into()),
        (note.by_person, "yours".into()),
        (note.speculative, "speculative".into()),
        (note.kind != Kind::Note, kind(note.kind)),
        (note.standing != Standing::Live, note.standing.to_string()),
    ] {
        if holds {
            facts.push(word);
        }
    }
    if !note.rule.is_empty() && headline(note) != note.rule {
        screen.labelled(Tone::Faint, "  rule: ", &note.rule);
    }
    if let Some(view) = &note.guard {
        guard(screen, view);
    }
    screen.toned(Tone::Faint, format!("  {}", note.id));
    screen.toned(Tone::Faint, format!("  {}", facts.join(" · ")));
}

/// What a guard stops: one line for its commands, and one for its edits.
pub fn guard(screen: &mut Screen, guard: &GuardView) {
    let label = match guard.action {
        GuardAction::Remind => "  reminds at: ",
        GuardAction::Block => "  blocks: ",
    };
    let Patterns {
        command,
        path,
        text,
    } = &guard.patterns;
    let either = |patterns: &[String]| format!("`{}`", patterns.join("` or `"));
    if !command.is_empty() {
        screen.labelled(Tone::Faint, label, either(command));
    }
    let edit = match (path.is_empty(), text.is_empty()) {
        (true, true) => return,
        (false, true) => format!("an edit of {}", either(path)),
        (true, false) => format!("an edit that adds {}", either(text)),
        (false, false) => format!("an edit of {} that adds {}", either(path), either(text)),
    };
    screen.labelled(Tone::Faint, label, edit);
}

/// What a person needs to decide on a held note.
fn grounds(screen: &mut Screen, note: &NoteView) {
    let mut field = |label: &str, value: &str| {
        screen.labelled(Tone::Faint, &format!("  {label}: "), value);
    };
    for (position, target) in note.targets.iter().enumerate() {
        let verb = match note.kind {
            Kind::Exception => "sets aside here",
            Kind::Merge if position == 0 && note.rule.is_empty() => "keeps",
            Kind::Merge => "merges",
            Kind::Guard => "guards",
            _ => "retires",
        };
        field(
            verb,
            target.rule.as_deref().unwrap_or("a note that has gone"),
        );
    }
    if !note.applies_when.is_empty() {
        field("applies when", &note.applies_when);
    }
    if let Some(evidence) = &note.evidence
        && !evidence.quote.is_empty()
    {
        field(&evidence.by, &format!("“{}”", evidence.quote));
    }
    if let Some(reason) = &note.reason {
        field("reason", reason);
    }
    if let Some(doubt) = &note.held_because {
        field("held because", doubt);
    }
}
