//! The search box and the filters that the screens of notes share.

use maud::{Markup, html};
use strum::VariantArray;

use crate::notes::index::card::{Card, Standing};
use crate::notes::report::browse::criteria::{Criteria, Mark, Order, Standings};
use crate::notes::report::browse::facets::{self, FilterCounts};
use crate::sys::text;
use crate::ui::web::html::{empty, folded_list, hidden, suggestions};
use crate::ui::web::pages::layout::PageContext;
use crate::ui::web::pages::{address, cards};

const VIEWS: [(&str, &str); 4] = [
    ("notes", "List"),
    ("timeline", "Timeline"),
    ("superseded", "Superseded"),
    ("graph", "Graph"),
];
const SHOWN_PROJECTS: usize = 8;
const PROJECT_CHARS: usize = 60;

/// Renders the heading and the search form. `screen` is the page's relative URL.
pub fn head(visit: &PageContext<'_>, screen: &str, title: &str, criteria: &Criteria) -> Markup {
    html! {
        div.title.with-search {
            h1 { (title) }
            form #find action=(screen) role="search" {
                input #search type="search" name="q" value=(criteria.words) aria-label="Search" autocomplete="off"
                    placeholder="Words or a \"phrase\"";
                @if screen == "notes" {
                    select name="sort" aria-label="Order" {
                        @for order in Order::VARIANTS {
                            option value=(order) selected[*order == criteria.sort] { (order_name(*order, criteria)) }
                        }
                    }
                }
                (hidden_inputs(criteria, &["q", "sort"]))
                button.unscripted { "Search" }
            }
            @if visit.can_change {
                a.button.primary href=(address::without(&address::with("add", [("to", &criteria.project)]), &[])) { "Add a note" }
            }
        }
    }
}

fn order_name(order: Order, criteria: &Criteria) -> &'static str {
    match order {
        Order::Latest if criteria.words.trim().is_empty() => "Last taught",
        Order::Latest => "Best match",
        Order::Newest => "Newest",
        Order::Oldest => "Oldest",
        Order::MostTaught => "Most taught",
        Order::Alphabetical => "A to Z",
    }
}

/// Renders `criteria` as hidden inputs, apart from the fields in `left_out`.
pub fn hidden_inputs(criteria: &Criteria, left_out: &[&str]) -> Markup {
    html! {
        @for (key, value) in address::fields(&address::with("", criteria)) {
            @if !left_out.contains(&key.as_str()) { (hidden(&key, &value)) }
        }
    }
}

/// Renders the filters as links, each with the number of notes that it would show.
pub fn sidebar(
    visit: &PageContext<'_>,
    screen: &str,
    criteria: &Criteria,
    found: &[&Card],
) -> Markup {
    let counts = FilterCounts::of(&visit.library, criteria, found);
    let links = FilterLinks { screen, criteria };
    html! {
        details #filters .sidebar data-live {
            summary { "Filters" span.faint { (summary(criteria)) } }
            nav aria-label="Filters" {
                h2 { "Projects" }
                (links.projects(&counts))
                h2 { "Only" }
                (links.marks(&counts))
                h2 { "Status" }
                (links.standings(&counts))
                form action=(screen) {
                    label { "Tag" input name="tag" list="tags" value=(criteria.tag) placeholder="any" autocomplete="off"; }
                    (hidden_inputs(criteria, &["tag"]))
                    (suggestions("tags", &facets::tags(&visit.library)))
                }
                details #views open[screen != "notes"] {
                    summary { "Other views" }
                    ul {
                        @for (view, name) in VIEWS {
                            li { a href=(address::with(view, criteria)) aria-current=[(view == screen).then_some("page")] { (name) } }
                        }
                    }
                }
            }
        }
    }
}

/// Names the filters that are set, for a screen that is too narrow to show them all.
fn summary(criteria: &Criteria) -> String {
    let standing = match criteria.standing {
        Standings::InUse => "",
        Standings::All => "Any status",
        Standings::Only(standing) => cards::standing_name(standing),
    };
    let global = if criteria.global {
        "For every project"
    } else {
        ""
    };
    let parts = [
        criteria.project.as_str(),
        global,
        criteria.only.map_or("", cards::mark_name),
        standing,
        &criteria.tag,
    ];
    let set = parts.into_iter().filter(|part| !part.is_empty());
    set.map(|part| format!(" · {}", text::shorten(part, PROJECT_CHARS)))
        .collect()
}

struct FilterLinks<'a> {
    screen: &'a str,
    criteria: &'a Criteria,
}

impl FilterLinks<'_> {
    /// Renders a link to the screen with the criteria as `change` leaves them.
    fn link(
        &self,
        name: &str,
        count: usize,
        is_current: bool,
        change: impl FnOnce(&mut Criteria),
    ) -> Markup {
        let mut changed = self.criteria.clone();
        change(&mut changed);
        html! {
            a href=(address::with(self.screen, changed)) aria-current=[is_current.then_some("true")] {
                span { (text::shorten(name, PROJECT_CHARS)) } " " span.number { (count) }
            }
        }
    }

    fn projects(&self, counts: &FilterCounts) -> Markup {
        let place = |name: &str, count, project: &str, global| {
            let is_current = self.criteria.project.to_lowercase() == project.to_lowercase()
                && self.criteria.global == global;
            let link = self.link(name, count, is_current, |it| {
                (it.project, it.global) = (project.into(), global)
            });
            (is_current, link)
        };
        let mut links = vec![
            place("All", counts.in_any_place, "", false),
            place("For every project", counts.global, "", true),
        ];
        let fixed = links.len();
        links.extend(
            counts
                .projects
                .iter()
                .map(|(name, count)| place(name, *count, name, false)),
        );
        // The chosen project stays in sight, even if it has no match or comes late in the list.
        match links.iter().position(|(is_current, _)| *is_current) {
            Some(position) if position >= fixed + SHOWN_PROJECTS => {
                links[fixed..=position].rotate_right(1)
            }
            Some(_) => {}
            None => links.insert(
                fixed,
                place(
                    &self.criteria.project,
                    0,
                    &self.criteria.project,
                    self.criteria.global,
                ),
            ),
        }
        folded_list(
            fixed + SHOWN_PROJECTS,
            &Vec::from_iter(links.into_iter().map(|(_, link)| link)),
        )
    }

    fn marks(&self, counts: &FilterCounts) -> Markup {
        html! {
            ul {
                @for (&mark, count) in Mark::VARIANTS.iter().zip(counts.marks) {
                    @let is_on = self.criteria.only == Some(mark);
                    li title=(cards::mark_meaning(mark)) {
                        (self.link(cards::mark_name(mark), count, is_on, |it| it.only = (!is_on).then_some(mark)))
                    }
                }
            }
        }
    }

    fn standings(&self, counts: &FilterCounts) -> Markup {
        let mut standings = counts.standings.clone();
        standings.entry(Standing::Live).or_default();
        if let Standings::Only(chosen) = self.criteria.standing {
            standings.entry(chosen).or_default();
        }
        let link = |name, count, filter| {
            self.link(name, count, self.criteria.standing == filter, |it| {
                it.standing = filter
            })
        };
        html! {
            ul {
                @for (&standing, &count) in &standings {
                    @let filter = if standing == Standing::Live { Standings::InUse } else { Standings::Only(standing) };
                    li { (link(cards::standing_name(standing), count, filter)) }
                }
                li { (link("Any status", standings.values().sum(), Standings::All)) }
            }
        }
    }
}

/// Renders the placeholder for when no note matches, with a suggested next step.
pub fn no_matches(visit: &PageContext<'_>, screen: &str, criteria: &Criteria) -> Markup {
    if visit.library.index.cards().is_empty() {
        return empty(
            "No notes yet",
            &html! {
                "A note is written when you correct your agent, once this has set it up: " (visit.command("install"))
                br; "To start from your past sessions: " (visit.command("learn"))
            },
        );
    }
    let everywhere = Criteria {
        words: criteria.words.clone(),
        standing: Standings::All,
        ..Criteria::default()
    };
    empty(
        "No note matches",
        &html! {
            "Try fewer words or filters"
            @if everywhere != *criteria {
                ", or " a href=(address::with(screen, everywhere)) { "look among all notes" } ", the held and the retired too"
            }
            "."
        },
    )
}
