//! The ledger row and the status marker that an outcome leaves.

use crate::app::App;
use crate::base::{clock, text};
use crate::config::WriterKind;
use crate::model::entry::{Entry, Line};
use crate::model::marker::{Learning, SessionResult, SessionStatus};
use crate::model::names::LineId;
use crate::model::outcome::{Charge, Outcome};
use crate::model::usage::Usage;
use crate::state::attempt::{Attempt, Stage};
use crate::state::cursor::Advance;
use crate::state::journal::QueueEffect;
use crate::state::ledger::Row;
use crate::writer::reply::{Class, Reply, TIMEOUT_EXIT};

/// What an answer is guessed to take when the writer does not say.
const GUESSED_OUTPUT_TOKENS: u64 = 500;

/// The usage of a call of which only the prompt is known.
pub fn guessed_usage(prompt_tokens: u64) -> Usage {
    Usage {
        input: prompt_tokens,
        output: GUESSED_OUTPUT_TOKENS,
        ..Usage::default()
    }
}

/// The price of another program's model is not known.
pub fn guessed_cost(usage: Usage, writer: WriterKind, model: &str) -> f64 {
    if writer.runs_claude() {
        usage.estimate_cost(model)
    } else {
        0.0
    }
}

fn about(row: Row, line_id: &LineId, entry: Option<&Entry>) -> Row {
    let field =
        |value: &str| Some(text::head(value, 200).to_owned()).filter(|value| !value.is_empty());
    Row {
        line_id: Some(line_id.clone()),
        transcript: entry
            .map(|entry| entry.transcript.display().to_string())
            .unwrap_or_default(),
        session_id: entry
            .and_then(|entry| entry.session.as_deref())
            .and_then(field),
        queued_at: entry.and_then(|entry| entry.queued_at).map(clock::stamp),
        trigger: entry.and_then(|entry| field(&entry.trigger.as_ref()?.to_string())),
        ..row
    }
}

/// For an outcome that needed no call.
pub fn for_line(app: &App, line: &Line, outcome: Outcome, message: &str) -> Row {
    let detail = text::shorten(&app.scrubber.clean(message), 500);
    about(
        Row {
            detail,
            ..Row::at(clock::now(), outcome.to_string())
        },
        &line.id,
        line.entry.as_deref(),
    )
}

/// The row is dated when the call began, so it counts against the day whose cap admitted it.
pub fn for_attempt(attempt: &Attempt, reply: &Reply, outcome: Outcome, detail: String) -> Row {
    let mut row = about(
        Row::at(attempt.started, outcome.to_string()),
        &attempt.line_id,
        Some(&attempt.entry),
    );
    row.detail = detail;
    row.attempt_id = Some(attempt.id.clone());
    row.writer = Some(attempt.writer.to_string());
    row.writer_class = reply.class.to_string();
    row.auth_source.clone_from(&reply.auth_source);
    row.prompt_chars = Some(attempt.prompt_chars);
    if attempt.stage == Stage::Charged {
        // Its `fail_store` row has the charge.
        row.attempt_id = Some(format!("{}.stored", attempt.id));
    } else if attempt.writer != WriterKind::Rules {
        charge(&mut row, attempt, reply, outcome);
    }
    row
}

fn charge(row: &mut Row, attempt: &Attempt, reply: &Reply, outcome: Outcome) {
    let spent = reply.spent.unwrap_or_default();
    row.entries = u64::from(match outcome.effects().charge {
        Charge::Free => false,
        Charge::Charged => true,
        Charge::IfTokensUsed => spent.usage.total() > 0,
    });
    let was_cut_off = matches!(
        outcome,
        Outcome::FailInterrupted | Outcome::PoisonTimeout | Outcome::FailNoOutput(TIMEOUT_EXIT)
    );
    let answered_without_usage = reply.spent.is_none() && reply.class != Class::Idle;
    row.estimated =
        row.entries > 0 && spent.usage.total() == 0 && (was_cut_off || answered_without_usage);
    let usage = if row.estimated {
        guessed_usage(attempt.prompt_tokens)
    } else {
        spent.usage
    };
    row.set_usage(usage);
    row.cost_usd = if row.estimated {
        guessed_cost(usage, attempt.writer, &attempt.model)
    } else {
        spent.cost_usd
    };
    row.turns = spent.turns;
    if row.estimated || reply.class != Class::Idle {
        row.model = if attempt.writer.runs_claude() {
            attempt.model.clone()
        } else {
            attempt.writer.to_string()
        };
    }
}

/// `None` for an entry with no session, and for a stale one that never had a marker.
pub fn session_result(
    app: &App,
    row: &Row,
    outcome: Outcome,
    advance: Option<&Advance>,
) -> Option<SessionResult> {
    let session = row.session_id.clone()?;
    let before = match app.state.markers.get(&session) {
        None if outcome == Outcome::Stale => return None,
        marker => marker.map_or(Learning::not_begun(clock::now()), |marker| marker.learning),
    };
    let lessons_stored = match outcome.is_success() {
        true => Some(before.lessons_stored.unwrap_or(0) + row.notes.lessons()),
        false => before.lessons_stored,
    };
    let status = match outcome {
        _ if outcome.is_failure() => SessionStatus::Failed,
        Outcome::SkipExcluded | Outcome::SkipDropped => SessionStatus::Disabled,
        _ if lessons_stored.is_some() => SessionStatus::Ok,
        _ => SessionStatus::NotIngested,
    };
    Some(SessionResult {
        learning: Learning {
            status,
            at: clock::now(),
            lessons_stored,
            attempts: before.attempts + u64::from(row.writer.is_some()),
            bytes_read: advance.map_or(before.bytes_read, |advance| advance.cursor.offset),
        },
        session,
        transcript: row.transcript.clone(),
        last_error: outcome
            .is_failure()
            .then(|| format!("{outcome}: {}", row.detail)),
        still_queued: matches!(
            outcome.effects().queue,
            QueueEffect::Keep | QueueEffect::Tail
        ),
    })
}
