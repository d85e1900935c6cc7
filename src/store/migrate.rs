//! Reads the state files that earlier releases wrote in another shape. No other code knows format 1
//! of these files, and each is written in format 2 when it next changes.
//!
//! The conversion is made on reading, so that `status` and a dry run need write nothing.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::attempt::{Attempt, Question, SentSlice, Stage, Work};
use super::breaker::{Breaker, BreakerFile};
use super::ledger::Ledger;
use super::queue::entry::Entry;
use crate::config::choice::Review;
use crate::ids::{LineId, WriterName};
use crate::project::Project;
use crate::session::cascade::shown::ShownToWriter;
use crate::session::record::cursor::CursorAdvance;
use crate::store::prune;
use crate::sys::clock::Time;
use crate::sys::{clock, disk, json};

/// Reads an attempt's file. Returns `None` if there is no such file.
pub(super) fn load_attempt(path: &Path) -> Result<Option<Attempt>> {
    json::load_format_2(path, |old: FlatAttempt| old.into())
}

/// An attempt in format 1, which had the fields of every kind of work side by side.
#[derive(Deserialize)]
struct FlatAttempt {
    id: String,
    stage: Stage,
    started: Time,
    line_id: LineId,
    entry: Entry,
    project: Option<Project>,
    speculative: bool,
    #[serde(default)]
    closes: bool,
    review: Option<Review>,
    writer: WriterName,
    profile: Option<PathBuf>,
    model: String,
    probe: bool,
    prompt_chars: usize,
    prompt_tokens: u64,
    shown: ShownToWriter,
    /// The cursor advance. Null for a skill refresh and for a question, which read no transcript.
    advance: Option<CursorAdvance>,
    question: Option<Question>,
}

impl From<FlatAttempt> for Attempt {
    fn from(old: FlatAttempt) -> Self {
        let work = match old.advance {
            Some(advance) => Work::Learn(Box::new(SentSlice {
                project: old.project,
                speculative: old.speculative,
                closes: old.closes,
                review: old.review,
                shown: old.shown,
                advance,
            })),
            None => old.question.map_or(Work::RefreshSkill, Work::Tidy),
        };
        Self {
            id: old.id,
            stage: old.stage,
            started: old.started,
            line: old.line_id,
            entry: old.entry,
            writer: old.writer,
            profile: old.profile,
            model: old.model,
            is_probe: old.probe,
            is_approved: false,
            prompt_chars: old.prompt_chars,
            prompt_tokens: old.prompt_tokens,
            work,
        }
    }
}

/// `breaker.json` in format 1: one breaker at the top level, and any others in a list.
#[derive(Deserialize)]
struct FlatBreakers {
    #[serde(flatten)]
    latest: OldBreaker,
    #[serde(default)]
    others: Vec<OldBreaker>,
}

/// A breaker in format 1. The first release's has no account, or `null` once a later one saved it.
#[derive(Deserialize)]
struct OldBreaker {
    account: Option<String>,
    #[serde(flatten)]
    breaker: Breaker,
}

/// Reads `breaker.json`. Returns `None` if there is no such file.
pub(super) fn load_breakers(path: &Path, ledger: &Ledger) -> Result<Option<BreakerFile>> {
    json::load_format_2(path, |old: FlatBreakers| {
        let mut all = Vec::new();
        for old in std::iter::once(old.latest).chain(old.others) {
            let account = old.account.unwrap_or_default();
            all.push(Breaker {
                account,
                ..old.breaker
            });
        }
        // A breaker that names its account counts before one that does not.
        all.sort_by_key(|breaker| breaker.account.is_empty());
        let mut by_account = BTreeMap::new();
        for mut breaker in all {
            name_breaker(&mut breaker, ledger);
            by_account.entry(breaker.account.clone()).or_insert(breaker);
        }
        BreakerFile {
            breakers: by_account.into_values().collect(),
        }
    })
}

/// Gives an account to the first release's only breaker, which named none. It tracked whichever
/// paid writer was called last: the user's own command, or else one that runs `claude`.
pub(super) fn name_breaker(breaker: &mut Breaker, ledger: &Ledger) {
    if !breaker.account.is_empty() {
        return;
    }
    breaker.account = "claude".into();
    // A ledger that cannot be read stops every call, so the default does no harm.
    let _ = ledger.newest_first(
        |row| match row.call.writer.as_ref().map(|name| name.0.as_str()) {
            Some("command") => {
                breaker.account = "command".into();
                ControlFlow::Break(())
            }
            Some("extract" | "agentic") => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        },
    );
}

/// Returns how far a file in `retired/` has been read, for one whose name does not say so. Format 1
/// kept that in `offsets.json`, and in `intent.json` once a commit had renamed its staged queue.
pub(super) fn queue_offset(retired: &Path, name: &str) -> Option<u64> {
    #[derive(Deserialize)]
    struct Offsets {
        generations: BTreeMap<String, u64>,
    }
    let mut file = retired.join("intent.json");
    if !file.exists() || retired.with_file_name(STAGED_QUEUE).exists() {
        file = retired.join("offsets.json");
    }
    let offsets: Offsets = json::load(&file).ok()??;
    offsets.generations.get(name).copied()
}

const STAGED_QUEUE: &str = "pending_reflections.staged";

/// Deletes the files of earlier releases that nothing reads any more.
pub(super) fn remove_obsolete(root: &Path, now: Time) -> Result<()> {
    for name in [
        "notes.index",
        "notes.catalog",
        "notes.vectors",
        "status.flock",
    ] {
        disk::remove(&root.join(name))?;
    }
    // These are read for a while after an upgrade.
    for path in
        prune::files_older_than(prune::KEEP, &root.join("contexts"), now).unwrap_or_default()
    {
        disk::remove(&path)?;
    }
    for name in [STAGED_QUEUE, "retired/intent.json", "retired/offsets.json"] {
        let path = root.join(name);
        if disk::modified_at(&path).is_some_and(|at| clock::older_than(at, prune::KEEP, now)) {
            disk::remove(&path)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::store::State;

    #[test]
    fn each_breaker_of_format_1_keeps_its_account() {
        let opened = "2026-03-01T12:00:00Z";
        let first_release = json!({"version": 1, "opened_at": opened});
        let others = json!([{"account": null, "opened_at": opened}]);
        let moved_to_the_list = json!({"version": 1, "account": "rules", "others": others});
        let replaced = json!({"version": 1, "account": "claude", "others": others});
        let replayed = json!({"version": 1, "account": null, "opened_at": opened});
        let named = json!({"version": 1, "account": "codex", "opened_at": opened});
        for (file, writers_called, open) in [
            (&first_release, &[][..], &["claude"][..]),
            (&first_release, &["command", "agentic"], &["claude"]),
            (
                &first_release,
                &["extract", "command", "rules"],
                &["command"],
            ),
            (&moved_to_the_list, &["extract", "rules"], &["claude"]),
            (&replayed, &["extract"], &["claude"]),
            (&replaced, &["extract"], &[]),
            (&named, &["extract"], &["codex"]),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let mut ledger = String::new();
            for writer in writers_called {
                ledger += &format!(
                    "{}\n",
                    json!({"ts": opened, "outcome": "ok", "writer": writer})
                );
            }
            std::fs::write(folder.path().join("drain-cost.jsonl"), ledger).unwrap();
            std::fs::write(folder.path().join("breaker.json"), file.to_string()).unwrap();
            let breakers = State::at(folder.path()).breakers;
            let mut accounts = vec!["claude", "codex", "command", "rules"];
            accounts.retain(|account| breakers.load(account).opened_at.is_some());
            assert_eq!(accounts, open, "{file} after {writers_called:?}");
        }
    }
}
