//! The `install` and `uninstall` commands, and the report that they give the user.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use serde_with::SerializeDisplay;
use strum::Display;

use super::{InstallOptions, InstallPlan, own_writers};
use crate::app::App;
use crate::config::{Config, Settings};
use crate::drain::sweep::past::{PastSessions, past_sessions};
use crate::drain::writer::{self, Writer, checkup};
use crate::ids::HarnessName;
use crate::install;
use crate::scrub::Scrubber;
use crate::session::harness;
use crate::store::State;
use crate::store::installation::{Installation, Scheduler};
use crate::sys::feature::Feature;
use crate::sys::platform;

#[derive(Serialize)]
pub struct InstallReport {
    pub dry_run: bool,
    pub changes: Vec<InstallChange>,
    /// The new installation record. `None` after an uninstall.
    pub installation: Option<Installation>,
    /// Which writer receives the sessions of which harnesses.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub receivers: Vec<WriterRoute>,
    pub cron_lines: Vec<String>,
    pub withheld_variables: Vec<String>,
    pub competing_scripts: Vec<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub past_sessions: Option<PastSessions>,
    #[serde(skip)]
    pub cautions: Vec<Caution>,
}

/// A writer, with the harnesses whose sessions are sent to it.
#[derive(Serialize)]
pub struct WriterRoute {
    pub writer: &'static str,
    pub harnesses: Vec<&'static str>,
    /// Where the writer sends a slice, worded to complete the sentence "An excerpt …".
    #[serde(skip)]
    pub destination: String,
    #[serde(skip)]
    pub is_charged: bool,
    #[serde(skip)]
    pub has_price: bool,
}

#[derive(Serialize)]
pub struct InstallChange {
    pub action: FileAction,
    pub path: PathBuf,
    /// The change as a diff, set only in a dry run. It is scrubbed, since the context lines are the
    /// user's and may hold a key.
    #[serde(skip)]
    pub diff: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Display, SerializeDisplay)]
#[strum(serialize_all = "lowercase")]
pub enum FileAction {
    Backup,
    Remove,
    Write,
}

/// Something that the user should know or do after an install or an uninstall.
pub enum Caution {
    /// A step that a harness requires of the user, as that harness's module words it.
    ToDo(&'static str),
    /// The named harness's own vendor could write the notes for its sessions.
    OwnWriter(&'static str),
    /// The named harness's own writer was requested, but its program is missing or logged out.
    OwnWriterNotReady(&'static str),
    WriterNotOnPath(String),
    /// The timer is not given this variable, which may be the only login.
    LoginVariable {
        name: &'static str,
        advice: &'static str,
    },
    /// The command in this file has the name of one of ours, which is left out.
    CommandTaken(PathBuf),
    Unhooked(HarnessName),
    /// This settings file of another profile keeps its hooks.
    OtherProfile(PathBuf),
    UsersHooksMove(HarnessName),
    CronLinesStay,
    /// This build lacks the guards feature.
    NoGuards,
}

pub fn install(app: &App, options: &InstallOptions, dry_run: bool) -> Result<InstallReport> {
    if options.mcp {
        Feature::Mcp.require()?;
    }
    let mut plan =
        install::plan_install(&app.config, &app.state.installation, &app.scrubber, options)?;
    let mut settings = app.settings().clone();
    let hooked = plan
        .installation
        .iter()
        .flat_map(|new| new.hook_files.keys());
    let harnesses = Vec::from_iter(hooked.filter_map(|name| harness::named(&name.0)));
    settings.harnesses = harnesses.iter().map(|it| it.kind()).collect();
    let mut cautions = Vec::new();
    if !Feature::Guards.is_built() {
        cautions.push(Caution::NoGuards);
    }
    for harness in &harnesses {
        cautions.extend(harness.hook_settings().manual_step.map(Caution::ToDo));
    }
    for (harness, writer) in own_writers::candidates(app.settings(), &harnesses) {
        let is_ready = checkup::is_ready(writer, &settings);
        if options.own_writers {
            // Route them even if the writer is not ready: the sessions should wait, and not go to
            // the vendor that the user declined.
            settings
                .writer_for
                .0
                .push((harness.kind(), writer.properties().kind));
            if !is_ready {
                cautions.push(Caution::OwnWriterNotReady(harness.name()));
            }
        } else if is_ready && own_writers::stronger_source(&app.config).is_none() {
            cautions.push(Caution::OwnWriter(harness.name()));
        }
    }
    if settings.writer_for.0 != app.settings().writer_for.0 {
        plan.changes
            .insert(0, own_writers::write(&app.config, &settings.writer_for.0)?);
    }
    for writer in writer::needed(&settings) {
        cautions.extend(cautions_about(writer, &settings));
    }
    for (_, file) in plan
        .installation
        .iter()
        .flat_map(|new| &new.other_hook_files)
    {
        cautions.push(Caution::OtherProfile(file.clone()));
    }
    cautions.extend(
        plan.taken_commands
            .iter()
            .cloned()
            .map(Caution::CommandTaken),
    );
    for name in plan.unhooked() {
        cautions.push(Caution::Unhooked(name.clone()));
    }
    let report = apply_plan(
        app.settings(),
        &app.state,
        &app.scrubber,
        plan,
        cautions,
        dry_run,
    )?;
    Ok(InstallReport {
        receivers: writer_routes(&settings),
        past_sessions: past_sessions(&as_installed(app, settings)),
        ..report
    })
}

/// Returns an `App` with the settings that the next command will see after the install. This also
/// works after a dry run, which writes nothing.
fn as_installed(app: &App, settings: Settings) -> App {
    let mut config = Config::load(app.config.flags.clone());
    config.settings.writer_for = settings.writer_for;
    config.default_to_hooked_harnesses(settings.harnesses);
    App::new(config)
}

fn cautions_about(writer: &'static dyn Writer, settings: &Settings) -> Vec<Caution> {
    let mut cautions = Vec::new();
    if let Some(program) = writer.program(settings)
        && platform::find_program(program, &platform::search_path()).is_none()
    {
        cautions.push(Caution::WriterNotOnPath(program.to_owned()));
    }
    if let Some(login) = writer.properties().login
        && let Some(name) = login.variable_in_use()
    {
        cautions.push(Caution::LoginVariable {
            name,
            advice: login.advice,
        });
    }
    cautions
}

fn writer_routes(settings: &Settings) -> Vec<WriterRoute> {
    let mut receivers = Vec::new();
    for writer in writer::configured(settings) {
        let mut harnesses: Vec<_> = settings.harnesses.iter().map(<&str>::from).collect();
        harnesses.retain(|name| writer::for_harness(settings, Some(name)) == writer);
        if !harnesses.is_empty() {
            receivers.push(WriterRoute {
                writer: writer.name(),
                harnesses,
                destination: writer.destination(settings),
                is_charged: !writer.is_free(),
                has_price: writer.has_price(settings),
            });
        }
    }
    receivers
}

pub fn uninstall(app: &App, dry_run: bool) -> Result<InstallReport> {
    let plan = install::plan_uninstall(app.settings(), &app.state.installation)?;
    let mut cautions = Vec::new();
    if plan
        .previous
        .as_ref()
        .is_some_and(|old| old.scheduler == Scheduler::Cron)
    {
        cautions.push(Caution::CronLinesStay);
    }
    apply_plan(
        app.settings(),
        &app.state,
        &app.scrubber,
        plan,
        cautions,
        dry_run,
    )
}

fn apply_plan(
    settings: &Settings,
    state: &State,
    scrubber: &Scrubber,
    plan: InstallPlan,
    mut cautions: Vec<Caution>,
    dry_run: bool,
) -> Result<InstallReport> {
    cautions.extend(
        plan.harnesses_losing_trust
            .iter()
            .cloned()
            .map(Caution::UsersHooksMove),
    );
    if !dry_run {
        plan.apply(&state.installation, settings)?;
        // The results that `watch` saved for the hooks, the timer and its writer are now out of
        // date.
        state.survey.remove()?;
    }
    let mut changes = Vec::new();
    for change in plan.changes {
        let action = if change.backup_of.is_some() {
            FileAction::Backup
        } else if change.after.is_some() {
            FileAction::Write
        } else {
            FileAction::Remove
        };
        let mut diff = None;
        if dry_run && action != FileAction::Backup {
            diff = Some(scrubber.clean(&change.diff()));
        }
        changes.push(InstallChange {
            action,
            path: change.path,
            diff,
        });
    }
    Ok(InstallReport {
        dry_run,
        changes,
        installation: plan.installation,
        receivers: Vec::new(),
        cron_lines: plan.cron_lines,
        withheld_variables: plan.withheld,
        competing_scripts: plan.competing_scripts,
        past_sessions: None,
        cautions,
    })
}
