//! The `command` writer: the user's own program, such as a local model, with the prompt on stdin
//! and the answer on stdout.

use anyhow::Result;

use super::process::{self, Process};
use super::reply::{Fault, OutputClass, Reply};
use super::{
    Call, Checkup, Metering, RunProgram, Writer, WriterProperties, answer, instructions, phrases,
};
use crate::config::{Settings, WriterKind};
use crate::store::attempt::{Attempt, Spool};
use crate::store::queue::entry::Entry;
use crate::sys::child::{Exit, Finished};
use crate::sys::text;

pub struct CommandWriter;

impl Writer for CommandWriter {
    fn properties(&self) -> WriterProperties {
        WriterProperties {
            kind: WriterKind::Command,
            account: "command",
            metering: Metering::Unpriced,
            login: None,
            reads_known_notes: true,
            has_tools: false,
        }
    }

    fn program<'a>(&self, settings: &'a Settings) -> Option<&'a str> {
        settings.command.0.first().map(String::as_str)
    }

    fn model(&self, _settings: &Settings) -> String {
        "command".into()
    }

    /// Hashes the whole command line, since one command may run a local model and another a hosted
    /// one.
    fn signature(&self, settings: &Settings) -> String {
        format!(
            "command-{}",
            text::digest(settings.command.0.join("\0"), 12)
        )
    }

    fn destination(&self, settings: &Settings) -> String {
        format!(
            "is sent to `{}`",
            self.program(settings).unwrap_or_default()
        )
    }

    fn describe_call(&self, settings: &Settings, _entry: &Entry) -> String {
        format!("{} on", self.program(settings).unwrap_or_default())
    }

    fn describe_no_output(&self, exit_code: i32, stderr: &str) -> String {
        let message = format!("the command produced no output (exit={exit_code})");
        if stderr.is_empty() {
            message
        } else {
            format!("{message}: {stderr}")
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Reply> {
        let finished = process::run(self.prepare(call), call);
        read(call.spool, &finished)
    }

    fn recover(&self, _attempt: &Attempt, spool: &Spool) -> Result<Reply> {
        read(spool, &process::interrupted())
    }

    fn check(&self, _settings: &Settings, _ask: &RunProgram<'_>) -> Option<Checkup> {
        None
    }
}

impl CommandWriter {
    fn prepare(&self, call: &Call<'_>) -> Result<Process> {
        let mut command = process::command(self.program(call.settings).unwrap_or_default(), call)?;
        command.args(call.settings.command.0.iter().skip(1));
        Ok(Process {
            command,
            stdin: format!("{}\n{}", instructions(&call.attempt.work), call.prompt),
        })
    }
}

fn read(spool: &Spool, finished: &Finished) -> Result<Reply> {
    process::read(spool, finished, |stdout| {
        interpret(&String::from_utf8_lossy(stdout), finished)
    })
}

fn interpret(printed: &str, finished: &Finished) -> Reply {
    if printed.trim().is_empty() {
        return Reply::no_output(finished);
    }
    if let Exit::Code(code) = finished.exit
        && code != 0
    {
        let fault = phrases::fault_in(&finished.stderr)
            .or_else(|| phrases::notice_in(printed, true))
            .unwrap_or(Fault::Exit(code));
        return Reply::failed(
            fault,
            OutputClass::Valid,
            &format!("{} {printed}", finished.stderr),
        );
    }
    match answer::parse(&text::printable(printed)) {
        Ok(answer) => Reply::answered(answer),
        Err(reason) if finished.exit == Exit::Code(0) => match phrases::notice_in(printed, true) {
            Some(fault) => Reply::failed(fault, OutputClass::Valid, printed),
            None => Reply::invalid(&reason, printed),
        },
        // The program was killed in the middle of its answer.
        Err(_) => Reply::no_output(finished),
    }
}
