//! Turns what the user names into an [`Erasure`].

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::notes;
use crate::app::App;
use crate::ids::{self, NoteId};
use crate::notes::file::note::Note;
use crate::notes::file::set_keys::Yaml;
use crate::notes::index::Index;
use crate::notes::learn::draft::file_stem;
use crate::notes::stem_of;
use crate::project::Project;
use crate::scrub::erased::{self, TextPrint, normal_form};
use crate::session::erasures::{self, Erased, Erasure, NameHash};
use crate::session::harness::{self, transcripts};
use crate::session::record::cursor::Cursor;
use crate::session::transcript::{self, compressed};
use crate::store::installation;
use crate::store::queue::entry::entries;
use crate::sys::clock::Time;
use crate::sys::disk;
use crate::sys::platform;

/// The fewest letters and digits of a text, in bytes, and the fewest characters of a session's id.
const MIN_TEXT_BYTES: usize = 6;
const MIN_ID_CHARS: usize = 6;
/// The shortest start of a text that is erased where a title or a file's name cuts the text off.
const MIN_CUT_BYTES: usize = 3;

pub enum Target {
    Text(String),
    Session(String),
    Project(PathBuf),
}

/// Returns the erasure of a target, with all that this machine knows to belong to it.
pub fn erasure_of(app: &App, target: &Target) -> Result<Erasure> {
    let mut erasure = Erasure::new();
    match target {
        Target::Text(text) => erasure.texts = prints_of(app, text)?,
        Target::Session(name) => erasure.sessions = [session_named(app, name)?].into(),
        Target::Project(folder) => {
            let project = project_named(app, folder)?;
            erasure
                .project
                .extend(keys_of(&project).into_iter().map(NameHash::of));
            if !project.id.is_empty() {
                erasure.project.insert(NameHash::of(&project.id));
            }
        }
    }
    widen(app, erasure)
}

/// Returns the project that a folder is in, or whose root it was if it is gone.
pub fn project_named(app: &App, folder: &Path) -> Result<Project> {
    let path = platform::resolve_user_path(folder);
    if path.is_dir() {
        return Ok(app.state.repositories.project_of(&path));
    }
    // The repository around a mistyped name is not the one that was meant.
    let gone = path.parent().and_then(|parent| parent.canonicalize().ok());
    let gone = gone
        .zip(path.file_name())
        .map_or(path.clone(), |(parent, name)| parent.join(name));
    let mut known = app.state.repositories.clones();
    known.extend(
        known_sessions(app)?
            .into_iter()
            .filter_map(|it| Some(it.project?.0)),
    );
    known.extend(
        all_notes(app)?
            .iter()
            .filter_map(|note| note.front.named_project()),
    );
    if let Some(project) = known.into_iter().find(|project| project.root == gone) {
        return Ok(project);
    }
    let erased = Erased::of(&app.state.erasures.load()?.erasures);
    let by_root = Project {
        root: gone,
        ..Project::default()
    };
    ensure!(
        is_erased(&erased, &by_root, Time::MIN_UTC),
        "{} is not a folder, and no project is known to have been there",
        folder.display()
    );
    Ok(by_root)
}

/// Returns the prints of each form in which a text may be stored.
fn prints_of(app: &App, text: &str) -> Result<Vec<TextPrint>> {
    let whole = normal_form(text);
    ensure!(
        whole.len() >= MIN_TEXT_BYTES,
        "that text is too short to erase safely; give at least {MIN_TEXT_BYTES} letters or digits, with the words beside it if need be"
    );
    // A file's name lacks accents, and an escape adds letters.
    let in_a_name = text
        .split_whitespace()
        .map(|word| normal_form(slug_of(&file_stem(word, ""))));
    let in_yaml = normal_form(&Yaml::Text(text).to_string());
    let mut forms = BTreeSet::from([whole, in_a_name.collect(), in_yaml]);
    forms.retain(|form| form.len() >= MIN_TEXT_BYTES);
    let mut prints = Vec::from_iter(forms.iter().map(|form| TextPrint::of(form, 0)));

    let mut cut = BTreeSet::new();
    for note in all_notes(app)? {
        if erased::remove(&prints, &note.text).is_some() {
            let title = Some(note.title()).filter(|title| title.ends_with('…'));
            let stem = stem_of(&note.path);
            for shortened in title
                .into_iter()
                .chain([slug_of(stem.trim_start_matches(NoteId::PREFIX))])
            {
                let normal = normal_form(shortened);
                cut.extend(
                    forms
                        .iter()
                        .filter_map(|form| Some((cut_at(&normal, form)?, normal.clone()))),
                );
            }
        }
    }
    prints.extend(
        cut.iter()
            .map(|(context, normal)| TextPrint::of(normal, *context)),
    );
    Ok(prints)
}

/// Returns a file's stem without the hash that ends it.
fn slug_of(stem: &str) -> &str {
    ids::ending_hash(stem).map_or(stem, |hash| &stem[..stem.len() - hash.len() - 1])
}

/// Returns where `text` begins in `shortened`, if that ends in the middle of it.
fn cut_at(shortened: &str, text: &str) -> Option<usize> {
    let mut starts = shortened.char_indices().map(|(start, _)| start);
    starts.find(|start| {
        let end = &shortened[*start..];
        *start > 0 && (MIN_CUT_BYTES..text.len()).contains(&end.len()) && text.starts_with(end)
    })
}

/// Returns the id of the one session that `name` is, starts or is the transcript of.
fn session_named(app: &App, name: &str) -> Result<NameHash> {
    let name = name.trim();
    if Erased::of(&app.state.erasures.load()?.erasures)
        .sessions
        .has(name)
    {
        return Ok(NameHash::of(name));
    }
    let mut known = known_sessions(app)?;
    let profiles = installation::known_profiles(&app.config, &app.state.installation);
    for found in transcripts::list(&profiles, app.settings()) {
        known.push(KnownSession::of_file(found.path.into()));
    }
    let path = platform::resolve_user_path(Path::new(name));
    let mut ids = BTreeSet::new();
    for session in &known {
        if session.id == name {
            return Ok(NameHash::of(name));
        }
        let is_its_start = name.len() >= MIN_ID_CHARS && session.id.starts_with(name);
        if is_its_start || (path.is_file() && session.transcript == path) {
            ids.insert(session.id.as_str());
        }
    }
    // A file's name may hold only the start of its session's id.
    match ids.last() {
        Some(longest) if ids.iter().all(|id| longest.starts_with(id)) || path.is_file() => {
            Ok(NameHash::of(longest))
        }
        Some(_) => bail!(
            "`{name}` is the start of {} sessions' ids; give more of it",
            ids.len()
        ),
        None => bail!(
            "no session is known as `{name}`; give its id, or at least {MIN_ID_CHARS} characters of it"
        ),
    }
}

/// A session that this machine's state or notes name.
pub(super) struct KnownSession {
    pub id: String,
    /// Empty if it is not known.
    pub transcript: PathBuf,
    /// The project that it began in, with a time at which the session existed.
    project: Option<(Project, Time)>,
}

impl KnownSession {
    fn of_file(transcript: PathBuf) -> Self {
        Self {
            id: transcripts::guess_session(&transcript),
            transcript,
            project: None,
        }
    }

    /// Returns the session's id, and what stands for it in its transcript's name.
    fn names(&self) -> Vec<String> {
        let mut names = vec![self.id.clone()];
        if self.transcript.is_absolute() {
            let guessed = transcripts::guess_session(&self.transcript);
            let file = self
                .transcript
                .file_name()
                .unwrap_or_default()
                .to_string_lossy();
            names.extend(
                erasures::words_of(&file)
                    .filter(|word| word.contains(&guessed))
                    .map(str::to_owned),
            );
            names.push(guessed);
        }
        names.retain(|name| !name.is_empty());
        names
    }
}

/// Returns each session once for each record that names it.
pub(super) fn known_sessions(app: &App) -> Result<Vec<KnownSession>> {
    let state = &app.state;
    let mut projects = BTreeMap::new();
    let mut project_of = |folder: &PathBuf| -> Project {
        let known = projects.entry(folder.clone());
        known
            .or_insert_with(|| state.repositories.project_of(folder))
            .clone()
    };
    let mut sessions = Vec::new();
    for record in state.sessions.all() {
        sessions.push(KnownSession {
            project: record
                .first_seen
                .map(|seen| (seen.project, record.updated_at)),
            transcript: record.transcript_path.into(),
            id: record.session,
        });
    }
    for (cursor, moved) in state.cursors.all()? {
        let of_file = KnownSession::of_file(cursor.transcript);
        sessions.push(KnownSession {
            project: cursor
                .reader
                .folders
                .first()
                .map(|folder| (project_of(folder), moved)),
            id: cursor.reader.session_id.unwrap_or(of_file.id),
            ..of_file
        });
    }
    for entry in entries(&[state.queue.lines()?, state.archive.lines()?].concat()) {
        if let Some(transcript) = entry.subject.transcript() {
            let of_file = KnownSession::of_file(transcript.to_owned());
            sessions.push(KnownSession {
                project: entry
                    .project_root
                    .as_ref()
                    .map(&mut project_of)
                    .zip(entry.queued_at),
                id: entry.session.clone().unwrap_or(of_file.id),
                ..of_file
            });
        }
    }
    let mut in_ledger = BTreeSet::new();
    state.ledger.newest_first(|row| {
        in_ledger.extend(row.session.map(|id| (id, row.transcript)));
        ControlFlow::Continue(())
    })?;
    for (id, transcript) in in_ledger {
        sessions.push(KnownSession {
            id,
            transcript,
            project: None,
        });
    }
    for note in all_notes(app)? {
        sessions.push(KnownSession {
            // A note that was moved does not say where its session was.
            project: notes::origin(&note).filter(|_| note.front.moved_from.is_empty()),
            id: note.front.session_id,
            transcript: PathBuf::new(),
        });
    }
    sessions.retain(|session| !session.id.is_empty());
    Ok(sessions)
}

fn all_notes(app: &App) -> Result<Vec<Note>> {
    let index = Index::open_read_only(&app.notebook)?;
    Ok(index
        .cards()
        .iter()
        .filter_map(|card| index.read(card).ok())
        .collect())
}

fn keys_of(project: &Project) -> Vec<&str> {
    project
        .root
        .to_str()
        .into_iter()
        .chain(project.keys())
        .collect()
}

/// Whether a project was erased after `time`. One of which only the name is known matches by that.
pub fn is_erased(erased: &Erased, project: &Project, time: Time) -> bool {
    if project.root.as_os_str().is_empty() && project.keys().next().is_none() {
        return erased.has_project(&[&project.id], time);
    }
    erased.has_project(&keys_of(project), time)
}

/// Reads where and when a session began. No record has that of one whose every call has failed.
fn place_in_transcript(app: &App, path: &Path) -> Option<(Project, Time)> {
    let (file, _) = compressed::open(&transcripts::locate(path)).ok()?;
    let (mut cursor, mut began) = (Cursor::default(), None);
    transcript::read(&file, &mut cursor, &harness::formats(), |turn| {
        began = began.or(turn.time())
    })
    .ok()?;
    transcripts::add_starting_folder(path, &mut cursor);
    let project = app
        .state
        .repositories
        .project_of(cursor.reader.folders.first()?);
    Some((project, began.or_else(|| disk::modified_at(path))?))
}

/// Adds to an erasure the sessions of its project, and the notes that its project or its sessions taught.
pub fn widen(app: &App, mut erasure: Erasure) -> Result<Erasure> {
    if erasure.project.is_empty() && erasure.sessions.is_empty() {
        return Ok(erasure);
    }
    let mut erased = Erased::of(std::slice::from_ref(&erasure));
    let known = known_sessions(app)?;
    let placed = known.iter().filter(|session| session.project.is_some());
    let mut placed = BTreeSet::from_iter(placed.map(|session| &session.id));
    let mut ids = BTreeSet::new();
    for session in &known {
        let mut place = session.project.clone();
        if !erasure.project.is_empty() && placed.insert(&session.id) {
            place = place_in_transcript(app, &session.transcript);
        }
        if place.is_some_and(|(project, time)| is_erased(&erased, &project, time))
            || session.names().iter().any(|name| erased.sessions.has(name))
        {
            ids.insert(&session.id);
        }
    }
    for session in known.iter().filter(|session| ids.contains(&session.id)) {
        erasure
            .sessions
            .extend(session.names().iter().map(|name| NameHash::of(name)));
    }

    erased = Erased::of(std::slice::from_ref(&erasure));
    for note in all_notes(app)? {
        // An id with no hash may be an everyday word.
        if notes::must_go(&note, &erased) && ids::ending_hash(&note.front.id).is_some() {
            let stem = note.front.id.trim_start_matches(NoteId::PREFIX);
            erasure
                .notes
                .extend([stem, &NoteId::of_stem(stem).0].map(NameHash::of));
        }
    }
    app.state.ledger.newest_first(|row| {
        if row
            .session
            .is_some_and(|session| erased.sessions.has(&session))
        {
            erasure
                .reversed
                .extend(row.notes.archived.iter().map(|id| NameHash::of(&id.0)));
        }
        ControlFlow::Continue(())
    })?;
    Ok(erasure)
}
