//! The ledger row and the status marker that an outcome leaves.

use crate::app::App;
use crate::base::{clock, text};
use crate::model::attempt::{Attempt, Stage};
use crate::model::cursor::Advance;
use crate::model::entry::{Entry, Line};
use crate::model::marker::{Learning, SessionResult, SessionStatus};
use crate::model::names::LineId;
use crate::model::outcome::{Charge, Outcome, QueueEffect, TIMEOUT_EXIT};
use crate::model::row::Row;
use crate::model::usage::Usage;
use crate::writer;
use crate::writer::reply::{OutputClass, Reply};

fn about(row: Row, line_id: &LineId, entry: Option<&Entry>) -> Row {
    let field =
        |value: &str| Some(text::head(value, 200).to_owned()).filter(|value| !value.is_empty());
    Row {
        line: Some(line_id.clone()),
        transcript: entry
            .map(|entry| entry.transcript.clone())
            .unwrap_or_default(),
        session: entry.and_then(|entry| field(entry.session.as_deref()?)),
        queued_at: entry.and_then(|entry| entry.queued_at),
        trigger: entry.and_then(|entry| entry.trigger.clone()),
        ..row
    }
}

/// For an outcome that needed no call.
pub fn for_line(app: &App, line: &Line, outcome: Outcome, message: &str) -> Row {
    let detail = text::shorten(&app.scrubber.clean(message), 500);
    about(
        Row {
            detail,
            ..Row::new(clock::now(), outcome)
        },
        &line.id,
        line.entry.as_deref(),
    )
}

/// The row is dated when the call began, so it counts against the day whose cap admitted it.
pub fn for_attempt(attempt: &Attempt, reply: &Reply, outcome: Outcome, detail: String) -> Row {
    let mut row = about(
        Row::new(attempt.started, outcome),
        &attempt.line,
        Some(&attempt.entry),
    );
    row.detail = detail;
    row.id = Some(attempt.id.clone());
    row.call.writer = Some(attempt.writer.clone());
    row.call.output_class = reply.class.to_string();
    row.call.auth_source.clone_from(&reply.auth_source);
    row.call.prompt_chars = Some(attempt.prompt_chars);
    if attempt.stage == Stage::Charged {
        // Its `fail_store` row has the charge.
        row.id = Some(format!("{}.stored", attempt.id));
    } else if !writer::named(&attempt.writer).is_ok_and(|writer| writer.is_free()) {
        charge(&mut row, attempt, reply, outcome);
    }
    row
}

fn charge(row: &mut Row, attempt: &Attempt, reply: &Reply, outcome: Outcome) {
    let spent = reply.spent.unwrap_or_default();
    row.bill.calls = u64::from(match outcome.effects().charge {
        Charge::Free => false,
        Charge::Charged => true,
        Charge::IfTokensUsed => spent.usage.total() > 0,
    });
    let was_cut_off = matches!(
        outcome,
        Outcome::FailInterrupted | Outcome::PoisonTimeout | Outcome::FailNoOutput(TIMEOUT_EXIT)
    );
    let answered_without_usage = reply.spent.is_none() && reply.class != OutputClass::Idle;
    row.bill.estimated =
        row.bill.calls > 0 && spent.usage.total() == 0 && (was_cut_off || answered_without_usage);
    let usage = if row.bill.estimated {
        Usage::guessed(attempt.prompt_tokens)
    } else {
        spent.usage
    };
    row.bill.usage = usage;
    row.bill.tokens = usage.total();
    row.bill.usd = if row.bill.estimated {
        writer::named(&attempt.writer).map_or(0.0, |writer| {
            writer.traits().metering.estimate(usage, &attempt.model)
        })
    } else {
        spent.cost_usd
    };
    row.bill.turns = spent.turns;
    if row.bill.estimated || reply.class != OutputClass::Idle {
        row.bill.model = attempt.model.clone();
    }
}

/// `None` for an entry with no session, and for a stale one that never had a marker.
pub fn session_result(
    app: &App,
    row: &Row,
    outcome: Outcome,
    advance: Option<&Advance>,
) -> Option<SessionResult> {
    let session = row.session.clone()?;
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
            attempts: before.attempts + u64::from(row.call.writer.is_some()),
            bytes_read: advance.map_or(before.bytes_read, |advance| advance.cursor.offset),
        },
        session,
        transcript: row.transcript.display().to_string(),
        last_error: outcome
            .is_failure()
            .then(|| format!("{outcome}: {}", row.detail)),
        still_queued: matches!(
            outcome.effects().queue,
            QueueEffect::Keep | QueueEffect::Tail
        ),
    })
}
