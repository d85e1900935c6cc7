//! HTML that is about nothing in particular. `maud` escapes every value that a template is given.

pub mod chart;
pub mod markdown;

use axum::http::{Method, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use chrono::Local;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::base::clock::{self, Time};
use crate::base::{text, unseen};

/// A page, without the characters that hide text or reorder it.
pub fn reply(page: &Markup) -> Response {
    // A whole escape sequence would be taken out, and might reach over our own markup.
    let page = page.0.replace(['\u{1b}', '\u{9b}'], "\u{fffd}");
    Html(text::printable(&page).into_owned()).into_response()
}

/// `root` stands before the names of our assets.
pub fn document(root: &str, title: &str, body: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (text::shorten(title, 80)) " · reflect-drain" }
                link rel="icon" href={ (root) "icon.svg" };
                link rel="stylesheet" href={ (root) "app.css" };
                script src={ (root) "app.js" } {}
            }
            body { (body) }
        }
    }
}

pub fn failure(prefix: &str, status: StatusCode, message: &str) -> Markup {
    let (root, title) = (
        format!("{prefix}/"),
        status.canonical_reason().unwrap_or("Error"),
    );
    let body = html! {
        main {
            h1 { (title) }
            p role="alert" { (prose(message)) }
            p { a href=(root) { "Go to the first page" } }
        }
    };
    document(&root, title, &body)
}

pub fn unsupported(method: &Method) -> Markup {
    html! {
        (DOCTYPE)
        title { "Not implemented" }
        p { "Unsupported method ('" (method) "')" }
    }
}

/// A page that only leads on to `url`.
pub fn forwarder(url: &str) -> Markup {
    html! {
        (DOCTYPE)
        meta http-equiv="refresh" content={ "0; url=" (url) };
        a href=(url) { "Open reflect-drain" }
    }
}

/// Plain text of bounded length, in which `backticks` mark code.
pub fn prose(sentence: &str) -> Markup {
    const MAX_CHARS: usize = 1000;
    let sentence = text::shorten(sentence, MAX_CHARS);
    if sentence.matches('`').count() % 2 == 1 || sentence.contains("``") {
        return html! { (sentence) };
    }
    html! {
        @for (position, part) in sentence.split('`').enumerate() {
            @if position % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// In the machine's time zone.
pub fn when(at: Time) -> Markup {
    let local = at.with_timezone(&Local).format("%-d %b %Y, %H:%M");
    html! { time datetime=(clock::stamp(at)) { (local) } }
}

/// Labelled values, one to a row.
pub fn fields<L: AsRef<str>>(rows: &[(L, String)]) -> Markup {
    html! {
        dl.fields {
            @for (label, value) in rows {
                dt { (text::shorten(label.as_ref(), 40)) }
                dd { (prose(value)) }
            }
        }
    }
}

/// What a screen says when it has nothing to show.
pub fn empty(heading: &str, next_step: &Markup) -> Markup {
    html! { div.empty { h2 { (heading) } p { (next_step) } } }
}

/// Why what was asked for was not done.
pub fn alert(message: Option<&str>) -> Markup {
    html! {
        @if let Some(message) = message {
            p.notice.bad role="alert" { (prose(message)) }
        }
    }
}

/// As many of the parts as fit in `max_bytes`, and how many they are.
pub fn first_that_fit(max_bytes: usize, parts: impl Iterator<Item = Markup>) -> (Markup, usize) {
    let (mut joined, mut count) = (Markup::default(), 0);
    for part in parts {
        if joined.0.len() + part.0.len() > max_bytes {
            break;
        }
        joined.0 += &part.0;
        count += 1;
    }
    (joined, count)
}

/// What a field suggests. Anything else can be typed.
pub fn suggestions(id: &str, values: &[impl AsRef<str>]) -> Markup {
    const MAX_BYTES: usize = 8000;
    let options = values
        .iter()
        .map(|it| html! { option value=(it.as_ref()) {} });
    html! { datalist id=(id) { (first_that_fit(MAX_BYTES, options).0) } }
}

/// A parser drops the line break that follows the tag, so the text keeps one of its own.
pub fn text_area(name: &str, rows: usize, text: &str) -> Markup {
    html! { textarea name=(name) rows=(rows) { "\n" (exact(text)) } }
}

/// A value that a form sends back. Its unseen characters are written as references, which
/// [`reply`] leaves alone, so that an id or a file comes back as it was.
pub fn exact(value: &str) -> Markup {
    // A parser takes a reference to one of these for another character.
    let is_c1_control = |c| matches!(c, '\u{80}'..='\u{9f}');
    html! {
        @for c in value.chars() {
            @if unseen::may_be_removed(c) && c != '\r' && !is_c1_control(c) {
                (PreEscaped(format!("&#{};", u32::from(c))))
            } @else {
                (c)
            }
        }
    }
}
