//! The words of a session that may be shown: its first ones, and its slice. They are read from the
//! transcript and scrubbed as they would be for a writer, and are never stored.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use crate::app::App;
use crate::notes::index::files;
use crate::notes::search::typed::Haystack;
use crate::session::cascade::withheld::Withheld;
use crate::session::cascade::{Cascade, FilterResult, RequestedBy, Slice};
use crate::session::erasures::{Erased, Erasure};
use crate::session::harness::transcripts;
use crate::session::record::cursor::Cursor;
use crate::sys::clock::Time;
use crate::sys::text;

const FIRST_CHARS: usize = 200;

/// What names a session in a list: its first words, its project and its time.
pub struct Opening {
    /// The user's first words. Empty if the session has none that a writer would be sent.
    pub words: String,
    pub searched: Haystack,
    /// The time of the session's last turn.
    pub at: Option<Time>,
    /// The name of the project that it began in.
    pub project: Option<String>,
    /// The cursor at the transcript's end, which says where the session has worked.
    cursor: Cursor,
    filter: FilterResult,
}

pub enum Words<T> {
    Shown(T),
    /// The session is excluded, disabled or erased, or that cannot be ruled out.
    Withheld,
    /// The transcript is not on this machine, or cannot be read.
    Unreadable,
}

/// The openings that have been read, each with the stamp of what it was read from.
#[derive(Default)]
pub struct OpeningCache(Mutex<HashMap<PathBuf, (u64, Arc<Opening>)>>);

impl OpeningCache {
    fn lock(&self) -> MutexGuard<'_, HashMap<PathBuf, (u64, Arc<Opening>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Reads sessions' words under the settings of one request.
pub struct WordReader<'a> {
    app: &'a App,
    cache: &'a OpeningCache,
    erasures: Vec<Erasure>,
    withheld: Withheld<'a>,
    cascade: OnceCell<Cascade<'a>>,
    /// A hash of what changes how words are scrubbed.
    scrubbing: u64,
}

fn withheld<'a>(app: &'a App, erasures: &[Erasure]) -> Withheld<'a> {
    let state = &app.state;
    Withheld::new(
        &state.hook_facts,
        &state.sessions,
        &app.exclusion,
        Erased::of(erasures),
    )
}

impl<'a> WordReader<'a> {
    pub fn new(app: &'a App, cache: &'a OpeningCache) -> Result<Self> {
        let erasures = app.state.erasures.load()?.erasures;
        let patterns = Vec::from_iter(app.config.secrets.iter().map(|rule| &rule.pattern));
        Ok(Self {
            app,
            cache,
            withheld: withheld(app, &erasures),
            scrubbing: files::hash((patterns, erasures.len())),
            erasures,
            cascade: OnceCell::new(),
        })
    }

    /// Returns the slice of the whole session.
    pub fn slice(&self, transcript: &Path) -> Words<Slice> {
        match self.read(transcript) {
            Some(slice) if self.hides(transcript, slice.filter, &slice.advance.cursor) => {
                Words::Withheld
            }
            Some(slice) => Words::Shown(slice),
            None => Words::Unreadable,
        }
    }

    /// Whether the session has an opening that may be shown and that `is_match`. Returns `None` if its
    /// transcript would have to be read, and `may_read` is false.
    pub fn opens_with(
        &self,
        transcript: &Path,
        may_read: bool,
        is_match: impl Fn(&Opening) -> bool,
    ) -> Option<bool> {
        let Some(stamp) = self.stamp(transcript) else {
            return Some(false);
        };
        match self.cached(transcript, stamp) {
            // Most sessions do not match, and need not be checked further.
            Some(opening) if !is_match(&opening) => Some(false),
            None if !may_read => None,
            _ => Some(matches!(self.opening(transcript), Words::Shown(it) if is_match(&it))),
        }
    }

    pub fn opening(&self, transcript: &Path) -> Words<Arc<Opening>> {
        let Some(stamp) = self.stamp(transcript) else {
            return Words::Unreadable;
        };
        let read = || {
            let opening = Arc::new(self.opening_of(self.read(transcript)?));
            self.cache
                .lock()
                .insert(transcript.to_owned(), (stamp, Arc::clone(&opening)));
            Some(opening)
        };
        match self.cached(transcript, stamp).or_else(read) {
            Some(it) if self.hides(transcript, it.filter, &it.cursor) => Words::Withheld,
            Some(opening) => Words::Shown(opening),
            None => Words::Unreadable,
        }
    }

    fn stamp(&self, transcript: &Path) -> Option<u64> {
        let file = files::stamp(&transcripts::locate(transcript))?;
        transcript
            .is_absolute()
            .then(|| files::hash((file, self.scrubbing)))
    }

    fn cached(&self, transcript: &Path, stamp: u64) -> Option<Arc<Opening>> {
        let (kept_at, opening) = self.cache.lock().get(transcript)?.clone();
        let is_no_longer_excluded = opening.filter == FilterResult::Excluded
            && !self.withheld.hides(transcript, &opening.cursor);
        (kept_at == stamp && !is_no_longer_excluded).then_some(opening)
    }

    /// A setting that cannot be read may be one that withholds the session.
    fn hides(&self, transcript: &Path, filter: FilterResult, cursor: &Cursor) -> bool {
        filter == FilterResult::Disabled
            || !self.app.config.problems.is_empty()
            || self.withheld.hides(transcript, cursor)
    }

    fn read(&self, transcript: &Path) -> Option<Slice> {
        let app = self.app;
        let cascade = self.cascade.get_or_init(|| {
            Cascade::new(
                &app.config,
                &app.scrubber,
                withheld(app, &self.erasures),
                HashSet::new(),
            )
        });
        let start = Cursor {
            transcript: transcript.to_owned(),
            from_start: true,
            ..Cursor::default()
        };
        cascade
            .slice(transcript, start, RequestedBy::FolderArgument)
            .ok()
    }

    fn opening_of(&self, slice: Slice) -> Opening {
        let first = slice.shown.person.first().map_or("", String::as_str);
        let words = text::shorten(&text::one_line(first), FIRST_CHARS);
        let cursor = slice.advance.cursor;
        let folder = cursor.reader.folders.first().filter(|it| it.is_absolute());
        let project = folder.map(|folder| self.app.state.repositories.project_of(folder).id);
        Opening {
            searched: Haystack::of([&words, project.as_deref().unwrap_or_default()]),
            words,
            at: slice.shown.last_time,
            project,
            cursor,
            filter: slice.filter,
        }
    }
}
