//! Submitting, claiming and settling jobs.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::argument::Argument::{self, BigInteger, Boolean, Integer, Text};
use super::ledger::{Booking, Spending};
use super::{Hub, REQUEST_BYTES};
use crate::base::clock::Time;
use crate::model::attempt::Attempt;
use crate::model::hub::{Counts, Jobs, ListedJob, Origin, Submission};
use crate::model::names::WriterName;
use crate::model::outcome::QueueEffect;
use crate::state::counters::Tries;

/// How many jobs the views list.
const LISTED: usize = 1000;

/// Which jobs a worker asks for.
pub struct Wanted<'a> {
    /// The name of the lane: its writer's signature, and its profile if that is not the default one.
    pub writer: &'a str,
    pub is_backfill: bool,
    /// Only the jobs of these transcripts, if there are any.
    pub only: &'a [String],
    /// The jobs that this run has tried or passed over.
    pub passed: &'a [String],
}

/// A job that is the caller's until its transaction ends. Its texts may be damaged.
#[derive(Deserialize)]
pub struct Claimed {
    pub id: String,
    pub origin: Origin,
    pub excerpt: String,
    pub tries: Tries,
    /// A call whose lease has ended, what is known of it, and what it saved.
    pub call: Option<String>,
    pub call_record: Option<String>,
    pub answer: Option<String>,
    pub is_charged: bool,
    /// It has failed a short while ago.
    pub is_resting: bool,
    /// An earlier part of its transcript is not done yet.
    pub follows_another: bool,
    pub notes_revision: i64,
    pub spending: Spending,
}

/// What another worker must know of a call to settle it.
#[derive(Serialize, Deserialize)]
pub struct CallRecord {
    pub id: String,
    pub started: Time,
    pub writer: WriterName,
    pub model: String,
    pub is_probe: bool,
    pub prompt_chars: usize,
    pub prompt_tokens: u64,
}

impl CallRecord {
    fn text_of(attempt: &Attempt) -> Result<String> {
        Ok(serde_json::to_string(&Self {
            id: attempt.id.clone(),
            started: attempt.started,
            writer: attempt.writer.clone(),
            model: attempt.model.clone(),
            is_probe: attempt.is_probe,
            prompt_chars: attempt.prompt_chars,
            prompt_tokens: attempt.prompt_tokens,
        })?)
    }
}

/// Whether a call that has ended may settle its job.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reported {
    Open(OpenJob),
    /// Its lease ended, and another call has the job for now.
    Taken,
    /// The job needs nothing from it any more.
    Closed,
}

#[derive(Deserialize)]
pub struct OpenJob {
    pub origin: Origin,
    pub tries: Tries,
    /// The call has its row already.
    pub is_charged: bool,
    pub notes_revision: i64,
}

/// All that an outcome changes on the hub.
#[derive(Serialize)]
pub struct JobEnding<'a> {
    pub job: &'a str,
    /// The call that the job must still have, and whether that must be charged already.
    pub call: Option<&'a str>,
    pub was_charged: bool,
    pub effect: QueueEffect,
    pub keeps_answer: bool,
    pub rest_seconds: Option<i32>,
    pub tries: Tries,
    pub booking: Option<Booking>,
}

pub fn whole_seconds(span: Duration) -> i32 {
    span.as_secs().try_into().unwrap_or(i32::MAX)
}

fn seconds(lease: Duration) -> Argument<'static> {
    Integer(whole_seconds(lease))
}

/// An object's keys are quicker to look up than an array's items.
fn as_keys(texts: &[String]) -> Result<Argument<'static>> {
    Argument::json(&BTreeMap::from_iter(texts.iter().map(|text| (text, true))))
}

impl Hub {
    /// A job that the hub has, or has had, is not made again.
    pub fn submit(&mut self, submissions: &[Submission]) -> Result<()> {
        let mut jobs = Vec::new();
        let mut bytes = 0;
        for (count, submission) in (1..).zip(submissions) {
            // As text, since the database has no need to look into it.
            let excerpt = serde_json::to_string(&submission.excerpt)?;
            bytes += excerpt.len();
            let mut job = json!(submission);
            job["excerpt"] = excerpt.into();
            job["project"] = json!(submission.excerpt.project);
            jobs.push(job);
            if bytes >= REQUEST_BYTES || count == submissions.len() {
                self.call::<()>("submit", &[Argument::json(&jobs)?])?;
                jobs.clear();
                bytes = 0;
            }
        }
        Ok(())
    }

    /// For a transaction, which must go on to reserve or settle the job, or roll back.
    pub fn claim(&mut self, wanted: &Wanted<'_>, lease: Duration) -> Result<Option<Claimed>> {
        let arguments = [
            Argument::text(wanted.writer),
            Boolean(wanted.is_backfill),
            as_keys(wanted.only)?,
            as_keys(wanted.passed)?,
            seconds(lease),
        ];
        self.call("claim", &arguments)
    }

    /// The attempt's `line` names its job.
    pub fn reserve(
        &mut self,
        attempt: &Attempt,
        estimate: &Booking,
        lease: Duration,
    ) -> Result<()> {
        let record = CallRecord::text_of(attempt)?;
        let arguments = [
            Argument::text(&attempt.line.0),
            Argument::text(&record),
            Argument::json(estimate)?,
            seconds(lease),
        ];
        self.call("reserve", &arguments)
    }

    /// Takes back the reservation of a call that was never started, if it has one.
    pub fn release(&mut self, call: &str) -> Result<()> {
        self.call("release", &[Argument::text(call)])
    }

    /// Says that a call has ended. From here on its answer is safe.
    pub fn report(
        &mut self,
        attempt: &Attempt,
        answer: Option<&str>,
        lease: Duration,
    ) -> Result<Reported> {
        let record = CallRecord::text_of(attempt)?;
        let arguments = [
            Argument::text(&attempt.line.0),
            Argument::text(&attempt.id),
            Argument::text(&record),
            Text(answer),
            seconds(lease),
        ];
        self.call("report", &arguments)
    }

    /// False if another worker has come first.
    pub fn settle(&mut self, ending: &JobEnding<'_>) -> Result<bool> {
        self.call("settle", &[Argument::json(ending)?])
    }

    /// False if the job is not archived.
    pub fn retry(&mut self, job: &str) -> Result<bool> {
        self.call("retry", &[Argument::text(job)])
    }

    /// Takes a job off the hub and returns its excerpt; `None` if it is gone, or if it has a call
    /// and `despite_call` is false.
    pub fn withdraw(&mut self, job: &str, despite_call: bool) -> Result<Option<String>> {
        self.call("withdraw", &[Argument::text(job), Boolean(despite_call)])
    }

    /// Changes whenever a worker may have something new to do.
    pub fn news(&mut self) -> Result<String> {
        self.call("news", &[])
    }

    pub fn jobs(&mut self) -> Result<Jobs> {
        let mut listed = self.jobs_after(0)?;
        // The copy in the state folder does without them.
        for job in &mut listed {
            job.project = None;
        }
        Ok(Jobs {
            by_writer: self.counts()?,
            listed,
        })
    }

    /// By the name of each lane that has jobs.
    pub fn counts(&mut self) -> Result<BTreeMap<String, Counts>> {
        self.call("counts", &[])
    }

    pub fn all_jobs(&mut self) -> Result<Vec<ListedJob>> {
        let mut jobs: Vec<ListedJob> = Vec::new();
        loop {
            let mut page = self.jobs_after(jobs.last().map_or(0, |job| job.position))?;
            let is_last = page.len() < LISTED;
            jobs.append(&mut page);
            if is_last {
                return Ok(jobs);
            }
        }
    }

    fn jobs_after(&mut self, position: i64) -> Result<Vec<ListedJob>> {
        self.call("jobs", &[BigInteger(position), Integer(LISTED as i32)])
    }
}
