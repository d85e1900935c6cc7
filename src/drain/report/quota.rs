//! The quota gate and its readings, in the JSON shape of reflect's report.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde_with::{As, Same};

use crate::app::App;
use crate::drain::gates::Gates;
use crate::drain::gates::accounts::AllGates;
use crate::drain::gates::quota::{self, OVERAGE_WINDOW, WINDOWS};
use crate::store::installation;
use crate::store::quota::{DEFAULT_WINDOW, Deferral, QuotaFiles, QuotaReading};

#[derive(Serialize)]
pub struct QuotaView {
    /// The subscription's own windows, in the order in which they are checked.
    #[serde(serialize_with = "As::<serde_with::Map<Same, Same>>::serialize")]
    windows: Vec<(&'static str, Option<QuotaReading>)>,
    overage: Option<QuotaReading>,
    default: Option<QuotaReading>,
    pub gate: QuotaGate,
    /// Why the gate is closed; `window` names the window that closed it. Both are empty while the
    /// gate is open.
    pub reason: String,
    window: &'static str,
    deferred: Option<Deferral>,
    ttl_sec: u64,
    /// The environment variable whose API key a run from this shell would use instead of the quota.
    #[serde(skip)]
    key_in_use: Option<&'static str>,
    /// The quota gates of the timer's other accounts, by account.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub others: BTreeMap<&'static str, QuotaView>,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum QuotaGate {
    Open,
    Closed,
}

impl QuotaView {
    /// Returns an explanation if the gate stops the timer but not a run from this shell, which
    /// would use an API key.
    pub fn remark_on_key(&self) -> Option<String> {
        if self.gate == QuotaGate::Open {
            return None;
        }
        let variable = self.key_in_use?;
        Some(format!(
            "This is the gate that the timer meets. A run from this shell is billed to \
             {variable}, and passes it."
        ))
    }

    /// Returns every window, with its reading if it has one that has not expired.
    pub fn readings(&self) -> Vec<(&'static str, Option<&QuotaReading>)> {
        let mut all: Vec<_> = self
            .windows
            .iter()
            .map(|(name, reading)| (*name, reading.as_ref()))
            .collect();
        all.push((OVERAGE_WINDOW, self.overage.as_ref()));
        all.push((DEFAULT_WINDOW, self.default.as_ref()));
        all
    }
}

/// Returns the quota gate of the timer's first writer, with the gates of its other accounts in
/// `others`.
pub fn quota(app: &App) -> Result<QuotaView> {
    let all = AllGates::of_timer(
        &app.config,
        &app.state,
        &installation::timer_settings(&app.config, &app.state.installation),
    )?;
    let mut view = of_one_writer(&app.state.quota, &all.first);
    for gates in all.iter().skip(1).filter(|gates| gates.uses_quota) {
        let account = gates.writer.account();
        view.others
            .insert(account, of_one_writer(&app.state.quota, gates));
    }
    Ok(view)
}

fn of_one_writer(quota: &QuotaFiles, gates: &Gates<'_>) -> QuotaView {
    let closed = gates.quota();
    let mut readings = gates.readings.clone();
    readings.retain(|_, reading| quota::expiry(reading, gates.settings, gates.now).is_some());
    let mut windows = Vec::new();
    for (name, _) in WINDOWS {
        if name != OVERAGE_WINDOW && name != DEFAULT_WINDOW {
            windows.push((name, readings.remove(name)));
        }
    }
    QuotaView {
        windows,
        overage: readings.remove(OVERAGE_WINDOW),
        default: readings.remove(DEFAULT_WINDOW),
        gate: if closed.is_some() {
            QuotaGate::Closed
        } else {
            QuotaGate::Open
        },
        window: closed.as_ref().map_or("", |closed| closed.window),
        reason: closed.map(|closed| closed.reason).unwrap_or_default(),
        deferred: quota.deferral.load(),
        ttl_sec: quota::ttl(gates.settings).as_secs(),
        key_in_use: gates.writer.key_in_use(gates.settings),
        others: BTreeMap::new(),
    }
}
