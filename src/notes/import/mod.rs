//! Reads rules that are kept elsewhere: an agent's own memory, with one fact in each file, or a
//! rules file such as `AGENTS.md`, with one in each list item or paragraph.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag};
use serde_json::Value;

use super::draft::SENTENCE_CHARS;
use super::{flaw, note, sameness, yaml};
use crate::base::{disk, lenient, text};
use crate::cascade::cut;
use crate::model::lesson::Lesson;
use crate::scrub::Scrubber;
use crate::scrub::tags::PRIVATE_PLACEHOLDER;

/// More than a person could review.
const MAX_RULES: usize = 500;

#[rustfmt::skip]
const PLAIN_HEADINGS: [&str; 8] = [
    "rules", "project", "general", "guidelines", "conventions", "instructions", "notes", "other",
];

/// The lessons of a file, or of a folder's Markdown files, each with its file.
pub fn read(path: &Path, scrubber: &Scrubber) -> Result<Vec<(PathBuf, Lesson)>> {
    ensure!(path.exists(), "there is no {}", path.display());
    let mut files = vec![path.to_owned()];
    if path.is_dir() {
        files = disk::list(path)?.iter().map(|file| file.path()).collect();
        files.retain(|file| {
            let ending = file.extension().unwrap_or_default().to_ascii_lowercase();
            file.is_file() && (ending == "md" || ending == "mdc")
        });
        files.sort();
    }
    let mut lessons = Vec::new();
    for file in files {
        let text = note::read_text(&file)?;
        let found = lessons_in(&text, scrubber).with_context(|| file.display().to_string())?;
        lessons.extend(found.into_iter().map(|lesson| (file.clone(), lesson)));
        ensure!(
            lessons.len() <= MAX_RULES,
            "{} has more than the limit of {MAX_RULES} rules; import a part at a time",
            path.display()
        );
    }
    Ok(lessons)
}

fn lessons_in(text: &str, scrubber: &Scrubber) -> Result<Vec<Lesson>> {
    if text::without_bom(text).trim().is_empty() {
        return Ok(Vec::new());
    }
    flaw::check_text(text)?;
    flaw::check_line_ends(text.as_bytes())?;
    let (front, body_start) = note::split(text)?;
    let keys = match front {
        Some(front) => yaml::keys(text, front)?,
        None => serde_json::Map::new(),
    };
    // Before it is taken apart, since a private span or a key may run across several items.
    let body = scrubber.clean(&text[body_start..]);
    let word = |key| keys.get(key).and_then(Value::as_str);
    if let (Some(_), Some(description)) = (word("name"), word("description")) {
        return Ok(within_limit(vec![memory(description, &body)]));
    }
    let mut lessons = rules_in(&body);
    if let Some(globs) = keys.get("paths").or_else(|| keys.get("globs")) {
        let globs = lenient::texts(globs)?.join(", ");
        for lesson in lessons.iter_mut().filter(|_| !globs.is_empty()) {
            // The rule is all that an agent is told, so it must say where it holds.
            lesson.rule = format!("In {globs}: {}", lesson.rule);
        }
    }
    Ok(within_limit(lessons))
}

/// Splits a rule that is too long between its sentences, since a note would lose its end.
fn within_limit(lessons: Vec<Lesson>) -> Vec<Lesson> {
    let mut short = Vec::new();
    for lesson in lessons {
        let mut rest = lesson.rule.as_str();
        while !rest.is_empty() {
            let part = cut::head(rest, SENTENCE_CHARS);
            let mut piece = Lesson {
                rule: part.to_owned(),
                ..lesson.clone()
            };
            if rest.len() < lesson.rule.len() {
                piece.title = Lesson::of_rule(part).title;
            }
            short.push(piece);
            rest = rest[part.len()..].trim_start();
        }
    }
    short
}

/// A memory opens with its fact, and goes on to say why.
fn memory(description: &str, body: &str) -> Lesson {
    let is_fact = |line: &&str| !line.trim_start_matches('*').starts_with("Why:");
    let mut fact: Vec<_> = body.lines().take_while(is_fact).collect();
    fact.retain(|line| !line.starts_with('#'));
    let fact = text::non_empty(text::one_line(&fact.join(" ")));
    Lesson {
        title: Lesson::of_rule(description).title,
        rule: fact.unwrap_or_else(|| text::one_line(description)),
        body: body.to_owned(),
        ..Lesson::default()
    }
}

/// What stands at the top level of a Markdown text, on one line.
enum Block {
    Heading(HeadingLevel, String),
    Paragraph(String),
    Item(String),
    Code(String),
}

fn blocks(markdown: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut end_of_last = 0;
    for (event, place) in Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter() {
        let Event::Start(tag) = event else { continue };
        if place.start < end_of_last || matches!(tag, Tag::List(_)) {
            continue;
        }
        end_of_last = place.end;
        let line = text::one_line(&markdown[place.clone()]);
        match tag {
            Tag::Heading { level, .. } => {
                blocks.push(Block::Heading(
                    level,
                    line.trim_matches(['#', '=', '-', ' ']).into(),
                ));
            }
            Tag::Paragraph => blocks.push(Block::Paragraph(line)),
            Tag::BlockQuote(_) => {
                let words: Vec<_> = line.split(' ').filter(|word| *word != ">").collect();
                blocks.push(Block::Paragraph(words.join(" ")));
            }
            Tag::Item => blocks.extend(line.split_once(' ').map(|(_, it)| Block::Item(it.into()))),
            Tag::CodeBlock(_) => {
                let mut lines: Vec<_> = markdown[place].lines().map(str::trim).collect();
                lines.retain(|line| !line.is_empty() && !line.starts_with("```"));
                blocks.push(Block::Code(lines.join("`, `")));
            }
            _ => {}
        }
    }
    blocks
}

/// A rule for each list item and paragraph. Each carries its headings and the words that lead up to
/// it, without which it may say the opposite.
fn rules_in(markdown: &str) -> Vec<Lesson> {
    let mut lessons = Vec::new();
    let mut headings: Vec<(HeadingLevel, String)> = Vec::new();
    let mut lead_in = String::new();
    for block in blocks(markdown) {
        let rule = match block {
            Block::Heading(level, words) => {
                lead_in.clear();
                headings.retain(|(outer, _)| *outer < level);
                if qualifies_its_rules(level, &words) {
                    headings.push((level, format!("{}: ", words.trim_end_matches(':'))));
                }
                continue;
            }
            Block::Paragraph(words) if words.trim_end_matches('*').ends_with(':') => {
                lead_in = format!("{words} ");
                continue;
            }
            Block::Paragraph(words) => {
                lead_in.clear();
                words
            }
            Block::Item(words) => format!("{lead_in}{words}"),
            Block::Code(lines) if !lead_in.is_empty() => format!("{lead_in}`{lines}`"),
            Block::Code(_) => continue,
        };
        if !only_refers_elsewhere(&rule) {
            let above: String = headings.iter().map(|(_, words)| words.as_str()).collect();
            let rule = rule.replace("\\@", "@").replace("&lt;!--", "<!--");
            lessons.push(Lesson::of_rule(&(above + &rule)));
        }
    }
    lessons
}

/// False for the file's title, and for a heading that says only that rules follow.
fn qualifies_its_rules(level: HeadingLevel, heading: &str) -> bool {
    let is_plain = |word: &str| PLAIN_HEADINGS.contains(&word.to_lowercase().as_str());
    sameness::has_negation(heading)
        || (level != HeadingLevel::H1 && !heading.split(' ').all(is_plain))
}

/// Whether it is a line of a memory's index, an `@` import, or what is left of a private span.
fn only_refers_elsewhere(rule: &str) -> bool {
    (rule.starts_with('[') && rule.contains(".md)"))
        || rule.split(' ').all(|word| word.starts_with('@'))
        || rule == PRIVATE_PLACEHOLDER
}
