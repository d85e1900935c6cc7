//! Splits a rules file at the tags that people wrap rules in, such as `<important>`. A Markdown
//! parser would take all that follows such a tag for HTML.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

/// HTML tags that have no content and no closing tag.
const VOID_TAGS: [&str; 3] = ["br", "hr", "img"];

static OPENING: LazyLock<Regex> = LazyLock::new(|| regex(r"^\s*<(([A-Za-z][\w-]*)(?:\s[^<>]*)?)>"));
static CLOSING: LazyLock<Regex> = LazyLock::new(|| regex(r"</([A-Za-z][\w-]*)>\s*$"));
static HTML_TITLE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^(\s*)<(?:h([1-6])|summary|b|strong)(?:\s[^<>]*)?>([^<>]+)</\w+>\s*$")
});

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// A stretch of Markdown, or a tag that opens or closes. Lines are counted from 0.
pub enum RulesFileSection {
    /// Markdown text, with its common indentation removed.
    Markdown {
        first_line: usize,
        text: String,
    },
    Opening {
        line: usize,
        name: String,
        words: String,
    },
    Closing {
        line: usize,
        name: String,
    },
}

#[derive(Default)]
struct Splitter {
    sections: Vec<RulesFileSection>,
    lines: Vec<String>,
    first_line: usize,
    /// The least indentation among `lines`.
    indent: Option<usize>,
    open: HashSet<String>,
}

pub fn split(text: &str) -> Vec<RulesFileSection> {
    let mut splitter = Splitter::default();
    // The delimiter that ends the current code block or comment, if inside one.
    let mut awaited = None;
    for (number, line) in text.lines().enumerate() {
        if let Some(end) = awaited {
            awaited.take_if(|_| line.contains(end));
            splitter.add(number, line);
            continue;
        }
        for (start, end) in [("```", "```"), ("~~~", "~~~"), ("<!--", "-->")] {
            let rest = line.trim_start().strip_prefix(start);
            if rest.is_some_and(|rest| !rest.trim_start_matches(['`', '~']).contains(end)) {
                awaited = Some(end);
            }
        }
        splitter.take(number, line);
    }
    splitter.end_markdown();
    splitter.sections
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// Fixes the indentation of items nested under a numbered item. Users indent by two spaces below
/// `1.`, where Markdown needs three.
fn indent_inner_items(lines: &mut [String]) {
    static ITEM: LazyLock<Regex> = LazyLock::new(|| regex(r"^ *[0-9]{1,3}[.)] "));
    // The indentation of the enclosing numbered item, and that of its text.
    let mut outer: Option<(usize, usize)> = None;
    let mut lacking = None;
    for line in lines.iter_mut().filter(|line| !line.trim().is_empty()) {
        let indent = indent_of(line);
        match outer {
            Some((own, wanted)) if indent > own + 1 => {
                let lacking = *lacking.get_or_insert(wanted.saturating_sub(indent));
                line.insert_str(0, &" ".repeat(lacking));
            }
            _ => (outer, lacking) = (ITEM.find(line).map(|it| (indent, it.end())), None),
        }
    }
}

impl Splitter {
    fn take(&mut self, number: usize, mut line: &str) {
        // A tag that is indented further is a part of a list item.
        let is_inner = self.indent.is_some_and(|least| indent_of(line) > least);
        if let Some(title) = HTML_TITLE.captures(line).filter(|_| !is_inner) {
            let markdown = match title.get(2).and_then(|it| it.as_str().parse().ok()) {
                Some(level) => format!("{} {}", "#".repeat(level), &title[3]),
                None => format!("**{}**", title[3].trim()),
            };
            self.end_markdown();
            return self.add(number, &format!("{}{markdown}", &title[1]));
        }
        if let Some(tag) = OPENING.captures(line).filter(|_| !is_inner)
            && !line.contains(&format!("</{}>", &tag[2]))
        {
            let name = tag[2].to_owned();
            self.end_markdown();
            if !VOID_TAGS.contains(&name.as_str()) && !tag[1].ends_with('/') {
                self.open.insert(name.clone());
                let words = tag[1].to_owned();
                self.sections.push(RulesFileSection::Opening {
                    line: number,
                    name,
                    words,
                });
            }
            line = line[tag[0].len()..].trim_start();
        }
        match CLOSING.captures(line) {
            Some(tag)
                if self.open.contains(&tag[1]) && !line.contains(&format!("<{}", &tag[1])) =>
            {
                self.add(number, &line[..line.len() - tag[0].len()]);
                self.end_markdown();
                let name = tag[1].to_owned();
                self.sections
                    .push(RulesFileSection::Closing { line: number, name });
            }
            _ => self.add(number, line),
        }
    }

    fn add(&mut self, number: usize, line: &str) {
        if self.lines.is_empty() {
            self.first_line = number;
        }
        if !line.trim().is_empty() {
            self.indent = Some(indent_of(line).min(self.indent.unwrap_or(usize::MAX)));
        }
        self.lines.push(line.to_owned());
    }

    fn end_markdown(&mut self) {
        let mut lines = std::mem::take(&mut self.lines);
        indent_inner_items(&mut lines);
        if let Some(indent) = self.indent.take() {
            let lines = lines
                .iter()
                .map(|line| line.get(indent..).unwrap_or_default());
            self.sections.push(RulesFileSection::Markdown {
                first_line: self.first_line,
                text: Vec::from_iter(lines).join("\n"),
            });
        }
    }
}
