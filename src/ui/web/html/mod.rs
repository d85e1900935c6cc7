//! General HTML helpers for the pages. `maud` escapes every value that a template is given.

pub mod chart;
pub mod command;
pub mod markdown;
pub mod prose;

use axum::http::Method;
use axum::response::{Html, IntoResponse, Response};
use chrono::Local;
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use self::prose::{prose, starts_with_a_word};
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
                script src={ (root) "theme.js" } {}
                script type="module" src={ (root) "app.js" } {}
            }
            body { (body) }
        }
    }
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

/// Renders a time in the machine's time zone, which the script changes to the reader's.
pub fn time_element(at: Time) -> Markup {
    let local = at.with_timezone(&Local).format("%-d %b %Y, %H:%M");
    html! { time datetime=(clock::stamp(at)) { (local) } }
}

/// Like [`time_element`], but shows only the day.
pub fn day_element(at: Time) -> Markup {
    let local = at.with_timezone(&Local).format("%-d %b %Y");
    html! { time.day datetime=(clock::stamp(at)) { (local) } }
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
    html! { div #empty .empty data-live { h2 { (heading) } p { (next_step) } } }
}

/// Renders a list with its first `shown` items, and the rest behind a summary that opens them.
pub fn folded_list(shown: usize, items: &[Markup]) -> Markup {
    let (first, rest) = items.split_at(items.len().min(shown));
    html! {
        ul { @for item in first { li { (item) } } }
        @if !rest.is_empty() {
            details {
                summary { (rest.len()) " more" }
                ul { @for item in rest { li { (item) } } }
            }
        }
    }
}

/// Renders a `<datalist>` of suggestions for an input. The user can still type any other value.
pub fn suggestions(id: &str, values: &[impl AsRef<str>]) -> Markup {
    const MAX_BYTES: usize = 8000;
    let mut options = Markup::default();
    for value in values {
        let option = html! { option value=(value.as_ref()) {} };
        if options.0.len() + option.0.len() <= MAX_BYTES {
            options.0 += &option.0;
        }
    }
    html! { datalist id=(id) { (options) } }
}

pub fn hidden(name: &str, value: &str) -> Markup {
    html! { input type="hidden" name=(name) value=(form_value(value)); }
}

/// Renders a form's submit button, and a link to `back` that cancels it.
pub fn form_buttons(verb: &str, back: &str) -> Markup {
    html! { div.actions { button.primary { (verb) } a.button href=(back) { "Cancel" } } }
}

/// Renders a `<textarea>`. An HTML parser drops a line break right after the opening tag, so one is
/// added there to preserve a leading line break in `text`.
pub fn text_area(name: &str, rows: usize, text: &str) -> Markup {
    // Quotation marks need no escaping here, and a file full of them would make too large a page.
    let text = PreEscaped(form_value(text).0.replace("&quot;", "\""));
    html! { textarea name=(name) rows=(rows) { "\n" (text) } }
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
