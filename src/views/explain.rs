//! One session's story: what became of it, or why it was never seen, and what happens next.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use crate::app::App;
use crate::base::clock::{self, Time};
use crate::base::{disk, platform, text};
use crate::drain::examine::{Examiner, Need};
use crate::drain::gates::Gates;
use crate::harness::{self, transcripts};
use crate::model::entry::{Entry, Line, Trigger};
use crate::model::marker::{Marker, SessionStatus};
use crate::model::names::NoteId;
use crate::model::outcome::Outcome;
use crate::model::row::Row;
use crate::notes::index::Index;
use crate::state::queue_lines;
use crate::writer;

/// A shorter start of a session id fits too many.
const MIN_PREFIX: usize = 6;

#[derive(Serialize)]
pub struct Story {
    pub transcript: PathBuf,
    pub session: Option<String>,
    pub marker: Option<Marker>,
    /// Oldest first.
    pub events: Vec<Event>,
    pub notes: Vec<NoteNow>,
    pub next: String,
}

#[derive(Serialize)]
pub struct Event {
    pub at: Option<Time>,
    /// `queued`, or an outcome.
    pub what: String,
    pub detail: String,
}

#[derive(Serialize)]
pub struct NoteNow {
    pub id: String,
    pub title: String,
    pub standing: String,
}

pub fn explain(app: &App, name: &str) -> Result<Story> {
    ensure!(
        !name.trim().is_empty(),
        "give a transcript's path or a session id"
    );
    let (queued, archived) = (app.state.queue.lines()?, app.state.archive.lines()?);
    let transcript = locate(app, name, queued.iter().chain(&archived))?;
    let real = fs::canonicalize(&transcript).ok();
    let is_it = |path: &str| {
        transcript == Path::new(path)
            || (Path::new(path).file_name() == transcript.file_name()
                && real.is_some()
                && fs::canonicalize(path).ok() == real)
    };
    let mut rows = Vec::new();
    app.state.ledger.that_may_hold(
        &transcript.file_name().unwrap_or_default().to_string_lossy(),
        |row| {
            rows.extend(Some(row).filter(|row| is_it(&row.transcript.to_string_lossy())));
            ControlFlow::Continue(())
        },
    )?;
    rows.reverse();
    let waiting: Vec<_> = queued
        .iter()
        .filter(|line| is_it(line.transcript().to_str().unwrap_or_default()))
        .collect();
    // The archive keeps a line even when its transcript was queued again and learned from.
    let shelved = archived
        .iter()
        .find(|line| is_it(line.transcript().to_str().unwrap_or_default()))
        .filter(|_| !rows.last().is_some_and(Row::is_success));
    let marker = app.state.markers.get(name).or_else(|| {
        app.state
            .markers
            .all()
            .into_iter()
            .rfind(|marker| is_it(&marker.transcript_path))
    });
    if rows.is_empty()
        && waiting.is_empty()
        && shelved.is_none()
        && marker.is_none()
        && !transcript.is_file()
    {
        bail!(
            "no transcript or session is known as `{name}`; give its path, or at least {MIN_PREFIX} characters of its id"
        );
    }
    let entries = || waiting.iter().filter_map(|line| line.entry.as_deref());
    let session = marker
        .as_ref()
        .map(|marker| marker.session.clone())
        .or_else(|| rows.iter().rev().find_map(|row| row.session.clone()));
    let next = match (waiting.first(), shelved) {
        (Some(line), _) => when_queued(
            app,
            line,
            queued
                .iter()
                .position(|other| other.id == line.id)
                .unwrap_or(0),
        )?,
        (None, Some(_)) => {
            format!(
                "It is archived. `reflect-drain queue retry {}` brings it back.",
                platform::for_shell(&transcript)
            )
        }
        (None, None) => when_not_queued(app, &transcript, marker.as_ref(), rows.is_empty())?,
    };
    Ok(Story {
        session: session.or_else(|| {
            entries()
                .find_map(|entry| entry.session.as_deref())
                .map(str::to_owned)
        }),
        marker,
        events: events(&rows, entries()),
        notes: notes_now(app, &rows),
        next,
        transcript,
    })
}

fn locate<'a>(app: &App, name: &str, lines: impl Iterator<Item = &'a Line>) -> Result<PathBuf> {
    let as_path = platform::absolute(&platform::expand_home(name));
    if as_path.is_file() || name.contains('/') {
        return Ok(as_path);
    }
    let fits = |session: &str| {
        session == name
            || (name.len() >= MIN_PREFIX
                && session.to_lowercase().starts_with(&name.to_lowercase()))
    };
    let is_meant = |session: Option<&str>, path: &str| {
        !path.is_empty()
            && (session.is_some_and(fits)
                || Path::new(path).ends_with(name)
                || fits(
                    &transcripts::entry_for(path.as_ref(), Trigger::ByHand)
                        .session
                        .unwrap_or_default(),
                ))
    };
    let mut found = lines
        .filter_map(|line| line.entry.as_deref())
        .find(|entry| {
            is_meant(
                entry.session.as_deref(),
                &entry.transcript.to_string_lossy(),
            )
        })
        .map(|entry| entry.transcript.display().to_string());
    found = found.or_else(|| {
        app.state
            .markers
            .all()
            .into_iter()
            .rfind(|marker| is_meant(Some(&marker.session), &marker.transcript_path))
            .map(|marker| marker.transcript_path)
    });
    if found.is_none() {
        app.state.ledger.that_may_hold(name, |row| {
            found = Some(row.transcript.display().to_string())
                .filter(|path| is_meant(row.session.as_deref(), path));
            if found.is_some() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
    }
    let on_disk = || {
        transcripts::list(harness::ALL, app.settings())
            .into_iter()
            .map(|file| file.path)
            .find(|path| is_meant(None, path))
    };
    Ok(found.or_else(on_disk).map_or(as_path, PathBuf::from))
}

fn events<'a>(rows: &[Row], waiting: impl Iterator<Item = &'a Entry>) -> Vec<Event> {
    let queued = |at, trigger: &str| Event {
        at,
        what: "queued".into(),
        detail: match trigger {
            "" => "by an unknown producer".into(),
            _ if trigger == Trigger::ByHand.to_string() => "by hand".into(),
            _ => format!("by {trigger}"),
        },
    };
    let (mut events, mut told) = (Vec::new(), Vec::new());
    for row in rows {
        let at = row.queued_at;
        if at.is_some() && !told.contains(&at) {
            told.push(at);
            events.push(queued(
                at,
                &row.trigger
                    .as_ref()
                    .map(Trigger::to_string)
                    .unwrap_or_default(),
            ));
        }
        let sliced = row
            .call
            .prompt_chars
            .map(|chars| format!("sliced to {chars} characters"));
        let guess = if row.bill.estimated { "about " } else { "" };
        let spent = (row.bill.calls > 0).then(|| {
            format!(
                "charged {guess}{} tokens, ${:.4}",
                row.bill.tokens, row.bill.usd
            )
        });
        let parts = sliced
            .into_iter()
            .chain(spent)
            .chain(Some(row.detail.clone()).filter(|detail| !detail.is_empty()));
        events.push(Event {
            at: row.at,
            what: row.outcome.to_string(),
            detail: parts.collect::<Vec<_>>().join("; "),
        });
    }
    events.extend(
        waiting
            .filter(|entry| !told.contains(&entry.queued_at))
            .map(|entry| {
                queued(
                    entry.queued_at,
                    &entry
                        .trigger
                        .as_ref()
                        .map(Trigger::to_string)
                        .unwrap_or_default(),
                )
            }),
    );
    events
}

fn notes_now(app: &App, rows: &[Row]) -> Vec<NoteNow> {
    let mut ids: Vec<_> = rows
        .iter()
        .flat_map(|row| {
            [
                &row.notes.created,
                &row.notes.held,
                &row.notes.updated,
                &row.notes.archived,
            ]
        })
        .flatten()
        .collect();
    ids.sort();
    ids.dedup();
    let index = (!ids.is_empty())
        .then(|| Index::peek(&app.notebook).ok())
        .flatten();
    let now = |id: &String| match index
        .as_ref()
        .and_then(|index| index.get(&NoteId(id.clone())))
    {
        Some(card) => NoteNow {
            id: id.clone(),
            title: card.title.clone(),
            standing: card.standing.to_string(),
        },
        None => NoteNow {
            id: id.clone(),
            title: String::new(),
            standing: "deleted".into(),
        },
    };
    ids.into_iter().map(|id| now(&id.0)).collect()
}

fn when_queued(app: &App, line: &Line, ahead: usize) -> Result<String> {
    let gates = Gates::of_timer(app)?;
    let wait = gates
        .wait_of(Some(line), app.state.last_run.read())
        .map(|hold| {
            let until = hold
                .until
                .map(|until| format!(", which ends {}", clock::relative(until, gates.now)))
                .unwrap_or_default();
            format!(" Work waits: {}{until}.", hold.reason)
        });
    let fix = gates.breaker.fault.map(|fault| {
        format!(
            " The last call ended in {} (fix: {}).",
            fault.outcome,
            fault.kind.fix()
        )
    });
    let place = if ahead == 0 {
        "first in the queue".into()
    } else {
        format!("queued behind {}", text::counted(ahead, "other entry"))
    };
    let fate = match Examiner::new(app)?.examine(line, &[]) {
        Need::Call(job) => format!(
            "send about {} tokens of it to the writer",
            writer::estimate_tokens(&job.prompt)
        ),
        Need::Nothing(verdict) => format!("record {}: {}", verdict.outcome, verdict.message),
    };
    Ok(format!(
        "It is {place}. A drain will {fate}.{}{}",
        wait.unwrap_or_default(),
        fix.unwrap_or_default()
    ))
}

fn when_not_queued(
    app: &App,
    transcript: &Path,
    marker: Option<&Marker>,
    is_unseen: bool,
) -> Result<String> {
    let (settings, now) = (app.settings(), clock::now());
    let opening = if is_unseen {
        "It was never queued."
    } else {
        "It is not queued."
    };
    let Ok(file) = transcript.metadata() else {
        return Ok(format!(
            "{opening} Its transcript is not on disk, so nothing more will happen."
        ));
    };
    if let Need::Nothing(verdict) = Examiner::new(app)?.examine(
        &queue_lines::line_of(&transcripts::entry_for(transcript, Trigger::ByHand))?,
        &[],
    ) {
        let again = (verdict.outcome == Outcome::SkipNoNewTurns).then(|| {
            format!(
                " `reflect-drain queue add --from-start {}` sends it again.",
                platform::for_shell(transcript)
            )
        });
        return Ok(format!(
            "{opening} There is nothing to send: {}.{}",
            verdict.message,
            again.unwrap_or_default()
        ));
    }
    let hook = match marker.map(|marker| marker.status()) {
        None if is_unseen => " No hook reported it.",
        Some(SessionStatus::Started) => " Its end hook has not run.",
        Some(SessionStatus::Handoff) => " Its end hook was killed before it could queue it.",
        _ => "",
    };
    let home = transcripts::owner(transcript, settings);
    let sweep = match home {
        _ if settings.idle_disabled => "The sweep is switched off.".into(),
        _ if marker.is_some_and(|marker| marker.status() == SessionStatus::Handoff) => {
            "The next sweep will queue it.".into()
        }
        None => "It lies outside the folders that the sweep reads.".into(),
        Some(harness) if !settings.harnesses.contains(&harness) => {
            format!(
                "The sweep does not read {}'s transcripts; see the `harnesses` setting.",
                harness.name()
            )
        }
        Some(_) if clock::older_than(disk::modified(&file), settings.idle_max_age_sec, now) => {
            "It is too old for the sweep; `sweep --since` goes further back.".into()
        }
        Some(_) => {
            format!(
                "The sweep will queue it once it has been quiet for {}.",
                clock::brief(settings.idle_threshold_sec)
            )
        }
    };
    Ok(format!(
        "{opening} It has unread turns.{hook} {sweep} `reflect-drain run {}` drains it now.",
        platform::for_shell(transcript)
    ))
}
