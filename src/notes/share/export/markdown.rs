//! Escapes a rule as Markdown that a formatter leaves alone, and converts it back.

use pulldown_cmark::{Event, Parser, Tag};

use crate::sys::text;

/// Escapes a rule so that a list item renders as exactly that rule. The result opens no comment,
/// which would hide the rest of the file, and imports no file with `@`. Code spans are left as they
/// are.
pub fn escaped(rule: &str) -> String {
    // Prefix a word, so that no rule is parsed as a heading or a code block.
    let inline = format!("x {rule}");
    let mut escaped = String::new();
    let mut done = "x ".len();
    for (event, place) in Parser::new(&inline).into_offset_iter() {
        if matches!(event, Event::Code(_)) {
            push_prose(&mut escaped, &inline[done..place.start]);
            escaped += &inline[place.clone()];
            done = place.end;
        }
    }
    push_prose(&mut escaped, &inline[done..]);
    escaped
}

fn push_prose(escaped: &mut String, prose: &str) {
    for (at, letter) in prose.char_indices() {
        let before = escaped.chars().next_back();
        let after = prose[at + letter.len_utf8()..].chars().next();
        let is_inside_a_word = [before, after]
            .iter()
            .all(|it| it.is_some_and(char::is_alphanumeric));
        let is_a_mark = match letter {
            '\\' | '`' | '*' | '[' => true,
            '_' => !is_inside_a_word,
            '@' => before.is_none_or(char::is_whitespace),
            '&' => after.is_some_and(|it| it.is_ascii_alphabetic() || it == '#'),
            '~' => before.is_none() || before == Some('~') || after == Some('~'),
            '#' | '>' | '+' | '-' => before.is_none(),
            // A numbered list's marker, as in "1. First".
            '.' | ')' => before.is_some() && escaped.bytes().all(|it| it.is_ascii_digit()),
            _ => false,
        };
        if letter == '<' && after.is_some_and(|it| !it.is_whitespace()) {
            *escaped += "&lt;";
            continue;
        }
        if is_a_mark {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
}

/// Returns the rendered text of the Markdown, on one line. Code keeps its backticks.
pub fn rendered_text(markdown: &str) -> String {
    let mut words = String::new();
    for (event, place) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Text(text) | Event::InlineHtml(text) => words += &text,
            Event::Code(_) => words += &markdown[place],
            Event::SoftBreak | Event::HardBreak | Event::Start(Tag::Item) => {
                words.push(' ');
            }
            _ => {}
        }
    }
    text::one_line(&words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_rule_shows_as_itself() {
        let pieces = [
            "a", "7", " ", "_", "*", "`", "\\", "<", "!--", ">", "[", "]", "(", ")", "&", "lt;",
            "#", "-", "+", ".", "@", "~", "=", "é",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let count = random.usize(1..9);
            let rule: String = (0..count).filter_map(|_| random.choice(pieces)).collect();
            let rule = text::one_line(&rule);
            let item = format!("- {}", escaped(&rule));
            assert_eq!(rendered_text(&item), rule, "{item}");
        }
    }
}
