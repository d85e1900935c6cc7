//! Whether an agent that only has our plugin may be learned from. Enabling a plugin does not choose to
//! send that agent's sessions to another vendor.

use super::writer;
use crate::config::Config;
use crate::session::harness::Harness;
use crate::store::State;
use crate::store::installation;

/// Whether the harness's sessions stay with its vendor or on this machine, or the user has chosen where
/// they go.
pub fn may_send(config: &Config, state: &State, harness: &'static dyn Harness) -> bool {
    let (settings, name) = (&config.settings, harness.name());
    let writer = writer::for_harness(settings, Some(name));
    writer.account() == name
        || writer.is_free()
        || settings.writer_for.get(name).is_some()
        || installation::harnesses(config, state.installation.load().as_ref()).contains(&harness)
}

/// Returns the command with which the user allows the harness's sessions to be sent: to its own vendor,
/// if that has a writer.
pub fn command_to_allow(config: &Config, state: &State, harness: &'static dyn Harness) -> String {
    let name = harness.name();
    if let Some(own) = writer::all().find(|writer| writer.account() == name) {
        let mut routes = Vec::new();
        for (other, writer) in &config.settings.writer_for.0 {
            routes.push(format!("{}={}", <&str>::from(other), <&str>::from(writer)));
        }
        routes.push(format!("{name}={}", own.name()));
        return format!("reflect-drain config set writer_for {}", routes.join(","));
    }
    let chosen = installation::harnesses(config, state.installation.load().as_ref());
    let names = Vec::from_iter(chosen.iter().map(|it| it.name()));
    format!(
        "reflect-drain config set harnesses {},{name}",
        names.join(",")
    )
}
