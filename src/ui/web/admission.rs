//! Admission: the checks on a request's sender, headers and size. Every request passes through them
//! before it is routed.

use std::net::IpAddr;
use std::sync::Arc;

use anyhow::Result;
use axum::body::{self, Body, HttpBody};
use axum::extract::connect_info::Connected;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use axum::serve::IncomingStream;
use tokio::net::TcpListener;

use super::request::HttpError;
use super::site::Site;
use super::{html, owner};
use crate::sys::text;

pub const MAX_BODY_BYTES: usize = 512 << 10;

/// The security headers of every response. A page may load our own script, style sheet and images,
/// and nothing from elsewhere.
const SECURITY_HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-dns-prefetch-control", "off"),
    ("x-frame-options", "DENY"),
];

/// How the server keeps out the other users of the machine.
pub enum Admission {
    /// Only connections from processes of the server's own user are served.
    Owner,
    /// Every path must begin with this secret token. A cookie would not do, since a browser would
    /// also send it to other users' ports.
    Token(String),
}

impl Admission {
    pub fn by_new_token() -> Result<Self> {
        let mut random = [0; 16];
        getrandom::fill(&mut random)?;
        Ok(Self::Token(hex::encode(random)))
    }

    /// Returns the prefix of every path: `/TOKEN`, or an empty string if there is no token.
    pub fn prefix(&self) -> String {
        match self {
            Self::Owner => String::new(),
            Self::Token(token) => format!("/{token}"),
        }
    }

    /// Checks the connection's owner or the token, and returns the URI without the token.
    fn admit(&self, peer: Peer, uri: &Uri) -> Result<Uri, HttpError> {
        let Self::Token(token) = self else {
            if !peer.is_ours {
                return Err(HttpError::forbidden("another user's connection"));
            }
            return Ok(uri.clone());
        };
        let whole = uri.path_and_query().map_or("", |it| it.as_str());
        if let Some(after_slash) = whole.get(1..)
            && let Some((given, rest)) = after_slash.split_at_checked(token.len())
            // Compare hashes, so that the comparison's timing reveals nothing about the token.
            && text::digest(given, 64) == text::digest(token, 64)
            && rest.starts_with('/')
            && let Ok(rest) = rest.parse()
        {
            return Ok(rest);
        }
        Err(HttpError::forbidden(
            "use the whole address that `serve` printed",
        ))
    }
}

/// The client's end of a connection: whether it belongs to the server's own user.
#[derive(Clone, Copy)]
pub struct Peer {
    is_ours: bool,
}

impl Connected<IncomingStream<'_, TcpListener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, TcpListener>) -> Self {
        let server = stream.io().local_addr();
        Self {
            is_ours: server.is_ok_and(|server| owner::is_ours(*stream.remote_addr(), server)),
        }
    }
}

/// The middleware that admits or rejects a request, adds the security headers and logs the result.
pub async fn admit_request(
    State(site): State<Arc<Site>>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    request: Request,
    next: Next,
) -> Response {
    let method = request.method().clone();
    // The path to log. It omits the token, and the query, which may hold a prompt.
    let path = request
        .uri()
        .path()
        .replacen(&site.admission.prefix(), "", 1);
    let mut response = match check_request(&site, peer, request).await {
        Ok(request) if [Method::GET, Method::POST].contains(&method) => next.run(request).await,
        Ok(_) => (
            StatusCode::NOT_IMPLEMENTED,
            Html(html::unsupported(&method).0),
        )
            .into_response(),
        Err(failure) => failure.into_response(),
    };
    for (name, value) in SECURITY_HEADERS {
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
    }
    // An open page polls `/live`, which would flood the log.
    if path != "/live" {
        let (path, status) = (text::shorten(&path, 200), response.status().as_u16());
        (site.options.log)(&format!("{method} {path} {status}"));
    }
    response
}

/// Runs the admission checks. Returns the request ready for routing, with the token removed and the
/// whole body read.
async fn check_request(site: &Site, peer: Peer, request: Request) -> Result<Request, HttpError> {
    let (mut head, body) = request.into_parts();
    head.uri = site.admission.admit(peer, &head.uri)?;
    let is_post = head.method == Method::POST;
    check_headers(&head.headers, is_post, head.uri.path())?;
    if is_post && site.options.is_read_only {
        return Err(HttpError::read_only());
    }
    let too_large = || {
        let message = format!("the body is over the limit of {MAX_BODY_BYTES} bytes");
        HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    let bytes = body::to_bytes(body, MAX_BODY_BYTES).await;
    Ok(Request::from_parts(
        head,
        Body::from(bytes.map_err(|_| too_large())?),
    ))
}

/// Rejects requests from other sites' pages, by `Host`, `Origin` and `X-Reflect`. The port is not
/// compared with the server's, so that port forwarding works.
fn check_headers(headers: &HeaderMap, is_post: bool, path: &str) -> Result<(), HttpError> {
    let host = headers.get(HOST).and_then(|it| it.to_str().ok());
    let Some(host) = host.filter(|host| is_loopback(host)) else {
        return Err(HttpError::forbidden("non-loopback Host"));
    };
    let origin = headers.get(ORIGIN).map(HeaderValue::as_bytes);
    let own_origin = format!("http://{host}");
    if origin.is_some_and(|origin| !origin.eq_ignore_ascii_case(own_origin.as_bytes())) {
        return Err(HttpError::forbidden("foreign Origin"));
    }
    // An HTML form cannot set `X-Reflect`, so the `Origin` that was checked above is enough.
    let is_own_form = origin.is_some() && !path.starts_with("/api/");
    let has_the_header = headers.get("x-reflect").is_some_and(|it| !it.is_empty());
    if is_post && !is_own_form && !has_the_header {
        return Err(HttpError::forbidden("missing X-Reflect header"));
    }
    Ok(())
}

fn is_loopback(host: &str) -> bool {
    let authority = host.parse::<Authority>().ok();
    let Some(authority) = authority.filter(|_| !host.contains('@')) else {
        return false;
    };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|it: IpAddr| it.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::is_loopback;

    #[test]
    fn only_this_machines_own_names_are_loopback() {
        for host in [
            "127.0.0.1",
            "127.0.0.1:9",
            "LocalHost:1",
            "[::1]",
            "[::1]:8377",
        ] {
            assert!(is_loopback(host), "{host}");
        }
        for host in [
            "",
            "example.com",
            "localhost.example.com",
            "127.0.0.1.example.com:8377",
            "example.com@localhost",
            "localhost@example.com",
            "localhost/x",
            "0.0.0.0",
            "[::]",
        ] {
            assert!(!is_loopback(host), "{host}");
        }
    }
}
