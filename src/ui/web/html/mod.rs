//! General HTML helpers for the pages. `maud` escapes every value that a template is given.

pub mod chart;
pub mod markdown;

use axum::http::{Method, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use chrono::Local;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::sys::clock::{self, Time};
use crate::sys::{invisible, text};

/// Returns a page as an HTML response, without the characters that hide text or reorder it.
pub fn reply(page: &Markup) -> Response {
    // Replace ESC and CSI first. `printable` would remove a whole escape sequence, which might
    // extend over our own markup.
    let page = page.0.replace(['\u{1b}', '\u{9b}'], "\u{fffd}");
    Html(text::printable(&page).into_owned()).into_response()
}

/// Wraps `body` in a complete HTML document. `root` is the prefix of the assets' URLs.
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

/// Returns a page that only redirects to `url`.
pub fn redirect_page(url: &str) -> Markup {
    html! {
        (DOCTYPE)
        meta http-equiv="refresh" content={ "0; url=" (url) };
        a href=(url) { "Open reflect-drain" }
    }
}

/// Renders plain text, truncated if it is long, with spans in backticks as `<code>`.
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

/// Renders a `<time>` element in the machine's time zone.
pub fn time_element(at: Time) -> Markup {
    let local = at.with_timezone(&Local).format("%-d %b %Y, %H:%M");
    html! { time datetime=(clock::stamp(at)) { (local) } }
}

/// Renders labelled values as a definition list, one to a row.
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

/// Renders the placeholder for a page with nothing to show: a heading and a suggested next step.
pub fn empty(heading: &str, next_step: &Markup) -> Markup {
    html! { div.empty { h2 { (heading) } p { (next_step) } } }
}

/// Joins as many of the leading `parts` as fit in `max_bytes`, and returns them with their count.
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

/// Renders a `<datalist>` of suggestions for an input. The user can still type any other value.
pub fn suggestions(id: &str, values: &[impl AsRef<str>]) -> Markup {
    const MAX_BYTES: usize = 8000;
    let options = values
        .iter()
        .map(|it| html! { option value=(it.as_ref()) {} });
    html! { datalist id=(id) { (first_that_fit(MAX_BYTES, options).0) } }
}

/// Renders a form's submit button, and a link to `back` that cancels it.
pub fn form_buttons(verb: &str, back: &str) -> Markup {
    html! { div.actions { button.primary { (verb) } a.button href=(back) { "Cancel" } } }
}

/// Renders a `<textarea>`. An HTML parser drops a line break right after the opening tag, so one is
/// added there to preserve a leading line break in `text`.
pub fn text_area(name: &str, rows: usize, text: &str) -> Markup {
    html! { textarea name=(name) rows=(rows) { "\n" (form_value(text)) } }
}

/// Renders a form value so that an id or a file is posted back unchanged. Invisible characters are
/// written as character references, which [`reply`] does not remove.
pub fn form_value(value: &str) -> Markup {
    // An HTML parser decodes a reference to a C1 control as a different character.
    let is_c1_control = |c| matches!(c, '\u{80}'..='\u{9f}');
    html! {
        @for c in value.chars() {
            @if invisible::may_be_removed(c) && c != '\r' && !is_c1_control(c) {
                (PreEscaped(format!("&#{};", u32::from(c))))
            } @else {
                (c)
            }
        }
    }
}
