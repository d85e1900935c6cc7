//! Submitting, claiming and settling jobs.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::argument::Argument::{self, BigInteger, Boolean, Integer, Text};
use super::ledger::{Booking, Spending};
use super::{Hub, REQUEST_BYTES};
use crate::ids::WriterName;
use crate::store::attempt::Attempt;
use crate::store::hub::job::{JobCounts, JobOrigin, JobsSnapshot, ListedJob, Submission};
use crate::store::ledger::outcome::QueueEffect;
use crate::store::queue::counters::Tries;
use crate::sys::clock::Time;

/// How many jobs the views list.
const JOBS_PER_PAGE: usize = 1000;

/// The filter for the job that a worker wants to claim.
pub struct ClaimFilter<'a> {
    /// The lane's name: its writer's signature, and its profile if that is not the default one.
    pub writer: &'a str,
    pub is_backfill: bool,
    /// If not empty, only jobs of these transcripts are claimed.
    pub only: &'a [String],
}

/// A claimed job, locked for the caller until its transaction ends. Its serialized fields may be
/// damaged.
#[derive(Deserialize)]
pub struct ClaimedJob {
    pub id: String,
    pub origin: JobOrigin,
    pub excerpt: String,
    pub tries: Tries,
    /// The id of an earlier call whose lease has expired. `call_record` is that call's serialized
    /// `CallRecord`, and `answer` is the answer that it saved.
    pub call: Option<String>,
    pub call_record: Option<String>,
    pub answer: Option<String>,
    pub is_charged: bool,
    /// An earlier job of the same transcript is not finished yet.
    pub follows_another: bool,
    pub notes_revision: i64,
    pub spending: Spending,
}

/// A job that was claimed and passed over, with the call that it then had.
#[derive(Serialize)]
pub struct PassedJob {
    pub id: String,
    pub call: Option<String>,
}

/// The details of a call that another worker needs in order to settle it.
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

/// The hub's reply to `report`: whether the finished call may settle its job.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReportReply {
    Open(OpenJob),
    /// The call's lease expired, and another call holds the job for now.
    Taken,
    /// The job no longer needs this call's result.
    Closed,
}

/// The state of a job that the reporting call may settle.
#[derive(Deserialize)]
pub struct OpenJob {
    pub origin: JobOrigin,
    pub tries: Tries,
    /// The call is already in the hub's ledger.
    pub is_charged: bool,
    pub notes_revision: i64,
}

/// All the changes that settling a job makes on the hub.
#[derive(Serialize)]
pub struct JobSettlement<'a> {
    pub job: &'a str,
    /// The call that the job must still have, or nothing is changed. The next two fields must
    /// likewise still be true of the job.
    pub call: Option<&'a str>,
    pub was_charged: bool,
    pub had_answer: bool,
    pub effect: QueueEffect,
    pub keeps_answer: bool,
    pub rest_seconds: i32,
    pub tries: Tries,
    pub booking: Option<Booking>,
}

pub fn whole_seconds(span: Duration) -> i32 {
    span.as_secs().try_into().unwrap_or(i32::MAX)
}

fn seconds(lease: Duration) -> Argument<'static> {
    Integer(whole_seconds(lease))
}

/// Serializes strings as the keys of a JSON object, which PostgreSQL looks up faster than an
/// array's items.
fn as_keys(texts: &[String]) -> Result<Argument<'static>> {
    Argument::json(&BTreeMap::from_iter(texts.iter().map(|text| (text, true))))
}

impl Hub {
    /// Submits jobs in batches. The hub ignores a job that it already has or has finished.
    pub fn submit(&mut self, submissions: &[Submission]) -> Result<()> {
        let mut jobs = Vec::new();
        let mut bytes = 0;
        for (count, submission) in (1..).zip(submissions) {
            // Sent as a string, since the database never looks inside an excerpt.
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

    /// Claims the next job that matches `wanted`. The job is hidden from every worker for the length
    /// of `lease`, unless the transaction is rolled back.
    pub fn claim(
        &mut self,
        wanted: &ClaimFilter<'_>,
        lease: Duration,
    ) -> Result<Option<ClaimedJob>> {
        let arguments = [
            Argument::text(wanted.writer),
            Boolean(wanted.is_backfill),
            as_keys(wanted.only)?,
            seconds(lease),
        ];
        self.call("claim", &arguments)
    }

    /// Leases a job to a call, and reserves the call's estimated cost. `attempt.line` is the job's
    /// id.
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

    /// Lets every worker see the jobs that were passed over, each in its old place.
    pub fn show_again(&mut self, jobs: &[PassedJob]) -> Result<()> {
        for some in jobs.chunks(JOBS_PER_PAGE) {
            self.call::<()>("show_again", &[Argument::json(&some)?])?;
        }
        Ok(())
    }

    /// Cancels the reservation, if any, of a call that was never started.
    pub fn release(&mut self, call: &str) -> Result<()> {
        self.call("release", &[Argument::text(call)])
    }

    /// Reports that a call has ended, and saves its answer on the hub so that it survives a crash.
    pub fn report(
        &mut self,
        attempt: &Attempt,
        answer: Option<&str>,
        lease: Duration,
    ) -> Result<ReportReply> {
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

    /// Applies an outcome to a job. Returns false if another worker changed the job first.
    pub fn settle(&mut self, ending: &JobSettlement<'_>) -> Result<bool> {
        self.call("settle", &[Argument::json(ending)?])
    }

    /// Puts an archived job back in the queue. Returns false if the job is not archived.
    pub fn retry(&mut self, job: &str) -> Result<bool> {
        self.call("retry", &[Argument::text(job)])
    }

    /// Takes a job off the hub and returns its excerpt; `None` if it is gone, or if it has a call
    /// and `despite_call` is false.
    pub fn withdraw(&mut self, job: &str, despite_call: bool) -> Result<Option<String>> {
        self.call("withdraw", &[Argument::text(job), Boolean(despite_call)])
    }

    /// Returns a token that changes whenever a worker may have something new to do.
    pub fn change_token(&mut self) -> Result<String> {
        self.call("news", &[])
    }

    pub fn jobs(&mut self) -> Result<JobsSnapshot> {
        let mut listed = self.jobs_after(0)?;
        // The cached list in the state folder does not need the projects.
        for job in &mut listed {
            job.project = None;
        }
        Ok(JobsSnapshot {
            by_writer: self.counts()?,
            listed,
        })
    }

    /// Returns the job counts of each lane that has jobs, by the lane's name.
    pub fn counts(&mut self) -> Result<BTreeMap<String, JobCounts>> {
        self.call("counts", &[])
    }

    pub fn all_jobs(&mut self) -> Result<Vec<ListedJob>> {
        let (mut jobs, mut last) = (Vec::new(), 0);
        loop {
            let mut page = self.jobs_after(last)?;
            last = page.iter().map(|job| job.position).max().unwrap_or(last);
            let is_last = page.len() < JOBS_PER_PAGE;
            jobs.append(&mut page);
            if is_last {
                return Ok(jobs);
            }
        }
    }

    fn jobs_after(&mut self, position: i64) -> Result<Vec<ListedJob>> {
        self.call(
            "jobs",
            &[BigInteger(position), Integer(JOBS_PER_PAGE as i32)],
        )
    }
}
