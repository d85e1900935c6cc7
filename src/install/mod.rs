//! Installing and removing the timer, the watchdog and the hooks. Every change is planned before
//! any is made, so a file that cannot be parsed stops all of them, and a dry run can show them.

pub mod change;
pub mod environment;
pub mod hooks;
pub mod scheduler;
pub mod takeover;
mod units;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::app::App;
use crate::base::{Named, platform};
use crate::config::Harness;
use crate::model::installation::{Installation, Scheduler};
use change::Change;
use environment::Invocation;

pub struct Options {
    pub scheduler: Option<Scheduler>,
    pub harnesses: Vec<Harness>,
    pub take_over: bool,
}

pub struct Plan {
    pub changes: Vec<Change>,
    /// `None` for an uninstall.
    pub installation: Option<Installation>,
    /// The one that is replaced or removed.
    previous: Option<Installation>,
    pub cron_lines: Vec<String>,
    /// Variables that the timer is not given, since they may hold a credential.
    pub withheld: Vec<String>,
    /// reflect's drain scripts that stay as they are.
    pub rivals: Vec<std::path::PathBuf>,
}

pub fn plan_install(app: &App, options: &Options) -> Result<Plan> {
    app.config.require_valid()?;
    let previous = app.state.installation.load();
    let mut harnesses = BTreeSet::from_iter(options.harnesses.iter().copied());
    if harnesses.is_empty() {
        harnesses.extend(
            app.settings()
                .harnesses
                .iter()
                .chain(previous.iter().flat_map(|old| old.hook_files.keys())),
        );
    }
    let (invocation, withheld) = Invocation::current(app, &harnesses)?;
    let scheduler = options.scheduler.unwrap_or_else(scheduler::detect);

    let mut changes = Vec::new();
    for harness in Harness::ALL {
        let old_file = previous
            .as_ref()
            .and_then(|old| old.hook_files.get(harness));
        let file = harnesses
            .contains(harness)
            .then(|| hooks::file_of(*harness));
        if let Some(old_file) = old_file.filter(|old| Some(*old) != file.as_ref()) {
            changes.extend(hooks::remove(old_file)?);
        }
        changes.extend(
            file.map(|file| hooks::register(*harness, &file, &invocation))
                .transpose()?
                .into_iter()
                .flatten(),
        );
    }
    let mut taken_over = previous
        .as_ref()
        .map(|old| old.taken_over.clone())
        .unwrap_or_default();
    let units = units::files(scheduler, &invocation, app.settings());
    for (path, text) in &units {
        if takeover::is_foreign_unit(path) {
            let refusal = format!(
                "{} is reflect's own job, and the two would compete; `install --take-over` replaces it, reversibly",
                platform::tilde(path)
            );
            changes.extend(
                options
                    .take_over
                    .then(|| Change::back_up(path))
                    .context(refusal)??,
            );
            taken_over.push(path.clone());
        }
        changes.push(Change::write(path, text.clone())?);
    }
    let unit_files: Vec<_> = units.into_iter().map(|(path, _)| path).collect();
    for dropped in previous
        .iter()
        .flat_map(|old| &old.unit_files)
        .filter(|old| !unit_files.contains(old))
    {
        changes.extend(takeover::restore_or_remove(dropped)?);
    }
    let mut rivals = takeover::scripts();
    if options.take_over {
        for script in &rivals {
            changes.extend(Change::back_up(script)?);
        }
        taken_over.append(&mut rivals);
    }
    taken_over.sort();
    taken_over.dedup();
    for script in taken_over
        .iter()
        .filter(|path| takeover::is_script(path) && path.exists() && !rivals.contains(path))
    {
        changes.push(Change::write(script, takeover::shim(&invocation))?);
    }

    let installation = Installation {
        binary: invocation.binary.clone(),
        scheduler,
        job: scheduler::jobs(scheduler, app.settings())
            .map(|[drain, _]| drain)
            .unwrap_or_default(),
        environment: invocation.environment.clone(),
        hook_files: harnesses
            .iter()
            .map(|harness| (*harness, hooks::file_of(*harness)))
            .collect(),
        unit_files,
        taken_over,
    };
    let cron_lines = if scheduler == Scheduler::Cron {
        units::cron_lines(&invocation)
    } else {
        Vec::new()
    };
    changes.retain(Change::changes_something);
    Ok(Plan {
        changes,
        installation: Some(installation),
        previous,
        cron_lines,
        withheld,
        rivals,
    })
}

/// Looks in the usual places too, so that it works after the state folder was deleted.
pub fn plan_uninstall(app: &App) -> Result<Plan> {
    let previous = app.state.installation.load();
    let mut hook_files =
        BTreeSet::from_iter(Harness::ALL.iter().map(|harness| hooks::file_of(*harness)));
    let mut replaced = BTreeSet::from_iter(
        Scheduler::value_variants()
            .iter()
            .flat_map(|scheduler| units::paths(*scheduler, app.settings())),
    );
    if let Some(old) = &previous {
        hook_files.extend(old.hook_files.values().cloned());
        replaced.extend(old.unit_files.iter().chain(&old.taken_over).cloned());
    }
    let mut changes = Vec::new();
    for file in &hook_files {
        changes.extend(hooks::remove(file)?);
    }
    for file in &replaced {
        changes.extend(takeover::restore_or_remove(file)?);
    }
    changes.retain(Change::changes_something);
    Ok(Plan {
        changes,
        installation: None,
        previous,
        cron_lines: Vec::new(),
        withheld: Vec::new(),
        rivals: Vec::new(),
    })
}

impl Plan {
    pub fn was_installed_with(&self, scheduler: Scheduler) -> bool {
        self.previous
            .as_ref()
            .is_some_and(|old| old.scheduler == scheduler)
    }

    /// The harnesses that had our hooks and will not.
    pub fn unhooked(&self) -> impl Iterator<Item = &Harness> {
        let stays = |harness: &Harness| {
            self.installation
                .as_ref()
                .is_some_and(|new| new.hook_files.contains_key(harness))
        };
        self.previous
            .iter()
            .flat_map(|old| old.hook_files.keys())
            .filter(move |harness| !stays(harness))
    }

    pub fn apply(&self, app: &App) -> Result<()> {
        let (settings, wanted) = (
            app.settings(),
            self.installation.as_ref().map(|new| new.scheduler),
        );
        let touches = |scheduler| {
            self.changes
                .iter()
                .any(|change| units::paths(scheduler, settings).contains(&change.path))
        };
        let leaving: Vec<_> = Scheduler::value_variants()
            .iter()
            .copied()
            .filter(|old| Some(*old) != wanted && touches(*old))
            .collect();
        leaving
            .iter()
            .for_each(|old| scheduler::stop(*old, settings));
        // Recorded first, so that `uninstall` can undo an install that failed midway.
        self.installation
            .iter()
            .try_for_each(|new| app.state.installation.save(new))?;
        self.changes.iter().try_for_each(Change::apply)?;
        leaving
            .iter()
            .for_each(|old| scheduler::after_removal(*old, settings));
        match wanted {
            Some(scheduler) => scheduler::start(scheduler, settings),
            None => app.state.installation.remove(),
        }
    }
}
