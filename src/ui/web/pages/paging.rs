//! Splits a list into pages. A screen may have several lists, each with its own field in the query.

use maud::{Markup, html};

use super::address;
use super::layout::PageContext;

const MAIN_KEY: &str = "page";
const MAIN_SIZE: usize = 25;

/// One page of a list.
pub struct ListPage<'a, T> {
    pub items: &'a [T],
    /// The page number, counted from 1.
    pub number: usize,
    last: usize,
    /// The query's field that has the number. Unless it is the main list's, it is also the list's HTML id.
    key: String,
}

impl PageContext<'_> {
    /// Returns the page of the screen's main list that the query asks for.
    pub fn page_of<'a, T>(&self, all: &'a [T]) -> ListPage<'a, T> {
        self.part_of(MAIN_KEY, MAIN_SIZE, all)
    }

    /// Returns the page that the query's field `key` asks for. A number out of range gives the nearest
    /// page, since the list may shrink while the user reads it.
    pub fn part_of<'a, T>(&self, key: &str, size: usize, all: &'a [T]) -> ListPage<'a, T> {
        let asked = self
            .field(key)
            .and_then(|it| it.parse().ok())
            .unwrap_or(1_usize);
        let last = all.len().div_ceil(size).max(1);
        let number = asked.clamp(1, last);
        ListPage {
            items: all.chunks(size).nth(number - 1).unwrap_or_default(),
            number,
            last,
            key: key.to_owned(),
        }
    }

    pub fn pager<T>(&self, page: &ListPage<'_, T>) -> Markup {
        let mut list = address::without(&self.current_url, &[&page.key]);
        if page.key != MAIN_KEY {
            list += &format!("#{}", page.key);
        }
        page.pager(|number, label| {
            let href = address::with(&list, [(&page.key, number)]);
            html! { a.button href=(href) data-next[label == "Next"] { (label) } }
        })
    }
}

impl<T> ListPage<'_, T> {
    /// Renders a pager whose buttons send the form around it to `screen`, and so keep its ticks.
    pub fn pager_in_form(&self, screen: &str) -> Markup {
        self.pager(|number, label| html! {
            button formaction=(screen) name=(self.key) value=(number) data-next[label == "Next"] { (label) }
        })
    }

    fn pager(&self, control: impl Fn(usize, &str) -> Markup) -> Markup {
        let Self { number, last, .. } = *self;
        let is_main = self.key == MAIN_KEY;
        html! {
            @if last > 1 {
                nav.pager id=[is_main.then_some("pager")] data-live[is_main] aria-label={ "Pages: " (self.key) } {
                    @if is_main && number > 2 { (control(1, "First")) }
                    @if number > 1 { (control(number - 1, "Previous")) }
                    span { "Page " (number) " of " (last) }
                    @if number < last { (control(number + 1, "Next")) }
                    @if is_main && number + 1 < last { (control(last, "Last")) }
                }
            }
        }
    }
}
