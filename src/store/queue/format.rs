//! The format of the queue and the archive: one JSON entry a line, written by any producer.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Not;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::{As, DefaultOnError};

use super::entry::{Entry, QueueLine, SkillRequest, Trigger};
use crate::ids::{HarnessName, LineId};
use crate::store::hub;
use crate::store::queue::entry::Subject;
use crate::sys::{clock, disk, json, lines, text};

pub(super) const MAX_FILE_BYTES: u64 = 64 << 20;

/// The most lines that are read from one file. Each line is held in memory, where a short one takes
/// far more room than in the file.
const MAX_LINES: usize = 250_000;

/// The longest line that is searched for concatenated entries. `MAX_BRACES` limits how many
/// positions in it are tried.
const MAX_ENTRY_BYTES: usize = 64 << 10;
const MAX_BRACES: usize = 16;

/// How long after the file's last write a partial last line may still be a write in progress.
const TORN_AFTER: Duration = Duration::from_secs(60);

/// The serialized form of an `Entry`. Only the path must be present and have the right type.
#[serde_with::apply(_ => #[serde(default, with = "As::<DefaultOnError>")])]
#[derive(Serialize, Deserialize)]
struct SerializedEntry {
    ts: String,
    session_id: String,
    #[serde_with(skip_apply)]
    transcript_path: PathBuf,
    trigger: String,
    /// Written only for reflect's drain. This program uses the trigger instead.
    #[serde(skip_serializing_if = "Not::not")]
    speculative: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    harness: Option<HarnessName>,
    #[serde(skip_serializing_if = "Not::not")]
    unwritten: bool,
    #[serde(skip_serializing_if = "Not::not")]
    named: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    project_root: Option<PathBuf>,
    #[serde(skip_serializing_if = "String::is_empty")]
    skill_name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    learning_id: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    reason: String,
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let skill = match &self.subject {
            Subject::Skill(skill) => (**skill).clone(),
            _ => SkillRequest::default(),
        };
        let written = SerializedEntry {
            ts: self.queued_at.map(clock::stamp).unwrap_or_default(),
            session_id: self.session.clone().unwrap_or_default(),
            transcript_path: self.subject.name().to_owned(),
            trigger: self
                .trigger
                .as_ref()
                .map(Trigger::to_string)
                .unwrap_or_default(),
            speculative: self.is(&Trigger::Idle),
            cwd: self.cwd.clone(),
            harness: self.harness.clone(),
            unwritten: self.transcript_was_missing,
            named: self.is_named_by_user,
            project_root: self.project_root.clone(),
            skill_name: skill.name,
            learning_id: skill.learning_id,
            reason: skill.reason,
        };
        written.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let written = SerializedEntry::deserialize(from)?;
        if written.transcript_path.to_string_lossy().trim().is_empty() {
            return Err(D::Error::custom("no transcript_path"));
        }
        let (path, trigger) = (
            written.transcript_path,
            Trigger::parse_stored(&written.trigger),
        );
        let subject = match (&trigger, path.to_str()) {
            (Some(Trigger::SkillRefresh), _) => Subject::Skill(Box::new(SkillRequest {
                file: path,
                name: written.skill_name,
                learning_id: written.learning_id,
                reason: written.reason,
            })),
            (Some(Trigger::Tidy), _) => Subject::Question(path),
            (_, Some(label)) if label.starts_with(Subject::ELSEWHERE_PREFIX) => {
                Subject::Elsewhere(label.to_owned())
            }
            _ if hub::is_returned_job(&path) => Subject::ReturnedJob(path),
            _ => Subject::Transcript(path),
        };
        Ok(Self {
            subject,
            // reflect's hooks write "unknown" where they have no id.
            session: text::non_empty(written.session_id).filter(|id| id != "unknown"),
            queued_at: clock::parse(&written.ts),
            trigger,
            harness: written.harness,
            cwd: written.cwd.filter(|folder| folder.is_absolute()),
            project_root: written.project_root,
            transcript_was_missing: written.unwritten,
            is_named_by_user: written.named,
        })
    }
}

fn parse_entry(bytes: &[u8]) -> Option<Entry> {
    let entry = json::parse_row(bytes)?;
    // serde does not validate the UTF-8 of a field that it skips.
    str::from_utf8(bytes).ok()?;
    Some(entry)
}

fn parse_line(bytes: &[u8]) -> QueueLine {
    line_with(bytes, parse_entry(bytes))
}

pub(super) fn id_of(line: &[u8]) -> LineId {
    LineId(text::digest(line, 24))
}

fn line_with(bytes: &[u8], entry: Option<Entry>) -> QueueLine {
    QueueLine {
        id: id_of(bytes),
        bytes: bytes.to_vec(),
        entry: entry.map(Box::new),
    }
}

/// Returns the line that queueing `entry` would add.
pub fn line_of(entry: &Entry) -> Result<QueueLine> {
    Ok(parse_line(&serde_json::to_vec(entry)?))
}

/// Splits one physical line into queue lines. A producer that appends after a missing newline joins
/// its entry to the previous one, which may be complete or truncated.
fn split(physical: &[u8]) -> Vec<QueueLine> {
    // Entries are taken off the end, so these are in reverse order.
    let mut found = Vec::new();
    let mut rest = physical;
    while !lines::trim(rest).is_empty() {
        let whole = parse_entry(rest);
        if whole.is_some() || rest.len() > MAX_ENTRY_BYTES {
            found.push(line_with(rest, whole));
            break;
        }
        if let Some(start) = start_of_last_entry(rest) {
            found.push(parse_line(&rest[start..]));
            rest = &rest[..start];
            continue;
        }
        match end_of_first_entry(rest) {
            Some(end) => found.extend([parse_line(&rest[end..]), parse_line(&rest[..end])]),
            None => found.push(line_with(rest, None)),
        }
        break;
    }
    found.reverse();
    found
}

fn start_of_last_entry(bytes: &[u8]) -> Option<usize> {
    memchr::memrchr_iter(b'{', bytes)
        .take(MAX_BRACES)
        .find(|start| parse_entry(&bytes[*start..]).is_some())
}

fn end_of_first_entry(bytes: &[u8]) -> Option<usize> {
    let brace = memchr::memchr_iter(b'}', bytes)
        .take(MAX_BRACES)
        .find(|brace| parse_entry(&bytes[..=*brace]).is_some())?;
    Some(brace + 1)
}

/// Joins `lines` into the bytes of a file, with a newline after each.
pub(super) fn join(lines: &[QueueLine]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for line in lines {
        bytes.extend_from_slice(&line.bytes);
        bytes.push(b'\n');
    }
    bytes
}

/// Opens a queue or archive file. Fails if it has more than `MAX_FILE_BYTES` after `offset`.
pub(super) fn open(path: &Path, offset: u64) -> Result<Option<File>> {
    let Some(file) = disk::open(path)? else {
        return Ok(None);
    };
    ensure!(
        file.metadata()?.len().saturating_sub(offset) <= MAX_FILE_BYTES,
        "{} is larger than the limit of {} MiB; move some of its lines elsewhere for now",
        path.display(),
        MAX_FILE_BYTES >> 20
    );
    Ok(Some(file))
}

/// Returns the lines from byte `offset` on, and the offset after them.
pub(super) fn read(path: &Path, offset: u64) -> Result<(Vec<QueueLine>, u64)> {
    let Some(mut file) = open(path, offset)? else {
        return Ok((Vec::new(), offset));
    };
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.read_to_end(&mut bytes)
        .with_context(|| disk::cannot_read(path))?;

    let whole_lines = memchr::memrchr(b'\n', &bytes).map_or(0, |newline| newline + 1);
    let ends_in_half_a_line = split(&bytes[whole_lines..])
        .last()
        .is_some_and(|last| last.entry.is_none());
    if ends_in_half_a_line && was_just_written(&file)? {
        bytes.truncate(whole_lines);
    }
    let mut lines = Vec::new();
    for physical in bytes.split(|byte| *byte == b'\n') {
        lines.append(&mut split(physical));
        ensure!(
            lines.len() <= MAX_LINES,
            "{} has more than the limit of {MAX_LINES} lines; move some of them elsewhere for now",
            path.display()
        );
    }
    Ok((lines, offset + bytes.len() as u64))
}

fn was_just_written(file: &File) -> Result<bool> {
    let age = (clock::now() - disk::modified(&file.metadata()?)).abs();
    Ok(age.to_std().is_ok_and(|age| age < TORN_AFTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_that_are_glued_together_come_apart() {
        let (a, b) = (
            r#"{"transcript_path":"a"}"#,
            r#"{"transcript_path":"b","x":{"y":"}{"}}"#,
        );
        let torn = r#"{"transcript_path":"to"#;
        let cases: [(String, &[(&str, bool)]); 8] = [
            (" \r".into(), &[]),
            (a.into(), &[(a, true)]),
            (torn.into(), &[(torn, false)]),
            ([a, b].concat(), &[(a, true), (b, true)]),
            ([b, a, a].concat(), &[(b, true), (a, true), (a, true)]),
            ([torn, b].concat(), &[(torn, false), (b, true)]),
            ([a, torn].concat(), &[(a, true), (torn, false)]),
            (
                [a, torn, b].concat(),
                &[(a, true), (torn, false), (b, true)],
            ),
        ];
        for (physical, expected) in cases {
            let lines = split(physical.as_bytes());
            let found: Vec<_> = lines
                .iter()
                .map(|line| (str::from_utf8(&line.bytes).unwrap(), line.entry.is_some()))
                .collect();
            assert_eq!(found, expected, "{physical}");
        }
    }

    #[test]
    fn what_a_producer_leaves_out_or_gets_wrong_is_none() {
        let bare = Entry {
            subject: Subject::Transcript("a".into()),
            ..Entry::default()
        };
        for fields in [
            r#""session_id":"unknown","trigger":"","ts":"yesterday","cwd":"relative""#,
            r#""session_id":7,"trigger":null,"ts":[],"cwd":{},"harness":1,"unwritten":"yes""#,
        ] {
            let line = format!(r#"{{"transcript_path":"a",{fields}}}"#);
            assert_eq!(parse_entry(line.as_bytes()).as_ref(), Some(&bare), "{line}");
        }
        assert_eq!(
            Trigger::parse_stored("Session_End"),
            Some(Trigger::SessionEnd)
        );
        assert_eq!(
            Trigger::parse_stored("auto"),
            Some(Trigger::Other("auto".into()))
        );
    }
}
