//! Parses a rules file into a sequence of blocks, each with its text on one line.

use std::ops::{Range, RangeInclusive};

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::sections::{self, RulesFileSection};
use crate::sys::text;

#[derive(Clone, PartialEq)]
pub enum MarkdownBlockKind {
    Heading(HeadingLevel),
    /// A line that is all in bold or italics.
    Label(Style),
    /// A list item that is only a label for the items after it.
    ItemLabel,
    Opening(String),
    Closing(String),
    Paragraph,
    /// A list item, including its nested items.
    Item,
    /// Code or a table.
    Data,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    BoldItalic,
    Bold,
    Italic,
}

/// One top-level element of a rules file, such as a heading, a paragraph or a list item.
pub struct MarkdownBlock {
    pub kind: MarkdownBlockKind,
    pub words: String,
    /// The block's line numbers, counted from 0.
    pub lines: RangeInclusive<usize>,
}

pub fn of(text: &str) -> Vec<MarkdownBlock> {
    let mut blocks = Vec::new();
    for section in sections::split(text) {
        let (kind, words, line) = match section {
            RulesFileSection::Opening { line, name, words } => {
                (MarkdownBlockKind::Opening(name), words, line)
            }
            RulesFileSection::Closing { line, name } => {
                (MarkdownBlockKind::Closing(name), String::new(), line)
            }
            RulesFileSection::Markdown { first_line, text } => {
                add_markdown(&mut blocks, &text, first_line);
                continue;
            }
        };
        blocks.push(MarkdownBlock {
            kind,
            words,
            lines: line..=line,
        });
    }
    blocks
}

fn add_markdown(blocks: &mut Vec<MarkdownBlock>, markdown: &str, first_line: usize) {
    let line_ends = Vec::from_iter(markdown.match_indices('\n').map(|(at, _)| at));
    let line_at = |offset: usize| first_line + line_ends.partition_point(|end| *end < offset);
    let mut events = Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter();
    let mut end_of_last = 0;
    while let Some((event, place)) = events.next() {
        let Event::Start(tag) = event else { continue };
        if place.start < end_of_last || matches!(tag, Tag::List(_)) {
            continue;
        }
        end_of_last = place.end;
        let mut source = markdown[place.clone()].trim_end();
        let (mut first, last) = (line_at(place.start), line_at(place.start + source.len()));
        let (kind, words) = match tag {
            Tag::Heading { level, .. } => (
                MarkdownBlockKind::Heading(level),
                heading_in(source).to_owned(),
            ),
            Tag::Item => item(flattened(markdown, place, &mut events)),
            Tag::CodeBlock(_) => (MarkdownBlockKind::Data, code_in(source)),
            Tag::Table(_) => (MarkdownBlockKind::Data, source.to_owned()),
            Tag::HtmlBlock if source.trim_start().starts_with("<!--") => continue,
            _ => {
                while let Some((style, words)) = source.lines().next().and_then(label_in) {
                    blocks.push(MarkdownBlock {
                        kind: MarkdownBlockKind::Label(style),
                        words,
                        lines: first..=first,
                    });
                    source = source.split_once('\n').map_or("", |(_, rest)| rest);
                    first += 1;
                }
                let unquoted = source.lines().map(|it| it.trim_start_matches(['>', ' ']));
                (
                    MarkdownBlockKind::Paragraph,
                    Vec::from_iter(unquoted).join(" "),
                )
            }
        };
        if let Some(words) = text::non_empty(text::one_line(&words)) {
            blocks.push(MarkdownBlock {
                kind,
                words,
                lines: first..=last,
            });
        }
    }
}

fn heading_in(source: &str) -> &str {
    match source.rsplit_once('\n') {
        Some((words, _underline)) => words,
        None => {
            let words = source.trim_start_matches([' ', '#']);
            words
                .trim_end_matches('#')
                .strip_suffix(' ')
                .unwrap_or(words)
        }
    }
}

fn code_in(source: &str) -> String {
    let mut lines = Vec::from_iter(source.lines().map(str::trim));
    lines.retain(|line| !line.is_empty() && !line.starts_with("```") && !line.starts_with("~~~"));
    format!("`{}`", lines.join("`, `"))
}

/// Returns the style and text of a line that is all in bold or italics, apart from a final colon.
fn label_in(line: &str) -> Option<(Style, String)> {
    let line = line.trim();
    let marked = line.trim_end_matches(':');
    let opening = marked.len() - marked.trim_start_matches(['*', '_']).len();
    let style = match opening {
        1 => Style::Italic,
        2 => Style::Bold,
        3 => Style::BoldItalic,
        _ => return None,
    };
    let closing: String = marked[..opening].chars().rev().collect();
    let words = marked[opening..].strip_suffix(&closing)?;
    let is_one_span = !words.is_empty() && !words.contains(&closing);
    is_one_span.then(|| (style, format!("{words}{}", &line[marked.len()..])))
}

fn item(words: String) -> (MarkdownBlockKind, String) {
    let words = text::one_line(&words);
    match label_in(&words) {
        Some((_, label)) if label.ends_with(':') || !label.contains(' ') => {
            (MarkdownBlockKind::ItemLabel, label)
        }
        _ if words.ends_with(':') => (MarkdownBlockKind::ItemLabel, words),
        _ => (MarkdownBlockKind::Item, words),
    }
}

/// Flattens the list item that has just started into one text, with each nested list in brackets.
/// It stays one rule, since an inner item may be an exception to the outer one.
fn flattened<'a>(
    markdown: &str,
    item: Range<usize>,
    events: &mut impl Iterator<Item = (Event<'a>, Range<usize>)>,
) -> String {
    let after_bullet = |place: &Range<usize>| {
        let source = &markdown[place.clone()];
        let rest = source
            .trim_start()
            .trim_start_matches(|c: char| !c.is_whitespace());
        place.end - rest.trim_start().len()
    };
    let mut words = String::new();
    let mut done = after_bullet(&item);
    let mut depth = 0;
    let mut is_first = false;
    for (event, place) in events {
        let (until, mark, resume) = match event {
            Event::Start(Tag::List(_)) => {
                depth += 1;
                is_first = true;
                continue;
            }
            Event::Start(Tag::Item) => {
                let mark = if std::mem::take(&mut is_first) {
                    " ("
                } else {
                    "; "
                };
                (place.start, mark, after_bullet(&place))
            }
            Event::End(TagEnd::List(_)) => {
                depth -= 1;
                (place.end, ") ", place.end)
            }
            Event::End(TagEnd::Item) if depth == 0 => break,
            _ => continue,
        };
        words += markdown.get(done..until).unwrap_or_default();
        words.truncate(words.trim_end().len());
        words += mark;
        done = done.max(resume);
    }
    words + markdown.get(done..item.end).unwrap_or_default()
}
