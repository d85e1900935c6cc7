//! Decides which guards fire, from what they see and from the session's record, and updates that
//! record.

use serde::Serialize;

use super::Guard;
use super::observe::{Observation, Trigger, edited_key, excused_key, ran_key};
use super::patterns::GuardAction;
use crate::ids::NoteId;
use crate::session::record::guards::{GuardRecord, GuardState, MatchKey, Steps};

/// A guard, with what it sees at this moment.
pub struct Watching<'a> {
    pub note: &'a NoteId,
    pub guard: &'a Guard,
    pub seen: Vec<Observation>,
}

/// A guard whose trigger matches and whose conditions hold.
pub struct Match {
    /// The guard's position among those that were watching.
    pub position: usize,
    /// What the guard does, or `None` if it is quiet or lets a retry pass.
    pub effect: Option<Effect>,
    /// Whether the agent goes against the guard's earlier denial or send-back.
    pub is_override: bool,
    pub trigger: Trigger,
    pub missing: MissingSteps,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Mention,
    Deny,
    SendBack,
}

/// The steps that a guard asks for and that have not been taken.
#[derive(Clone, Default, Serialize)]
pub struct MissingSteps {
    /// The patterns of `unless_ran` that have not run.
    pub unless_ran: Vec<String>,
    /// The patterns of `unless_edited`, none of which has been edited.
    pub unless_edited: Vec<String>,
    /// The patterns of `edited` that have been edited. Only a run after that counts.
    pub edited: Vec<String>,
}

/// Decides on a tool call that the agent or sub-agent `context` is about to make.
pub fn at_call(watching: &[Watching<'_>], context: &str, record: &mut GuardRecord) -> Vec<Match> {
    let mut matches = Vec::new();
    for (position, one) in watching.iter().enumerate() {
        let state = record.state_mut(one.note);
        let (due, _) = one.follow(&state.steps);
        let Some((trigger, missing)) = due.first().cloned() else {
            continue;
        };
        let keys = Vec::from_iter(due.iter().map(|(trigger, _)| trigger.key));
        let (effect, is_override) = one.effect_at_call(state, context, &keys);
        if effect == Some(Effect::Deny) {
            state.context_mut(context).add_denied(&keys);
        }
        matches.push(Match {
            position,
            effect,
            is_override,
            trigger,
            missing,
        });
    }

    // A denied call does not run, so it takes no step, carries no mention and quiets no guard.
    if matches.iter().any(|it| it.effect == Some(Effect::Deny)) {
        matches.retain(|it| it.effect == Some(Effect::Deny));
    } else {
        take_steps(watching, record);
        for found in &matches {
            if found.effect.is_some() || found.is_override {
                watching[found.position].make_quiet(record, context);
            }
        }
    }
    record.drop_empty_states();
    matches
}

/// Records the runs and the edits of a call that is let through.
pub fn take_steps(watching: &[Watching<'_>], record: &mut GuardRecord) {
    for one in watching {
        let state = record.state_mut(one.note);
        state.steps = one.follow(&state.steps).1;
        // Once the steps are taken, the same command after a new edit is no retry.
        let is_settled = one.missing(&state.steps).is_none();
        for context in state.contexts.values_mut() {
            context.is_quiet_until_edit &= !one.sees_an_edit();
            if is_settled {
                context.denied.clear();
            }
        }
    }
}

/// Decides on the end of the agent's turn. `is_continuation` says that a stop hook, ours or another,
/// has already sent the agent back since the user's last prompt.
pub fn at_finish(
    watching: &[Watching<'_>],
    context: &str,
    is_continuation: bool,
    record: &mut GuardRecord,
) -> Vec<Match> {
    let may_send_back = !is_continuation && record.sent_back.is_empty();
    let mut matches = Vec::new();
    for (position, one) in watching.iter().enumerate() {
        let state = record.state_mut(one.note);
        let Some((trigger, missing)) = one.follow(&state.steps).0.pop() else {
            continue;
        };
        let sends_back = may_send_back && !state.is_quiet(context, false);
        let is_override = one.guard.has_steps() && record.sent_back.contains(one.note);
        if sends_back {
            one.make_quiet(record, context);
            record.sent_back.push(one.note.clone());
        }
        matches.push(Match {
            position,
            effect: sends_back.then_some(Effect::SendBack),
            is_override,
            trigger,
            missing,
        });
    }
    record.drop_empty_states();
    matches
}

impl Watching<'_> {
    /// Goes through what the guard sees. Returns each trigger at which the conditions hold, and the
    /// steps as they are if the call runs.
    fn follow(&self, before: &Steps) -> (Vec<(Trigger, MissingSteps)>, Steps) {
        let mut steps = before.clone();
        let mut due = Vec::new();
        for observation in &self.seen {
            match observation {
                Observation::Trigger(trigger) => {
                    due.extend(self.missing(&steps).map(|it| (trigger.clone(), it)));
                }
                Observation::Ran(key) | Observation::Excused(key) => _ = steps.insert(*key),
                Observation::Edited(key) => {
                    for step in &self.guard.unless_ran {
                        steps.remove(&ran_key(&step.written));
                    }
                    steps.insert(*key);
                }
            }
        }
        (due, steps)
    }

    /// Returns the steps that are missing, or `None` if the guard's conditions do not hold.
    fn missing(&self, steps: &Steps) -> Option<MissingSteps> {
        let guard = self.guard;
        let mut missing = MissingSteps::default();
        for pattern in &guard.edited {
            if steps.contains(&edited_key(&pattern.written)) {
                missing.edited.push(pattern.written.clone());
            }
        }
        for pattern in &guard.unless_ran {
            if !steps.contains(&ran_key(&pattern.written)) {
                missing.unless_ran.push(pattern.written.clone());
            }
        }
        for pattern in &guard.unless_edited {
            if steps.contains(&excused_key(&pattern.written)) {
                return None;
            }
            missing.unless_edited.push(pattern.written.clone());
        }
        let is_edited = guard.edited.is_empty() || !missing.edited.is_empty();
        let lacks_a_run = guard.unless_ran.is_empty() || !missing.unless_ran.is_empty();
        (is_edited && lacks_a_run).then_some(missing)
    }

    fn sees_an_edit(&self) -> bool {
        let mut seen = self.seen.iter();
        seen.any(|it| matches!(it, Observation::Edited(_)))
    }

    /// Returns what the guard does to a call that has these triggers, and whether the call is a retry.
    fn effect_at_call(
        &self,
        state: &GuardState,
        context: &str,
        triggers: &[MatchKey],
    ) -> (Option<Effect>, bool) {
        let is_retry = state.has_denied(context, triggers);
        match self.guard.action {
            GuardAction::Block => (Some(Effect::Deny), is_retry),
            _ if state.is_quiet(context, self.sees_an_edit()) => (None, false),
            GuardAction::Remind if is_retry => (None, true),
            GuardAction::Remind => (Some(Effect::Deny), false),
            GuardAction::Mention => (Some(Effect::Mention), false),
        }
    }

    fn make_quiet(&self, record: &mut GuardRecord, context: &str) {
        let context = record.state_mut(self.note).context_mut(context);
        context.denied.clear();
        context.is_quiet_until_prompt = true;
        context.is_quiet_until_edit = !self.guard.edited.is_empty();
    }
}
