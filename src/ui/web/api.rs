//! The JSON API under `/api/`, with the same routes, replies and error messages as reflect's
//! browser.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::request::{Answer, Blocking, Call, Failure};
use super::site::Site;
use crate::notes::file::front_matter::Confidence;
use crate::reflect::compress_queue::{CompressQueue, Malformed};
use crate::reflect::routes::changes::{self, Refusal};
use crate::reflect::routes::fields::FieldLibrary;
use crate::reflect::routes::{self, graph, stats};
use crate::sys::{lenient, text};

pub fn routes() -> Router<Arc<Site>> {
    let compress_queue = get(Blocking(compress_queue)).post(Blocking(queue_group));
    Router::new()
        .route("/api/memories", get(Blocking(memories)))
        .route("/api/memories/{id}", get(Blocking(memory)))
        .route("/api/memories/{id}/{action}", post(Blocking(change)))
        .route("/api/search", get(Blocking(search)))
        .route("/api/graph", get(Blocking(graph)))
        .route("/api/stats", get(Blocking(stats)))
        .route("/api/archived", get(Blocking(archived)))
        .route("/api/compress-queue", compress_queue)
}

fn reply(value: impl Serialize) -> Answer {
    Ok(Json(value).into_response())
}

fn library(call: &Call) -> anyhow::Result<FieldLibrary> {
    let notes = call.site.library.current(&call.app.notebook)?;
    Ok(call.site.reflect_fields.add_to(notes))
}

fn memories(call: &Call) -> Answer {
    reply(routes::memories(&library(call)?))
}

fn memory(call: &Call) -> Answer {
    let library = library(call)?;
    reply(routes::open(&library, call.segment("id"))?.ok_or_else(Failure::not_found)?)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Search {
    q: Vec<String>,
}

fn search(call: &Call) -> Answer {
    let words = call.asked::<Search>()?.q.join(" ");
    let notes = call.site.library.recent(&call.app.notebook)?;
    let library = call.site.reflect_fields.add_to(notes);
    reply(routes::search(&library, &words)?)
}

fn graph(call: &Call) -> Answer {
    reply(graph::graph(call.app.settings(), &library(call)?))
}

fn stats(call: &Call) -> Answer {
    reply(stats::stats(&call.app.notebook, &library(call)?))
}

fn archived(call: &Call) -> Answer {
    reply(routes::archived(&library(call)?))
}

fn compress_queue(call: &Call) -> Answer {
    let queue = CompressQueue::of(&call.app.notebook).load_strictly();
    reply(queue.map_err(|error| failure(error, StatusCode::INTERNAL_SERVER_ERROR))?)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Posted {
    #[serde(deserialize_with = "lenient::text")]
    value: String,
    #[serde(deserialize_with = "lenient::texts")]
    ids: Vec<String>,
}

/// Parses the request's body as JSON, whatever its Content-Type. As in reflect, invalid JSON counts
/// as an empty object.
fn posted(call: &Call) -> anyhow::Result<Posted> {
    let body = String::from_utf8_lossy(&call.body);
    let Ok(value) = serde_json::from_str::<Value>(text::without_bom(&body)) else {
        return Ok(Posted::default());
    };
    anyhow::ensure!(value.is_object(), "the body is not a JSON object");
    Ok(Posted::deserialize(value)?)
}

fn change(call: &Call) -> Answer {
    let (app, id) = (&call.app, call.segment("id"));
    let (key, value) = match call.segment("action") {
        "archive" => {
            changes::archive(app.editor(), id).map_err(refusal)?;
            ("archived", json!(true))
        }
        "restore" => {
            changes::restore(app.editor(), id).map_err(refusal)?;
            ("archived", json!(false))
        }
        "confidence" => {
            let word = posted(call)?.value.trim().parse::<Confidence>();
            let word = word.map_err(|_| Failure::refused(Refusal::NoConfidence))?;
            changes::rate(app.editor(), id, word).map_err(refusal)?;
            ("confidence", json!(word))
        }
        _ => return Err(Failure::new(StatusCode::NOT_FOUND, "unknown action")),
    };
    reply(json!({"ok": true, "id": id, key: value, "graph_index_stale": true}))
}

fn queue_group(call: &Call) -> Answer {
    let queued = changes::queue_group(call.app.editor(), posted(call)?.ids).map_err(refusal)?;
    reply(json!({"ok": true, "queued": queued.ids, "groups": queued.groups}))
}

fn refusal(error: anyhow::Error) -> Failure {
    failure(error, StatusCode::BAD_REQUEST)
}

/// Converts an error to a `Failure`. A `Refusal` or `Malformed`, which has one of reflect's
/// messages, is sent with `status` and no added context. Any other error is a 500.
fn failure(error: anyhow::Error, status: StatusCode) -> Failure {
    if error.is::<Refusal>() || error.is::<Malformed>() {
        Failure::new(status, error.root_cause().to_string())
    } else {
        error.into()
    }
}
