//! What differs when our plugin runs a hook. An agent may have both the plugin and the hooks of
//! `install`, and each event must be handled once.

use anyhow::Result;

use crate::session::harness::commands::PLUGIN_NAME;
use crate::session::harness::hooks::HookEvent;
use crate::session::harness::transcripts::Profile;
use crate::session::harness::{Harness, installed_hooks};
use crate::store::State;
use crate::sys::clock;

/// How a hook is registered with its harness.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// In the harness's settings, by `install` or by hand.
    Settings,
    Plugin,
}

impl Route {
    /// Whether a hook that came by this route must leave the event to the other.
    ///
    /// The hook in the settings wins, unless the harness has not trusted it and so may skip it.
    pub(super) fn gives_way(self, harness: &dyn Harness, event: HookEvent) -> bool {
        let settings = harness.hook_settings();
        let has_plugin =
            || (settings.plugin_state)(&harness.folder(), &[PLUGIN_NAME]) == Some(true);
        // Usually this is all that a hook in the settings need check.
        if self == Self::Settings && !(settings.is_trusted.is_some() && has_plugin()) {
            return false;
        }
        let mut installed =
            installed_hooks::ours_in(&installed_hooks::settings_in(&settings.file, harness));
        installed.retain(|hook| {
            let its_event = HookEvent::argument(&hook.event, harness);
            HookEvent::named(its_event, harness) == event
        });
        let is_trusted = |hook| {
            settings
                .is_trusted
                .is_none_or(|check| check(&settings.file, hook))
        };
        let installed_one_runs = installed.iter().any(is_trusted);
        match self {
            Self::Settings => !installed.is_empty() && !installed_one_runs,
            Self::Plugin => installed_one_runs,
        }
    }
}

/// Records the plugin's first hook in this profile. The sweep leaves earlier sessions alone.
pub(super) fn record_use(state: &State, harness: &'static dyn Harness) -> Result<()> {
    let mut used = state.plugin.load().unwrap_or_default();
    if used.add(&Profile::from_environment(harness), clock::now()) {
        state.plugin.save(&used)?;
    }
    Ok(())
}
