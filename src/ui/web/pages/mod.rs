//! The HTML pages and their routes. Each page is rendered on the server and works without the
//! script, which adds keyboard shortcuts and live updates. A change is a posted form, answered by a
//! redirect.

mod address;
mod cards;
mod confirm;
mod drain;
mod edit;
mod filter;
mod flash;
mod graph;
mod inbox;
mod layout;
mod note;
mod notes;
mod queue;
mod recall;
mod session;

use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get, post};

use super::request::{Blocking, HttpRequest, HttpResult};
use super::site::Site;
use crate::notes::report::browse::facets;
use edit::{add, file, words};

pub fn routes() -> Router<Arc<Site>> {
    let page = |show| get(Blocking(show));
    let change = |make| post(Blocking(make));
    let form = |show, make| page(show).post(Blocking(make));
    Router::new()
        .route("/", page(home_page))
        .route("/index.html", page(home_page))
        .route("/inbox", page(inbox::show))
        .route("/unqueue", change(inbox::unqueue))
        .route("/notes", page(notes::list))
        .route("/timeline", page(notes::timeline))
        .route("/superseded", page(notes::superseded))
        .route("/graph", page(graph::show))
        .route("/note", page(note::show))
        .route("/add", form(add::show, add::save))
        .route("/edit", form(words::show, words::save))
        .route("/file", form(file::show, file::save))
        .route("/confirm", form(confirm::show, confirm::carry_out))
        .route("/recall", page(recall::show))
        .route("/drain", form(drain::show, drain::change))
        .route("/queue", form(queue::waiting, queue::drop_lines))
        .route("/archive", form(queue::archived, queue::retry))
        .route("/session", page(session::show))
        .route("/live", page(stamp))
        .route(
            "/app.css",
            asset("text/css", include_str!("../assets/app.css")),
        )
        .route(
            "/app.js",
            asset("text/javascript", include_str!("../assets/app.js")),
        )
        .route(
            "/icon.svg",
            asset("image/svg+xml", include_str!("../assets/icon.svg")),
        )
}

fn asset(media_type: &str, text: &'static str) -> MethodRouter<Arc<Site>> {
    let headers = [(CONTENT_TYPE, format!("{media_type}; charset=utf-8"))];
    get((headers, text))
}

fn home_page(call: &HttpRequest) -> HttpResult {
    let library = call.site.library.recent(&call.app.notebook)?;
    if facets::held_count(&library) > 0 {
        inbox::show(call)
    } else {
        notes::list(call)
    }
}

/// Handles `/live`, which returns `Site::stamp`. An open page polls it, and refreshes itself when
/// the value changes.
fn stamp(call: &HttpRequest) -> HttpResult {
    let library = call.site.library.current(&call.app.notebook)?;
    Ok(call.site.stamp(&call.app, &library).into_response())
}
