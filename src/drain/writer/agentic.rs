//! The writer that may use tools: it reads one scrubbed file and writes in one place.
//!
//! Permission rules alone are not enough, since the user's own settings add to them. So every tool
//! call also passes through [`super::fence`], which `claude` runs as a hook.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use walkdir::WalkDir;

use super::claude::{self, Tools};
use super::process::{self, Process};
use super::reply::{Fault, Reply, Response};
use super::{Call, INSTRUCTIONS, extract, fence};
use crate::notes::file::lesson::WriterAction;
use crate::notes::file::note::Note;
use crate::session::transcript::OWN_RUN_MARKER;
use crate::store::attempt::{Attempt, Spool, Work};
use crate::sys::child::Finished;
use crate::sys::disk;

/// The folder, relative to the work folder, in which the writer leaves notes as files.
const NOTES: &str = "docs/solutions";
const TOOLS: &str = "Read,Write,Edit,Grep,Glob";

pub fn call(call: &Call<'_>) -> Result<Reply> {
    // A question about existing notes (tidying) needs no tools.
    if let Work::Tidy(_) = call.attempt.work {
        return extract::call(call);
    }
    let finished = process::run(prepare(call), call);
    let reply = read(call.attempt, call.spool, &finished)?;
    Ok(claude::detect_broken_install(reply, call))
}

pub fn recover(attempt: &Attempt, spool: &Spool) -> Result<Reply> {
    if let Work::Tidy(_) = attempt.work {
        return extract::recover(spool);
    }
    let mut reply = read(attempt, spool, &process::interrupted())?;
    // The note files were in a temporary folder. If that is gone, the spool is an incomplete
    // answer.
    let lost_its_files = attempt.work.sent().is_some() && !notes_folder(spool).exists();
    if lost_its_files && reply.answer().is_some() {
        reply.response = Response::Failed(Fault::Interrupted);
    }
    Ok(reply)
}

fn notes_folder(spool: &Spool) -> PathBuf {
    process::work_folder(spool).join(NOTES)
}

/// Reads the reply, and adds a create action for each note that the writer left as a file.
fn read(attempt: &Attempt, spool: &Spool, finished: &Finished) -> Result<Reply> {
    let mut reply = claude::read(spool, finished, Tools::Allowed)?;
    if let Work::Learn(_) = attempt.work
        && let Response::Whole(answer) | Response::Partial(answer) = &mut reply.response
    {
        for file in WalkDir::new(notes_folder(spool))
            .sort_by_file_name()
            .into_iter()
            .flatten()
        {
            if file.file_type().is_file()
                && file.path().extension().is_some_and(|end| end == "md")
                && let Ok(note) = Note::read(file.path())
            {
                answer
                    .actions
                    .push(WriterAction::Create(Box::new(note.into_lesson())));
            }
        }
    }
    Ok(reply)
}

fn prepare(call: &Call<'_>) -> Result<Process> {
    let settings = call.settings;
    let mut command = claude::command(call, Tools::Allowed)?;
    let work = process::work_folder(call.spool).canonicalize()?;
    command
        .env_remove("CLAUDE_CODE_SAFE_MODE")
        .current_dir(&work);

    let stdin;
    // The only path that may be written, and the permission rule that matches it.
    let (writable, rule);
    match call.attempt.work {
        Work::RefreshSkill => {
            writable = call.attempt.entry.subject.name().to_owned();
            rule = format!("/{}", writable.display());
            command
                .args(["--disable-slash-commands", "--add-dir"])
                .args(writable.parent());
            stdin = call.prompt.to_owned();
        }
        Work::Learn(_) | Work::Tidy(_) => {
            writable = work.join(NOTES);
            rule = format!("/{}/**", writable.display());
            let transcript = work.join("transcript.txt");
            disk::overwrite(&transcript, call.prompt.as_bytes())?;
            disk::create_folder(&writable)?;
            let limits = format!(
                "You have no shell. You may write files only in {NOTES}. End with the JSON answer."
            );
            command.args([
                "--append-system-prompt",
                &format!("{INSTRUCTIONS}\n{limits}"),
            ]);
            stdin = format!("/reflect\n\n{OWN_RUN_MARKER} {}\n", transcript.display());
        }
    }

    let mut overrides = claude::overrides(call, Tools::Allowed);
    overrides["permissions"] = json!({"defaultMode": "dontAsk", "allow": settings.allowed_tools});
    if settings.allowed_tools.is_empty() {
        let allowed = ["Read", "Write", "Edit"].map(|tool| format!("{tool}({rule})"));
        let hook = json!({"type": "command", "command": fence::hook_command(&work, &writable)?});
        overrides["permissions"]["allow"] = json!(allowed);
        overrides["hooks"] = json!({"PreToolUse": [{"matcher": "", "hooks": [hook]}]});
        overrides["disableAllHooks"] = json!(false);
        command.args(["--tools", TOOLS]);
    }
    command.args(["--max-turns", &settings.max_turns.0.to_string()]);
    command.args(["--settings", &overrides.to_string()]);
    Ok(Process { command, stdin })
}
