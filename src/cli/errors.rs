use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use super::Context;
use super::screen::{Screen, Tone};
use crate::base::{clock, platform};
use crate::model::finding::{Finding, Severity};
use crate::state::errors::ErrorRecord;

/// See and acknowledge what went wrong
#[derive(Subcommand)]
#[command(after_help = "Example:\n  reflect-drain errors list")]
pub enum Command {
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

pub fn run(command: Command, context: &mut Context) -> Result<()> {
    let (app, screen) = (context.app(), &mut context.screen);
    match command {
        Command::Count => screen.json(&app.state.errors.unacked().len()),
        Command::Ack { ids } => screen.json(&app.state.errors.ack(&ids)?),
        Command::List { all } => screen.report(
            &if all {
                app.state.errors.all()
            } else {
                app.state.errors.unacked()
            },
            |screen, records| draw(screen, records),
        ),
        Command::Append {
            source,
            kind,
            message,
            severity,
            context,
        } => {
            let context = serde_json::from_str(&context)
                .ok()
                .filter(Value::is_object)
                .unwrap_or(json!({}));
            let finding = Finding {
                severity,
                source,
                kind,
                message,
                context,
            }
            .scrubbed(&app.scrubber);
            app.state.errors.append(std::slice::from_ref(&finding))?;
            screen.report(&finding.id(), |screen, id| screen.line(id))
        }
    }
}

fn draw(screen: &mut Screen, records: &[ErrorRecord]) {
    if records.is_empty() {
        return screen.line("No errors.");
    }
    for record in records {
        let when = record
            .time()
            .map(|time| format!(", {}", clock::relative(time, clock::now())))
            .unwrap_or_default();
        let times = if record.count > 1 {
            format!(", {} times", record.count)
        } else {
            String::new()
        };
        let (tone, acked) = match record.severity.as_str() {
            _ if record.acked => (Tone::Faint, ", acked"),
            "error" => (Tone::Bad, ""),
            _ => (Tone::Note, ""),
        };
        screen.toned(
            tone,
            format!(
                "{}  {} {}{when}{times}{acked}",
                record.id, record.severity, record.kind
            ),
        );
        screen.labelled(Tone::Plain, "  ", platform::without_home(&record.message));
        if !record.fix.is_empty() {
            screen.labelled(Tone::Faint, "  fix: ", &record.fix);
        }
    }
    screen.blank();
    screen.toned(Tone::Faint, "`reflect-drain errors ack` clears this list.");
}
