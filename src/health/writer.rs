//! The checks of the timer's writer: is it there, does it start, and how did its last call end?

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use super::Subject;
use super::observation::Observation;
use super::setup::INSTALL;
use crate::base::{child, clock, platform};
use crate::model::breaker::LastFault;
use crate::model::condition::Condition;
use crate::model::error_kind::ErrorKind;
use crate::model::finding::Severity;
use crate::writer::{Checkup, Login, process};

const DEADLINE: Duration = Duration::from_secs(20);

/// The PATH of the unattended runs.
fn search_path(subject: &Subject<'_>) -> String {
    if let Some(installation) = &subject.installation
        && let Some(path) = installation.environment.get("PATH")
    {
        return path.clone();
    }
    platform::search_path()
}

fn find_program(subject: &Subject<'_>) -> Option<PathBuf> {
    let settings = subject.timer_settings;
    platform::find_program(settings.writer.program(settings)?, &search_path(subject))
}

pub fn program(subject: &Subject<'_>) -> Vec<Observation> {
    let settings = subject.timer_settings;
    let Some(name) = settings.writer.program(settings) else {
        let writer = settings.writer;
        let price = if writer.is_free() { " and free" } else { "" };
        let state = format!("{}: built in{price}", writer.name());
        return vec![Observation::well(state)];
    };
    if let Some(program) = find_program(subject) {
        let mut state = program.display().to_string();
        if !settings.writer.has_price(settings) {
            state += "; it counts as $0, so the dollar caps do not bind it until `prices` names it";
        }
        return vec![Observation::well(state)];
    }
    let whose = match subject.installation {
        Some(_) => "the timer's PATH",
        None => "PATH",
    };
    let state = format!("`{name}` is not found on {whose}");
    vec![
        Observation::new(Condition::WriterMissing, state)
            .likely(format!(
                "The binary is missing or has moved. The folders are {}",
                search_path(subject)
            ))
            .fix(format!("install {name}, then {INSTALL}")),
    ]
}

/// Asks the program about itself, as the timer would start it.
pub fn checkup(subject: &Subject<'_>) -> Vec<Observation> {
    let Some(program) = find_program(subject) else {
        return Vec::new();
    };
    let settings = subject.timer_settings;
    // The timer is never given a variable that holds a login.
    let withheld_login = match subject.installation {
        Some(_) => settings.writer.traits().login,
        None => None,
    };
    let ask = |arguments: &[&str]| {
        let mut command = Command::new(&program);
        command
            .args(arguments)
            .env("PATH", search_path(subject))
            .current_dir("/");
        for variable in withheld_login.iter().flat_map(|login| login.variables) {
            command.env_remove(variable);
        }
        process::mark_nested(&mut command);
        process::withhold_keys(&mut command, settings);
        child::capture(command, DEADLINE, None)
    };
    let Some(checkup) = settings.writer.check(settings, &ask) else {
        return Vec::new();
    };
    vec![match checkup {
        Checkup::Ready { state } => Observation::well(state),
        Checkup::Old { state, fix } => Observation::new(Condition::WriterOld, state)
            .likely("It is older than any version that was tested.")
            .fix(fix),
        Checkup::DoesNotStart { state, fix } => Observation::new(Condition::WriterMissing, state)
            .likely("Its install is damaged.")
            .fix(fix),
        Checkup::Unusable { state, fix } => Observation::new(Condition::WriterUnusable, state)
            .likely("It is newer than any version that was tested, or its settings are damaged.")
            .fix(fix),
        Checkup::LoggedOut { state } => Observation::new(Condition::LoggedOut, state)
            .likely(why_logged_out(withheld_login.as_ref()))
            .fix(settings.writer.fix_for(ErrorKind::Auth)),
    }]
}

fn why_logged_out(withheld_login: Option<&Login>) -> &'static str {
    match withheld_login.and_then(Login::variable_in_use) {
        Some(_) => "Your only login is a variable, which the timer is not given.",
        None => "The login has expired, or there never was one.",
    }
}

/// The faults that no later call will get past until a person acts, each with its likely reason.
pub fn needs_a_person(fault: &LastFault) -> Option<(Condition, &'static str)> {
    Some(match fault.kind {
        ErrorKind::Auth => (
            Condition::LoggedOut,
            "The login has expired. Nothing is charged or lost meanwhile.",
        ),
        ErrorKind::Billing => (
            Condition::NoCredit,
            "The account has run out of credit. Nothing is lost meanwhile.",
        ),
        ErrorKind::Install if fault.detail.contains(process::NOT_FOUND) => {
            (Condition::WriterMissing, "That drain did not find it.")
        }
        ErrorKind::Install => (
            Condition::WriterUnusable,
            "It does not know a flag or the model. It may be too old.",
        ),
        ErrorKind::UnknownCommand => (
            Condition::WriterUnusable,
            "The agentic writer needs reflect's plugin.",
        ),
        ErrorKind::Store => (
            Condition::StoreFailing,
            "The notes folder cannot be written. The answer is kept.",
        ),
        _ => return None,
    })
}

pub fn last_call(subject: &Subject<'_>) -> Vec<Observation> {
    let Some(fault) = subject.breaker().fault else {
        return Vec::new();
    };
    let Some((condition, likely)) = needs_a_person(&fault) else {
        return Vec::new();
    };
    let state = format!(
        "the last call failed {}: {}",
        clock::relative(fault.at, subject.now),
        fault.detail
    );
    let sentence = condition.showing().sentence;
    vec![
        Observation::new(condition, state)
            .likely(likely)
            .fix(subject.timer_settings.writer.fix_for(fault.kind))
            .record(Severity::Error, fault.kind, sentence),
    ]
}
