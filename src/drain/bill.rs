//! Computes a call's bill: the calls, tokens and dollars that it counts against the budgets.

use super::judge::FinishedCall;
use super::writer::reply::{Fault, OutputClass};
use crate::config::Settings;
use crate::store::attempt::Stage;
use crate::store::ledger::outcome::{Charge, Outcome};
use crate::store::ledger::row::Bill;
use crate::store::ledger::usage::Usage;

pub fn bill(called: &FinishedCall<'_>, outcome: Outcome, settings: &Settings) -> Bill {
    let FinishedCall {
        attempt,
        writer,
        reply,
        ..
    } = called;
    // An answer that waited to be stored was billed in its `fail_store` row.
    if writer.is_free() || attempt.stage == Stage::Charged {
        return Bill::default();
    }
    let spent = reply.spent.unwrap_or_default();
    let has_tokens = spent.usage.total() > 0;
    let is_charged = match outcome.effects().charge {
        Charge::Free => false,
        Charge::Charged => true,
        Charge::IfTokensUsed => has_tokens && reply.fault() != Some(Fault::Limit),
    };
    let mut bill = Bill {
        calls: u64::from(is_charged),
        turns: spent.turns,
        usage: spent.usage,
        usd: spent.cost_usd,
        approved: attempt.is_approved,
        ..Bill::default()
    };

    let model = reply.model.as_ref().unwrap_or(&attempt.model);
    let was_cut_off = matches!(reply.fault(), Some(Fault::Interrupted | Fault::TimedOut));
    let has_output = reply.class != OutputClass::Idle;
    let answered_without_usage = has_output && reply.spent.is_none();
    if is_charged && !has_tokens && (was_cut_off || answered_without_usage) {
        bill.estimated = true;
        bill.usage = Usage::guessed(attempt.prompt_tokens);
        bill.usd = writer.cost(bill.usage, model, settings);
    } else if is_charged && has_tokens && !writer.reports_dollars(settings) {
        bill.estimated = true;
        bill.usd = writer.cost(spent.usage, model, settings);
    }
    bill.tokens = bill.usage.total();
    // reflect names no model in the row of a run that printed nothing.
    if has_output || bill.estimated {
        bill.model.clone_from(model);
    }
    bill
}
