//! The JSON API under `/api/`, with the same routes, replies and error messages as reflect's
//! browser.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::request::{Blocking, HttpError, HttpRequest, HttpResult};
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

fn reply(value: impl Serialize) -> HttpResult {
    Ok(Json(value).into_response())
}

fn library(call: &HttpRequest) -> anyhow::Result<FieldLibrary> {
    let notes = call.site.library.current(&call.app.notebook)?;
    Ok(call.site.reflect_fields.add_to(notes))
}

fn memories(call: &HttpRequest) -> HttpResult {
    reply(routes::memories(&library(call)?))
}

fn memory(call: &HttpRequest) -> HttpResult {
    let library = library(call)?;
    reply(routes::open(&library, call.path_param("id"))?.ok_or_else(HttpError::not_found)?)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ApiSearchQuery {
    q: Vec<String>,
}

fn search(call: &HttpRequest) -> HttpResult {
    let words = call.parse_query::<ApiSearchQuery>()?.q.join(" ");
    let notes = call.site.library.recent(&call.app.notebook)?;
    let library = call.site.reflect_fields.add_to(notes);
    reply(routes::search(&library, &words)?)
}

fn graph(call: &HttpRequest) -> HttpResult {
    reply(graph::graph(call.app.settings(), &library(call)?))
}

fn stats(call: &HttpRequest) -> HttpResult {
    reply(stats::stats(&call.app.notebook, &library(call)?))
}

fn archived(call: &HttpRequest) -> HttpResult {
    reply(routes::archived(&library(call)?))
}

fn compress_queue(call: &HttpRequest) -> HttpResult {
    let queue = CompressQueue::of(&call.app.notebook).load_strictly();
    reply(queue.map_err(|error| failure(error, StatusCode::INTERNAL_SERVER_ERROR))?)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ApiBody {
    #[serde(deserialize_with = "lenient::text")]
    value: String,
    #[serde(deserialize_with = "lenient::texts")]
    ids: Vec<String>,
}

/// Parses the request's body as JSON, whatever its Content-Type. As in reflect, invalid JSON counts
/// as an empty object.
fn parse_json_body(call: &HttpRequest) -> anyhow::Result<ApiBody> {
    let body = String::from_utf8_lossy(&call.body);
    let Ok(value) = serde_json::from_str::<Value>(text::without_bom(&body)) else {
        return Ok(ApiBody::default());
    };
    anyhow::ensure!(value.is_object(), "the body is not a JSON object");
    Ok(ApiBody::deserialize(value)?)
}

fn change(call: &HttpRequest) -> HttpResult {
    let (app, id) = (&call.app, call.path_param("id"));
    let (key, value) = match call.path_param("action") {
        "archive" => {
            changes::archive(app.editor(), id).map_err(refusal)?;
            ("archived", json!(true))
        }
        "restore" => {
            changes::restore(app.editor(), id).map_err(refusal)?;
            ("archived", json!(false))
        }
        "confidence" => {
            let word = parse_json_body(call)?.value.trim().parse::<Confidence>();
            let word = word.map_err(|_| HttpError::bad_request(Refusal::NoConfidence))?;
            changes::rate(app.editor(), id, word).map_err(refusal)?;
            ("confidence", json!(word))
        }
        _ => return Err(HttpError::new(StatusCode::NOT_FOUND, "unknown action")),
    };
    reply(json!({"ok": true, "id": id, key: value, "graph_index_stale": true}))
}

fn queue_group(call: &HttpRequest) -> HttpResult {
    let queued =
        changes::queue_group(call.app.editor(), parse_json_body(call)?.ids).map_err(refusal)?;
    reply(json!({"ok": true, "queued": queued.ids, "groups": queued.groups}))
}

fn refusal(error: anyhow::Error) -> HttpError {
    failure(error, StatusCode::BAD_REQUEST)
}

/// Converts an error to a `HttpError`. A `Refusal` or `Malformed`, which has one of reflect's
/// messages, is sent with `status` and no added context. Any other error is a 500.
fn failure(error: anyhow::Error, status: StatusCode) -> HttpError {
    if error.is::<Refusal>() || error.is::<Malformed>() {
        HttpError::new(status, error.root_cause().to_string())
    } else {
        error.into()
    }
}
