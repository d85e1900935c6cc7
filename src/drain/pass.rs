//! One pass through the queue: which lines it takes, and what it does next with each. The run and
//! the dry run both go by these decisions, which read nothing but their arguments.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Request;
use super::agenda::Lane;
use super::all_gates::AllGates;
use super::examine::Need;
use super::gates::Gates;
use super::hold::Hold;
use super::job::Job;
use super::judge::Verdict;
use super::profiles;
use super::settle::Settled;
use super::summary::EntryResult;
use crate::cascade::Asked;
use crate::config::Settings;
use crate::model::entry::{Entry, Line, Trigger, entries};
use crate::model::outcome::{Blame, QueueEffect};
use crate::model::priority::{Priority, Waiting};
use crate::state::State;

/// What a pass has used up so far.
pub struct Pass {
    /// The charged calls that it may make; `None` for no limit.
    pub slots: Option<u64>,
    pub used: u64,
    /// The accounts that may still be called.
    open: Vec<String>,
    /// Each of the others, with what closed it.
    closed: Vec<(String, Hold)>,
    /// `--force` is good for one call through each open breaker.
    pub may_probe: Vec<String>,
    /// Transcripts that have had their one try of this pass.
    tried: HashSet<PathBuf>,
}

/// What the lines of a pass say about each transcript, taken together.
#[derive(Default)]
pub struct Sessions {
    /// Those that the person asked for by their own names, and by their folders'.
    named: HashSet<PathBuf>,
    in_named_folder: HashSet<PathBuf>,
    /// Those that the sweep found quiet, and of which nothing else says that they are over.
    only_idle: HashSet<PathBuf>,
}

impl Sessions {
    pub fn of(request: &Request, lines: &[Line]) -> Self {
        let mut sessions = Self::default();
        for entry in entries(lines).chain(&request.entries) {
            if entry.is_named {
                sessions.named.insert(entry.transcript.clone());
            } else if entry.is(&Trigger::ByHand) {
                sessions.in_named_folder.insert(entry.transcript.clone());
            } else if entry.is(&Trigger::Idle) {
                sessions.only_idle.insert(entry.transcript.clone());
            }
        }
        for entry in entries(lines) {
            if !entry.is(&Trigger::Idle) {
                sessions.only_idle.remove(&entry.transcript);
            }
        }
        sessions
    }

    pub fn asked(&self, entry: &Entry) -> Asked {
        if entry.is_named || self.named.contains(&entry.transcript) {
            Asked::ByName
        } else if entry.is(&Trigger::ByHand) || self.in_named_folder.contains(&entry.transcript) {
            Asked::InFolder
        } else {
            Asked::Unasked
        }
    }

    pub fn has_ended(&self, entry: &Entry) -> bool {
        !self.only_idle.contains(&entry.transcript)
    }
}

pub enum Step {
    /// Record an outcome that needs no call.
    Settle(Box<Verdict>),
    Call(Box<Job>),
    /// This job waits for a later pass, and so does every later one of its writer's.
    Wait {
        hold: Hold,
        job: Box<Job>,
    },
}

impl Pass {
    pub fn new(request: &Request, settings: &Settings, state: &State) -> Self {
        let mut accounts = Vec::new();
        for (writer, profile) in profiles::all_logins(&settings.all_writers(), state) {
            accounts.push(writer.account_in(profile.as_deref()));
        }
        Self {
            slots: if request.entries.is_empty() && request.workers.is_none() {
                Some(settings.max)
            } else {
                None
            },
            used: 0,
            may_probe: if request.force {
                accounts.clone()
            } else {
                Vec::new()
            },
            open: accounts,
            closed: Vec::new(),
            tried: HashSet::new(),
        }
    }

    pub fn has_tried(&self, line: &Line) -> bool {
        self.tried.contains(line.transcript())
    }

    /// Whether there is no point in reading a line.
    pub fn passes_over(&self, line: &Line, lane: Lane) -> bool {
        let mut open = self.open.iter();
        let has_open_login = open.any(|account| account.starts_with(lane.writer.account()));
        self.has_tried(line) || (lane.is_certain && !has_open_login)
    }

    /// What to do with a line. An outcome that costs nothing waits for no gate and uses no slot.
    pub fn next_step(&self, need: Need, gates: &AllGates<'_>) -> Step {
        let job = match need {
            Need::Nothing(verdict) => return Step::Settle(verdict),
            Need::Call(job) => job,
        };
        match self.hold_for(job.priority, gates.of(&job.account())) {
            Some(hold) => Step::Wait { hold, job },
            None => Step::Call(job),
        }
    }

    /// What keeps a call of this priority from being made now, if anything does.
    pub fn hold_for(&self, priority: Priority, gates: &Gates<'_>) -> Option<Hold> {
        if let Some(hold) = self.closed_to(&gates.account()) {
            return Some(hold.clone());
        }
        match self.slots {
            Some(slots) if self.used >= slots => Some(Hold::run_cap(slots)),
            _ => gates.hold_for(priority, self.may_probe.contains(&gates.account())),
        }
    }

    /// What has ended this account's part in the pass, if anything has.
    pub fn closed_to(&self, account: &str) -> Option<&Hold> {
        let (_, hold) = self.closed.iter().find(|(closed, _)| closed == account)?;
        Some(hold)
    }

    /// Calls this account no more. The error ends the pass, once no other account can go on either.
    pub fn close(&mut self, account: &str, hold: Hold) -> Result<(), Hold> {
        self.open.retain(|open| open != account);
        if self.open.is_empty() || hold.cause.holds_every_writer() {
            return Err(hold);
        }
        if self.closed_to(account).is_none() {
            self.closed.push((account.to_owned(), hold));
        }
        Ok(())
    }

    /// The same after a call whose fault the next would meet too.
    pub fn close_after(&mut self, result: &EntryResult) -> Result<(), Hold> {
        let Some(hold) = result.hold() else {
            return Ok(());
        };
        match &result.account {
            // Where one writer's notes cannot be stored, no other's can.
            Some(account) if result.outcome.effects().blame != Blame::Store => {
                self.close(account, hold)
            }
            _ => Err(hold),
        }
    }

    /// What closed single writers while the pass went on.
    pub fn take_holds(&mut self) -> Vec<Hold> {
        self.closed.drain(..).map(|(_, hold)| hold).collect()
    }

    /// Takes in what became of a line.
    pub fn note(&mut self, settled: &Settled) {
        let result = &settled.result;
        let was_called = result.account.is_some();
        self.used += u64::from(result.charged);
        self.may_probe
            .retain(|account| Some(account) != result.account.as_ref());
        // Another line of the same transcript may follow only a call that moved its cursor for good.
        let effect = result.outcome.effects().queue;
        let is_done_with = effect == QueueEffect::Remove && !settled.settlement.advances.is_empty();
        if effect.stays_queued() || (was_called && !is_done_with) {
            self.tried.insert(result.transcript.clone());
        }
    }
}

/// The lines that a request takes.
pub fn lines_for(request: &Request, mut lines: Vec<Line>) -> Vec<Line> {
    if !request.entries.is_empty() {
        let named: HashSet<&Path> = request
            .entries
            .iter()
            .map(|entry| entry.transcript.as_path())
            .collect();
        lines.retain(|line| named.contains(line.transcript()));
    }
    lines
}

/// Those of `wanted` that the queue does not cover. A line from the sweep covers none, since it
/// gives only speculative notes or waits behind a backfill's share. Nor does one that is known to
/// wait behind the share for sessions of one turn.
pub fn not_waiting(wanted: &[Entry], queue: &[Line], known: &Waiting) -> Vec<Entry> {
    let mut waiting = HashSet::new();
    for entry in entries(queue) {
        let found = known.transcripts.get(&entry.transcript);
        let priority = Priority::of(entry, found.is_some_and(|found| found.is_one_turn));
        if !entry.is_from_sweep() && priority == Priority::First {
            waiting.insert(&entry.transcript);
        }
    }
    let mut new = wanted.to_vec();
    new.retain(|entry| !waiting.contains(&entry.transcript));
    new
}
