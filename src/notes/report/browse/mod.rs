//! Views for browsing the notes: filtered lists, pagination, and each note's details.

pub mod criteria;
pub mod detail;
pub mod editable;
pub mod facets;
pub mod graph;
pub mod library;
pub mod lineage;
pub mod snippet;

use super::NoteView;
use crate::notes::index::card::Card;
use crate::notes::report;
use crate::notes::search::terms::Term;
use crate::scrub::Scrubber;
use library::Library;
use snippet::SnippetSpan;

const PAGE_SIZE: usize = 25;

/// One page of a list.
pub struct ListPage<'a, T> {
    pub items: &'a [T],
    /// The page number, counted from 1.
    pub number: usize,
    pub last: usize,
}

impl<'a, T> ListPage<'a, T> {
    /// Returns page `number` of `all`. A number out of range gives the nearest page, since the list
    /// may shrink while the user reads it.
    pub fn of(all: &'a [T], number: usize) -> Self {
        let last = all.len().div_ceil(PAGE_SIZE).max(1);
        let number = number.clamp(1, last);
        Self {
            items: all.chunks(PAGE_SIZE).nth(number - 1).unwrap_or_default(),
            number,
            last,
        }
    }
}

/// A note in a list.
pub struct ListedNote {
    pub note: NoteView,
    pub tags: Vec<String>,
    /// The passage that matches the search. Empty if there was no search.
    pub snippet: Vec<SnippetSpan>,
}

/// Builds a note's list item. `terms` are the search terms for its snippet, and are empty if there
/// was no search.
pub fn listed(scrubber: &Scrubber, library: &Library, card: &Card, terms: &[Term]) -> ListedNote {
    let mut snippet = Vec::new();
    if !terms.is_empty()
        && let Ok(note) = library.index.read(card)
    {
        snippet = snippet::of(&note, terms, scrubber);
    }
    ListedNote {
        note: report::view(scrubber, &library.index, card),
        tags: card.tags().map(str::to_owned).collect(),
        snippet,
    }
}

#[cfg(test)]
mod tests {
    use super::ListPage;

    #[test]
    fn any_number_gives_a_page() {
        for (count, asked, expected) in [
            (0, 1, (1, 1, 0)),
            (25, 2, (1, 1, 25)),
            (26, 0, (1, 2, 25)),
            (26, 2, (2, 2, 1)),
            (26, usize::MAX, (2, 2, 1)),
        ] {
            let all = vec![(); count];
            let page = ListPage::of(&all, asked);
            assert_eq!((page.number, page.last, page.items.len()), expected);
        }
    }
}
