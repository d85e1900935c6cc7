//! Formats the drain's state as text.

use crate::drain::gates::hold::{Cause, Hold};
use crate::drain::report::explain::{SessionEvent, SessionEventKind};
use crate::drain::report::queue::LineView;
use crate::health::status::Status;
use crate::store::errors::ErrorRecord;
use crate::store::hub::job::JobCounts;
use crate::store::hub::view::HubView;
use crate::sys::clock::{self, Time};
use crate::sys::{platform, text};

/// The placeholder that is shown for a line with no transcript.
pub const NO_ENTRY: &str = "(a line that is no entry)";

pub fn relative(time: Time) -> String {
    clock::relative(time, clock::now())
}

pub fn hub(hub: &HubView) -> String {
    let mut line = format!("{}: {}", hub.url, jobs(hub.jobs));
    if hub.unsent > 0 {
        line += &format!("; {} still to be sent", hub.unsent);
    }
    if hub.fault.is_some() {
        line += "; as last seen, since it cannot be used now";
    }
    line
}

pub fn jobs(counts: JobCounts) -> String {
    let JobCounts {
        waiting,
        working,
        archived,
    } = counts;
    format!("{waiting} waiting, {working} in progress, {archived} archived")
}

pub fn calls(status: &Status) -> String {
    let today = &status.today;
    format!(
        "{} of {}: {} ok, {} failed",
        today.calls, status.caps.calls, today.successes, today.failures
    )
}

pub fn spent(status: &Status) -> String {
    let mut line = dollars(status.today.usd, status.today.estimated);
    if let Some(cap) = status.caps.usd {
        line += &format!(" of ${cap:.2}");
    }
    line += &format!(", {}", text::compact_number(status.today.tokens));
    if let Some(cap) = status.caps.tokens {
        line += &format!(" of {}", text::compact_number(cap));
    }
    line += " tokens";
    if status.today.approved_usd > 0.0 {
        line += &format!("; and ${:.2} by `learn`", status.today.approved_usd);
    }
    if let Some(cap) = status.caps.monthly_usd {
        line += &format!("; ${:.2} of ${cap:.2} this month", status.today.month_usd);
    }
    line
}

pub fn quota(status: &Status) -> String {
    if status.quota.is_empty() {
        return "no reading".into();
    }
    let mut windows = Vec::new();
    for window in &status.quota {
        let used = match window.utilization {
            Some(used) => format!("{:.0}%", used * 100.0),
            None => window.status.clone(),
        };
        let resets = relative(window.expires);
        let line = format!("{} {used}, resets {resets}", window.name);
        let is_the_only_account = status.quota.iter().all(|it| it.account == window.account);
        if is_the_only_account {
            windows.push(line);
        } else {
            windows.push(format!("{} {line}", window.account));
        }
    }
    windows.join("; ")
}

pub fn last_success(status: &Status) -> String {
    status.last_success.map_or("none".into(), relative)
}

pub fn resumes(status: &Status) -> String {
    let ends = |hold: &Hold| match hold.until {
        Some(until) => format!("{}: {}", relative(until), hold.reason),
        None => hold.reason.clone(),
    };
    // The wait between two runs or calls says nothing while a fault lasts.
    let is_brief = |hold: &Hold| matches!(hold.cause, Cause::Debounce | Cause::Pacing);
    let mut line = match &status.hold {
        Some(hold) if !status.is_stopped || !is_brief(hold) => ends(hold),
        _ if status.is_stopped => "once that is fixed".into(),
        _ if status.queued == 0 && status.has_no_hooks => "when you run it".into(),
        _ if status.queued == 0 => "when a session ends".into(),
        _ => "at the next run".into(),
    };
    let next = status.hold.as_ref().map(|hold| &hold.reason);
    for held in &status.held {
        if next != Some(&held.hold.reason) {
            let entries = text::counted(held.entries, "session");
            line += &format!("; for {entries}, {}", ends(&held.hold));
        }
    }
    line
}

pub fn event(event: &SessionEvent) -> String {
    match &event.what {
        SessionEventKind::Queued => format!("queued {}", event.detail),
        SessionEventKind::Settled(outcome) if event.detail.is_empty() => outcome.to_string(),
        SessionEventKind::Settled(outcome) => format!("{outcome}: {}", event.detail),
    }
}

pub fn line_name(line: &LineView) -> String {
    if line.transcript_path.as_os_str().is_empty() {
        NO_ENTRY.into()
    } else {
        platform::tilde(&line.transcript_path)
    }
}

pub fn error_heading(record: &ErrorRecord) -> String {
    let mut heading = format!("{}  {} {}", record.id, record.severity, record.kind);
    if let Some(time) = record.time() {
        heading += &format!(", {}", relative(time));
    }
    if record.count > 1 {
        heading += &format!(", {} times", record.count);
    }
    if record.acked {
        heading += ", acked";
    }
    heading
}

/// Formats a dollar amount, marked "(estimated)" if any of it is an estimate.
pub fn dollars(usd: f64, is_estimated: bool) -> String {
    let mark = if is_estimated { " (estimated)" } else { "" };
    format!("${usd:.2}{mark}")
}
