//! Detects the duplicate files that sync and merge tools leave beside a note.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::ids::NoteId;
use crate::notes::file::note::Note;
use crate::notes::{ARCHIVED, stem_of};

/// The conflict markers that Dropbox, Syncthing, ownCloud, Unison, Seafile, pCloud and rclone put
/// into file names, in lower case. Such a file counts as a copy even without an original, since
/// rclone renames the original too.
const CONFLICT_WORDS: [&str; 7] = [
    "conflicted copy",
    ".sync-conflict-",
    "_conflict-",
    "(conflict",
    "(sfconflict",
    "[conflict",
    "..path",
];

/// Whether a file name contains a sync tool's conflict marker.
pub(super) fn has_conflict_name(name: &str) -> bool {
    let name = name.to_lowercase();
    // A numbered marker, as in rclone's `x.conflict1`.
    let is_numbered = |(_, rest): (&str, &str)| rest.starts_with(|c: char| c.is_ascii_digit());
    CONFLICT_WORDS.iter().any(|words| name.contains(words))
        || name.split_once(".conflict").is_some_and(is_numbered)
}

pub fn is_copy(note: &Note, root: &Path) -> bool {
    let stem = stem_of(&note.path);
    let folder = note.path.parent().unwrap_or(root);
    let original = |stem: &str| {
        let archived = root.join(ARCHIVED);
        let places = [
            (folder, stem),
            (&archived, stem),
            (&archived, &NoteId::of_stem(stem).0),
        ];
        let files = places.map(|(folder, stem)| folder.join(format!("{stem}.md")));
        files.into_iter().find(|file| file.exists())
    };
    if has_conflict_name(&note.path.file_name().unwrap_or_default().to_string_lossy())
        || original_stem(&stem, &note.front.id)
            .and_then(original)
            .is_some()
    {
        return true;
    }
    // OneDrive adds the machine's name, which may be any word, so the content must agree too.
    let mut cuts = stem.match_indices('-').map(|(at, _)| at);
    cuts.any(|at| {
        stem[at..].contains(char::is_uppercase)
            && original(&stem[..at]).is_some_and(|file| has_same_id_or_title(note, &file))
    })
}

/// Whether `note` has the same id or title as the note in `file`.
fn has_same_id_or_title(note: &Note, file: &Path) -> bool {
    Note::read(file)
        .is_ok_and(|other| other.front.id == note.front.id || other.title() == note.title())
}

/// Returns the file stem that `stem` would be a copy of: `x` for `x 2`, `x (1)`, `x - Copy`,
/// `x_LOCAL_77` and `x-DESKTOP-4F2K`, and for any longer name of a note that we named `x`.
fn original_stem<'a>(stem: &'a str, id: &'a str) -> Option<&'a str> {
    static ENDING: LazyLock<Regex> = LazyLock::new(|| {
        let numbered = r"(?: -)? (?:[Cc]opy(?: \(?[0-9]+\)?)?|\(?[0-9]{1,3}\)?)";
        let merged = r"[._](?:BACKUP|BASE|LOCAL|REMOTE)[._][0-9]+|\.orig|_[^_]+_[^_]+_Conflict";
        let machine = r"-(?:DESKTOP|LAPTOP)-[0-9A-Z-]+|-(?:[^-]+[- ])?(?:MacBook|iMac|Mac.mini).*";
        Regex::new(&format!("(?:{numbered}|{merged}|{machine})$")).expect("a valid pattern")
    });
    // This cheap test skips the regex for nearly every name.
    if stem.contains(|c: char| c == ' ' || c == '.' || c.is_uppercase())
        && let Some(ending) = ENDING.find(stem)
    {
        return Some(&stem[..ending.start()]);
    }
    let original = id.strip_prefix(NoteId::PREFIX)?;
    let ending = stem.strip_prefix(original)?;
    let (_, digest) = original.rsplit_once('-')?;
    let is_ours = digest.len() == 6 && digest.bytes().all(|byte| byte.is_ascii_hexdigit());
    // We add a number ourselves when a file name is taken, so that is not a copy.
    let is_numbered = ending
        .strip_prefix('-')
        .is_some_and(|it| it.parse::<u8>().is_ok());
    (is_ours && !ending.is_empty() && !is_numbered).then_some(original)
}
