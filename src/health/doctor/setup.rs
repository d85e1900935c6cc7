//! The checks of what lies outside the state folder: hooks, timer, writer and reflect.

use std::process::Command;
use std::time::Duration;

use super::{Check, Level, Patient};
use crate::base::{child, clock, platform, text};
use crate::config::Config;
use crate::harness::{self, Harness};
use crate::install::hooks::{self, HookFault};
use crate::install::{scheduler, takeover};
use crate::model::error_kind::ErrorKind;
use crate::model::installation::Scheduler;
use crate::model::survey::Checkup;
use crate::reflect::graph::Graph;
use crate::reflect::handoff;
use crate::writer::process;

const INSTALL: &str = "reflect-drain install";

const DEADLINE: Duration = Duration::from_secs(20);

pub fn hooks(patient: &Patient<'_>) -> Check {
    let Some(installation) = &patient.installation else {
        return without_installation(patient);
    };
    for (name, file) in &installation.hook_files {
        let Some(fault) =
            harness::named(&name.0).and_then(|harness| hooks::fault_in(file, harness))
        else {
            continue;
        };
        let file = file.display();
        return match fault {
            HookFault::Unreadable(error) => Check::broken(
                "hook_missing",
                error,
                format!("{name} cannot read its hooks either."),
                "correct that file",
            ),
            HookFault::NoHookFor(event) => Check::broken(
                "hook_missing",
                format!("{file} has no {event} hook"),
                "The file was edited or replaced.",
                INSTALL,
            ),
            HookFault::BinaryGone(gone) => Check::broken(
                "hook_binary_gone",
                format!("the hooks call {}, which does not exist", gone.display()),
                "It was moved or removed.",
                INSTALL,
            ),
            HookFault::AllDisabled => Check::broken(
                "hook_missing",
                format!("{file} sets disableAllHooks"),
                "No hook runs while it does.",
                "remove that key",
            ),
        };
    }
    Check::ok(format!(
        "registered for {}",
        installation.harness_names().join(", ")
    ))
}

fn without_installation(patient: &Patient<'_>) -> Check {
    let has_ours = |harness: &&dyn Harness| hooks::has_ours(*harness);
    match () {
        () if harness::ALL.iter().any(has_ours) => {
            Check::ok("registered, though not by `install` for this state folder")
        }
        () if harness::ALL
            .iter()
            .any(|harness| takeover::has_producers(*harness)) =>
        {
            Check::ok("reflect's hooks fill the queue")
        }
        () if patient.app.state.logs.last_drain_start().is_some() => Check::warn(
            "not_installed",
            "not installed",
            "Only what is queued some other way is learned from.",
            INSTALL,
        ),
        () => Check::broken(
            "not_installed",
            "not installed yet",
            "Nothing captures sessions until the hooks and the timer are in place.",
            INSTALL,
        ),
    }
}

pub fn timer(patient: &Patient<'_>) -> Check {
    let Some(installation) = &patient.installation else {
        return Check::ok("none of ours");
    };
    let (state, job) = (&patient.app.state, &installation.job);
    let last = state.logs.last_drain_start();
    let ran = last.map_or("no drain has run yet".into(), |last| {
        format!("last drain {}", clock::relative(last, patient.now))
    });
    if let Some(gone) = installation
        .unit_files
        .iter()
        .chain([&installation.binary])
        .find(|file| !file.exists())
    {
        return Check::broken(
            "timer_missing",
            format!("the timer needs {}, which is missing", gone.display()),
            "It was moved or removed.",
            INSTALL,
        );
    }
    let is_recent = |time| {
        !clock::older_than(
            time,
            patient.app.settings().watch_drain_stale_sec,
            patient.now,
        )
    };
    if patient.thorough && !scheduler::is_loaded(installation.scheduler, job) {
        return match installation.scheduler {
            Scheduler::Cron => Check::broken(
                "timer_missing",
                "the crontab has no timer line for us",
                "The lines that `install` prints were not added.",
                "reflect-drain install, then crontab -e",
            ),
            _ => Check::broken(
                "timer_missing",
                format!("{job} is not loaded"),
                "The timer was stopped or disabled.",
                INSTALL,
            ),
        };
    }
    if state
        .queue
        .first_entry()
        .unwrap_or(None)
        .and_then(|entry| entry.queued_at)
        .is_some_and(|queued| !is_recent(queued))
        && !last.is_some_and(is_recent)
    {
        let likely = "The timer does not fire, or the machine has just woken.";
        return Check::found(
            Level::Symptom,
            "drain_not_running",
            format!("work is waiting; {ran}"),
            likely,
            "reflect-drain run --force",
        );
    }
    Check::ok(format!("{}; {ran}", installation.scheduler))
}

pub fn competition(patient: &Patient<'_>) -> Check {
    match patient
        .thorough
        .then(takeover::scripts)
        .unwrap_or_default()
        .first()
    {
        None => Check::ok("ours is the only drain"),
        Some(script) => Check::broken(
            "competing_drain",
            format!(
                "reflect's own drain competes with ours: {}",
                script.display()
            ),
            "It takes entries from the same queue. An update of reflect brings it back.",
            "reflect-drain install --take-over",
        ),
    }
}

pub fn writer(patient: &Patient<'_>) -> Check {
    // The timer has its own variables, so it may have another writer than this shell has.
    let timer = patient.installation.as_ref().map(|timer| {
        (
            Config::load_with(patient.app.config.flags.clone(), &timer.environment),
            &timer.environment,
        )
    });
    let settings = timer
        .as_ref()
        .map_or(patient.app.settings(), |(config, _)| &config.settings);
    let path = timer
        .as_ref()
        .and_then(|(_, variables)| variables.get("PATH").cloned())
        .unwrap_or_else(platform::search_path);
    let Some(name) = settings.writer.program(settings) else {
        return Check::ok("rules: built in and free");
    };
    let Some(program) = platform::find_program(name, &path) else {
        let whose = if timer.is_some() {
            "the timer's PATH"
        } else {
            "PATH"
        };
        let likely = format!("The binary is missing or has moved. The folders are {path}");
        return Check::broken(
            "writer_missing",
            format!("`{name}` is not found on {whose}"),
            likely,
            format!("install {name}, then {INSTALL}"),
        );
    };
    let login_variables = settings
        .writer
        .traits()
        .login
        .map(|login| login.variables)
        .unwrap_or_default();
    let ask = |arguments: &[&str]| {
        let mut command = Command::new(&program);
        command.args(arguments).env("PATH", &path).current_dir("/");
        login_variables
            .iter()
            .filter(|_| timer.is_some())
            .for_each(|variable| _ = command.env_remove(variable));
        process::mark_nested(&mut command);
        process::withhold_keys(&mut command, settings);
        child::capture(command, DEADLINE, None)
    };
    let mut healthy = Check::ok(program.display().to_string());
    if patient.thorough
        && let Some(checkup) = settings.writer.check(settings, &ask)
    {
        healthy = match checkup {
            Checkup::Ready { state } => Check::ok(state),
            Checkup::Old { state, fix } => Check::warn(
                "writer_old",
                state,
                "It is older than any version that was tested.",
                fix,
            ),
            Checkup::DoesNotStart { state, fix } => {
                Check::broken("writer_missing", state, "Its install is damaged.", fix)
            }
            Checkup::LoggedOut { state } => {
                let is_shell_only = timer.is_some()
                    && login_variables
                        .iter()
                        .any(|variable| std::env::var_os(variable).is_some());
                let likely = if is_shell_only {
                    "Your only login is a variable, which the timer is not given."
                } else {
                    "The login has expired, or there never was one."
                };
                Check::broken("login", state, likely, ErrorKind::Auth.fix())
            }
        };
    }
    if healthy.level == Level::Broken {
        healthy
    } else {
        last_fault(patient).unwrap_or(healthy)
    }
}

fn last_fault(patient: &Patient<'_>) -> Option<Check> {
    let fault = patient
        .app
        .timer_writer()
        .breaker(&patient.app.state.breakers)
        .fault?;
    let (cause, likely) = match fault.kind {
        ErrorKind::Auth => (
            "login",
            "The login has expired. Nothing is charged or lost meanwhile.",
        ),
        ErrorKind::Billing => (
            "no_credit",
            "The account has run out of credit. Nothing is lost meanwhile.",
        ),
        ErrorKind::Install => (
            "writer_unusable",
            "That drain did not find it, or it does not know a flag or the model.",
        ),
        ErrorKind::UnknownCommand => (
            "writer_unusable",
            "The agentic writer needs reflect's plugin.",
        ),
        ErrorKind::Store => (
            "store_failing",
            "The notes folder cannot be written. The answer is kept.",
        ),
        _ => return None,
    };
    let state = format!(
        "the last call failed {}: {}",
        clock::relative(fault.at, patient.now),
        fault.detail
    );
    Some(Check::broken(cause, state, likely, fault.kind.fix()))
}

pub fn reflect(patient: &Patient<'_>) -> Check {
    let (app, graph) = (patient.app, Graph::of(patient.app.settings()));
    if patient.thorough && graph.check().is_err() {
        let likely = "Two programs wrote it at once. A drain repairs what cutting off the end can.";
        return Check::broken(
            "graph_corrupt",
            format!("the graph file is corrupt: {}", graph.path.display()),
            likely,
            "reflect reindex --force",
        );
    }
    match (
        handoff::reflect_cli(&app.config),
        app.state.outbox.pending().filter(|owed| owed.failures > 0),
        &app.settings().reflect_bin,
    ) {
        (None, _, Some(chosen)) if app.config.flags.sandbox.is_none() => Check::warn(
            "reflect_missing",
            format!("`{chosen}` is not found"),
            "Notes are written, but not handed over.",
            "correct `reflect_bin`",
        ),
        (None, ..) => Check::ok("not in use"),
        (Some(_), Some(owed), _) => {
            let state = format!(
                "the hand-off has failed in {}",
                text::counted(owed.failures, "run")
            );
            Check::warn(
                "handoff_failing",
                state,
                "The notes are safe, but reflect's index lacks them.",
                "reflect reindex --force",
            )
        }
        (Some(cli), None, _) => Check::ok(cli.display().to_string()),
    }
}
