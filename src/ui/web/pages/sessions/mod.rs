//! The lists of sessions: all of them, those that wait, and those that were set aside.

pub mod one;
mod outcome;
pub mod queue;

use std::sync::Arc;
use std::time::{Duration, Instant};

use maud::{Markup, html};

use super::address;
use super::layout::{NavSection, PageContext};
use crate::drain::report::sessions::SessionSummary;
use crate::drain::report::sessions::words::{Opening, WordReader, Words};
use crate::notes::search::typed::{Haystack, TypedSearch};
use crate::sys::clock::Time;
use crate::sys::text;
use crate::ui::web::html::prose::with_matches;
use crate::ui::web::html::{empty, time_element};
use crate::ui::web::request::{HttpRequest, HttpResult};
use crate::ui::wording::drain::{NO_ENTRY, dollars};

/// How long one search may spend on transcripts that have not been read before.
const READING_TIME: Duration = Duration::from_millis(400);
const PROJECT_CHARS: usize = 60;
const PRIVATE: &str = "Private, so its words are not shown";

#[derive(Clone, Copy, PartialEq)]
pub enum Shelf {
    All,
    Queue,
    Archive,
}

impl Shelf {
    fn address_and_name(self) -> (&'static str, &'static str) {
        match self {
            Self::All => ("sessions", "All"),
            Self::Queue => ("queue", "Waiting"),
            Self::Archive => ("archive", "Set aside"),
        }
    }

    fn holds(self, session: &SessionSummary) -> bool {
        match self {
            Self::All => true,
            Self::Queue => session.is_waiting(),
            Self::Archive => session.is_archived(),
        }
    }
}

pub fn all(call: &HttpRequest) -> HttpResult {
    show(call, Shelf::All)
}

pub fn waiting(call: &HttpRequest) -> HttpResult {
    show(call, Shelf::Queue)
}

pub fn archived(call: &HttpRequest) -> HttpResult {
    show(call, Shelf::Archive)
}

fn show(call: &HttpRequest, shelf: Shelf) -> HttpResult {
    let visit = PageContext::for_reading(call, NavSection::Sessions)?;
    let sessions = call.site.sessions(visit.app, visit.stamp)?;
    let reader = WordReader::new(visit.app, &call.site.openings)?;
    let typed = visit.field("q").unwrap_or_default();
    let search = TypedSearch::new(&typed);
    let mut listed = Vec::from_iter(sessions.iter().filter(|it| shelf.holds(it)));
    let unread = keep_matching(&mut listed, &search, &reader);
    let page = visit.page_of(&listed);
    let content = html! {
        div.title.with-search {
            h1 { "Sessions" }
            form #find action=(shelf.address_and_name().0) role="search" {
                input #search type="search" name="q" value=(typed) aria-label="Search" autocomplete="off"
                    placeholder="Search projects, first words and ids";
                button.unscripted { "Search" }
            }
        }
        (tabs(shelf, &sessions))
        @if unread > 0 {
            p #unread .notice data-live {
                "The first words of " (text::counted(unread, "older session")) " have not been read yet. "
                a href=(visit.current_url) { "Search further" }
            }
        }
        @if listed.is_empty() {
            (nothing(&visit, shelf, &search))
        } @else {
            div.list.searched[!search.is_empty()] {
                div #list-head .list-head data-live {
                    p { (text::counted(listed.len(), "session")) }
                    @if search.is_empty() { (queue::button_for_all(&visit, shelf, &listed)) }
                }
                div #items { @for session in page.items { (row(&visit, session, &reader, &search)) } }
            }
            (visit.pager(&page))
        }
    };
    visit.show("Sessions", &content)
}

/// Keeps the sessions that match the search. Returns how many there was no time to read.
fn keep_matching(
    sessions: &mut Vec<&SessionSummary>,
    search: &TypedSearch,
    reader: &WordReader<'_>,
) -> usize {
    if search.is_empty() {
        return 0;
    }
    let (started, mut unread) = (Instant::now(), 0);
    sessions.retain(|session| {
        let names = Haystack::of([&session.id, session.project.as_deref().unwrap_or_default()]);
        let missing = Vec::from_iter(search.needles.iter().filter(|it| !it.is_in(&names)));
        if missing.is_empty() {
            return true;
        }
        let is_match = |opening: &Opening| missing.iter().all(|it| it.is_in(&opening.searched));
        let may_read = started.elapsed() < READING_TIME;
        let found = reader.opens_with(&session.transcript, may_read, is_match);
        unread += usize::from(found.is_none());
        found == Some(true)
    });
    unread
}

fn tabs(current: Shelf, sessions: &[SessionSummary]) -> Markup {
    html! {
        nav #shelves .tabs data-live aria-label="Kinds of sessions" {
            @for shelf in [Shelf::All, Shelf::Queue, Shelf::Archive] {
                @let (address, name) = shelf.address_and_name();
                a href=(address) aria-current=[(shelf == current).then_some("page")] {
                    (name) " " span.number { (sessions.iter().filter(|it| shelf.holds(it)).count()) }
                }
            }
        }
    }
}

fn nothing(visit: &PageContext<'_>, shelf: Shelf, search: &TypedSearch) -> Markup {
    match shelf {
        _ if !search.is_empty() => empty("No session matches", &html! { "Try fewer words." }),
        Shelf::All => empty(
            "No sessions yet",
            &html! {
                "A session comes here when it ends. To start from your past ones: " (visit.command("learn"))
            },
        ),
        Shelf::Queue => empty(
            "No session waits",
            &html! { "A session waits here from its end until it is read." },
        ),
        Shelf::Archive => empty(
            "No session is set aside",
            &html! {
                "A session comes here when it keeps failing or you drop it, and can be retried from here."
            },
        ),
    }
}

/// What a session is called: its project, its time and its first words.
struct Name {
    project: String,
    at: Option<Time>,
    /// The user's first words, or else why there are none.
    words: Result<String, &'static str>,
}

impl Name {
    fn of(visit: &PageContext<'_>, session: &SessionSummary, reader: &WordReader<'_>) -> Self {
        let mut opening: Option<Arc<Opening>> = None;
        let words = if session.transcript.as_os_str().is_empty() {
            Err(NO_ENTRY)
        } else if session.is_upkeep {
            Err("Upkeep of the notes")
        } else {
            match reader.opening(&session.transcript) {
                Words::Shown(it) => text::non_empty(opening.insert(it).words.clone())
                    .ok_or("No words to learn from"),
                Words::Withheld => Err(PRIVATE),
                Words::Unreadable => Err("Its transcript is not on this machine"),
            }
        };
        let project = session
            .project
            .as_ref()
            .or(opening.as_ref().and_then(|it| it.project.as_ref()));
        Self {
            project: text::shorten(
                &visit.app.scrubber.clean(project.map_or("", String::as_str)),
                PROJECT_CHARS,
            ),
            at: opening.and_then(|it| it.at).or(session.at),
            words,
        }
    }

    fn is_private(&self) -> bool {
        self.words == Err(PRIVATE)
    }

    fn words(&self, search: &TypedSearch) -> Markup {
        match &self.words {
            Ok(words) => with_matches(words, search),
            Err(why) => html! { i { (why) } },
        }
    }
}

fn row(
    visit: &PageContext<'_>,
    session: &SessionSummary,
    reader: &WordReader<'_>,
    search: &TypedSearch,
) -> Markup {
    let name = Name::of(visit, session, reader);
    let path = session.transcript.to_string_lossy();
    let words = html! { span.words { (name.words(search)) } };
    html! {
        article.row.session id=[(!path.is_empty()).then(|| format!("session-{}", text::digest(&*path, 12)))] data-item
            data-private[name.is_private()] tabindex="-1" {
            span.project { (with_matches(&name.project, search)) }
            @if path.is_empty() { span.name { (words) } } @else { a.name href=(address::session(&path)) { (words) } }
            div.facts {
                (outcome::badge(session))
                span.cost { @if session.usd > 0.0 { (cost(session)) } }
                @if let Some(at) = name.at { (time_element(at)) }
            }
            (queue::button(visit, session))
        }
    }
}

fn cost(session: &SessionSummary) -> String {
    let about = if session.is_estimated { "about " } else { "" };
    match session.usd {
        usd if usd > 0.0 && usd < 0.005 => "< $0.01".into(),
        usd => format!("{about}{}", dollars(usd, false)),
    }
}
