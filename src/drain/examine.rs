//! Decides what an entry needs, and prepares the call if it needs one. It writes nothing but a
//! cache, so the run, the dry run, `slice` and `explain` all see the same thing.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::breaker::Position;
use super::gates::Gates;
use super::judge::{self, Called, Verdict};
use super::pass::Sessions;
use super::settle::{self, Ending, Past, Settled};
use super::{events, skill, tidy};
use crate::app::App;
use crate::base::project::Project;
use crate::base::{clock, text};
use crate::cascade::cues::Cues;
use crate::cascade::prompt::{Prompt, SessionFacts};
use crate::cascade::{Asked, Cascade, Gate, Report, Slice};
use crate::config::Settings;
use crate::harness::transcripts;
use crate::model::attempt::{Attempt, Sent, Shown, Stage, Work};
use crate::model::cursor::Cursor;
use crate::model::entry::{Entry, Line, Trigger};
use crate::model::lesson::KnownNote;
use crate::model::marker::Marker;
use crate::model::names::{NoteId, WriterName};
use crate::model::outcome::Outcome;
use crate::notes::Notebook;
use crate::notes::index::Index;
use crate::recall::known;
use crate::state;
use crate::state::counters::{Counters, Tries};
use crate::state::cursors::Unimported;
use crate::writer::{self, Writer};

pub enum Need {
    Nothing(Box<Verdict>),
    Call(Box<Job>),
}

impl From<Verdict> for Need {
    fn from(verdict: Verdict) -> Self {
        Self::Nothing(Box::new(verdict))
    }
}

/// A call that is ready to be made.
pub struct Job {
    /// With its session filled in.
    pub entry: Entry,
    pub writer: &'static dyn Writer,
    pub prompt: String,
    pub work: Work,
    /// What the cascade did, where a transcript was read.
    pub report: Option<Report>,
}

impl Job {
    /// The record of making this call now.
    pub fn attempt(&self, line: &Line, gates: &Gates<'_>, settings: &Settings) -> Attempt {
        Attempt {
            id: state::new_id(),
            stage: Stage::Reserved,
            started: gates.now,
            line: line.id.clone(),
            entry: self.entry.clone(),
            writer: WriterName(self.writer.name().into()),
            model: self.writer.model(settings),
            is_probe: gates.breaker_position() != Position::Closed,
            prompt_chars: text::char_count(&self.prompt),
            prompt_tokens: writer::estimate_tokens(&self.prompt),
            work: self.work.clone(),
        }
    }
}

/// Knows each transcript's cursor and counters, with the outcomes of this pass counted in.
pub struct Examiner<'a> {
    app: &'a App,
    cascade: Cascade<'a>,
    counters: Counters,
    open_index: fn(&Notebook) -> Result<Index>,
    /// `None` inside if the notes cannot be read; storing an answer will say why.
    index: OnceCell<Option<Index>>,
}

impl<'a> Examiner<'a> {
    /// An examiner that writes nothing at all.
    pub fn new(app: &'a App) -> Result<Self> {
        Ok(Self {
            app,
            cascade: Cascade::new(&app.config, &app.scrubber, &app.state)?,
            counters: app.state.counters.load()?,
            open_index: Index::peek,
            index: OnceCell::new(),
        })
    }

    /// One that also keeps the cache of the notes up to date.
    pub(super) fn for_run(app: &'a App) -> Result<Self> {
        Ok(Self {
            open_index: Index::open,
            ..Self::new(app)?
        })
    }

    pub(super) fn cues(&self) -> &Cues {
        &self.cascade.cues
    }

    pub(super) fn unimported(&self) -> &Unimported {
        &self.cascade.unimported
    }

    pub(super) fn tries(&self, transcript: &Path) -> Tries {
        self.counters.of(transcript)
    }

    pub(super) fn judge(&self, called: &Called<'_>) -> Verdict {
        let tries = self.tries(&called.attempt.entry.transcript);
        judge::judge(called, &tries, self.app.settings(), &self.app.scrubber)
    }

    /// Works out a settlement, and examines later lines as if it had been written.
    pub(super) fn settle(&mut self, ending: &Ending<'_>) -> Settled {
        let app = self.app;
        let past = Past::read(ending, &self.counters, &app.state);
        let settled = settle::settle(ending, &past, app.settings(), &app.scrubber, clock::now());
        for row in &settled.settlement.retries {
            self.counters.note_retry(row.clone());
        }
        for row in &settled.settlement.streaks {
            self.counters.note_streak(row.clone());
        }
        for advance in &settled.settlement.advances {
            self.cascade.note_advance(advance);
        }
        settled
    }

    /// Says that the cursors on disk are the newest again, where a person may also rewind them.
    pub(super) fn cursors_are_saved(&mut self) {
        self.cascade.forget_unsaved_cursors();
    }

    pub(super) fn notes_will_change(&mut self) {
        self.index.take();
    }

    /// What a line needs.
    pub fn examine(&self, line: &Line, sessions: &Sessions) -> Need {
        let Some(entry) = &line.entry else {
            let message = "a line of the queue is not an entry with a transcript_path";
            return Verdict::new(Outcome::QuarantineMalformed, message)
                .logged_as("skip: entry has no transcript_path")
                .into();
        };
        if let Some(verdict) = self.verdict_without_reading(entry) {
            return verdict.into();
        }
        if entry.is(&Trigger::SkillRefresh) {
            return skill::examine(self.app, entry);
        }
        if entry.is(&Trigger::Tidy) {
            return tidy::examine(self.app, entry);
        }
        let slice = match self.cascade.slice(&entry.transcript, sessions.asked(entry)) {
            Ok(slice) => slice,
            Err(error) => {
                let verdict = Verdict::new(Outcome::FailUnreadable, format!("{error:#}"));
                return verdict.logged_as(format!("unreadable: {error:#}")).into();
            }
        };
        let Some(mut verdict) = gated(slice.gate, entry) else {
            return Need::Call(Box::new(self.job(entry, slice, !sessions.has_ended(entry))));
        };
        verdict.was_read = true;
        // Of a session that is kept back, there is nothing to miss.
        if !matches!(slice.gate, Gate::Excluded | Gate::Disabled | Gate::Headless) {
            verdict.warnings = slice.report.warnings();
        }
        // The other gates must close again the next time, so their cursor stays.
        if matches!(slice.gate, Gate::NoSignal | Gate::NoNewTurns) {
            if sessions.has_ended(entry) {
                let session = self.session(entry, &slice);
                verdict.closes = self.confirms(entry, &slice, &session).then_some(session);
            }
            verdict.advance = Some(slice.advance);
        }
        verdict.into()
    }

    fn verdict_without_reading(&self, entry: &Entry) -> Option<Verdict> {
        let settings = self.app.settings();
        let path = entry.transcript.display();
        if is_gone(&entry.transcript) && is_gone(&transcripts::locate(&entry.transcript)) {
            if entry.unwritten {
                return gated(Gate::NoSignal, entry);
            }
            let verdict = Verdict::new(Outcome::Stale, format!("transcript missing: {path}"));
            return Some(
                verdict.logged_as(format!("skip-stale: transcript missing on disk: {path}")),
            );
        }
        let retries = self.tries(&entry.transcript).retries;
        let max = settings.max_retries.0 as u64;
        if retries >= max {
            let verdict = Verdict::new(
                Outcome::Poison,
                format!("poison after {retries} retries: {path}"),
            );
            return Some(verdict.logged_as(format!(
                "poison: {path} (retries={retries} >= {max}); archiving"
            )));
        }
        for folder in [&entry.cwd, &entry.project_root].into_iter().flatten() {
            if !entry.is_from_sweep() && folder.is_absolute() && settings.excludes(folder) {
                return gated(Gate::Excluded, entry);
            }
        }
        None
    }

    /// The slice from the transcript's cursor on, or from its start.
    pub fn slice(&self, transcript: &Path, from_start: bool) -> Result<Slice> {
        if from_start {
            self.cascade.slice_from(
                transcript,
                Cursor {
                    from_start,
                    ..Cursor::default()
                },
                Asked::ByPerson,
            )
        } else {
            self.cascade.slice(transcript, Asked::ByPerson)
        }
    }

    /// The call that would send this slice.
    pub fn job(&self, entry: &Entry, slice: Slice, speculative: bool) -> Job {
        let settings = self.app.settings();
        let reader = &slice.advance.cursor.reader;
        let session = self.session(entry, &slice);
        let marker = events::marker_with_denials(&self.app.state, &session);
        let project = self.project(entry, reader.folders.first(), &marker);
        let given = marker.given();
        let known_notes = self.known_notes(&slice.dialogue, project.as_ref(), &given);
        let name = |project: &Project| text::shorten(&self.app.scrubber.clean(&project.id), 60);
        let facts = SessionFacts {
            project: project.as_ref().map(name),
            date: slice.shown.last_time.map(|time| time.date_naive()),
        };
        let cap = settings.max_input_chars.0;
        let prompt = Prompt::new(&slice.dialogue, &facts, &known_notes, cap);
        let sent = Sent {
            project,
            speculative,
            closes: !speculative && self.confirms(entry, &slice, &session),
            shown: Shown {
                note_ids: prompt.offered,
                given,
                given_at: marker.given_at,
                ..slice.shown
            },
            advance: slice.advance,
        };
        Job {
            entry: Entry {
                session: Some(session),
                ..entry.clone()
            },
            writer: settings.writer,
            prompt: prompt.text,
            work: Work::Learn(Box::new(sent)),
            report: Some(slice.report),
        }
    }

    /// The project in which the session began. What a hook saw then counts before what is there now.
    fn project(
        &self,
        entry: &Entry,
        began_in: Option<&PathBuf>,
        marker: &Marker,
    ) -> Option<Project> {
        let still_there = began_in.filter(|folder| folder.exists());
        if let Some(seen) = &marker.first_seen
            && still_there.is_none_or(|folder| *folder == seen.folder)
        {
            return Some(seen.project.clone());
        }
        if let Some(folder) = still_there {
            return Some(Project::of(folder));
        }
        let session = transcripts::guess_session(&entry.transcript);
        let facts = self.app.state.hook_facts.get(&session);
        let recorded = facts.repositories.first().or(entry.project_root.as_ref());
        let folder = recorded.or(began_in).map(PathBuf::as_path);
        folder.or(entry.session_folder()).map(Project::of)
    }

    fn known_notes(
        &self,
        dialogue: &str,
        project: Option<&Project>,
        given: &[NoteId],
    ) -> Vec<KnownNote> {
        if !self.app.settings().writer.traits().reads_known_notes {
            return Vec::new();
        }
        match self.index() {
            Some(index) => known::related(self.app, index, dialogue, project, given),
            None => Vec::new(),
        }
    }

    /// Whether the end of this transcript confirms notes that were learned while it was only quiet.
    fn confirms(&self, entry: &Entry, slice: &Slice, session: &str) -> bool {
        slice.report.start_offset > 0
            && !entry.is(&Trigger::SubagentStop)
            && self
                .index()
                .is_some_and(|index| index.unconfirmed_in(session).next().is_some())
    }

    fn index(&self) -> Option<&Index> {
        let open = || (self.open_index)(&self.app.notebook).ok();
        self.index.get_or_init(open).as_ref()
    }

    /// The best name that there is for an entry's session, fit to be stored.
    fn session(&self, entry: &Entry, slice: &Slice) -> String {
        let in_transcript = slice.advance.cursor.reader.session_id.as_deref();
        let queued = entry.session.as_deref();
        // An entry that was queued by hand only guesses its session from the file's name.
        let known = if entry.is(&Trigger::ByHand) {
            in_transcript.or(queued)
        } else {
            queued.or(in_transcript)
        };
        let path = entry.transcript.to_string_lossy();
        let session = self.app.scrubber.clean(known.unwrap_or(&path));
        text::shorten(&text::one_line(&session), 200)
    }
}

/// Whether there is surely no transcript at this path. A folder that may not be searched, or a disk
/// that fails, may still hold one.
fn is_gone(transcript: &Path) -> bool {
    use std::io::ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
    match transcript.metadata() {
        Ok(file) => !file.is_file(),
        Err(error) => matches!(
            error.kind(),
            NotFound | NotADirectory | InvalidInput | InvalidFilename
        ),
    }
}

/// The verdict on an entry that this gate keeps back; `None` if it lets it through.
fn gated(gate: Gate, entry: &Entry) -> Option<Verdict> {
    let verdict = match gate {
        Gate::Send => return None,
        Gate::OwnRun => Verdict::new(Outcome::SkipOwnRun, "it is a writer's own session"),
        Gate::NoSignal => Verdict::new(Outcome::SkipNoSignal, "nothing in it can hold a lesson"),
        Gate::NoNewTurns => Verdict::new(
            Outcome::SkipNoNewTurns,
            "it has no turns that were not sent before",
        ),
        Gate::Excluded => Verdict::new(Outcome::SkipExcluded, "its project is excluded"),
        Gate::Disabled => Verdict::new(
            Outcome::SkipDisabled,
            "its hooks ran with REFLECT_DISABLED; `run PATH` sends it all the same",
        ),
        Gate::Headless => Verdict::new(
            Outcome::SkipHeadless,
            "a program gave it its only prompt; `run PATH` or `learn_headless` sends it all the same",
        ),
        Gate::UnknownFormat => Verdict::new(
            Outcome::QuarantineUnknownFormat,
            format!(
                "no reader knows the records of {}",
                entry.transcript.display()
            ),
        ),
    };
    Some(verdict.logged_as(format!("cascade skip ({gate}): no model spend")))
}
