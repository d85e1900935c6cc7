//! Decides what an entry needs, and prepares the call if it needs one. It writes nothing but a
//! cache, so the run, the dry run, `slice` and `explain` all see the same thing.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::job::{Job, PreparedSlice};
use super::judge::Verdict;
use super::pass::Sessions;
use super::profiles::Logins;
use super::reader::{self, SessionReader};
use super::settle::{self, EntryHistory, SettleInput, Settled};
use super::{tidy, writer};
use crate::app::App;
use crate::config::Settings;
use crate::config::commands::CommandLists;
use crate::guard::digest;
use crate::notes::Notebook;
use crate::notes::index::Index;
use crate::project::Project;
use crate::project::exclusion::Exclusion;
use crate::reflect::skill;
use crate::session::cascade::cues::Cues;
use crate::session::cascade::shown::{CallDigest, ShownToWriter};
use crate::session::cascade::{FilterResult, RequestedBy, Slice};
use crate::session::harness::{self, transcripts};
use crate::session::record::cursor::Cursor;
use crate::session::record::{self, SessionRecord};
use crate::store::attempt::Work;
use crate::store::breaker::Breaker;
use crate::store::cursors::Unimported;
use crate::store::errors::kind::ErrorKind;
use crate::store::excerpt::Excerpt;
use crate::store::hub::job::JobOrigin;
use crate::store::hub::origins::OriginResolver;
use crate::store::ledger::outcome::Outcome;
use crate::store::queue::counters::{Counters, Tries};
use crate::store::queue::entry::{Entry, QueueLine, SkillRequest, Subject, Trigger};
use crate::store::queue::priority::Priority;
use crate::store::{State, hub};
use crate::sys::clock;

/// What a queue line needs: a call to a writer, or only the recording of a verdict.
pub enum Need {
    Nothing(Box<Verdict>),
    Call(Box<Job>),
}

impl From<Verdict> for Need {
    fn from(verdict: Verdict) -> Self {
        Self::Nothing(Box::new(verdict))
    }
}

/// The result of reading a queue line, before any prompt is built from its session.
pub enum LineRead {
    Sliced(Box<PreparedSlice>),
    /// The line needs no call, or a call that is not about a session (a skill refresh or a tidy).
    Other(Need),
}

impl From<Verdict> for LineRead {
    fn from(verdict: Verdict) -> Self {
        Self::Other(verdict.into())
    }
}

/// Decides what each queue line needs. Tracks each transcript's cursor and retry counters,
/// including this pass's outcomes that are not yet written.
pub struct Examiner<'a> {
    app: &'a App,
    reader: SessionReader<'a>,
    counters: Counters,
    command_lists: OnceCell<CommandLists>,
    open_index: fn(&Notebook) -> Result<Index>,
    /// The notes index, opened on first use. The cell holds `None` if the notes cannot be read;
    /// that error is reported when an answer is stored.
    index: OnceCell<Option<Index>>,
}

impl<'a> Examiner<'a> {
    /// Creates an examiner that writes nothing, not even the cache of the notes index.
    pub fn new(app: &'a App) -> Result<Self> {
        Ok(Self {
            app,
            reader: SessionReader::new(&app.config, &app.scrubber, &app.state, &app.exclusion)?,
            counters: app.state.counters.load()?,
            command_lists: OnceCell::new(),
            open_index: Index::open_read_only,
            index: OnceCell::new(),
        })
    }

    /// Creates an examiner for a real run, which also keeps the cache of the notes index up to
    /// date.
    pub(super) fn for_run(app: &'a App) -> Result<Self> {
        Ok(Self {
            open_index: Index::open,
            ..Self::new(app)?
        })
    }

    pub fn cues(&self) -> &Cues {
        &self.reader.cascade.cues
    }

    pub(super) fn unimported(&self) -> &Unimported {
        &self.reader.unimported
    }

    pub(super) fn tries(&self, transcript: &Path) -> Tries {
        self.counters.tries_for(transcript)
    }

    /// Computes a settlement without writing it. Later lines are examined as if it had been
    /// written.
    pub(super) fn settle(&mut self, input: &SettleInput<'_>, breaker: Breaker) -> Settled {
        let app = self.app;
        let past = EntryHistory {
            breaker,
            ..EntryHistory::read(input, self.tries(input.name()), &app.state)
        };
        let settled = settle::settle(input, &past, app.settings(), &app.scrubber, clock::now());
        if let Some(row) = &settled.job.retry {
            self.counters.apply_retry(row.clone());
        }
        for row in &settled.job.streaks {
            self.counters.apply_streak(row.clone());
        }
        for advance in &settled.effects.advances {
            self.reader.record_advance(advance);
        }
        settled
    }

    /// Takes the notes index out, for a caller that changes the notes and may then put it back.
    pub(super) fn take_index(&mut self) -> Option<Index> {
        self.index.take().flatten()
    }

    pub(super) fn put_index_back(&mut self, index: Index) {
        self.index = OnceCell::from(Some(index));
    }

    /// Drops the in-memory cursors once they are saved, so that cursors are read from disk again,
    /// where the user may also rewind them.
    pub(super) fn forget_unsaved_cursors(&mut self) {
        self.reader.forget_unsaved_cursors();
    }

    /// Reads a queue line and returns what it needs: a call with its prompt, or only a verdict.
    pub fn examine(&self, line: &QueueLine, sessions: &Sessions) -> Need {
        match self.read(line, sessions) {
            LineRead::Sliced(prepared) => Need::Call(Box::new(self.job_of(*prepared))),
            LineRead::Other(need) => need,
        }
    }

    pub fn read(&self, line: &QueueLine, sessions: &Sessions) -> LineRead {
        let Some(entry) = &line.entry else {
            let message = "a line of the queue is not an entry with a transcript_path";
            return Verdict::new(Outcome::QuarantineMalformed, message)
                .logged_as("skip: entry has no transcript_path")
                .into();
        };
        if let Some(verdict) = self.verdict_without_reading(entry) {
            return verdict.into();
        }
        let app = self.app;
        let read = match &entry.subject {
            Subject::Transcript(transcript) => self.read_session(entry, transcript, sessions),
            Subject::Skill(skill) => Ok(LineRead::Other(examine_skill(app, entry, skill))),
            Subject::Question(file) => Ok(LineRead::Other(tidy::examine(app, entry, file))),
            Subject::ReturnedJob(file) => self.read_returned_job(entry, file),
            Subject::Elsewhere(label) => Err(anyhow::anyhow!("{label} is on another machine")),
        };
        read.unwrap_or_else(|error| {
            let verdict = Verdict::new(Outcome::FailUnreadable, format!("{error:#}"));
            verdict.logged_as(format!("unreadable: {error:#}")).into()
        })
    }

    fn read_returned_job(&self, entry: &Entry, file: &Path) -> Result<LineRead> {
        let job = hub::returned_job(file)?;
        let (state, exclusion) = (&self.app.state, &self.app.exclusion);
        if let Some(verdict) = exclusion_verdict(state, exclusion, &job.excerpt, &job.origin, entry)
        {
            return Ok(verdict.into());
        }
        let prepared = PreparedSlice::of_job(entry.clone(), job.origin.priority(), job.excerpt);
        Ok(LineRead::Sliced(Box::new(prepared)))
    }

    fn read_session(
        &self,
        entry: &Entry,
        transcript: &Path,
        sessions: &Sessions,
    ) -> Result<LineRead> {
        let slice = self.reader.slice(transcript, sessions.asked(entry))?;
        let Some(mut verdict) = filtered_out(slice.filter, entry) else {
            if sessions.asked(entry) != RequestedBy::FileArgument
                && let Some(doubt) = self.doubt_about_project(entry, &slice)
            {
                let message = format!("{doubt}, so it may belong to an excluded repository");
                return Ok(Verdict::logged(Outcome::QuarantineUnknownProject, message).into());
            }
            let mut prepared = self.prepare_slice(entry, slice, !sessions.has_ended(entry));
            // The user may ask for a transcript that a hook has already queued.
            if prepared.priority == Priority::OneTurn
                && sessions.asked(entry) != RequestedBy::Automatic
            {
                prepared.priority = Priority::First;
            }
            return Ok(LineRead::Sliced(Box::new(prepared)));
        };
        verdict.was_read = true;
        // A withheld session is not sent at all, so warnings about omitted text do not apply.
        if !matches!(
            slice.filter,
            FilterResult::Excluded
                | FilterResult::Disabled
                | FilterResult::Erased
                | FilterResult::Headless
        ) {
            verdict.warnings = reader::warnings(&slice.report);
            verdict
                .warnings
                .retain(|(kind, _)| *kind != ErrorKind::UnreadableMessage);
        }
        // Only these two results move the cursor. Any other session must be filtered out again the
        // next time.
        if matches!(
            slice.filter,
            FilterResult::NoSignal | FilterResult::NoNewTurns
        ) {
            if sessions.has_ended(entry) && is_sequel(entry, &slice) {
                verdict.session_to_confirm = Some(self.session(entry, &slice));
            }
            verdict.advance = Some(slice.advance);
        }
        Ok(verdict.into())
    }

    /// Returns why the session's project cannot be told, if it cannot.
    fn doubt_about_project(&self, entry: &Entry, slice: &Slice) -> Option<&'static str> {
        let withheld = &self.reader.cascade.withheld;
        // An entry that a hook queued has its `project_root`, so its project is known.
        if entry.project_root.is_none() && withheld.has_unknown_project(&slice.advance.cursor) {
            return Some("its folder is gone or unknown");
        }
        let session = self.session(entry, slice);
        let is_damaged = self.app.state.sessions.is_damaged(&session);
        is_damaged.then_some("the record of its session is damaged")
    }

    fn verdict_without_reading(&self, entry: &Entry) -> Option<Verdict> {
        let settings = self.app.settings();
        let path = entry.subject.name().display();
        if is_gone(entry.subject.name()) && is_gone(&transcripts::locate(entry.subject.name())) {
            if entry.transcript_was_missing {
                return filtered_out(FilterResult::NoSignal, entry);
            }
            let verdict = Verdict::new(Outcome::Stale, format!("transcript missing: {path}"));
            return Some(
                verdict.logged_as(format!("skip-stale: transcript missing on disk: {path}")),
            );
        }
        if let Some(verdict) = out_of_retries(&self.tries(entry.subject.name()), entry, settings) {
            return Some(verdict);
        }
        for folder in [&entry.cwd, &entry.project_root].into_iter().flatten() {
            if !entry.is_from_sweep()
                && folder.is_absolute()
                && self.app.exclusion.excludes_folder(folder)
            {
                return filtered_out(FilterResult::Excluded, entry);
            }
        }
        None
    }

    /// Returns the transcript's slice from its cursor on, or from its start if `from_start` is set.
    pub fn slice(&self, transcript: &Path, from_start: bool) -> Result<Slice> {
        if from_start {
            self.reader.cascade.slice(
                transcript,
                Cursor {
                    from_start,
                    ..Cursor::default()
                },
                RequestedBy::FileArgument,
            )
        } else {
            self.reader.slice(transcript, RequestedBy::FileArgument)
        }
    }

    /// Builds the job that would send this slice to the entry's writer.
    pub fn job(&self, entry: &Entry, slice: Slice, speculative: bool) -> Job {
        self.job_of(self.prepare_slice(entry, slice, speculative))
    }

    fn job_of(&self, prepared: PreparedSlice) -> Job {
        let writer = writer::for_harness(self.app.settings(), prepared.entry.harness_name());
        Job::of(self.app, writer, prepared, || self.index())
    }

    fn prepare_slice(&self, entry: &Entry, slice: Slice, speculative: bool) -> PreparedSlice {
        let reader = &slice.advance.cursor.reader;
        let session = self.session(entry, &slice);
        let marker = self.app.state.sessions.get(&session);
        let marker = marker.unwrap_or_else(|| SessionRecord::new(&session, clock::now()));
        let excerpt = Excerpt {
            call_digest: self.call_digest(entry, &slice).unwrap_or_default(),
            project: self.project(entry, reader.folders.first(), &marker),
            speculative,
            is_sequel: !speculative && is_sequel(entry, &slice),
            dialogue: slice.dialogue,
            prompt_cap: self.app.settings().max_input_chars.0,
            shown: ShownToWriter {
                given: marker.given(),
                given_at: marker.given_at,
                ..slice.shown
            },
            choices: None,
        };
        PreparedSlice {
            priority: Priority::of(entry, slice.advance.cursor.is_one_turn),
            entry: Entry {
                session: Some(session),
                // The transcript's records decide the harness, and so the writer. Who queued the
                // entry does not.
                harness: reader.harness.clone(),
                ..entry.clone()
            },
            excerpt,
            advance: slice.advance,
            report: Some(slice.report),
        }
    }

    /// Returns the digest of the slice's tool calls, if its writer can use one and it may be sent.
    fn call_digest(&self, entry: &Entry, slice: &Slice) -> Option<CallDigest> {
        let cursor = &slice.advance.cursor;
        let name = cursor.reader.harness.as_ref()?;
        let writer = writer::for_harness(self.app.settings(), Some(&name.0));
        if slice.has_private_calls || !writer.properties().reads_known_notes {
            return None;
        }
        let range = slice.report.start_offset..cursor.offset;
        let (transcript, harness) = (entry.subject.name(), harness::named(&name.0)?);
        let lists = self
            .command_lists
            .get_or_init(|| self.app.config.commands.with_built_in());
        digest::of(transcript, range, harness, lists, &self.app.scrubber).ok()
    }

    /// Returns the project in which the session began. The project that a hook recorded at the time
    /// takes precedence over what the folder holds now.
    fn project(
        &self,
        entry: &Entry,
        began_in: Option<&PathBuf>,
        marker: &SessionRecord,
    ) -> Option<Project> {
        let still_there = began_in.filter(|folder| folder.exists());
        if let Some(seen) = &marker.first_seen
            && still_there.is_none_or(|folder| *folder == seen.folder)
        {
            return Some(seen.project.clone());
        }
        if let Some(folder) = still_there {
            return Some(self.app.state.repositories.project_of(folder));
        }
        let session = transcripts::guess_session(entry.subject.name());
        let facts = self.app.state.hook_facts.get(&session);
        let recorded = facts.repositories.first().or(entry.project_root.as_ref());
        let folder = recorded.or(began_in).map(PathBuf::as_path);
        folder
            .or(entry.session_folder())
            .map(|folder| self.app.state.repositories.project_of(folder))
    }

    pub(super) fn index(&self) -> Option<&Index> {
        let open = || (self.open_index)(&self.app.notebook).ok();
        self.index.get_or_init(open).as_ref()
    }

    /// Returns the best available name for the entry's session, in a form that is safe to store.
    fn session(&self, entry: &Entry, slice: &Slice) -> String {
        let in_transcript = slice.advance.cursor.reader.session_id.as_deref();
        let queued = entry.session.as_deref();
        // An entry that was queued by hand only guesses its session from the file's name.
        let known = if entry.is(&Trigger::ByHand) {
            in_transcript.or(queued)
        } else {
            queued.or(in_transcript)
        };
        let path = entry.subject.name().to_string_lossy();
        record::session_name(known.unwrap_or(&path), &self.app.scrubber)
    }
}

pub fn out_of_retries(tries: &Tries, entry: &Entry, settings: &Settings) -> Option<Verdict> {
    let (retries, max) = (tries.retries, settings.max_retries.0 as u64);
    if retries < max {
        return None;
    }
    let path = entry.subject.name().display();
    let verdict = Verdict::new(
        Outcome::Poison,
        format!("poison after {retries} retries: {path}"),
    );
    Some(verdict.logged_as(format!(
        "poison: {path} (retries={retries} >= {max}); archiving"
    )))
}

/// Whether this machine's exclusions cover a hub job, which may have been sliced earlier or
/// elsewhere under other exclusions. For this machine's own jobs, every folder that the session
/// worked in is checked too.
pub fn is_excluded_here(
    state: &State,
    exclusion: &Exclusion,
    project: Option<&Project>,
    origin: &JobOrigin,
) -> bool {
    if exclusion.is_empty() {
        return false;
    }
    let places = OriginResolver::new(state);
    // The job's own paths are scrubbed, and the session's marker has the real one.
    let marker = state
        .sessions
        .get(&origin.session)
        .filter(|_| places.is_ours(origin));
    let mut transcripts = Vec::from_iter(places.subject(origin).transcript().map(Path::to_owned));
    transcripts.extend(marker.map(|marker| PathBuf::from(marker.transcript_path)));
    let has_excluded_folder = |transcript: &PathBuf| {
        let cursor = state.cursors.get(transcript, &Unimported::default());
        cursor
            .reader
            .folders
            .iter()
            .any(|folder| exclusion.excludes_folder(folder))
    };
    project.is_some_and(|project| exclusion.excludes_project(project))
        || transcripts.iter().any(has_excluded_folder)
}

/// Returns the `SkipExcluded` verdict for a hub job if this machine's exclusions cover it.
pub fn exclusion_verdict(
    state: &State,
    exclusion: &Exclusion,
    excerpt: &Excerpt,
    origin: &JobOrigin,
    entry: &Entry,
) -> Option<Verdict> {
    if is_excluded_here(state, exclusion, excerpt.project.as_ref(), origin) {
        filtered_out(FilterResult::Excluded, entry)
    } else {
        None
    }
}

/// Whether the slice continues an earlier slice of the same session.
fn is_sequel(entry: &Entry, slice: &Slice) -> bool {
    slice.report.start_offset > 0 && !entry.is(&Trigger::SubagentStop)
}

/// Whether there is certainly no transcript at this path. A permission error or an I/O error gives
/// `false`, since the file may still exist.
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

/// Returns the verdict for an entry that the filter rejects, or `None` if it is to be sent.
fn filtered_out(filter: FilterResult, entry: &Entry) -> Option<Verdict> {
    let verdict = match filter {
        FilterResult::Send => return None,
        FilterResult::OwnRun => Verdict::new(Outcome::SkipOwnRun, "it is a writer's own session"),
        FilterResult::NoSignal => {
            Verdict::new(Outcome::SkipNoSignal, "nothing in it can hold a lesson")
        }
        FilterResult::NoNewTurns => Verdict::new(
            Outcome::SkipNoNewTurns,
            "it has no turns that were not sent before",
        ),
        FilterResult::Excluded => Verdict::new(Outcome::SkipExcluded, "its project is excluded"),
        FilterResult::Disabled => Verdict::new(
            Outcome::SkipDisabled,
            "its hooks, or those of the session that it was forked from, ran with REFLECT_DISABLED, or \
             that one was erased; `run FILE` sends it all the same",
        ),
        FilterResult::Erased => Verdict::new(Outcome::SkipErased, "it was erased"),
        FilterResult::Headless => Verdict::new(
            Outcome::SkipHeadless,
            "a program gave it its only prompt; `run PATH` or `learn_headless` sends it all the same",
        ),
        FilterResult::UnknownFormat => Verdict::new(
            Outcome::QuarantineUnknownFormat,
            format!(
                "no reader knows the records of {}, or the shape of its messages",
                entry.subject.name().display()
            ),
        ),
    };
    Some(verdict.logged_as(format!("cascade skip ({filter}): no model spend")))
}

/// Decides what an entry needs in which reflect asks for a skill to be brought up to date.
fn examine_skill(app: &App, entry: &Entry, skill: &SkillRequest) -> Need {
    if app.exclusion.excludes_folder(&skill.file) {
        return Verdict::logged(Outcome::SkipExcluded, "its project is excluded".into()).into();
    }
    let writer = writer::for_own_work(&app.config, &app.state.installation);
    match skill::check(&skill.file, writer.properties().has_tools, &app.scrubber) {
        Ok(()) => Need::Call(Box::new(Job {
            entry: entry.clone(),
            writer,
            profile: Logins::of(writer, &app.state).and_then(|it| it.own_profile()),
            priority: Priority::First,
            prompt: skill::skill_refresh(skill, &app.scrubber),
            work: Work::RefreshSkill,
            report: None,
        })),
        Err(objection) => {
            let message = format!("cannot refresh {}: {objection}", skill.file.display());
            Verdict::logged(Outcome::QuarantineSkillRefresh, message).into()
        }
    }
}
