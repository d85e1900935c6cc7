//! What all pages share: the context that a page is rendered from, and the layout around it.

use std::sync::Arc;

use axum::http::StatusCode;
use maud::{Markup, html};
use serde::Deserialize;
use strum::VariantArray;

use super::address;
use super::flash::{self, Flash};
use crate::app::App;
use crate::notes::index::card::Card;
use crate::notes::report::browse::library::Library;
use crate::notes::report::browse::{ListPage, facets};
use crate::ui::web::html::{document, prose, reply};
use crate::ui::web::request::{HttpError, HttpRequest, HttpResult};

/// A top-level section of the site's navigation.
#[derive(Clone, Copy, PartialEq, VariantArray)]
pub enum NavSection {
    Inbox,
    Notes,
    Recall,
    Drain,
}

impl NavSection {
    fn address_and_name(self) -> (&'static str, &'static str) {
        match self {
            Self::Inbox => ("inbox", "Inbox"),
            Self::Notes => ("notes", "Notes"),
            Self::Recall => ("recall", "What the agent gets"),
            Self::Drain => ("drain", "Drain"),
        }
    }
}

/// The context for rendering one page: the request, the loaded notes and the page's own URL.
pub struct PageContext<'a> {
    pub call: &'a HttpRequest,
    pub app: &'a App,
    pub library: Arc<Library>,
    /// The value of `Site::stamp`, taken before rendering, so that a change during rendering makes
    /// the page refresh.
    pub stamp: String,
    /// This page's relative URL, without the flash message's fields.
    pub current_url: String,
    pub can_change: bool,
    section: NavSection,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PageQuery {
    page: usize,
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
        Self {
            call,
            app: &call.app,
            stamp: call.site.stamp(&call.app, &library),
            library,
            current_url: address::without(&format!("{page}?{}", call.query), &flash::KEYS),
            can_change: !call.site.options.is_read_only,
            section,
        }
    }

    /// Returns the note with this id, or a 404.
    pub fn card(&self, id: &str) -> Result<&Card, HttpError> {
        self.library.card(id).ok_or_else(HttpError::no_note)
    }

    /// Renders a message that may hold a secret or the home folder's path, without them.
    pub fn scrubbed(&self, message: &str) -> Markup {
        prose(&self.call.scrub_message(message))
    }

    pub fn error_alert(&self, error: &anyhow::Error) -> Markup {
        self.alert(Some(&format!("{error:#}")))
    }

    /// Renders a scrubbed error notice, or nothing if `message` is `None`.
    pub fn alert(&self, message: Option<&str>) -> Markup {
        html! {
            @if let Some(message) = message {
                p.notice.bad role="alert" { (self.scrubbed(message)) }
            }
        }
    }

    /// Returns the page of `all` that the query's `page` field asks for.
    pub fn page_of<'b, T>(&self, all: &'b [T]) -> ListPage<'b, T> {
        let asked: PageQuery = self.call.parse_query().unwrap_or_default();
        ListPage::of(all, asked.page)
    }

    pub fn pager<T>(&self, page: &ListPage<'_, T>) -> Markup {
        let list = address::without(&self.current_url, &["page"]);
        let to = |number: usize| address::with(&list, [("page", number)]);
        html! {
            @if page.last > 1 {
                nav.pager aria-label="Pages" {
                    @if page.number > 1 { a.button rel="prev" href=(to(page.number - 1)) { "Previous" } }
                    span { "Page " (page.number) " of " (page.last) }
                    @if page.number < page.last {
                        a.button rel="next" href=(to(page.number + 1)) { "Next" }
                    }
                }
            }
        }
    }

    /// Renders the tabs of a section, from pairs of URL and label.
    pub fn tabs(&self, tabs: &[(String, &str)]) -> Markup {
        let page_of = |address: &'_ str| address.split('?').next().map(str::to_owned);
        html! {
            nav.tabs aria-label="Screens" {
                @for (address, name) in tabs {
                    @let is_current = page_of(address) == page_of(&self.current_url);
                    a href=(address) aria-current=[is_current.then_some("page")] { (name) }
                }
            }
        }
    }

    /// Returns the response with `content` inside the site's layout. The script keeps each element
    /// that is marked `data-live` up to date.
    pub fn show(&self, title: &str, content: &Markup) -> HttpResult {
        let flash = self.call.parse_query::<Flash>().ok();
        let body = html! {
            a.skip href="#main" { "Skip to the content" }
            (self.header())
            main #main tabindex="-1" data-stamp=(self.stamp) data-here=(self.current_url) {
                p #offline .notice.bad role="alert" hidden {
                    "The server does not answer, so this page may be out of date. "
                    code { "reflect-drain serve" } " starts it."
                }
                @if let Some(flash) = flash { p.notice.good role="status" { (flash.sentence()) } }
                (content)
            }
        };
        Ok(reply(&document("", title, &body)))
    }

    /// Returns the response for a page with a form. If the form was rejected, the page shows the
    /// message of `refusal` and has its HTTP status.
    pub fn show_form(&self, title: &str, form: &Markup, refusal: Option<&HttpError>) -> HttpResult {
        let content = html! {
            h1 { (title) }
            (self.alert(refusal.map(|it| it.message.as_str())))
            (form)
        };
        let mut response = self.show(title, &content)?;
        *response.status_mut() = refusal.map_or(StatusCode::OK, |it| it.status);
        Ok(response)
    }

    fn header(&self) -> Markup {
        let held = facets::held_count(&self.library);
        html! {
            header {
                a.brand href="./" { "reflect-drain" }
                nav #sections data-live aria-label="Sections" {
                    @for section in NavSection::VARIANTS {
                        @let (address, name) = section.address_and_name();
                        a href=(address) aria-current=[(*section == self.section).then_some("true")] {
                            (name)
                            @if *section == NavSection::Inbox && held > 0 { " " span.count { (held) } }
                        }
                    }
                }
                div.switches {
                    @if !self.can_change { span.badge { "read-only" } }
                    button #follow type="button" aria-pressed="true" hidden
                        title="Whether this page follows changes" { "Live" }
                    button #theme type="button" hidden { "Theme" }
                }
            }
        }
    }
}
