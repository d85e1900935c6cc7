//! What all pages share: the context that a page is rendered from, and the layout around it.

use std::sync::Arc;

use axum::http::StatusCode;
use maud::{Markup, html};
use strum::VariantArray;

use super::action::{Acted, ActionResult};
use super::address;
use crate::app::App;
use crate::health::dashboard::SortedChecks;
use crate::notes::index::card::Card;
use crate::notes::report::browse::facets;
use crate::notes::report::browse::library::Library;
use crate::ui::web::html::{command, document, hidden, prose, reply, starts_with_a_word};
use crate::ui::web::receipts;
use crate::ui::web::request::{HttpError, HttpRequest, HttpResult};
use crate::ui::web::site::Stamp;

/// A top-level section of the site's navigation.
#[derive(Clone, Copy, PartialEq, VariantArray)]
pub enum NavSection {
    Overview,
    Inbox,
    Notes,
    Sessions,
    Recall,
}

impl NavSection {
    fn address_and_name(self) -> (&'static str, &'static str) {
        match self {
            Self::Overview => ("overview", "Overview"),
            Self::Inbox => ("inbox", "Inbox"),
            Self::Notes => ("notes", "Notes"),
            Self::Sessions => ("sessions", "Sessions"),
            Self::Recall => ("recall", "Recall"),
        }
    }
}

/// The context for rendering one page: the request, the loaded notes and the page's own URL.
pub struct PageContext<'a> {
    pub call: &'a HttpRequest,
    pub app: &'a App,
    pub library: Arc<Library>,
    /// The site's stamp, taken before rendering, so that a change during rendering is noticed.
    pub stamp: Stamp,
    /// This page's relative URL, without its receipt. A posted form's fields count as its query.
    pub current_url: String,
    pub can_change: bool,
    section: NavSection,
    /// The one-time key of this page's forms.
    once: String,
}

impl<'a> PageContext<'a> {
    pub fn for_reading(call: &'a HttpRequest, section: NavSection) -> Result<Self, HttpError> {
        let library = call.site.library.recent(&call.app.notebook)?;
        Ok(Self::new(call, section, library))
    }

    /// Returns the context for a page that changes notes or leads to that. It loads up-to-date
    /// notes, since it must see every earlier change, and fails if the server is read-only.
    pub fn for_writing(call: &'a HttpRequest) -> Result<Self, HttpError> {
        if call.site.options.is_read_only {
            return Err(HttpError::read_only());
        }
        let library = call.site.library.current(&call.app.notebook)?;
        Ok(Self::new(call, NavSection::Notes, library))
    }

    fn new(call: &'a HttpRequest, section: NavSection, library: Arc<Library>) -> Self {
        let page = match call.path.trim_start_matches('/') {
            "" | "index.html" => section.address_and_name().0,
            named => named,
        };
        let whole = format!(
            "{page}?{}&{}",
            call.query,
            String::from_utf8_lossy(&call.body)
        );
        Self {
            call,
            app: &call.app,
            stamp: call.site.stamp(&call.app, &library),
            library,
            current_url: address::without(&whole, &[address::RECEIPT, "once"]),
            can_change: !call.site.options.is_read_only,
            section,
            once: receipts::random_key(),
        }
    }

    /// Returns the first value of a field of the page's query.
    pub fn field(&self, key: &str) -> Option<String> {
        let mut fields = address::fields(&self.current_url).into_iter();
        fields.find(|(its, _)| its == key).map(|(_, value)| value)
    }

    /// Returns the note with this id, or a 404.
    pub fn card(&self, id: &str) -> Result<&Card, HttpError> {
        self.library.card(id).ok_or_else(HttpError::no_note)
    }

    /// Renders one of our messages, without secrets or the home folder's path, and with its commands as
    /// the user must type them.
    pub fn message(&self, message: &str) -> Markup {
        prose(&command::with_program(
            &self.call.scrub_message(message),
            &self.call.program(),
        ))
    }

    /// Renders this program's command with these arguments, for the user to copy.
    pub fn command(&self, arguments: &str) -> Markup {
        command::copyable(&format!("{} {arguments}", self.call.program()))
    }

    pub fn error_alert(&self, error: &anyhow::Error) -> Markup {
        self.alert(Some(&format!("{error:#}")))
    }

    /// Renders a scrubbed error notice, or nothing if `message` is `None`.
    pub fn alert(&self, message: Option<&str>) -> Markup {
        html! {
            @if let Some(message) = message {
                p #alert .notice.bad.capital[starts_with_a_word(message)] role="alert" { (self.message(message)) }
            }
        }
    }

    /// Renders a form that is posted to `route`, and acts once however often it is sent.
    pub fn post_form(&self, route: &str, class: &str, content: &Markup) -> Markup {
        html! { form class=(class) method="post" action=(route) { (self.one_time_key()) (content) } }
    }

    pub fn one_time_key(&self) -> Markup {
        hidden("once", &self.once)
    }

    /// Returns the response with `content` inside the site's layout. The scripts watch each element that
    /// is marked `data-live` or `data-item` for changes.
    pub fn show(&self, title: &str, content: &Markup) -> HttpResult {
        let checks = self.call.site.quick_checks(self.app, self.stamp)?;
        self.show_with_checks(title, content, &checks)
    }

    /// Like [`Self::show`], for a page that has run the health checks itself.
    pub fn show_with_checks(
        &self,
        title: &str,
        content: &Markup,
        checks: &SortedChecks,
    ) -> HttpResult {
        let body = html! {
            (self.header(checks))
            main #main tabindex="-1" data-stamp=(self.stamp.text()) data-here=(self.current_url) {
                p #offline .notice.bad role="alert" hidden {
                    "The server does not answer, so this page may be out of date. " (self.command("serve"))
                }
                div #news role="status" { button.primary type="button" hidden {} }
                div #receipt role="status" { (self.receipt()) }
                div #content { (content) }
            }
        };
        self.library.prepare_for_search();
        Ok(reply(&document("", title, &body)))
    }

    /// Returns the response for a page with a form to fill in, which the scripts leave alone. If the form
    /// was refused, the page shows the message of `refusal` and has its HTTP status.
    pub fn show_form(&self, title: &str, form: &Markup, refusal: Option<&HttpError>) -> HttpResult {
        let checks = self.call.site.quick_checks(self.app, self.stamp)?;
        let body = html! {
            (self.header(&checks))
            main #main .narrow tabindex="-1" {
                h1 { (title) }
                (self.alert(refusal.map(|it| it.message.as_str())))
                (form)
            }
        };
        let mut response = reply(&document("", title, &body));
        *response.status_mut() = refusal.map_or(StatusCode::OK, |it| it.status);
        Ok(response)
    }

    /// Renders the confirmation of the action that led to this page, if one did.
    fn receipt(&self) -> Markup {
        let fields = address::fields(&format!("?{}", self.call.query));
        let id = fields.iter().find(|(key, _)| key == address::RECEIPT);
        let Some(receipt) = id.and_then(|(_, id)| self.call.site.receipts.with_id(id)) else {
            return Markup::default();
        };
        html! {
            div.toast {
                p { (prose(&receipt.done.sentence)) }
                @if receipt.done.undo.is_some() {
                    (self.post_form("undo", "", &html! {
                        (hidden("receipt", &receipt.id))
                        (hidden("back", &self.current_url))
                        button #undo { "Undo" }
                    }))
                }
                a.button.quiet href=(self.current_url) data-dismiss aria-label="Dismiss" { "✕" }
            }
            div.shield {}
        }
    }

    fn header(&self, checks: &SortedChecks) -> Markup {
        let held = facets::held_count(&self.library);
        html! {
            a.skip href="#main" { "Skip to the content" }
            header {
                a.brand href="./" { "reflect-drain" }
                nav #sections aria-label="Sections" {
                    @for section in NavSection::VARIANTS {
                        @let (address, name) = section.address_and_name();
                        a href=(address) aria-current=[(*section == self.section).then_some("true")] {
                            (name)
                            @if *section == NavSection::Inbox { " " span.count.some[held > 0] { (held) } }
                        }
                    }
                }
                div #state {
                    @if !self.can_change { span.badge { "Read-only" } }
                    @if let Some(stop) = &checks.stop {
                        a.pill.warn href="overview" title=(stop.state) { span { "Paused" } }
                    }
                    @if let Some(fault) = checks.faults.first() {
                        a.pill.bad href="overview" title=(fault.state) { span { "Needs a fix" } }
                    }
                }
                button #theme .quiet.scripted type="button" { "Theme" }
            }
        }
    }
}

/// Turns the page of a refused form into an action's result.
pub fn refused(page: HttpResult) -> ActionResult {
    page.map(Acted::Refused)
}

/// Returns the page for a request that has failed. It reads no notes, since those may be the cause.
pub fn failure(call: &HttpRequest, error: &HttpError) -> Markup {
    let root = format!("{}/", call.site.admission.prefix());
    let title = match error.status {
        StatusCode::NOT_FOUND => "There is nothing here",
        StatusCode::INTERNAL_SERVER_ERROR => "Something went wrong",
        _ => "That cannot be done",
    };
    let message = command::with_program(&call.scrub_message(&error.message), &call.program());
    let body = html! {
        header {
            a.brand href=(root) { "reflect-drain" }
            nav #sections aria-label="Sections" {
                @for (address, name) in NavSection::VARIANTS.iter().map(|it| it.address_and_name()) {
                    a href={ (root) (address) } { (name) }
                }
            }
        }
        main #main tabindex="-1" {
            div #content {
                h1 { (title) }
                p #alert .notice.bad.capital[starts_with_a_word(&message)] role="alert" data-live { (prose(&message)) }
            }
        }
    };
    document(&root, title, &body)
}
