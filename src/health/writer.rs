//! Health checks of each of the timer's writers: whether its program exists, whether it starts, and
//! how its last call ended.

use super::CheckContext;
use super::setup::INSTALL;
use crate::drain::profiles;
use crate::drain::writer::checkup::run_checkup;
use crate::drain::writer::{self, Checkup, Login, Writer, process};
use crate::store::breaker::LastFault;
use crate::store::errors::condition::Condition;
use crate::store::errors::finding::Severity;
use crate::store::errors::kind::ErrorKind;
use crate::store::errors::observation::Observation;
use crate::store::hub::job::JobState;
use crate::store::hub::origins::OriginResolver;
use crate::sys::{clock, platform, text};

/// Returns the PATH of unattended runs.
fn search_path(context: &CheckContext<'_>) -> String {
    if let Some(installation) = &context.installation
        && let Some(path) = installation.environment.get("PATH")
    {
        return path.clone();
    }
    platform::search_path()
}

pub fn program(context: &CheckContext<'_>) -> Vec<Observation> {
    of_each_writer(context, |writer| Some(program_of(writer, context)))
}

/// Runs each writer's self-check, starting its program as the timer would.
pub fn checkup(context: &CheckContext<'_>) -> Vec<Observation> {
    of_each_writer(context, |writer| {
        let is_for_timer = context.installation.is_some();
        let path = search_path(context);
        match run_checkup(writer, context.timer_settings, &path, is_for_timer) {
            Some(checkup) => Some(observe(checkup, writer, is_for_timer)),
            None => Some(program_of(writer, context)).filter(Observation::is_healthy),
        }
    })
}

/// Runs `check` on each of the timer's writers. Returns the problems, or one combined observation
/// if there are none.
fn of_each_writer(
    context: &CheckContext<'_>,
    check: impl Fn(&'static dyn Writer) -> Option<Observation>,
) -> Vec<Observation> {
    let writers = writer::needed(context.timer_settings).into_iter();
    let (well, wrong): (Vec<_>, Vec<_>) =
        writers.filter_map(check).partition(Observation::is_healthy);
    if !wrong.is_empty() || well.is_empty() {
        return wrong;
    }
    let states: Vec<_> = well.into_iter().map(|seen| seen.state).collect();
    vec![Observation::healthy(states.join(". "))]
}

fn program_of(writer: &'static dyn Writer, context: &CheckContext<'_>) -> Observation {
    let settings = context.timer_settings;
    let Some(name) = writer.program(settings) else {
        let price = if writer.is_free() { " and free" } else { "" };
        return Observation::healthy(format!("{}: built in{price}", writer.name()));
    };
    if let Some(program) = platform::find_program(name, &search_path(context)) {
        let mut state = program.display().to_string();
        if !writer.has_price(settings) {
            state += "; it counts as $0, so the dollar caps do not bind it until `prices` names it";
        }
        return Observation::healthy(state);
    }
    let whose = match context.installation {
        Some(_) => "the timer's PATH",
        None => "PATH",
    };
    let state = format!("`{name}` is not found on {whose}");
    Observation::new(Condition::WriterMissing, state)
        .likely(format!(
            "The binary is missing or has moved. The folders are {}",
            search_path(context)
        ))
        .fix(format!("install {name}, then {INSTALL}"))
}

fn observe(checkup: Checkup, writer: &'static dyn Writer, is_for_timer: bool) -> Observation {
    let withheld_login = writer.properties().login.filter(|_| is_for_timer);
    match checkup {
        Checkup::Ready { state } => Observation::healthy(state),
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
            .fix(writer.fix_for(ErrorKind::Auth)),
    }
}

fn why_logged_out(withheld_login: Option<&Login>) -> &'static str {
    match withheld_login.and_then(Login::variable_in_use) {
        Some(_) => "Your only login is a variable, which the timer is not given.",
        None => "The login has expired, or there never was one.",
    }
}

/// Returns the condition and the likely cause of a fault that will fail every call until the user
/// acts. Returns `None` for any other fault.
pub fn needs_user_action(fault: &LastFault) -> Option<(Condition, &'static str)> {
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

pub fn last_call(context: &CheckContext<'_>) -> Vec<Observation> {
    let mut seen = Vec::new();
    for (writer, breaker) in context.breakers() {
        if let Some(fault) = breaker.fault
            && let Some((condition, likely)) = needs_user_action(&fault)
        {
            let when = clock::relative(fault.at, context.now);
            let state = format!("the last call failed {when}: {}", fault.detail);
            seen.push(
                Observation::new(
                    condition,
                    writer::with_account(context.timer_settings, writer, state),
                )
                .likely(likely)
                .fix(writer.fix_for(fault.kind))
                .record(Severity::Error, fault.kind, condition.display().sentence),
            );
        }
    }
    seen
}

/// Reports jobs that wait for a writer which this machine does not have. A job counts if this
/// machine submitted it, or if it has waited for a day.
pub fn stranded_jobs(context: &CheckContext<'_>) -> Vec<Observation> {
    let (app, settings) = (context.app, context.timer_settings);
    if !app.state.hub.is_joined(&app.config) || !settings.hub_work {
        return Vec::new();
    }
    let mut lanes = Vec::new();
    for writer in writer::configured(settings) {
        lanes.extend(profiles::lanes_of(
            app.settings(),
            &app.state,
            &app.scrubber,
            writer,
        ));
    }
    let places = OriginResolver::new(&app.state);
    let mut jobs = app.state.hub.jobs.load().unwrap_or_default().listed;
    jobs.retain(|job| {
        let is_old = job
            .origin
            .queued_at
            .is_some_and(|at| clock::older_than(at, clock::DAY, context.now));
        job.state == JobState::Waiting
            && lanes.iter().all(|(name, _)| *name != job.writer)
            && (is_old || places.is_ours(&job.origin))
    });
    let Some(first) = jobs.first() else {
        return Vec::new();
    };
    let state = format!(
        "{} waiting for `{}`, and this machine's writer is `{}`",
        text::counted(jobs.len(), "job"),
        first.writer,
        writer::signatures(settings).join("` or `")
    );
    vec![
        Observation::new(Condition::JobsStranded, state)
            .likely("A job goes only to the writer and the profile that it was submitted for, and no machine may have those now.")
            .fix("run once with that writer; or `hub leave` and `hub join`, which gives this machine's jobs to its present one"),
    ]
}
