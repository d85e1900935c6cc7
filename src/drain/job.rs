//! Turns a session's slice into a job: a call that is ready to be made.

use std::path::PathBuf;

use super::gates::Gates;
use super::gates::breaker::BreakerState;
use super::profiles::Logins;
use super::writer::{self, Writer};
use crate::app::App;
use crate::config::Settings;
use crate::ids::{self, WriterName};
use crate::notes::index::Index;
use crate::notes::learn::known::KnownLines;
use crate::notes::learn::prompt::{Prompt, SessionFacts};
use crate::project::Project;
use crate::recall::known;
use crate::session::cascade::SliceReport;
use crate::session::record::cursor::CursorAdvance;
use crate::store::attempt::{Attempt, SentSlice, Stage, Work};
use crate::store::excerpt::Excerpt;
use crate::store::queue::entry::{Entry, QueueLine};
use crate::store::queue::priority::Priority;
use crate::sys::text;

const PROJECT_CHARS: usize = 60;

/// A session's slice with its entry, priority and cursor advance, before a prompt is built from it.
pub struct PreparedSlice {
    /// The queue entry, with its session and its harness filled in.
    pub entry: Entry,
    pub priority: Priority,
    pub excerpt: Excerpt,
    pub advance: CursorAdvance,
    /// The cascade's report, if a transcript was read.
    pub report: Option<SliceReport>,
}

impl PreparedSlice {
    /// Wraps the excerpt of a job that was submitted to a hub. It has no cursor advance or report.
    pub fn of_job(entry: Entry, priority: Priority, excerpt: Excerpt) -> Self {
        Self {
            entry,
            priority,
            excerpt,
            advance: CursorAdvance::default(),
            report: None,
        }
    }
}

/// A call that is ready to be made.
pub struct Job {
    /// The queue entry, with its session filled in.
    pub entry: Entry,
    pub writer: &'static dyn Writer,
    /// The folder of the profile whose login is used, or `None` for the main profile.
    pub profile: Option<PathBuf>,
    pub priority: Priority,
    pub prompt: String,
    pub work: Work,
    /// The cascade's report, if a transcript was read.
    pub report: Option<SliceReport>,
}

impl Job {
    /// Builds the job, including its prompt, that sends a slice to `writer`. `index` is called only
    /// if the existing notes are needed.
    pub fn of<'a>(
        app: &App,
        writer: &'static dyn Writer,
        prepared: PreparedSlice,
        index: impl Fn() -> Option<&'a Index>,
    ) -> Self {
        let PreparedSlice {
            entry, mut excerpt, ..
        } = prepared;
        let project = excerpt.project.as_ref();
        let name =
            |project: &Project| text::shorten(&app.scrubber.clean(&project.id), PROJECT_CHARS);
        let facts = SessionFacts {
            project: project.map(name),
            calls: excerpt.call_digest.clone(),
            date: excerpt.shown.last_time.map(|time| time.date_naive()),
        };
        let known = |room| match writer.properties().reads_known_notes.then(&index).flatten() {
            Some(index) => known::lines(app, index, &excerpt, room),
            None => KnownLines::default(),
        };
        let prompt = Prompt::new(&excerpt.dialogue, &facts, known, excerpt.prompt_cap);
        excerpt.shown.note_ids = prompt.offered;
        let session = entry.session.as_deref().unwrap_or_default();
        let profile = Logins::of(writer, &app.state).and_then(|it| {
            it.profile_for(&entry, excerpt.choices.as_ref(), &app.state, &app.scrubber)
        });
        let sent = SentSlice {
            review: excerpt.choices.map(|choices| choices.review),
            project: excerpt.project,
            speculative: excerpt.speculative,
            closes: excerpt.is_sequel && has_unconfirmed(index(), session),
            shown: excerpt.shown,
            advance: prepared.advance,
        };
        Self {
            profile,
            entry,
            writer,
            priority: prepared.priority,
            prompt: prompt.text,
            work: Work::Learn(Box::new(sent)),
            report: prepared.report,
        }
    }

    pub fn account(&self) -> String {
        self.writer.account_in(self.profile.as_deref())
    }

    /// Builds the attempt record for making this call now.
    pub fn attempt(&self, line: &QueueLine, gates: &Gates<'_>, settings: &Settings) -> Attempt {
        Attempt {
            id: ids::new_id(),
            stage: Stage::Reserved,
            started: gates.spend_now,
            line: line.id.clone(),
            entry: self.entry.clone(),
            writer: WriterName(self.writer.name().into()),
            profile: self.profile.clone(),
            model: self.writer.model(settings),
            is_probe: gates.breaker_state() != BreakerState::Closed,
            is_approved: false,
            prompt_chars: text::char_count(&self.prompt),
            prompt_tokens: writer::estimate_tokens(&self.prompt),
            work: self.work.clone(),
        }
    }
}

/// Whether the session has speculative notes, which its end would confirm.
pub fn has_unconfirmed(index: Option<&Index>, session: &str) -> bool {
    index.is_some_and(|index| index.unconfirmed_in(session).next().is_some())
}
