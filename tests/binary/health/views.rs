//! Collects what the five views say, and holds it against a row of the table.

use std::collections::BTreeSet;

use super::table::Row;
use crate::support::*;

/// What the five views say of one world.
pub struct Views {
    watch: Value,
    pub doctor: Value,
    status: Value,
    badge: Value,
    pub notice: String,
}

impl std::fmt::Display for Views {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(out, "doctor: {}", json!(self.not_ok()))?;
        writeln!(out, "watch: {}", self.watch)?;
        writeln!(out, "badge: {}", self.badge)?;
        writeln!(out, "notice: {}", self.notice)
    }
}

pub fn look(world: &World) -> Views {
    // First, since the quick views take the slow checks from it.
    let watch = world.json(&["watch"]);
    let doctor = world.command(&["doctor", "--all", "--json"]).output();
    let doctor = doctor.unwrap();
    let report: Value = serde_json::from_slice(&doctor.stdout).unwrap();
    assert_eq!(report["healthy"], doctor.status.success());
    let status = world.json(&["status"]);
    let badge = world.json(&["status", "--line"]);

    // Last, since it may ask for a drain. The service manager says yes, and starts none.
    world.fake("systemctl", "");
    let reply = world.hook("SessionStart", "looking");
    let reply: Value = serde_json::from_str(&reply).unwrap_or_default();
    Views {
        watch,
        doctor: report,
        status,
        badge,
        notice: reply["systemMessage"].as_str().unwrap_or("").to_owned(),
    }
}

impl Views {
    /// The causes that `watch` reports. When it is switched off it prints a reason, and no list.
    fn watched(&self) -> BTreeSet<&str> {
        let findings = self.watch.as_array().into_iter().flatten();
        findings
            .map(|finding| finding["context"]["cause"].as_str().unwrap())
            .collect()
    }

    fn not_ok(&self) -> Vec<&Value> {
        let checks = self.doctor["checks"].as_array().unwrap();
        checks
            .iter()
            .filter(|check| check["level"] != "ok")
            .collect()
    }

    #[track_caller]
    pub fn assert_show(&self, row: &Row) {
        let about = format!("{row:?}\n{self}");
        let is_broken = row.level != "warn";
        let [check] = self.not_ok()[..] else {
            panic!("doctor must find one thing: {about}");
        };
        assert_eq!(check["cause"], *row.cause, "{about}");
        assert_eq!(check["level"] == "broken", is_broken, "{about}");
        assert_ne!(check["fix"], "", "{about}");

        assert_eq!(self.doctor["healthy"], !is_broken, "{about}");
        assert_eq!(self.status["healthy"], !is_broken, "{about}");
        let key = if is_broken { "problem" } else { "warning" };
        assert_eq!(&self.status[key], check, "{about}");

        assert_eq!(self.badge["state"], *row.badge, "{about}");
        assert!(!is_broken || self.badge["state"] != "ok", "{about}");

        if row.told.contains("watch") {
            assert!(self.watched().contains(&*row.cause), "{about}");
        } else {
            assert!(self.watched().is_empty(), "{about}");
        }
        let is_told = self.notice.ends_with("Run `reflect-drain doctor`.");
        assert_eq!(is_told, row.told.contains("session"), "{about}");
    }

    #[track_caller]
    pub fn assert_all_well(&self) {
        assert!(self.not_ok().is_empty(), "{self}");
        assert_eq!(self.status["healthy"], true);
        assert_eq!(self.status["warning"], Value::Null);
        assert_eq!(self.badge["state"], "ok");
        assert_eq!(self.watch, json!([]));
        assert_eq!(self.notice, "");
    }
}
