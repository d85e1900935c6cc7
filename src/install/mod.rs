//! Installing and removing the timer, the watchdog and the hooks. Every change is planned before
//! any is made, so a file that cannot be parsed stops all of them, and a dry run can show them.

mod agent_commands;
mod change;
pub mod command;
mod environment;
pub mod hooks;
mod mcp;
mod own_writers;
pub mod scheduler;
pub mod settings;
pub mod units;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::config::{Config, Settings};
use crate::ids::HarnessName;
use crate::reflect::installed;
use crate::scrub::Scrubber;
use crate::session::harness::{self, Harness, installed_hooks};
use crate::store::installation::{self, HookedProfile, Installation, Scheduler};
use crate::sys::document::Document;
use crate::sys::{clock, disk, platform};
use change::PlannedChange;
use environment::Invocation;

/// The user's choices for an install.
pub struct InstallOptions {
    /// The scheduler to use, or `None` to detect it.
    pub scheduler: Option<Scheduler>,
    /// The harnesses to hook. Empty means the harnesses of the settings and of the last install.
    pub harnesses: Vec<&'static dyn Harness>,
    pub take_over: bool,
    pub mcp: bool,
    /// Whether to accept the proposal to route each harness's sessions to its own vendor's writer.
    pub own_writers: bool,
}

/// The changes that an install or an uninstall will make, and what to report about them.
#[derive(Default)]
pub struct InstallPlan {
    pub changes: Vec<PlannedChange>,
    /// The installation to record, or `None` for an uninstall.
    pub installation: Option<Installation>,
    /// The installation that is replaced or removed.
    pub previous: Option<Installation>,
    pub cron_lines: Vec<String>,
    /// Variables that the timer is not given, since they may hold a credential.
    pub withheld: Vec<String>,
    /// reflect's drain scripts that are not taken over.
    pub competing_scripts: Vec<PathBuf>,
    /// The files of other commands that have one of our commands' names.
    pub taken_commands: Vec<PathBuf>,
    /// The harnesses that will stop trusting one of the user's hooks, because the plan moves that
    /// hook.
    pub harnesses_losing_trust: Vec<HarnessName>,
}

pub fn plan_install(
    config: &Config,
    installation_file: &Document<Installation>,
    scrubber: &Scrubber,
    options: &InstallOptions,
) -> Result<InstallPlan> {
    config.require_valid()?;
    let settings = &config.settings;
    let previous = installation_file.load();
    let harnesses = chosen_harnesses(options, config, previous.as_ref());
    let invocation = Invocation::current(config, scrubber, &harnesses)?;
    let scheduler = options.scheduler.unwrap_or_else(scheduler::detect);
    let mut installation = Installation {
        binary: invocation.binary.clone(),
        scheduler,
        job: scheduler::jobs(scheduler, settings)
            .map(|jobs| jobs.drain)
            .unwrap_or_default(),
        environment: invocation.environment.clone(),
        hook_files: BTreeMap::new(),
        other_hook_files: Vec::new(),
        hooked: BTreeMap::new(),
        mcp_files: Vec::new(),
        unit_files: Vec::new(),
        taken_over: previous
            .iter()
            .flat_map(|old| old.taken_over.clone())
            .collect(),
    };
    let mut plan = InstallPlan {
        previous,
        withheld: invocation.withheld.clone(),
        ..InstallPlan::default()
    };

    // Plan the MCP entry first: the hook changes build on it where both are in one file.
    plan.add_mcp(&mut installation, &harnesses, &invocation, options.mcp)?;
    plan.add_hooks(&mut installation, &harnesses, &invocation)?;
    plan.record_hooked_profiles(&mut installation, options);
    plan.add_units(&mut installation, &invocation, settings, options.take_over)?;
    plan.add_scripts(&mut installation, &invocation, options.take_over)?;
    if scheduler == Scheduler::Cron {
        plan.cron_lines = units::cron_lines(&invocation);
    }
    plan.installation = Some(installation);
    plan.changes.retain(PlannedChange::changes_something);
    Ok(plan)
}

fn chosen_harnesses(
    options: &InstallOptions,
    config: &Config,
    previous: Option<&Installation>,
) -> Vec<&'static dyn Harness> {
    let learned_from = installation::harnesses(config, previous);
    let mut harnesses = harness::ALL.to_vec();
    harnesses.retain(|harness| {
        if !options.harnesses.is_empty() {
            return options.harnesses.contains(harness);
        }
        let was_hooked =
            previous.is_some_and(|old| old.hook_files.contains_key(&harness.stored_name()));
        was_hooked || learned_from.contains(harness)
    });
    harnesses
}

/// Plans the removal of everything that `install` made. The default locations are checked too, so
/// that this works after the state folder was deleted.
pub fn plan_uninstall(
    settings: &Settings,
    installation_file: &Document<Installation>,
) -> Result<InstallPlan> {
    let mut plan = InstallPlan {
        previous: installation_file.load(),
        ..InstallPlan::default()
    };
    for harness in harness::ALL {
        let mut files = plan.previous_mcp_files(*harness);
        files.insert(harness.mcp_settings().file);
        for file in files {
            plan.changes.extend(mcp::remove(*harness, &file)?);
        }
        let mut files = BTreeSet::from_iter(plan.previous_hook_files(*harness));
        files.insert(harness.hook_settings().file);
        for file in files {
            plan.unhook(*harness, &file)?;
        }
    }

    let mut whole_files = BTreeSet::new();
    for scheduler in Scheduler::value_variants() {
        whole_files.extend(units::paths(*scheduler, settings));
    }
    if let Some(old) = &plan.previous {
        whole_files.extend(old.unit_files.iter().chain(&old.taken_over).cloned());
    }
    for file in &whole_files {
        plan.changes.extend(units::restore_or_remove(file)?);
    }
    plan.changes.retain(PlannedChange::changes_something);
    Ok(plan)
}

impl InstallPlan {
    /// Returns the files of this harness that earlier installs put hooks in.
    fn previous_hook_files(&self, harness: &'static dyn Harness) -> Vec<PathBuf> {
        match &self.previous {
            Some(old) => old.hook_files_of(&harness.stored_name()),
            None => Vec::new(),
        }
    }

    /// Plans our hooks in this file, and our commands in its profile.
    fn hook(
        &mut self,
        harness: &'static dyn Harness,
        file: &Path,
        invocation: &Invocation,
    ) -> Result<()> {
        self.change_hooks(
            harness,
            hooks::register(harness, file, invocation, &self.changes)?,
        );
        self.changes.extend(agent_commands::add(
            harness,
            file,
            &mut self.taken_commands,
        )?);
        Ok(())
    }

    fn unhook(&mut self, harness: &'static dyn Harness, file: &Path) -> Result<()> {
        self.change_hooks(harness, hooks::remove(file, harness, &self.changes)?);
        self.changes.extend(agent_commands::remove(harness, file)?);
        Ok(())
    }

    fn change_hooks(&mut self, harness: &'static dyn Harness, changes: Vec<PlannedChange>) {
        // The change to the settings file itself is the write that is not a backup.
        let moves_a_hook = |change: &PlannedChange| {
            change.after.is_some() && change.backup_of.is_none() && hooks::moves_users_hooks(change)
        };
        if harness.hook_settings().is_trusted.is_some() && changes.iter().any(moves_a_hook) {
            self.harnesses_losing_trust.push(harness.stored_name());
        }
        for change in changes {
            self.changes.retain(|earlier| earlier.path != change.path);
            self.changes.push(change);
        }
    }

    /// Registers the hooks of the chosen harnesses in this shell's profile, and updates the hooks
    /// in their other profiles. A harness that is not chosen loses its hooks.
    fn add_hooks(
        &mut self,
        installation: &mut Installation,
        chosen: &[&'static dyn Harness],
        invocation: &Invocation,
    ) -> Result<()> {
        for harness in harness::ALL {
            let name = harness.stored_name();
            let file = harness.hook_settings().file;
            let is_chosen = chosen.contains(harness);
            for old_file in self.previous_hook_files(*harness) {
                let is_other = old_file != file && !disk::is_same_file(&old_file, &file);
                if !is_chosen {
                    self.unhook(*harness, &old_file)?;
                } else if is_other && installed_hooks::holds_ours(&old_file, *harness) {
                    let own = self.previous.as_ref().map(|old| old.hooked(&old_file));
                    let invocation =
                        invocation.with_provider_of(&own.unwrap_or_default().variables);
                    self.hook(*harness, &old_file, &invocation)?;
                    installation.other_hook_files.push((name.clone(), old_file));
                }
            }
            if is_chosen {
                self.hook(*harness, &file, invocation)?;
                installation.hook_files.insert(name, file);
            }
        }
        Ok(())
    }

    /// Records when each profile was hooked, and with which login variables. Hooking a second
    /// profile of one harness must not send another harness's sessions through it, unless
    /// `--harness` names that harness.
    fn record_hooked_profiles(&self, installation: &mut Installation, options: &InstallOptions) {
        let current = environment::login_variables(installation.environment.clone());
        let mut records = BTreeMap::new();
        for (name, file) in installation.all_hook_files() {
            let mut hooked = HookedProfile {
                at: Some(clock::now()),
                variables: current.clone(),
            };
            if let Some(old) = &self.previous
                && old.hook_files_of(name).contains(file)
            {
                let before = old.hooked(file);
                hooked.at = before.at;
                let is_this_shells = installation.hook_files.get(name) == Some(file);
                let is_named = options.harnesses.iter().any(|it| it.name() == name.0);
                let has_the_same_profiles = harness::ALL.iter().all(|it| {
                    before.variables.get(it.folder_variable()) == current.get(it.folder_variable())
                });
                if !(is_this_shells && (is_named || has_the_same_profiles)) {
                    hooked.variables = environment::login_variables(before.variables);
                }
            }
            records.insert(file.clone(), hooked);
        }
        installation.hooked = records;
    }

    /// Returns the files of this harness that earlier installs registered the MCP server in.
    fn previous_mcp_files(&self, harness: &'static dyn Harness) -> BTreeSet<PathBuf> {
        let mut files = BTreeSet::new();
        for (name, file) in self.previous.iter().flat_map(|old| &old.mcp_files) {
            if *name == harness.stored_name() {
                files.insert(file.clone());
            }
        }
        files
    }

    /// Registers the MCP server if `is_asked_for`. An earlier entry is brought up to date, unless
    /// the user has removed it or its harness is no longer chosen.
    fn add_mcp(
        &mut self,
        installation: &mut Installation,
        chosen: &[&'static dyn Harness],
        invocation: &Invocation,
        is_asked_for: bool,
    ) -> Result<()> {
        ensure!(
            cfg!(feature = "mcp") || !is_asked_for,
            "this build has no `mcp` feature"
        );
        for harness in harness::ALL {
            let is_chosen = chosen.contains(harness);
            let mut files = BTreeSet::new();
            for file in self.previous_mcp_files(*harness) {
                match mcp::remove(*harness, &file)? {
                    Some(_) if is_chosen => _ = files.insert(file),
                    removal => self.changes.extend(removal),
                }
            }
            if is_chosen && is_asked_for {
                files.insert(harness.mcp_settings().file);
            }
            for file in files {
                let change = mcp::register(*harness, &file, invocation, self.previous.as_ref())?;
                self.changes.extend(change);
                installation.mcp_files.push((harness.stored_name(), file));
            }
        }
        Ok(())
    }

    /// Plans the scheduler's files, and undoes any of the last install's that are no longer needed.
    fn add_units(
        &mut self,
        installation: &mut Installation,
        invocation: &Invocation,
        settings: &Settings,
        take_over: bool,
    ) -> Result<()> {
        for (path, text) in units::files(installation.scheduler, invocation, settings) {
            if path.exists() && !units::is_ours(&path) {
                ensure!(
                    take_over,
                    "{} is reflect's own job, and the two would compete; `install --take-over` \
                     replaces it, reversibly",
                    platform::tilde(&path)
                );
                self.changes.extend(PlannedChange::back_up(&path)?);
                installation.taken_over.push(path.clone());
            }
            self.changes.push(PlannedChange::write(&path, text)?);
            installation.unit_files.push(path);
        }
        for old_file in self.previous.iter().flat_map(|old| &old.unit_files) {
            if !installation.unit_files.contains(old_file) {
                self.changes.extend(units::restore_or_remove(old_file)?);
            }
        }
        Ok(())
    }

    /// Plans to replace each of reflect's drain scripts that is taken over with a shim that runs
    /// `invocation`.
    fn add_scripts(
        &mut self,
        installation: &mut Installation,
        invocation: &Invocation,
        take_over: bool,
    ) -> Result<()> {
        for script in units::competing_scripts() {
            if take_over {
                self.changes.extend(PlannedChange::back_up(&script)?);
                installation.taken_over.push(script);
            } else {
                self.competing_scripts.push(script);
            }
        }
        installation.taken_over.sort();
        installation.taken_over.dedup();
        for path in &installation.taken_over {
            // An update of reflect may have put its own script back.
            if installed::is_script(path) && path.exists() && !self.competing_scripts.contains(path)
            {
                self.changes
                    .push(PlannedChange::write(path, units::shim(invocation))?);
            }
        }
        Ok(())
    }

    /// Returns the harnesses that have our hooks now and will lose them.
    pub fn unhooked(&self) -> Vec<&HarnessName> {
        let mut names: Vec<_> = self
            .previous
            .iter()
            .flat_map(|old| old.hook_files.keys())
            .collect();
        if let Some(new) = &self.installation {
            names.retain(|name| !new.hook_files.contains_key(name));
        }
        names
    }

    pub fn apply(&self, record: &Document<Installation>, settings: &Settings) -> Result<()> {
        let wanted = self.installation.as_ref().map(|new| new.scheduler);
        let mut leaving = Vec::new();
        for scheduler in Scheduler::value_variants() {
            let files = units::paths(*scheduler, settings);
            if Some(*scheduler) != wanted
                && self
                    .changes
                    .iter()
                    .any(|change| files.contains(&change.path))
            {
                scheduler::stop(*scheduler, settings);
                leaving.push(*scheduler);
            }
        }
        // Save the record first, so that `uninstall` can undo an install that failed midway.
        if let Some(new) = &self.installation {
            record.save(new)?;
        }
        for change in &self.changes {
            change.apply()?;
        }
        for scheduler in leaving {
            scheduler::after_removal(scheduler, settings);
        }
        match wanted {
            Some(scheduler) => scheduler::start(scheduler, settings),
            None => record.remove(),
        }
    }
}
