//! The checks of what `install` puts in place: the hooks and the timer.

use std::env;
use std::path::Path;

use super::{CheckContext, Depth};
use crate::drain::consent;
use crate::install::hooks::{self, HookFault};
use crate::install::{scheduler, units};
use crate::project::git;
use crate::reflect::installed;
use crate::session::harness::commands::PLUGIN_NAME;
use crate::session::harness::{self, installed_hooks};
use crate::store::errors::condition::Condition;
use crate::store::errors::finding::Severity;
use crate::store::errors::kind::ErrorKind;
use crate::store::errors::observation::Observation;
use crate::store::installation::{self, Installation, Scheduler};
use crate::sys::clock::{self, Time};
use crate::sys::{platform, text};

pub const INSTALL: &str = "reflect-drain install";

pub fn hooks(context: &CheckContext<'_>) -> Vec<Observation> {
    let Some(installation) = &context.installation else {
        return vec![other_hooks(context)];
    };
    // Only the first of two warnings is shown, and there is no point in trusting a disabled hook.
    let mut observations = Vec::from_iter(switched_off_in_projects(context, installation));
    observations.push(installed_hooks(installation));
    observations
}

/// Reports projects whose own settings disable a harness's hooks. It checks the current folder and
/// the known projects.
fn switched_off_in_projects(
    context: &CheckContext<'_>,
    installation: &Installation,
) -> Option<Observation> {
    let app = context.app;
    let mut roots = app.notebook.known_roots(&app.state.repositories);
    if let Ok(here) = env::current_dir() {
        roots.extend(git::checkout_around(&here).map(Path::to_owned));
        roots.insert(here);
    }
    // Settings files in the home folder belong to a profile, not to a project.
    roots.remove(&platform::home());
    let mut found = Vec::new();
    for harness in installation
        .harness_names()
        .into_iter()
        .filter_map(harness::named)
    {
        let switch = harness.hook_settings().off_switch;
        for file in roots
            .iter()
            .filter_map(|root| switch.disabling_file(root, switch.project_files))
        {
            found.push(format!("{} sets {switch}", file.display()));
        }
    }
    let state = text::non_empty(found.join("; "))?;
    Some(
        Observation::new(Condition::HookOffInProject, state)
            .likely("Sessions there get no notes, and no guard stops their calls.")
            .fix("remove that key"),
    )
}

fn installed_hooks(installation: &Installation) -> Observation {
    let registered = format!("registered for {}", installation.harness_names().join(", "));
    let mut untrusted = None;
    let mut outdated = None;
    for (name, file) in installation.all_hook_files() {
        let Some(harness) = harness::named(&name.0) else {
            continue;
        };
        let Some(fault) = hooks::fault_in(file, harness) else {
            continue;
        };
        let file = file.display();
        return match fault {
            HookFault::Unreadable(error) => Observation::new(Condition::HookMissing, error)
                .likely(format!("{name} cannot read its hooks either."))
                .fix("correct that file"),
            HookFault::NoHookFor(event) => {
                let state = format!("{file} has no {event} hook");
                Observation::new(Condition::HookMissing, state)
                    .likely("The file was edited or replaced.")
                    .fix(INSTALL)
            }
            HookFault::BinaryGone(gone) => {
                let state = format!("the hooks call {}, which does not exist", gone.display());
                Observation::new(Condition::HookBinaryGone, state)
                    .likely("It was moved or removed.")
                    .fix(INSTALL)
            }
            HookFault::AllDisabled(file) => {
                let state = format!(
                    "{} sets {}",
                    file.display(),
                    harness.hook_settings().off_switch
                );
                Observation::new(Condition::HookMissing, state)
                    .likely("No hook runs while it does.")
                    .fix("remove that key")
            }
            // `Untrusted` and `Outdated` matter least, so any other file's fault is reported first.
            HookFault::Untrusted => {
                let state = format!("{registered}; {name} has not trusted those in {file}");
                untrusted = Some(
                    Observation::new(Condition::HookUntrusted, state)
                        .likely("It skips them silently, so its sessions get no notes or guards, and wait for the sweep.")
                        .fix(format!("start {name} and trust the hooks")),
                );
                continue;
            }
            HookFault::Outdated(events) => {
                let events = events.join(", ");
                let state = format!("{registered}; `install` would add {events} to {file}");
                outdated = Some(
                    Observation::new(Condition::HookOutdated, state)
                        .likely(
                            "An older version made these hooks. Guards and recall need the rest.",
                        )
                        .fix(INSTALL),
                );
                continue;
            }
        };
    }
    // Outdated hooks are reported first, since the hooks that `install` adds must be trusted too.
    outdated
        .or(untrusted)
        .unwrap_or(Observation::healthy(registered))
}

/// Reports what fills the queue, if anything, when `install` has not been run.
fn other_hooks(context: &CheckContext<'_>) -> Observation {
    if let Some(state) = plugin_hooks(context) {
        Observation::healthy(state)
    } else if harness::ALL.iter().copied().any(installed_hooks::has_ours) {
        Observation::healthy("registered, though not by `install` for this state folder")
    } else if harness::ALL.iter().copied().any(installed::has_producers) {
        Observation::healthy("reflect's hooks fill the queue")
    } else if context.app.state.logs.last_drain_start().is_some() {
        Observation::with_default_text(Condition::NotInstalled)
            .likely("Only what is queued some other way is learned from.")
            .fix(INSTALL)
    } else {
        Observation::with_default_text(Condition::NeverUsed)
            .likely("Nothing captures sessions until the hooks and the timer are in place.")
            .fix(INSTALL)
    }
}

/// Says in which agents the plugin is at work, if it is in any.
fn plugin_hooks(context: &CheckContext<'_>) -> Option<String> {
    let (config, state) = (&context.app.config, &context.app.state);
    let mut agents = Vec::new();
    for profile in installation::known_profiles(config, &state.installation) {
        let (harness, name) = (profile.harness, profile.harness.name());
        if (harness.hook_settings().plugin_state)(&profile.folder, &[PLUGIN_NAME]) != Some(true) {
            continue;
        }
        let used = state.plugin.load().unwrap_or_default().profiles();
        agents.push(if !used.iter().any(|(it, _)| *it == profile) {
            format!("{name} (its hooks have not run yet)")
        } else if consent::may_send(config, state, harness) {
            name.to_owned()
        } else {
            let command = consent::command_to_allow(config, state, harness);
            format!("{name} (not learned from until `{command}`)")
        });
    }
    text::non_empty(agents.join(", ")).map(|agents| format!("the plugin is enabled in {agents}"))
}

/// Checks that the timer's files exist, and that drains start while work is waiting.
pub fn timer(context: &CheckContext<'_>) -> Vec<Observation> {
    let last_start = context.app.state.logs.last_drain_start();
    let last_drain = match last_start {
        Some(start) => format!("last drain {}", clock::relative(start, context.now)),
        None => "no drain has run yet".into(),
    };
    let mut seen = vec![match &context.installation {
        Some(installation) => timer_files(installation, &last_drain),
        None => Observation::healthy("none of ours"),
    }];
    seen.extend(waiting_work(context, last_start, &last_drain));
    seen
}

fn timer_files(installation: &Installation, last_drain: &str) -> Observation {
    for file in installation.unit_files.iter().chain([&installation.binary]) {
        if !file.exists() {
            let state = format!("the timer needs {}, which is missing", file.display());
            return Observation::new(Condition::TimerMissing, state)
                .likely("It was moved or removed.")
                .fix(INSTALL);
        }
    }
    Observation::healthy(format!("{}; {last_drain}", installation.scheduler))
}

fn waiting_work(
    context: &CheckContext<'_>,
    last_start: Option<Time>,
    last_drain: &str,
) -> Option<Observation> {
    let state = &context.app.state;
    let limit = context.app.settings().watch_drain_stale_sec;
    let is_old = |time| clock::older_than(time, limit, context.now);
    let has_work = state.queue.may_have_work().unwrap_or(false);
    let has_started_lately = last_start.is_some_and(|start| !is_old(start));
    if !has_work || has_started_lately || state.drain_lock.may_be_held() {
        return None;
    }
    // An entry with no `queued_at` is assumed to have waited since the last drain.
    let oldest = state.queue.first_entry().ok()?;
    let waiting_since = oldest.and_then(|entry| entry.queued_at).or(last_start);
    // Without a timer, work waits until someone runs a drain, and that is no fault.
    let condition = if context.installation.is_some() && waiting_since.is_some_and(is_old) {
        Condition::DrainNotRunning
    } else {
        Condition::DrainLate
    };
    let likely = match context.installation {
        Some(_) => "The timer does not fire, or the machine has just woken.",
        None => "No timer of ours is installed.",
    };
    let observation = Observation::new(condition, format!("work is waiting; {last_drain}"))
        .likely(likely)
        .fix("reflect-drain run --force");

    Some(if let Some(start) = last_start {
        let message = format!(
            "pending queue has not had a drain start for over {}s",
            limit.as_secs()
        );
        observation
            .record(Severity::Warn, ErrorKind::NotRunning, message)
            .figure("last_start_epoch", start.timestamp())
            .figure("age_sec", (context.now - start).num_seconds())
    } else if state.logs.has_drain_log() {
        let message = "pending queue exists but no drain start found";
        observation.record(Severity::Warn, ErrorKind::NeverStarted, message)
    } else {
        let message = "pending queue exists but drain log is missing";
        observation.record(Severity::Warn, ErrorKind::NoLog, message)
    })
}

/// Checks with the service manager that the drain job and the watchdog job are loaded.
pub fn jobs(context: &CheckContext<'_>) -> Vec<Observation> {
    let settings = context.app.settings();
    if settings.watch_skip_launchd && context.depth != Depth::Full {
        return Vec::new();
    }
    let scheduler = match &context.installation {
        Some(installation) => installation.scheduler,
        // reflect's own launchd jobs may be what starts this program.
        None if platform::IS_MACOS => Scheduler::Launchd,
        None => return Vec::new(),
    };
    let Some(jobs) = scheduler::jobs(scheduler, settings) else {
        return Vec::from_iter(crontab());
    };
    let (drain_kind, watchdog_kind) = match scheduler {
        Scheduler::Launchd => (
            ErrorKind::DrainLaunchdMissing,
            ErrorKind::MaintenanceLaunchdMissing,
        ),
        Scheduler::Systemd | Scheduler::Cron => (
            ErrorKind::DrainSystemdMissing,
            ErrorKind::MaintenanceSystemdMissing,
        ),
    };

    let mut seen = Vec::new();
    let has_work = context.app.state.queue.may_have_work().unwrap_or(true);
    let drain = match &context.installation {
        Some(installation) => Some((Condition::TimerMissing, &installation.job)),
        None if has_work => Some((Condition::JobNotLoaded, &jobs.drain)),
        None => None,
    };
    if let Some((condition, job)) = drain
        && !scheduler::is_loaded(scheduler, job)
    {
        let opening = if has_work {
            "pending queue exists but "
        } else {
            ""
        };
        seen.push(not_loaded(condition, job, drain_kind, opening));
    }
    if !scheduler::is_loaded(scheduler, &jobs.watchdog) {
        let condition = Condition::JobNotLoaded;
        seen.push(not_loaded(condition, &jobs.watchdog, watchdog_kind, ""));
    }
    seen
}

fn not_loaded(condition: Condition, job: &str, kind: ErrorKind, opening: &str) -> Observation {
    let state = format!("{job} is not loaded");
    Observation::new(condition, &state)
        .likely("The timer was stopped or disabled.")
        .fix(INSTALL)
        .record(Severity::Warn, kind, format!("{opening}{state}"))
        .figure("label", job)
}

fn crontab() -> Option<Observation> {
    if scheduler::is_loaded(Scheduler::Cron, "") {
        return None;
    }
    Some(
        Observation::new(
            Condition::TimerMissing,
            "the crontab has no timer line for us",
        )
        .likely("The lines that `install` prints were not added.")
        .fix("reflect-drain install, then crontab -e"),
    )
}

pub fn competing_drain(_: &CheckContext<'_>) -> Vec<Observation> {
    let Some(script) = units::competing_scripts().into_iter().next() else {
        return vec![Observation::healthy("ours is the only drain")];
    };
    let state = format!(
        "reflect's own drain competes with ours: {}",
        script.display()
    );
    vec![
        Observation::new(Condition::CompetingDrain, state)
            .likely("It takes entries from the same queue. An update of reflect brings it back.")
            .fix("reflect-drain install --take-over"),
    ]
}
