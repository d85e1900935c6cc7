//! One pass through the queue: which lines it takes, and what it does next with each. The run and
//! the dry run share these decisions, which read nothing but their arguments.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::agenda::Placement;
use super::examine::Need;
use super::gates::Gates;
use super::gates::accounts::AllGates;
use super::gates::hold::Hold;
use super::job::Job;
use super::judge::Verdict;
use super::settle::Settled;
use super::summary::EntryResult;
use super::{Request, profiles, writer};
use crate::config::Settings;
use crate::session::cascade::RequestedBy;
use crate::store::State;
use crate::store::ledger::outcome::{Blame, QueueEffect};
use crate::store::queue::entry::{Entry, QueueLine, Trigger, entries};
use crate::store::queue::priority::{Priority, WaitingTranscripts};

/// The state of one pass: the calls made, the accounts still callable and the transcripts tried.
pub struct Pass {
    /// The most charged calls that the pass may make, or `None` for no limit.
    pub max_calls: Option<u64>,
    pub calls_charged: u64,
    /// The price that the user approved for the pass, if any.
    max_usd: Option<f64>,
    usd_charged: f64,
    /// The accounts that may still be called.
    open: Vec<String>,
    /// The accounts that may no longer be called, each with the hold that closed it.
    closed: Vec<(String, Hold)>,
    /// The accounts that may still make the one call through an open breaker that `--force` allows.
    pub may_probe: Vec<String>,
    /// Transcripts that have had their one try of this pass.
    tried: HashSet<PathBuf>,
}

/// How each transcript of a pass was requested, and whether its session has ended, combined from
/// all its queue lines.
#[derive(Default)]
pub struct Sessions {
    /// The transcripts that the user asked for by file name. `in_named_folder` has those asked for
    /// by folder.
    named: HashSet<PathBuf>,
    in_named_folder: HashSet<PathBuf>,
    /// The transcripts that the sweep found quiet, and that no other line shows to have ended.
    only_idle: HashSet<PathBuf>,
}

impl Sessions {
    pub fn of(request: &Request, lines: &[QueueLine]) -> Self {
        let mut sessions = Self::default();
        for entry in entries(lines).chain(&request.entries) {
            if entry.is_named_by_user {
                sessions.named.insert(entry.subject.name().to_owned());
            } else if entry.is(&Trigger::ByHand) {
                sessions
                    .in_named_folder
                    .insert(entry.subject.name().to_owned());
            } else if entry.is(&Trigger::Idle) {
                sessions.only_idle.insert(entry.subject.name().to_owned());
            }
        }
        for entry in entries(lines) {
            if !entry.is(&Trigger::Idle) {
                sessions.only_idle.remove(entry.subject.name());
            }
        }
        sessions
    }

    pub fn asked(&self, entry: &Entry) -> RequestedBy {
        if entry.is_named_by_user || self.named.contains(entry.subject.name()) {
            RequestedBy::FileArgument
        } else if entry.is(&Trigger::ByHand) || self.in_named_folder.contains(entry.subject.name())
        {
            RequestedBy::FolderArgument
        } else {
            RequestedBy::Automatic
        }
    }

    pub fn has_ended(&self, entry: &Entry) -> bool {
        !self.only_idle.contains(entry.subject.name())
    }
}

/// What a pass does next with a queue line.
pub enum PassStep {
    /// Record an outcome that needs no call.
    Settle(Box<Verdict>),
    Call(Box<Job>),
    /// Leave this job for a later pass, along with every later job for the same account.
    Wait {
        hold: Hold,
        job: Box<Job>,
    },
}

impl Pass {
    pub fn new(request: &Request, settings: &Settings, state: &State) -> Self {
        let mut accounts = Vec::new();
        for (writer, profile) in profiles::all_logins(&writer::configured(settings), state) {
            accounts.push(writer.account_in(profile.as_deref()));
        }
        Self {
            max_calls: match request.approval {
                Some(approval) => Some(approval.calls),
                None if request.entries.is_empty() && request.workers.is_none() => {
                    Some(settings.max)
                }
                None => None,
            },
            calls_charged: 0,
            max_usd: request.approval.and_then(|approval| approval.usd),
            usd_charged: 0.0,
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

    pub fn has_tried(&self, line: &QueueLine) -> bool {
        self.tried.contains(line.name())
    }

    /// Whether to skip a line without reading it: its transcript has had its try, or its writer is
    /// known and has no callable account left.
    pub fn should_skip(&self, line: &QueueLine, lane: Placement) -> bool {
        let mut open = self.open.iter();
        let has_open_login = open.any(|account| account.starts_with(lane.writer.account()));
        self.has_tried(line) || (lane.is_certain && !has_open_login)
    }

    /// Decides what to do with a line. An outcome that needs no call waits for no gate and does not
    /// count toward the per-run cap.
    pub fn next_step(&self, need: Need, gates: &AllGates<'_>) -> PassStep {
        let job = match need {
            Need::Nothing(verdict) => return PassStep::Settle(verdict),
            Need::Call(job) => job,
        };
        match self.hold_for(job.priority, gates.for_account(&job.account())) {
            Some(hold) => PassStep::Wait { hold, job },
            None => PassStep::Call(job),
        }
    }

    /// Returns the hold that blocks a call of this priority now, if any.
    pub fn hold_for(&self, priority: Priority, gates: &Gates<'_>) -> Option<Hold> {
        if let Some(hold) = self.closing_hold(&gates.account()) {
            return Some(hold.clone());
        }
        if let Some(price) = self.max_usd.filter(|price| self.usd_charged >= *price) {
            return Some(Hold::approved_price(price));
        }
        match self.max_calls {
            Some(slots) if self.calls_charged >= slots => Some(Hold::run_cap(slots)),
            _ => gates.hold_for(priority, self.may_probe.contains(&gates.account())),
        }
    }

    /// Returns the hold that closed this account for the rest of the pass, if any.
    pub fn closing_hold(&self, account: &str) -> Option<&Hold> {
        let (_, hold) = self.closed.iter().find(|(closed, _)| closed == account)?;
        Some(hold)
    }

    /// Stops calls to this account for the rest of the pass. Returns the hold as an error, which
    /// ends the pass, if no other account can be called either.
    pub fn close(&mut self, account: &str, hold: Hold) -> Result<(), Hold> {
        self.open.retain(|open| open != account);
        if self.open.is_empty() || hold.cause.holds_every_writer() {
            return Err(hold);
        }
        if self.closing_hold(account).is_none() {
            self.closed.push((account.to_owned(), hold));
        }
        Ok(())
    }

    /// Closes the result's account if its call failed in a way that the next call would too. An
    /// error ends the pass.
    pub fn close_after(&mut self, result: &EntryResult) -> Result<(), Hold> {
        let Some(hold) = result.hold() else {
            return Ok(());
        };
        match &result.account {
            // A storage failure affects every writer, so it ends the whole pass instead.
            Some(account) if result.outcome.effects().blame != Blame::Store => {
                self.close(account, hold)
            }
            _ => Err(hold),
        }
    }

    /// Removes and returns the holds that closed individual accounts without ending the pass.
    pub fn take_holds(&mut self) -> Vec<Hold> {
        self.closed.drain(..).map(|(_, hold)| hold).collect()
    }

    /// Records a settled line: counts its charge, uses up its probe and marks its transcript tried.
    pub fn record_settled(&mut self, settled: &Settled) {
        let result = &settled.result;
        let was_called = result.account.is_some();
        self.calls_charged += u64::from(result.charged);
        self.usd_charged += result.cost_usd;
        self.may_probe
            .retain(|account| Some(account) != result.account.as_ref());
        // After a call, another line of the same transcript is tried only if the call removed its
        // line and advanced the cursor.
        let effect = result.outcome.effects().queue;
        let is_done_with = effect == QueueEffect::Remove && !settled.effects.advances.is_empty();
        if effect.stays_queued() || (was_called && !is_done_with) {
            self.tried.insert(result.transcript.clone());
        }
    }
}

/// Returns the queue lines that the request covers: all if it has no entries, and else those of its
/// entries, in their order. A line from the sweep is then treated as the request's own entry.
pub fn lines_for(request: &Request, lines: Vec<QueueLine>) -> Vec<QueueLine> {
    if request.entries.is_empty() {
        return lines;
    }
    let mut by_name: HashMap<PathBuf, Vec<QueueLine>> = HashMap::new();
    for line in lines {
        by_name
            .entry(line.name().to_owned())
            .or_default()
            .push(line);
    }
    let mut covered = Vec::new();
    for asked in &request.entries {
        for mut line in by_name.remove(asked.subject.name()).unwrap_or_default() {
            if let Some(entry) = line.entry.as_mut().filter(|entry| entry.is_from_sweep()) {
                entry.trigger.clone_from(&asked.trigger);
                // reflect's sweep records its own folder, and not the session's.
                entry.cwd = None;
            }
            covered.push(line);
        }
    }
    covered
}

/// Returns the entries of a run's request that must be added to the queue. A transcript that has a
/// line gets no other, unless the user named its file: that must outlast the run.
pub fn to_queue(request: &Request, queue: &[QueueLine], known: &WaitingTranscripts) -> Vec<Entry> {
    let queued: HashSet<&Path> = queue.iter().map(QueueLine::name).collect();
    let mut new = not_waiting(&request.entries, queue, known);
    new.retain(|entry| entry.is_named_by_user || !queued.contains(entry.subject.name()));
    new
}

/// Returns the entries of `wanted` that the queue does not already cover. A line from the sweep
/// does not count, since it gives only speculative notes or is limited to the backfill's share of
/// the budget. Nor does a line that is known to be limited to the share for one-turn sessions.
pub fn not_waiting(
    wanted: &[Entry],
    queue: &[QueueLine],
    known: &WaitingTranscripts,
) -> Vec<Entry> {
    let mut waiting = HashSet::new();
    for entry in entries(queue) {
        let found = known.transcripts.get(entry.subject.name());
        let priority = Priority::of(entry, found.is_some_and(|found| found.is_one_turn));
        if !entry.is_from_sweep() && priority == Priority::First {
            waiting.insert(entry.subject.name());
        }
    }
    let mut new = wanted.to_vec();
    new.retain(|entry| !waiting.contains(entry.subject.name()));
    new
}
