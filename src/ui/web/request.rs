//! The request, error and adapter types that let a route's handler be a plain blocking function.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;

use axum::Json;
use axum::body::{self, Bytes};
use axum::extract::{FromRequestParts, Path, Request};
use axum::handler::Handler;
use axum::http::StatusCode;
use axum::http::header::ACCEPT;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::admission::MAX_BODY_BYTES;
use super::site::Site;
use super::{html, pages};
use crate::app::App;
use crate::sys::platform;

/// One HTTP request with its whole body, and the `App` that was loaded for it.
pub struct HttpRequest {
    pub site: Arc<Site>,
    pub app: App,
    pub path: String,
    pub query: String,
    pub body: Bytes,
    /// The route's named path parameters, such as `{id}`.
    path_params: HashMap<String, String>,
}

pub type HttpResult = Result<Response, HttpError>;

/// An HTTP error response: a status and a message.
pub struct HttpError {
    pub status: StatusCode,
    pub message: String,
}

impl HttpError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { status, message }
    }

    pub fn forbidden(why: &str) -> Self {
        Self::new(StatusCode::FORBIDDEN, format!("forbidden: {why}"))
    }

    pub fn conflict(message: &str) -> Self {
        Self::new(StatusCode::CONFLICT, message)
    }

    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "not found")
    }

    pub fn no_note() -> Self {
        Self::new(
            StatusCode::NOT_FOUND,
            "no note has this id; it may have been deleted",
        )
    }

    pub fn read_only() -> Self {
        Self::forbidden("the server is read-only")
    }

    /// Returns a 400 failure, for an operation that rejected the request.
    pub fn bad_request(error: impl Into<anyhow::Error>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, format!("{:#}", error.into()))
    }
}

impl From<anyhow::Error> for HttpError {
    fn from(error: anyhow::Error) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}"))
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        (self.status, Json(json!({"error": self.message}))).into_response()
    }
}

impl HttpRequest {
    /// Parses the query string. Fields that `T` does not have are ignored, so one query can be
    /// parsed as several types.
    pub fn parse_query<T: DeserializeOwned>(&self) -> Result<T, HttpError> {
        serde_html_form::from_str(&self.query).map_err(HttpError::bad_request)
    }

    /// Parses the body as a URL-encoded form. Fields that `T` does not have are ignored.
    pub fn parse_form<T: DeserializeOwned>(&self) -> Result<T, HttpError> {
        serde_html_form::from_bytes(&self.body).map_err(HttpError::bad_request)
    }

    /// Returns the name by which the user runs this program on the served state and notes.
    pub fn program(&self) -> String {
        let flags = self.site.options.flags.global_arguments();
        let words = ["reflect-drain"]
            .into_iter()
            .chain(flags.iter().map(String::as_str));
        shlex::try_join(words).unwrap_or_default()
    }

    pub fn path_param(&self, name: &str) -> &str {
        self.path_params.get(name).map_or("", String::as_str)
    }

    /// Returns an error message that is safe to show: scrubbed, and without the home folder's path.
    pub fn scrub_message(&self, message: &str) -> String {
        platform::without_home(&self.app.scrubber.clean(message))
    }
}

/// Adapts a blocking function to an axum handler.
#[derive(Clone, Copy)]
pub struct Blocking(pub fn(&HttpRequest) -> HttpResult);

impl Handler<(), Arc<Site>> for Blocking {
    type Future = ResponseFuture;

    fn call(self, request: Request, site: Arc<Site>) -> Self::Future {
        run_blocking(request, site, self.0)
    }
}

pub type ResponseFuture = Pin<Box<dyn Future<Output = Response> + Send>>;

/// Runs `handle` on the blocking thread pool, where it may wait for the disk and for locks.
pub fn run_blocking(
    request: Request,
    site: Arc<Site>,
    handle: impl FnOnce(&HttpRequest) -> HttpResult + Send + 'static,
) -> ResponseFuture {
    Box::pin(async move {
        let (mut head, body) = request.into_parts();
        // If a path parameter is not UTF-8, the parameters are left empty and so match nothing.
        let segments = Path::from_request_parts(&mut head, &()).await;
        let body = body::to_bytes(body, MAX_BODY_BYTES).await;
        let answered = tokio::task::spawn_blocking(move || {
            let call = HttpRequest {
                app: site.app(),
                site,
                path: head.uri.path().to_owned(),
                query: head.uri.query().unwrap_or_default().to_owned(),
                body: body.unwrap_or_default(),
                path_params: segments.map(|Path(found)| found).unwrap_or_default(),
            };
            handle(&call).unwrap_or_else(|failure| error_response(&call, &head, failure))
        });
        let crashed = |error| HttpError::from(anyhow::Error::new(error)).into_response();
        answered.await.unwrap_or_else(crashed)
    })
}

/// Turns a failure into a scrubbed response: an HTML page for a web browser, and JSON for a script
/// or an `/api/` route.
fn error_response(call: &HttpRequest, head: &Parts, failure: HttpError) -> Response {
    let accepted = head.headers.get(ACCEPT).and_then(|it| it.to_str().ok());
    let is_a_browser = accepted.is_some_and(|types| types.contains("text/html"));
    if !is_a_browser || head.uri.path().starts_with("/api/") {
        let message = call.app.scrubber.clean(&failure.message);
        return HttpError { message, ..failure }.into_response();
    }
    let page = pages::failure(call, &failure);
    (failure.status, html::reply(&page)).into_response()
}
