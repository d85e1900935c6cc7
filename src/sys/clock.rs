//! The wall clock, and the parsing and formatting of times for files and screens.

use std::time::Duration;

use chrono::{DateTime, Local, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat, TimeDelta, Utc};

use super::fault;

pub type Time = DateTime<Utc>;

pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(86_400);

pub fn now() -> Time {
    fault::clock().unwrap_or_else(Utc::now)
}

/// Formats a time as `2026-12-25T17:03:55Z`, the form that reflect's files use.
pub fn stamp(time: Time) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// Parses RFC 3339, a bare date, or the local time without an offset that reflect's hooks write.
pub fn parse(text: &str) -> Option<Time> {
    if let Ok(time) = text.parse::<Time>() {
        return Some(time);
    }
    if let Ok(local) = text.parse::<NaiveDateTime>() {
        return local
            .and_local_timezone(Local)
            .earliest()
            .map(|time| time.to_utc());
    }
    text.parse().ok().map(start_of)
}

pub fn start_of(day: NaiveDate) -> Time {
    day.and_time(NaiveTime::MIN).and_utc()
}

pub fn next_midnight(now: Time) -> Time {
    after(start_of(now.date_naive()), DAY)
}

/// Returns how long ago `then` was, or `None` if it is in the future, so that a clock that was set
/// back blocks nothing.
pub fn age(then: Time, now: Time) -> Option<Duration> {
    (now - then).to_std().ok()
}

pub fn within(then: Time, span: Duration, now: Time) -> bool {
    age(then, now).is_some_and(|age| age < span)
}

pub fn older_than(then: Time, span: Duration, now: Time) -> bool {
    age(then, now).is_some_and(|age| age > span)
}

/// Returns `time + span`, saturating at the latest representable time.
pub fn after(time: Time, span: Duration) -> Time {
    match TimeDelta::from_std(span) {
        Ok(span) => time.checked_add_signed(span).unwrap_or(Time::MAX_UTC),
        Err(_) => Time::MAX_UTC,
    }
}

/// Returns `time - span`, saturating at the earliest representable time.
pub fn before(time: Time, span: Duration) -> Time {
    match TimeDelta::from_std(span) {
        Ok(span) => time.checked_sub_signed(span).unwrap_or(Time::MIN_UTC),
        Err(_) => Time::MIN_UTC,
    }
}

/// Returns the fractional seconds since 1970, which is how Python writes a time.
pub fn epoch(time: Time) -> f64 {
    time.timestamp() as f64 + f64::from(time.timestamp_subsec_nanos()) * 1e-9
}

pub fn from_epoch(seconds: f64) -> Option<Time> {
    DateTime::from_timestamp_millis((seconds * 1000.0) as i64)
}

/// Parses a duration as given to `--since`: `12h`, `30d`, `2w`, or a number of days.
pub fn parse_span(text: &str) -> Result<Duration, &'static str> {
    let text = text.trim().to_lowercase();
    if let Ok(days) = text.parse::<u32>() {
        return Ok(DAY * days);
    }
    humantime::parse_duration(&text).map_err(|_| "expected a span such as 12h, 30d or 2w")
}

/// Formats a duration in its largest useful unit: `40s`, `12m`, `3h`, `9d`.
pub fn format_duration(span: Duration) -> String {
    match span.as_secs() {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// Formats a time relative to `now`, as in `3h ago` or `in 12m`.
pub fn relative(time: Time, now: Time) -> String {
    match age(time, now) {
        Some(age) => format!("{} ago", format_duration(age)),
        None => format!("in {}", format_duration(age(now, time).unwrap_or_default())),
    }
}

/// Serde adapter that writes [`stamp`] and reads anything that [`parse`] does.
pub mod seconds {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(time: &super::Time, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&super::stamp(*time))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<super::Time, D::Error> {
        super::parse(&String::deserialize(from)?).ok_or_else(|| D::Error::custom("not a time"))
    }
}
