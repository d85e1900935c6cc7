//! Holds the rules that other members offer for review, for the repositories on this machine.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::app::App;
use crate::config::Settings;
use crate::hub::client::Hub;
use crate::hub::client::notes::{OfferedRule, repository_key};
use crate::notes::Notebook;
use crate::notes::edit::operations::Operations;
use crate::notes::file::front_matter;
use crate::notes::file::lesson::{Lesson, Provenance};
use crate::notes::index::Index;
use crate::notes::index::card::Card;
use crate::notes::learn::draft::Draft;
use crate::notes::learn::offer::{self, HoldOutcome};
use crate::notes::learn::quote::Speaker;
use crate::notes::undo::log::{Actor, Operation};
use crate::project::Project;
use crate::project::exclusion::Exclusion;
use crate::scrub::Scrubber;
use crate::session::record::folder::SessionRecords;
use crate::store::journal::QueueLock;
use crate::sys::{clock, text};

/// The most offers that one sync reads. Later syncs read the rest.
const OFFERS_PER_SYNC: i32 = 50;

/// Fetches offers and holds them for review. Returns the ids of the offers that were read, and the
/// number of notes that were newly held.
pub(super) fn hold(app: &App, hub: &mut Hub) -> Result<(Vec<i64>, usize)> {
    if !hub.has_offers()? {
        return Ok((Vec::new(), 0));
    }
    let repositories = repositories(&app.state.sessions, &app.notebook, &app.exclusion)?;
    let offers = hub.offers(&Vec::from_iter(repositories.keys()), OFFERS_PER_SYNC)?;
    if offers.is_empty() {
        return Ok((Vec::new(), 0));
    }
    let lock = QueueLock::take(&app.state)?;
    let mut notes = Operations::open(&app.notebook, Operation::new(Actor::Hub), &lock)?;
    let mut held = 0;
    for offer in &offers {
        if let Some(project) = repositories.get(&offer.repository)
            && hold_one(app.settings(), &app.scrubber, &mut notes, offer, project)?
        {
            held += 1;
        }
    }
    notes.finish()?;
    Ok((offers.iter().map(|offer| offer.id).collect(), held))
}

fn hold_one(
    settings: &Settings,
    scrubber: &Scrubber,
    notes: &mut Operations<'_>,
    offer: &OfferedRule,
    project: &Project,
) -> Result<bool> {
    let lesson = Lesson {
        applies_when: offer.applies_when.clone(),
        body: format!(
            "{}{}.",
            front_matter::OFFERED_BY,
            text::one_line(&offer.role)
        ),
        ..Lesson::of_rule(&offer.rule)
    };
    let provenance = Provenance {
        at: offer.at.min(clock::now()),
        ..Provenance::without_session(
            format!("offer-{}", offer.id),
            front_matter::HUB,
            Some(project.clone()),
        )
    };
    let Some(draft) = Draft::without_session(&lesson, Speaker::Nobody, &provenance, scrubber)
    else {
        return Ok(false);
    };
    let holding = offer::hold(notes, &draft, settings.review)?;
    Ok(matches!(holding, HoldOutcome::Held(_)))
}

/// Returns the repositories in which a session has been seen or a note is filed, by their
/// `repository_key`. Excluded projects are left out.
fn repositories(
    sessions: &SessionRecords,
    notebook: &Notebook,
    exclusion: &Exclusion,
) -> Result<BTreeMap<String, Project>> {
    let index = Index::open_read_only(notebook)?;
    let roots: BTreeSet<_> = index.cards().iter().filter_map(Card::root).collect();
    let mut projects: Vec<_> = roots
        .into_iter()
        .filter(|root| root.is_dir())
        .map(Project::of)
        .collect();
    for marker in sessions.all() {
        projects.extend(marker.first_seen.map(|seen| seen.project));
    }
    let mut by_key = BTreeMap::new();
    for project in projects {
        if let Some(key) = project.remote.as_deref().map(repository_key)
            && !by_key.contains_key(&key)
            && !exclusion.excludes_project(&project)
        {
            by_key.insert(key, project);
        }
    }
    Ok(by_key)
}
