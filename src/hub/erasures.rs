//! Exchanges erasures with the hub. This comes before any job or note is sent or received.
//!
//! Each machine cleans the hub when it first hears of an erasure, since it may have sent the text after
//! the last cleaning. It does so again if a restore has taken the erasure from the hub.

use std::path::Path;

use anyhow::{Context, Result};
use tracing::info;

use super::client::Hub;
use super::client::erasures::ErasedNote;
use super::client::notes::NoteRow;
use super::commands::share::shareable;
use crate::app::App;
use crate::erase::notes::{self, NoteFate};
use crate::erase::{self, records, target};
use crate::notes::file::note::Note;
use crate::session::erasures::{Erased, Erasure};
use crate::store::drain_lock::DrainLock;
use crate::sys::fault;

/// Makes this machine and the hub carry out each other's erasures. Returns whether there were any to do.
pub fn exchange(app: &App, hub: &mut Hub, lock: &DrainLock) -> Result<bool> {
    let file = &app.state.erasures;
    let known = file.load()?;
    let (mut done, mut received) = (Vec::new(), Vec::new());
    for row in hub.erasures(&known.erasures)? {
        if let Some(body) = &row.body {
            let erasure: Erasure =
                serde_json::from_str(body).context("an erasure on the hub cannot be read")?;
            received.push(Erasure {
                id: row.id,
                ..erasure
            });
        } else if row.is_done && !known.unfinished.contains(&row.id) {
            done.push(row.id);
        }
    }
    if received.is_empty() && done.len() == known.erasures.len() {
        return Ok(false);
    }
    // After a kill, the hub's flag is what says that the cleaning is still owed.
    for erasure in &received {
        hub.put_erasure(erasure, false)?;
    }
    // A restored hub may have given this machine its old rows, so what it has lost is done here again.
    let mut undone = known.erasures;
    undone.retain(|erasure| !done.contains(&erasure.id));
    file.add(&[undone, received].concat())?;
    erase::finish(app, lock)?;

    let mut owed = file.load()?.erasures;
    owed.retain(|erasure| !done.contains(&erasure.id));
    for erasure in &owed {
        hub.put_erasure(erasure, false)?;
    }
    fault::kill_point("erase-hub-told");
    clean(app, hub, &Erased::of(&owed))?;
    for erasure in &owed {
        hub.put_erasure(erasure, true)?;
    }
    info!("hub: carried out erasures={}", owed.len());
    Ok(true)
}

fn clean(app: &App, hub: &mut Hub, erased: &Erased) -> Result<()> {
    for job in hub.all_jobs()? {
        let place = job.project.as_ref().zip(job.origin.queued_at);
        if erased.sessions.has(&job.origin.session)
            || place.is_some_and(|(project, time)| target::is_erased(erased, project, time))
        {
            hub.withdraw(&job.id, true)?;
        }
    }
    hub.rewrite_texts(|json| records::in_json(json, erased))?;
    fault::kill_point("erase-hub-texts");
    let mut revision = 0;
    loop {
        let page = hub.notes_after(revision, None)?.rows;
        match page.last() {
            Some(last) if last.revision > revision => revision = last.revision,
            _ => return Ok(()),
        }
        let changed = Vec::from_iter(
            page.into_iter()
                .filter_map(|row| after_erasure(app, row, erased)),
        );
        if !changed.is_empty() {
            hub.erase_notes(&changed)?;
        }
    }
}

/// Returns what the erasure makes of a row, or `None` if it leaves the row as it is.
fn after_erasure(app: &App, row: NoteRow, erased: &Erased) -> Option<ErasedNote> {
    let written = row.text.as_ref()?;
    let text = match notes::fate(Path::new(&row.path), written, erased) {
        NoteFate::Unchanged => Some(written.clone()),
        NoteFate::Deleted => None,
        NoteFate::Rewritten(new) => Some(new),
    };
    let (folder, name) = row.path.split_once('/').unwrap_or_default();
    let deleted = match text {
        Some(_) => None,
        None => Note::parse(Path::new(&row.path), written.clone()).ok(),
    };
    let new = ErasedNote {
        offered_as: deleted.map(|note| shareable(&note, &note.instruction(&app.scrubber))),
        path: format!("{folder}/{}", notes::in_text(name, erased)),
        sidecar: row.sidecar.as_ref().map(|it| notes::in_yaml(it, erased)),
        id: row.id,
        revision: row.revision,
        text,
    };
    let is_renamed = !name.is_empty() && new.path != row.path;
    (is_renamed || new.text != row.text || new.sidecar != row.sidecar).then_some(new)
}
