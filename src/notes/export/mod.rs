//! A project's rules as one managed block of a file that its team commits. Every byte outside the
//! block is kept, whatever the file's encoding.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::card::Standing;
use super::coverage::Coverage;
use super::flaw;
use super::index::Index;
use crate::base::platform;
use crate::base::project::Project;
use crate::scrub::Scrubber;

/// Short, since most agents are sent these too.
const BEGIN: &str = "<!-- reflect-drain:begin -->";
const END: &str = "<!-- reflect-drain:end -->";
const HEADING: &str = "Project rules";

/// The project's own confirmed rules as list items: pinned ones first, and otherwise in an order that
/// no proof changes.
pub fn items(index: &Index, project: &Project, scrubber: &Scrubber) -> Result<Vec<String>> {
    let coverage = Coverage::new(index, Some(project));
    let mut items = Vec::new();
    for card in index.cards() {
        if card.standing == Standing::Live && coverage.owns(card) && !card.speculative {
            let rule = index.read(card)?.instruction(scrubber);
            let item = item_of(&rule, [Some(&project.root), card.root()]);
            items.push((!card.pinned, item));
        }
    }
    items.sort();
    items.dedup();
    Ok(items.into_iter().map(|(_, item)| item).collect())
}

/// The item for a note's rule. `roots` are where its project lies, and where it lay.
pub fn item_of(rule: &str, roots: [Option<&Path>; 2]) -> String {
    item(&without_local_paths(rule.to_owned(), roots))
}

pub fn item(rule: &str) -> String {
    format!("- {}", as_text(rule))
}

/// Paths in the project become relative, and those in the home folder start with `~`.
pub fn without_local_paths(mut rule: String, roots: [Option<&Path>; 2]) -> String {
    for root in roots.into_iter().flatten() {
        if root.parent().is_some() && root != platform::home() {
            rule = rule.replace(&format!("{}/", root.display()), "./");
        }
    }
    platform::without_home(&rule)
}

/// Keeps a rule from opening a comment, which would hide the rest of the file, and from importing a
/// file with `@`. Neither can happen inside backticks.
fn as_text(rule: &str) -> String {
    let parts: Vec<_> = rule.split('`').collect();
    let mut escaped = Vec::new();
    for (position, part) in parts.iter().enumerate() {
        let is_code = position % 2 == 1 && position + 1 < parts.len();
        if is_code {
            escaped.push((*part).to_owned());
        } else {
            let part = part.replace("<!--", "&lt;!--").replace(" @", " \\@");
            let opening = if part.starts_with('@') { "\\" } else { "" };
            escaped.push(format!("{opening}{part}"));
        }
    }
    escaped.join("`")
}

pub struct Spliced {
    pub bytes: Vec<u8>,
    /// The items of the old block that the new one does not have.
    pub removed: Vec<String>,
}

/// The file with these items as its block. A file without one gains it at its end, unless there are
/// no items.
pub fn splice(file: &[u8], items: &[String]) -> Result<Spliced> {
    ensure!(!file.contains(&0), "it is not UTF-8 text; save it as UTF-8");
    flaw::check_line_ends(file)?;
    let has_crlf = file.windows(2).any(|pair| pair == b"\r\n");
    let newline = if has_crlf { "\r\n" } else { "\n" };
    let mut inside = String::new();
    if !items.is_empty() {
        inside = format!(
            "## {HEADING}{newline}{newline}{}{newline}",
            items.join(newline)
        );
    }

    let mut bytes = file.to_vec();
    let mut removed = Vec::new();
    if let Some(block) = inside_of_block(file)? {
        for line in String::from_utf8_lossy(&file[block.clone()]).lines() {
            if line.starts_with("- ") && !items.iter().any(|item| item == line) {
                removed.push(line[2..].to_owned());
            }
        }
        bytes.splice(block, inside.bytes());
    } else if !items.is_empty() {
        let gap = match file.last() {
            None => 0,
            Some(b'\n') => 1,
            Some(_) => 2,
        };
        let gap = newline.repeat(gap);
        bytes.extend(format!("{gap}{BEGIN}{newline}{inside}{END}{newline}").bytes());
    }
    Ok(Spliced { bytes, removed })
}

/// What lies between the two marker lines. Markers in a code block are only examples.
fn inside_of_block(file: &[u8]) -> Result<Option<Range<usize>>> {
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
