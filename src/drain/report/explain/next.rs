//! Predicts what will happen to a session. The `Display` of [`Next`] is the paragraph that
//! `explain` prints and puts in its JSON.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_with::SerializeDisplay;

use crate::app::App;
use crate::config::Config;
use crate::drain::examine::{Examiner, Need};
use crate::drain::gates::accounts::AllGates;
use crate::drain::gates::hold::Hold;
use crate::drain::judge::Verdict;
use crate::drain::pass::Sessions;
use crate::drain::sweep::scope::SweepScope;
use crate::drain::writer;
use crate::session::record::SessionRecord;
use crate::session::record::marker::SessionStatus;
use crate::store::State;
use crate::store::hub::job::{self, JobState, ListedJob};
use crate::store::installation;
use crate::store::ledger::outcome::{Outcome, RecordedOutcome};
use crate::store::queue::entry::{Entry, QueueLine, Trigger};
use crate::store::queue::format;
use crate::store::queue::priority::Priority;
use crate::sys::clock::{self, Time};
use crate::sys::{disk, platform, text};

/// Where a session is now, and what will happen to it.
#[derive(SerializeDisplay)]
pub enum Next {
    Queued(QueuedSession),
    /// The session is a job on the hub. The hold, if any, is what delays its call on this machine.
    OnHub(Box<ListedJob>, Option<Hold>),
    Archived(PathBuf),
    NotQueued(UnqueuedSession),
}

/// What will happen to a session that is in the local queue.
pub struct QueuedSession {
    /// How many lines are ahead of the session in the queue.
    ahead: usize,
    /// What a drain would do with the transcript.
    fate: Need,
    hold: Option<Hold>,
    /// The outcome of the writer's last call and its fix, if that call failed.
    last_fault: Option<(RecordedOutcome, String)>,
    now: Time,
}

/// What will happen to a session that is not in the queue, in the archive or on the hub.
pub struct UnqueuedSession {
    transcript: PathBuf,
    was_ever_queued: bool,
    content: Content,
}

enum Content {
    NotOnDisk,
    NothingToSend(Box<Verdict>),
    Unread {
        /// The status in the session's marker. `None` if no hook has reported the session.
        status: Option<SessionStatus>,
        sweep: SweepPrediction,
    },
}

/// What the sweep will do about a transcript with unread turns.
enum SweepPrediction {
    SwitchedOff,
    QueuesItNext,
    QueuesItWhenQuiet(Duration),
    OutsideItsFolders,
    SkipsItsHarness(&'static str),
    TooOld,
    BeforeTheInstall,
}

pub fn when_queued(app: &App, line: &QueueLine, ahead: usize) -> Result<Next> {
    let timer = installation::timer_settings(&app.config, &app.state.installation);
    let all = AllGates::of_timer(&app.config, &app.state, &timer)?;
    let fate = predict_drain(app, line)?;
    let (gates, priority) = match &fate {
        Need::Call(job) => (
            all.for_account(writer::for_harness(&timer, job.entry.harness_name()).account()),
            job.priority,
        ),
        Need::Nothing(_) => (&all.first, Priority::First),
    };
    let last_fault = gates.breaker.fault.as_ref();
    Ok(Next::Queued(QueuedSession {
        ahead,
        fate,
        hold: gates.hold_or_debounce(priority, app.state.last_run.read()),
        last_fault: last_fault
            .map(|fault| (fault.outcome.clone(), gates.writer.fix_for(fault.kind))),
        now: gates.now,
    }))
}

pub fn when_on_hub(
    config: &Config,
    state: &State,
    line: &QueueLine,
    job: &ListedJob,
) -> Result<Next> {
    let hold = match job.state {
        JobState::Archived => return Ok(Next::Archived(line.name().to_owned())),
        JobState::Waiting => {
            let timer = installation::timer_settings(config, &state.installation);
            let writer =
                writer::for_harness(&timer, job.origin.harness.as_ref().map(|it| it.0.as_str()));
            AllGates::of_timer(config, state, &timer)?
                .for_account(writer.account())
                .hold_for(job.origin.priority(), false)
        }
        JobState::Unsent | JobState::Working => None,
    };
    Ok(Next::OnHub(Box::new(job.clone()), hold))
}

fn predict_drain(app: &App, line: &QueueLine) -> Result<Need> {
    Ok(Examiner::new(app)?.examine(line, &Sessions::default()))
}

pub fn when_not_queued(
    app: &App,
    transcript: &Path,
    marker: Option<&SessionRecord>,
    was_ever_queued: bool,
) -> Result<Next> {
    Ok(Next::NotQueued(UnqueuedSession {
        transcript: transcript.to_owned(),
        was_ever_queued,
        content: content_of(app, transcript, marker.map(SessionRecord::status))?,
    }))
}

fn content_of(app: &App, transcript: &Path, status: Option<SessionStatus>) -> Result<Content> {
    let Some(modified) = disk::modified_at(transcript) else {
        return Ok(Content::NotOnDisk);
    };
    let line = format::line_of(&Entry::for_file(transcript, Trigger::Idle))?;
    Ok(match predict_drain(app, &line)? {
        Need::Nothing(verdict) => Content::NothingToSend(verdict),
        Need::Call(_) => Content::Unread {
            status,
            sweep: predict_sweep(transcript, modified, status, &app.config, &app.state),
        },
    })
}

fn predict_sweep(
    transcript: &Path,
    modified: Time,
    status: Option<SessionStatus>,
    config: &Config,
    state: &State,
) -> SweepPrediction {
    let settings = &config.settings;
    if settings.idle_disabled {
        return SweepPrediction::SwitchedOff;
    }
    if status == Some(SessionStatus::Handoff) {
        return SweepPrediction::QueuesItNext;
    }
    let mut known = installation::known_profiles(config, &state.installation).into_iter();
    let Some(profile) = known.find(|profile| profile.holds(transcript, settings)) else {
        return SweepPrediction::OutsideItsFolders;
    };
    let scope = SweepScope::of(config, state);
    if !scope.profiles.contains(&profile) {
        SweepPrediction::SkipsItsHarness(profile.harness.name())
    } else if scope.was_hooked_after(transcript, modified) {
        SweepPrediction::BeforeTheInstall
    } else if clock::older_than(modified, settings.idle_max_age_sec, clock::now()) {
        SweepPrediction::TooOld
    } else {
        SweepPrediction::QueuesItWhenQuiet(settings.idle_threshold_sec)
    }
}

impl Display for Next {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Queued(queued) => queued.fmt(out),
            Self::OnHub(job, hold) => {
                let state = job::job_state(job.state);
                write!(
                    out,
                    "It is {state}, as job {} from {}.",
                    job.id, job.origin.machine
                )?;
                write!(
                    out,
                    " Only a machine with the writer `{}` works on it.",
                    job.writer
                )?;
                match hold {
                    Some(hold) => write!(out, " On this one, work waits: {}.", hold.reason),
                    None => Ok(()),
                }
            }
            Self::Archived(transcript) => write!(
                out,
                "It is archived. `reflect-drain queue retry {}` brings it back.",
                platform::for_shell(transcript)
            ),
            Self::NotQueued(not_queued) => not_queued.fmt(out),
        }
    }
}

impl Display for QueuedSession {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self.ahead {
            0 => write!(out, "It is first in the queue.")?,
            ahead => {
                let others = text::counted(ahead, "other entry");
                write!(out, "It is queued behind {others}.")?;
            }
        }
        match &self.fate {
            Need::Call(job) => write!(
                out,
                " A drain will send about {} tokens of it to the writer.",
                writer::estimate_tokens(&job.prompt)
            )?,
            Need::Nothing(verdict) => write!(
                out,
                " A drain will record {}: {}.",
                verdict.outcome, verdict.message
            )?,
        }
        if let Some(hold) = &self.hold {
            write!(out, " Work waits: {}", hold.reason)?;
            if let Some(until) = hold.until {
                write!(out, ", which ends {}", clock::relative(until, self.now))?;
            }
            write!(out, ".")?;
        }
        if let Some((outcome, fix)) = &self.last_fault {
            write!(out, " The last call ended in {outcome} (fix: {fix}).")?;
        }
        Ok(())
    }
}

impl Display for UnqueuedSession {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let path = platform::for_shell(&self.transcript);
        if self.was_ever_queued {
            write!(out, "It is not queued.")?;
        } else {
            write!(out, "It was never queued.")?;
        }
        match &self.content {
            Content::NotOnDisk => write!(
                out,
                " Its transcript is not on disk, so nothing more will happen."
            ),
            Content::NothingToSend(verdict) => {
                write!(out, " There is nothing to send: {}.", verdict.message)?;
                if verdict.outcome == Outcome::SkipNoNewTurns {
                    write!(
                        out,
                        " `reflect-drain queue add --from-start {path}` sends it again."
                    )?;
                }
                Ok(())
            }
            Content::Unread { status, sweep } => {
                let hook = match status {
                    None if !self.was_ever_queued => " No hook reported it.",
                    Some(SessionStatus::Started) => " Its end hook has not run.",
                    Some(SessionStatus::Handoff) => {
                        " Its end hook was killed before it could queue it."
                    }
                    _ => "",
                };
                write!(out, " It has unread turns.{hook} {sweep}")?;
                write!(out, " `reflect-drain run {path}` drains it now.")
            }
        }
    }
}

impl Display for SweepPrediction {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::SwitchedOff => write!(out, "The sweep is switched off."),
            Self::QueuesItNext => write!(out, "The next sweep will queue it."),
            Self::QueuesItWhenQuiet(span) => write!(
                out,
                "The sweep will queue it once it has been quiet for {}.",
                clock::format_duration(*span)
            ),
            Self::OutsideItsFolders => {
                write!(out, "It lies outside the folders that the sweep reads.")
            }
            Self::SkipsItsHarness(name) => write!(
                out,
                "The sweep does not read {name}'s transcripts; see the `harnesses` setting."
            ),
            Self::BeforeTheInstall => write!(
                out,
                "It ended before the install, so only `sweep --since` queues it."
            ),
            Self::TooOld => write!(
                out,
                "It is too old for the sweep; `sweep --since` goes further back."
            ),
        }
    }
}
