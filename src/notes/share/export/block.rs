//! Reads and replaces the managed block of a rules file. Every byte outside the block is kept,
//! whatever the file's encoding.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use pulldown_cmark::{Event, Parser, Tag};

use super::markdown;
use crate::notes::file::flaw;

/// The block's markers. They are short, since most agents are sent them too.
const BEGIN: &str = "<!-- reflect-drain:begin -->";
const END: &str = "<!-- reflect-drain:end -->";
const HEADING: &str = "## Project rules";
const NOT_UTF8: &str = "it is not UTF-8 text; save it as UTF-8";

/// One top-level item of the managed block: a rule, or anything else that a user has put there.
#[derive(Clone)]
pub struct ExportItem {
    /// The item's Markdown source.
    source: String,
    /// The item's rendered text, without nested items.
    pub words: String,
}

impl ExportItem {
    pub fn of_rule(rule: &str) -> Self {
        Self {
            source: format!("- {}", markdown::escaped(rule)),
            words: rule.to_owned(),
        }
    }

    /// Whether a user has nested items inside this one, such as an exception.
    pub fn has_inner_items(&self) -> bool {
        without_inner_items(&self.source) != self.source
    }

    /// The item's source without the bullet.
    pub fn as_written(&self) -> &str {
        self.source.strip_prefix("- ").unwrap_or(&self.source)
    }
}

/// The items of the file's block; none if it has no block.
pub fn items_in(file: &[u8]) -> Result<Vec<ExportItem>> {
    let Some(block) = block_range(file)? else {
        return Ok(Vec::new());
    };
    let inside = str::from_utf8(&file[block]).ok().context(NOT_UTF8)?;
    flaw::check_conflict(&String::from_utf8_lossy(file))?;
    let mut items = Vec::new();
    let mut end_of_last = 0;
    for (event, place) in Parser::new(inside).into_offset_iter() {
        let source = inside[place.clone()].trim_end();
        let is_top = matches!(event, Event::Start(tag) if !matches!(tag, Tag::List(_)));
        if is_top && place.start >= end_of_last && source != HEADING {
            end_of_last = place.end;
            items.push(ExportItem {
                source: source.replace('\r', ""),
                words: markdown::rendered_text(without_inner_items(source)),
            });
        }
    }
    Ok(items)
}

fn without_inner_items(source: &str) -> &str {
    let events = Parser::new(source).into_offset_iter();
    let mut lists = events.filter(|(event, _)| matches!(event, Event::Start(Tag::List(_))));
    lists
        .nth(1)
        .map_or(source, |(_, inner)| &source[..inner.start])
}

/// Returns the rendered text of each item in the file's block; none if the block is damaged.
pub fn rules_in(file: &[u8]) -> Vec<String> {
    let items = items_in(file).unwrap_or_default();
    items.into_iter().map(|item| item.words).collect()
}

/// Splits a text into the part outside its managed block, and the block's content without its
/// heading.
pub fn split_off_block(text: &str) -> (String, String) {
    let Ok(Some(block)) = block_range(text.as_bytes()) else {
        return (text.to_owned(), String::new());
    };
    let before = text[..block.start].trim_end().trim_end_matches(BEGIN);
    let after = text[block.end..].trim_start().trim_start_matches(END);
    (
        format!("{before}\n{after}"),
        text[block].replacen(HEADING, "", 1),
    )
}

/// Reverses the export's escaping of an item's text. Text that was written by hand is returned
/// unchanged.
pub fn unescaped(text: String) -> String {
    let rule = markdown::rendered_text(&text);
    if markdown::escaped(&rule) == text {
        rule
    } else {
        text
    }
}

/// Returns the file with its block replaced by these items. If there is no block, one is appended.
pub fn with_items(file: &[u8], items: &[ExportItem]) -> Result<Vec<u8>> {
    let has_crlf = file.windows(2).any(|pair| pair == b"\r\n");
    let newline = if has_crlf { "\r\n" } else { "\n" };
    // Formatters want a blank line beside each marker.
    let mut block = String::new();
    if !items.is_empty() {
        block = format!("\n{HEADING}\n");
        let mut follows_a_bullet = false;
        for item in items {
            let is_a_bullet = item.source.starts_with("- ");
            let gap = if is_a_bullet && follows_a_bullet {
                ""
            } else {
                "\n"
            };
            block += &format!("{gap}{}\n", item.source);
            follows_a_bullet = is_a_bullet;
        }
        block.push('\n');
    }

    let mut bytes = file.to_vec();
    if let Some(old) = block_range(file)? {
        bytes.splice(old, block.replace('\n', newline).into_bytes());
    } else {
        let gap = match file.last() {
            None => "",
            Some(b'\n') => "\n",
            Some(_) => "\n\n",
        };
        let addition = format!("{gap}{BEGIN}\n{block}{END}\n");
        bytes.extend(addition.replace('\n', newline).bytes());
    }
    Ok(bytes)
}

/// Returns the byte range between the two marker lines, if there are any. SessionRecords inside a code
/// block are ignored.
fn block_range(file: &[u8]) -> Result<Option<Range<usize>>> {
    ensure!(!file.contains(&0), NOT_UTF8);
    flaw::check_line_ends(file)?;
    let mut markers = Vec::new();
    let mut open_fence = None;
    let mut start = 0;
    for (index, bytes) in file.split_inclusive(|byte| *byte == b'\n').enumerate() {
        let line = String::from_utf8_lossy(bytes);
        let line = line.trim_start_matches('\u{feff}').trim();
        let is_fence = |mark: &&str| line.starts_with(mark) && line.matches(mark).count() == 1;
        match (open_fence, ["```", "~~~"].into_iter().find(is_fence)) {
            (None, Some(mark)) => open_fence = Some((mark, index + 1)),
            (Some((opened_with, _)), Some(mark)) if opened_with == mark => open_fence = None,
            (None, None) if line == BEGIN || line == END => {
                markers.push((line == BEGIN, index + 1, start..start + bytes.len()));
            }
            _ => {}
        }
        start += bytes.len();
    }
    match (&markers[..], open_fence) {
        ([], None) => Ok(None),
        ([], Some((_, line))) => bail!("the code block of line {line} is never closed; close it"),
        ([(true, _, begin), (false, _, end)], _) => Ok(Some(begin.end..end.start)),
        ([.., (_, line, _)], _) => {
            bail!("line {line} is a marker out of place; keep one {BEGIN} and, below it, one {END}")
        }
    }
}
