//! Converts the output of `claude` into a `Reply`. A failure is classified by its error kind, then
//! by its HTTP status, then by its text.

use super::Tools;
use super::stream::{ClaudeEvent, Stream};
use crate::drain::writer::reply::{Fault, OutputClass, Reply, ReportedUsage, Response};
use crate::drain::writer::{answer, phrases};
use crate::notes::file::lesson::Answer;
use crate::store::quota::{DEFAULT_WINDOW, QuotaReading};
use crate::sys::child::{Exit, Finished};

const UNKNOWN_COMMAND_OPENINGS: [&str; 3] = [
    "Unknown skill:",
    "Unknown command:",
    "Unknown slash command:",
];

pub fn interpret(stdout: &[u8], finished: &Finished, tools: Tools) -> Reply {
    let stream = Stream::parse(stdout);
    let mut reply = match &stream.result {
        Some(result) => from_result(result, &stream, finished, tools),
        None => from_truncated_stream(&String::from_utf8_lossy(stdout), &stream, finished, tools),
    };
    if let Some(result) = stream.result {
        reply.spent = Some(ReportedUsage {
            usage: result.usage(),
            cost_usd: result.total_cost_usd,
            turns: result.num_turns,
        });
        reply.terminal_reason = result.terminal_reason;
        for denial in result.permission_denials {
            reply.denied.push(denial.tool_name);
        }
    }
    reply.auth_source = match stream.auth_source.as_deref() {
        // The CLI reports the source of its API key, which is `none` under a login.
        Some("none") => Some("login".into()),
        _ => stream.auth_source,
    };
    reply.quota = stream.quota;
    if reply.quota.is_empty() && reply.fault().is_some() && phrases::is_throttling(&finished.stderr)
    {
        reply
            .quota
            .insert(DEFAULT_WINDOW.into(), QuotaReading::rejected());
    }
    reply
}

fn fault_by_kind(kind: &str, status: u64) -> Option<Fault> {
    match (kind, status) {
        (
            "authentication_failed"
            | "oauth_org_not_allowed"
            | "verification_required"
            | "cloud_credential_error",
            _,
        ) => Some(Fault::Auth),
        ("billing_error" | "account_on_hold", _) => Some(Fault::Billing),
        ("model_not_found", _) => Some(Fault::Install),
        ("rate_limit" | "server_error" | "overloaded", _) => Some(Fault::Provider),
        (_, 401 | 403) => Some(Fault::Auth),
        (_, 402) => Some(Fault::Billing),
        (_, 404) => Some(Fault::Install),
        (_, 413) => Some(Fault::Oversized),
        // Only these two statuses can be caused by the request's content.
        (_, 400 | 422) => None,
        (_, 400..) => Some(Fault::Provider),
        _ => None,
    }
}

/// Returns the fault for an error that nothing else classified. An unknown kind is treated as an
/// outage. If only one entry causes it, that entry still uses up its retries.
fn fault_of_new_kind(kind: &str) -> Fault {
    match kind {
        "" | "unknown" | "invalid_request" | "max_output_tokens" => Fault::IsError,
        _ => Fault::Provider,
    }
}

/// Parses the answer from the structured output, or else the streamed text, or else the result
/// text.
fn answer_in(result: &ClaudeEvent, stream: &Stream, said: &str) -> Result<Answer, String> {
    if let Some(structured) = &result.structured_output
        && let Ok(answer) = answer::parse(&structured.to_string())
    {
        return Ok(answer);
    }
    answer::parse(&stream.text).or_else(|_| answer::parse(said))
}

fn from_result(result: &ClaudeEvent, stream: &Stream, finished: &Finished, tools: Tools) -> Reply {
    let said = result.result_text();
    let answer = answer_in(result, stream, &said);
    let failed = |fault| Reply::failed(fault, OutputClass::Valid, &said);

    if result.hit_turn_cap() && tools == Tools::Allowed {
        return Reply::of(Response::Partial(Answer::default()));
    }
    // A complete answer was paid for, so use it whatever limit ended the run afterwards.
    if (result.hit_turn_cap() || result.terminal_reason == "budget_exhausted")
        && result.has_failed()
        && let Ok(answer) = answer
    {
        return Reply::answered(answer);
    }
    if result.has_failed() {
        if result.terminal_reason.starts_with("aborted") {
            let timed_out = finished.exit == Exit::TimedOut;
            return failed(if timed_out {
                Fault::TimedOut
            } else {
                Fault::Interrupted
            });
        }
        let fault = fault_by_kind(&stream.error_kind, result.api_error_status)
            .or_else(|| phrases::fault_in(&said));
        return failed(fault.unwrap_or_else(|| fault_of_new_kind(&stream.error_kind)));
    }
    if answer.is_err()
        && let Some(fault) = fault_by_kind(&stream.error_kind, result.api_error_status)
            .or_else(|| phrases::notice_in(&said, result.usage().total() > 0))
    {
        return failed(fault);
    }
    if let Exit::Code(code) = finished.exit
        && code != 0
    {
        return failed(Fault::Exit(code));
    }
    if result.num_turns == 0
        || UNKNOWN_COMMAND_OPENINGS
            .iter()
            .any(|opening| said.starts_with(opening))
    {
        return failed(Fault::NoTurns);
    }
    match answer {
        Ok(answer) => Reply::answered(answer),
        // A run with tools answers with the files that it writes.
        Err(_) if tools == Tools::Allowed => Reply::answered(Answer::default()),
        Err(reason) => Reply::invalid(&reason, &said),
    }
}

/// Builds the reply for a `claude` that exited, or was killed, before it printed its result.
fn from_truncated_stream(
    printed: &str,
    stream: &Stream,
    finished: &Finished,
    tools: Tools,
) -> Reply {
    if tools == Tools::None
        && let Ok(answer) = answer::parse(&stream.text)
    {
        return Reply::answered(answer);
    }
    if let Some((status, kind)) = &stream.retrying
        && finished.exit == Exit::TimedOut
    {
        let fault = fault_by_kind(kind, *status).unwrap_or(Fault::Provider);
        let detail = format!("still retrying at the deadline (status {status}, {kind})");
        return Reply::failed(fault, OutputClass::Valid, &detail);
    }
    let exited = matches!(finished.exit, Exit::Code(_));
    if stream.has_events || printed.trim().is_empty() || !exited {
        return Reply::no_output(finished);
    }
    let fault = phrases::fault_in(printed).or_else(|| phrases::fault_in(&finished.stderr));
    let detail = format!("not the CLI's JSON: {printed}");
    Reply::failed(
        fault.unwrap_or(Fault::IsError),
        OutputClass::of_unusable(printed),
        &detail,
    )
}
