//! The HTML pages and their routes. Each page is rendered on the server and works without the scripts,
//! which add keys, search as you type and live updates. A change is a posted form, answered by a redirect.

mod action;
mod address;
mod cards;
mod confirm;
mod edit;
mod inbox;
mod layout;
mod note;
mod notes;
mod overview;
mod paging;
mod project_field;
mod proposal;
mod recall;
mod sessions;

use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::{get, post};

use self::action::Once;
use self::edit::{add, file, guard, words};
pub use self::layout::failure;
use super::request::{Blocking, HttpRequest, HttpResult};
use super::site::Site;
use crate::notes::report::browse::facets;

/// The files that the pages load, each with its path and its media type.
const ASSETS: [(&str, &str, &str); 9] = [
    ("/app.css", "text/css", include_str!("../assets/app.css")),
    (
        "/app.js",
        "text/javascript",
        include_str!("../assets/app.js"),
    ),
    (
        "/dom.js",
        "text/javascript",
        include_str!("../assets/dom.js"),
    ),
    (
        "/keys.js",
        "text/javascript",
        include_str!("../assets/keys.js"),
    ),
    (
        "/live.js",
        "text/javascript",
        include_str!("../assets/live.js"),
    ),
    (
        "/place.js",
        "text/javascript",
        include_str!("../assets/place.js"),
    ),
    (
        "/selection.js",
        "text/javascript",
        include_str!("../assets/selection.js"),
    ),
    (
        "/theme.js",
        "text/javascript",
        include_str!("../assets/theme.js"),
    ),
    (
        "/icon.svg",
        "image/svg+xml",
        include_str!("../assets/icon.svg"),
    ),
];

pub fn routes() -> Router<Arc<Site>> {
    let page = |show| get(Blocking(show));
    let change = |act| post(Once(act));
    let form = |show, act| page(show).post(Once(act));
    let mut router = Router::new()
        .route("/", page(home_page))
        .route("/index.html", page(home_page))
        .route("/overview", form(overview::show, overview::change))
        .route("/inbox", page(inbox::show))
        .route("/unqueue", change(inbox::unqueue))
        .route("/notes", page(notes::list))
        .route("/timeline", page(notes::timeline::show))
        .route("/superseded", page(notes::superseded::show))
        .route("/graph", page(notes::graph::show))
        .route("/note", page(note::show))
        .route("/add", form(add::show, add::save))
        .route("/edit", form(words::show, words::save))
        .route("/guard", form(guard::show, guard::save))
        .route("/file", form(file::show, file::save))
        .route("/confirm", form(confirm::show, confirm::carry_out))
        .route("/undo", change(action::undo))
        .route("/sessions", page(sessions::all))
        .route(
            "/queue",
            form(sessions::waiting, sessions::queue::drop_lines),
        )
        .route("/archive", form(sessions::archived, sessions::queue::retry))
        .route("/session", page(sessions::one::show))
        .route("/recall", page(recall::show))
        .route("/live", page(stamp));
    for (path, media_type, text) in ASSETS {
        let headers = [(CONTENT_TYPE, format!("{media_type}; charset=utf-8"))];
        router = router.route(path, get((headers, text)));
    }
    router
}

fn home_page(call: &HttpRequest) -> HttpResult {
    let library = call.site.library.recent(&call.app.notebook)?;
    if facets::held_count(&library) > 0 {
        inbox::show(call)
    } else {
        notes::list(call)
    }
}

/// Handles `/live`, which returns the site's stamp. An open page polls it, and fetches itself again when
/// the value changes.
fn stamp(call: &HttpRequest) -> HttpResult {
    let library = call.site.library.current(&call.app.notebook)?;
    let stamp = call.site.stamp(&call.app, &library);
    call.site.renew_slow_checks(&call.app, &library, stamp)?;
    Ok(stamp.text().into_response())
}
