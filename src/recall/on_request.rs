//! The MCP tools `search` and `show`. They expose only the notes that recall may give to a session
//! in the agent's project.

use anyhow::{Context, Result};

use super::prompt;
use crate::app::App;
use crate::notes::file::render;
use crate::notes::for_agents;
use crate::notes::index::Index;
use crate::notes::index::card::Standing;
use crate::notes::index::database::{Database, NoteNumber};
use crate::notes::search::Query;
use crate::project::Project;
use crate::project::checkout::Checkout;
use crate::project::exclusion::Exclusion;
use crate::sys::text;

const MAX_FOUND: usize = 10;
/// The most characters that `show` returns in addition to the rule, which is never truncated.
const MAX_SHOWN_CHARS: usize = 8000;

fn readable_notes(
    exclusion: &Exclusion,
    database: &Database,
    project: Option<&Project>,
) -> Vec<NoteNumber> {
    for_agents::sendable(database, project, Standing::Live, exclusion).notes
}

pub fn search(app: &App, project: Option<&Project>, asked: &str) -> Result<String> {
    let words = prompt::searchable_text(asked)?;
    let query = Query::with_word_fallback(app.settings(), &app.notebook, &words, &[&words]);
    let index = Index::open(&app.notebook)?;
    let hits = index.with_database(|database| {
        let readable = readable_notes(&app.exclusion, database, project);
        query.search(database, &readable, MAX_FOUND)
    })?;
    let checkout = Checkout::at_hand(project);
    let mut lines = String::new();
    for hit in hits {
        // The note's file may have been moved since the index was opened.
        if let Ok(rule) = index.instruction(&hit.card, &app.scrubber)
            && let Some(remarks) = for_agents::remarks(&hit.card, &checkout)
        {
            let rule = for_agents::or_pointer(rule, &hit.card.id) + &app.scrubber.clean(&remarks);
            lines += &format!("- {rule} (id: {})\n", text::one_line(&hit.card.id.0));
        }
    }
    let mut answer = text::non_empty(lines).unwrap_or("No note matches.".into());
    if project.is_none() {
        answer = format!("{}\n{}", answer.trim_end(), NO_PROJECT_MESSAGE);
    }
    Ok(answer)
}

/// Returns the note's lesson as labelled lines, without details of the session that it came from.
pub fn show(app: &App, project: Option<&Project>, id: &str) -> Result<String> {
    let index = Index::open(&app.notebook)?;
    let cards = index.with_database(|it| it.cards(&readable_notes(&app.exclusion, it, project)))?;
    let card = cards.iter().find(|card| card.id.0 == id.trim());
    let card = card.context("this project has no note in use with that id")?;
    let remarks = for_agents::remarks(card, &Checkout::at_hand(project))
        .context("that note is about a file which this checkout lacks")?;
    let note = index.read(card)?;
    let lesson = &note.front.lesson;
    let rule = note.instruction(&app.scrubber) + &remarks;
    // Scrub the body in one piece, since a private span may cover several lines.
    let body = app.scrubber.clean(note.body());
    let more = render::searchable_lines(&body).join("\n");
    let mut shown = String::new();
    for (label, words) in [
        ("Rule", &rule),
        ("Applies when", &lesson.applies_when),
        ("Insight", &lesson.key_insight),
        ("Problem", &lesson.problem),
        ("Cause", &lesson.root_cause),
        ("Fix", &lesson.fix),
        ("More", &more),
    ] {
        let words = text::one_line(&app.scrubber.clean(words));
        if !shown.contains(&words) {
            shown += &format!("{label}: {words}\n");
        }
    }
    Ok(text::shorten(
        &shown,
        text::char_count(&rule) + MAX_SHOWN_CHARS,
    ))
}

pub const NO_PROJECT_MESSAGE: &str = "This server was started outside any project, so it has only the global notes. The user can start it with `--project DIR`.";
