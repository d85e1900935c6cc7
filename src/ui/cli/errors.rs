//! The `errors` commands, which count, list, acknowledge and append error records.

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Map, Value};

use super::Context;
use super::screen::{Screen, Tone};
use crate::store::errors::ErrorRecord;
use crate::store::errors::finding::{Finding, Severity};
use crate::sys::platform;
use crate::ui::wording::drain::error_heading;

#[derive(Subcommand)]
#[command(after_help = "Example:\n  reflect-drain errors list")]
pub enum ErrorsCommand {
    /// Print the number of unacknowledged records
    #[command(after_help = "Example:\n  reflect-drain errors count")]
    Count,
    /// List the unacknowledged records, newest first
    #[command(after_help = "Example:\n  reflect-drain errors list --all")]
    List {
        /// The acknowledged ones too
        #[arg(long)]
        all: bool,
    },
    /// Acknowledge records, and print how many were new
    #[command(after_help = "Example:\n  reflect-drain errors ack err-b4a861")]
    Ack {
        /// None means all
        #[arg(value_name = "ID")]
        ids: Vec<String>,
    },
    /// Add a record, and print its id
    #[command(
        after_help = "Example:\n  reflect-drain errors append --source cron --kind backup --message 'no backup'"
    )]
    Append {
        /// What reports it
        #[arg(long)]
        source: String,
        /// A fixed name for the fault
        #[arg(long)]
        kind: String,
        /// What happened; repeats of it are merged
        #[arg(long, allow_hyphen_values = true)]
        message: String,
        /// How bad it is
        #[arg(long, default_value = "error", ignore_case = true)]
        severity: Severity,
        /// A JSON object; anything else is stored as {}
        #[arg(long, value_name = "JSON", default_value = "{}")]
        context: String,
    },
}

pub fn run(command: ErrorsCommand, context: &mut Context) -> Result<()> {
    let app = context.app();
    let errors = &app.state.errors;
    let screen = &mut context.screen;
    match command {
        ErrorsCommand::Count => screen.json(&errors.unacked().len()),
        ErrorsCommand::Ack { ids } => screen.json(&errors.ack(&ids)?),
        ErrorsCommand::List { all } => {
            let records = if all { errors.all() } else { errors.unacked() };
            screen.report(records.as_slice(), draw)
        }
        ErrorsCommand::Append {
            source,
            kind,
            message,
            severity,
            context,
        } => {
            let context: Map<String, Value> = serde_json::from_str(&context).unwrap_or_default();
            let finding = Finding {
                fix: None,
                severity,
                source,
                kind,
                message,
                context: context.into(),
            };
            let finding = finding.scrubbed(&app.scrubber);
            let id = finding.id();
            errors.append(&[finding])?;
            screen.report(&id, |screen, id| screen.line(id))
        }
    }
}

fn draw(screen: &mut Screen, records: &[ErrorRecord]) {
    if records.is_empty() {
        return screen.line("No errors.");
    }
    for record in records {
        screen.toned(tone(record), error_heading(record));
        screen.labelled(Tone::Plain, "  ", platform::without_home(&record.message));
        if !record.fix.is_empty() {
            screen.labelled(Tone::Faint, "  fix: ", &record.fix);
        }
    }
    screen.blank();
    screen.toned(Tone::Faint, "`reflect-drain errors ack` clears this list.");
}

fn tone(record: &ErrorRecord) -> Tone {
    if record.acked {
        Tone::Faint
    } else if record.severity == Severity::Error.to_string() {
        Tone::Bad
    } else {
        Tone::Note
    }
}
