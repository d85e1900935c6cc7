//! Decides what an entry needs, and prepares the call if it needs one. Changes nothing, so the
//! run, the dry run, `slice` and `explain` all see the same thing.

use std::cell::OnceCell;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::Result;

use crate::app::App;
use crate::base::project::Project;
use crate::base::{disk, text};
use crate::cascade::prompt::{self, Prompt};
use crate::cascade::{Cascade, Gate, Report, Slice};
use crate::model::attempt::Shown;
use crate::model::cursor::Advance;
use crate::model::entry::{Entry, Line, Trigger};
use crate::model::outcome::Outcome;
use crate::notes::index::Index;
use crate::notes::search;
use crate::state::counters::Counters;
use crate::transcript::{LeftOut, MAX_LINE_BYTES};
use crate::writer::Writer;

const MAX_SKILL_BYTES: u64 = 1 << 20;

pub enum Need {
    Nothing(Box<Verdict>),
    Call(Box<Job>),
}

/// An outcome that was reached without a call.
pub struct Verdict {
    pub outcome: Outcome,
    pub message: String,
    pub log: String,
    pub advance: Option<Advance>,
    pub report: Option<Report>,
}

pub struct Job {
    /// With its session id filled in.
    pub entry: Entry,
    pub writer: &'static dyn Writer,
    pub prompt: String,
    pub shown: Shown,
    pub project: Option<Project>,
    /// `None` for a skill refresh, as is `report`.
    pub advance: Option<Advance>,
    pub report: Option<Report>,
}

pub struct Examiner<'a> {
    app: &'a App,
    pub cascade: Cascade<'a>,
    pub counters: Counters,
    /// `None` inside if the notes cannot be read; storing an answer will say why.
    index: OnceCell<Option<Index>>,
}

fn verdict(outcome: Outcome, message: String, log: String) -> Verdict {
    Verdict {
        outcome,
        message,
        log,
        advance: None,
        report: None,
    }
}

/// Why a transcript's lines were not all read, if they were not.
pub fn lines_too_long(report: Option<&Report>) -> Option<String> {
    let count = report
        .map(|report| report.tally.count(LeftOut::TooLong))
        .filter(|count| *count > 0)?;
    Some(format!(
        "skipped {} over the limit of {} MiB",
        text::counted(count, "line"),
        MAX_LINE_BYTES >> 20
    ))
}

impl<'a> Examiner<'a> {
    pub fn new(app: &'a App) -> Result<Self> {
        Ok(Self {
            app,
            cascade: Cascade::new(app)?,
            counters: app.state.counters.load()?,
            index: OnceCell::new(),
        })
    }

    /// For a real run to call before notes change.
    pub fn put_index_away(&mut self) {
        self.index.take();
    }

    pub fn examine(&self, line: &Line) -> Need {
        let need = match &line.entry {
            Some(entry) => self.check(entry).and_then(|()| self.prepare(entry)),
            None => {
                let message = "a line of the queue is not an entry with a transcript_path".into();
                Err(verdict(
                    Outcome::QuarantineMalformed,
                    message,
                    "skip: entry has no transcript_path".into(),
                )
                .into())
            }
        };
        need.map_or_else(Need::Nothing, |job| Need::Call(Box::new(job)))
    }

    fn check(&self, entry: &Entry) -> Result<(), Box<Verdict>> {
        let (path, settings) = (
            entry.transcript.to_str().unwrap_or_default(),
            self.app.settings(),
        );
        let is_gone = match entry.transcript.as_path().metadata() {
            Ok(file) => !file.is_file(),
            // A folder that may not be searched, or a disk that fails, may still hold it.
            Err(error) => matches!(
                error.kind(),
                ErrorKind::NotFound
                    | ErrorKind::NotADirectory
                    | ErrorKind::InvalidInput
                    | ErrorKind::InvalidFilename
            ),
        };
        let (retries, max) = (
            self.counters.of(Path::new(path)).retries,
            settings.max_retries.0 as u64,
        );
        let folders = [entry.cwd.as_deref(), entry.project_root.as_deref()]
            .into_iter()
            .flatten();
        Err(Box::new(if is_gone && entry.unwritten {
            gated(Gate::NoSignal, path)
        } else if is_gone {
            verdict(
                Outcome::Stale,
                format!("transcript missing: {path}"),
                format!("skip-stale: transcript missing on disk: {path}"),
            )
        } else if retries >= max {
            let log = format!("poison: {path} (retries={retries} >= {max}); archiving");
            verdict(
                Outcome::Poison,
                format!("poison after {retries} retries: {path}"),
                log,
            )
        } else if !entry.is_from_sweep()
            && folders
                .filter(|folder| folder.is_absolute())
                .any(|folder| settings.excludes(folder))
        {
            gated(Gate::Excluded, path)
        } else {
            return Ok(());
        }))
    }

    fn prepare(&self, entry: &Entry) -> Result<Job, Box<Verdict>> {
        if entry.is(&Trigger::SkillRefresh) {
            return self.prepare_refresh(entry);
        }
        let slice = self
            .cascade
            .slice(entry.transcript.as_path())
            .map_err(|error| {
                verdict(
                    Outcome::FailUnreadable,
                    format!("{error:#}"),
                    format!("unreadable: {error:#}"),
                )
            })?;
        if slice.gate == Gate::Send {
            return Ok(self.job(entry, slice));
        }
        // The others must be gated again the next time, so their cursor stays.
        let advance =
            matches!(slice.gate, Gate::NoSignal | Gate::NoNewTurns).then_some(slice.advance);
        Err(Box::new(Verdict {
            advance,
            report: Some(slice.report),
            ..gated(slice.gate, &entry.transcript.to_string_lossy())
        }))
    }

    pub fn job(&self, entry: &Entry, slice: Slice) -> Job {
        let (settings, reader) = (self.app.settings(), &slice.advance.cursor.reader);
        let queued_in = entry.session_folder();
        let folder = entry
            .project_root
            .as_deref()
            .or(reader.folders.first().map(|folder| folder.as_path()))
            .or(queued_in);
        let project = folder.map(Project::of);

        let index = (!settings.writer.is_free()).then(|| {
            self.index.get_or_init(|| {
                if settings.dry_run {
                    Index::peek(&self.app.notebook).ok()
                } else {
                    Index::open(&self.app.notebook).ok()
                }
            })
        });
        let related = index.into_iter().flatten().flat_map(|index| {
            search::related(index, &slice.dialogue, project.as_ref(), &self.app.scrubber)
        });
        let prompt = Prompt::new(
            &slice.dialogue,
            &related.collect::<Vec<_>>(),
            settings.max_input_chars.0,
        );

        // An entry that was queued by hand only guesses its session from the file's name.
        let known = [
            entry
                .session
                .as_deref()
                .filter(|_| !entry.is(&Trigger::ByHand)),
            reader.session_id.as_deref(),
            entry.session.as_deref(),
        ];
        let session_id = known
            .into_iter()
            .flatten()
            .next()
            .unwrap_or(entry.transcript.to_str().unwrap_or_default());
        let session_id = text::shorten(&text::one_line(&self.app.scrubber.clean(session_id)), 200);
        Job {
            entry: Entry {
                session: Some(session_id),
                ..entry.clone()
            },
            writer: settings.writer,
            prompt: prompt.text,
            shown: Shown {
                note_ids: prompt.offered,
                ..slice.shown
            },
            project,
            advance: Some(slice.advance),
            report: Some(slice.report),
        }
    }

    /// The writer reads the skill itself, so one that the scrub would change cannot be sent.
    fn prepare_refresh(&self, entry: &Entry) -> Result<Job, Box<Verdict>> {
        let skill = disk::read_text(entry.transcript.as_path(), MAX_SKILL_BYTES)
            .ok()
            .flatten();
        let editor = self.app.settings().writer.traits().skill_editor;
        let objection = match skill {
            _ if !entry.transcript.as_path().ends_with("SKILL.md")
                || !entry.transcript.as_path().is_absolute() =>
            {
                "it is not a SKILL.md"
            }
            _ if editor.is_none() => "the chosen writer cannot edit a skill",
            None => "it cannot be read as text",
            Some(skill) if self.app.scrubber.clean(&skill) != text::printable(&skill) => {
                "it holds a secret or a private span"
            }
            Some(_) => {
                return Ok(Job {
                    entry: entry.clone(),
                    writer: editor.unwrap_or(self.app.settings().writer),
                    prompt: prompt::skill_refresh(entry, &self.app.scrubber),
                    shown: Shown::default(),
                    project: None,
                    advance: None,
                    report: None,
                });
            }
        };
        let message = format!("cannot refresh {}: {objection}", entry.transcript.display());
        Err(verdict(Outcome::QuarantineSkillRefresh, message.clone(), message).into())
    }
}

fn gated(gate: Gate, path: &str) -> Verdict {
    let (outcome, message) = match gate {
        Gate::OwnRun => (Outcome::SkipOwnRun, "it is a writer's own session".into()),
        Gate::NoSignal | Gate::Send => (
            Outcome::SkipNoSignal,
            "nothing in it can hold a lesson".into(),
        ),
        Gate::NoNewTurns => (
            Outcome::SkipNoNewTurns,
            "it has no turns that were not sent before".into(),
        ),
        Gate::Excluded => (Outcome::SkipExcluded, "its project is excluded".into()),
        Gate::UnknownFormat => (
            Outcome::QuarantineUnknownFormat,
            format!("no reader knows the records of {path}"),
        ),
    };
    verdict(
        outcome,
        message,
        format!("cascade skip ({gate}): no model spend"),
    )
}
