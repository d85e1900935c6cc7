//! Renders a sentence with the two marks of Markdown that rules have: code spans and bold type.
//!
//! Any other mark stays as it is, since in a rule it is more likely part of a glob or a name.

use std::sync::LazyLock;

use maud::{Markup, html};
use regex::Regex;

use crate::notes::search::typed::TypedSearch;
use crate::sys::text;

const MAX_CHARS: usize = 1000;

/// A code span, or words between `**` that are not a glob such as `**/src/**`.
static MARKED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"`(?<code>[^`]+)`|(?<space>^|[\s(“])\*\*(?<bold>[^*\s/.](?:[^*]*[^*\s/])?)\*\*";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Whether a sentence may be shown with a capital. A path or a setting's name must keep its case.
pub fn starts_with_a_word(sentence: &str) -> bool {
    let first = sentence.split(' ').next().unwrap_or_default();
    let word = first.trim_end_matches([',', ';']);
    word.chars().all(|c| c.is_ascii_alphabetic() || c == '\'')
}

/// Renders a sentence, truncated if it is long.
pub fn prose(sentence: &str) -> Markup {
    with_matches(sentence, &TypedSearch::default())
}

/// Like [`prose`], but highlights what `search` matches.
pub fn with_matches(sentence: &str, search: &TypedSearch) -> Markup {
    let sentence = text::shorten(sentence, MAX_CHARS);
    if sentence.contains("``") || !sentence.contains(['`', '*']) {
        return highlighted(&sentence, search);
    }
    let mut markup = Markup::default();
    let mut end = 0;
    for marked in MARKED.captures_iter(&sentence) {
        let part = html! {
            (highlighted(&sentence[end..marked.get_match().start()], search))
            @if let Some(code) = marked.name("code") {
                code { (highlighted(code.as_str(), search)) }
            } @else {
                (&marked["space"]) b { (with_matches(&marked["bold"], search)) }
            }
        };
        markup.0 += &part.0;
        end = marked.get_match().end();
    }
    markup.0 += &highlighted(&sentence[end..], search).0;
    markup
}

fn highlighted(text: &str, search: &TypedSearch) -> Markup {
    let mut markup = Markup::default();
    let mut end = 0;
    for place in search.places_in(text) {
        markup.0 += &html! { (text[end..place.start]) mark { (text[place.clone()]) } }.0;
        end = place.end;
    }
    markup.0 += &html! { (text[end..]) }.0;
    markup
}

#[cfg(test)]
mod tests {
    use super::prose;

    #[test]
    fn code_and_bold_type_are_rendered_and_globs_are_not() {
        for (sentence, expected) in [
            (
                "**Tests:** run `a <b>`",
                "<b>Tests:</b> run <code>a &lt;b&gt;</code>",
            ),
            ("Use **`pnpm` only**.", "Use <b><code>pnpm</code> only</b>."),
            ("`a **b** c`", "<code>a **b** c</code>"),
            ("src/**/a/**/b and **/x/**", "src/**/a/**/b and **/x/**"),
            (
                "__init__.py, 2 ** 3 ** 4, one `",
                "__init__.py, 2 ** 3 ** 4, one `",
            ),
        ] {
            assert_eq!(prose(sentence).0, expected);
        }
    }
}
