//! Terminal output. Everything that is printed goes through this module, which keeps control
//! characters from a transcript, a note or a model away from the terminal. Colour is added after
//! the text is sanitized.

use std::io::{self, ErrorKind, Write};

use anyhow::Result;
use comfy_table::{CellAlignment, ContentArrangement, Table, presets};
use console::{Style, Term, measure_text_width};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::sys::text;

const DEFAULT_WIDTH: usize = 80;
const MIN_WIDTH: usize = 40;
const MAX_WIDTH: usize = 120;
const NO_BREAK: &str = "\u{a0}";

/// A buffer for a command's stdout, as text or as JSON. Nothing is written until `flush`.
pub struct Screen {
    json: bool,
    out: String,
}

/// The colour or emphasis of a piece of text.
#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Good,
    Note,
    Bad,
    Faint,
    Strong,
}

impl Tone {
    fn paint(self, text: &str) -> String {
        let style = match self {
            Self::Plain => return text.to_owned(),
            Self::Good => Style::new().green(),
            Self::Note => Style::new().yellow(),
            Self::Bad => Style::new().red(),
            Self::Faint => Style::new().dim(),
            Self::Strong => Style::new().bold(),
        };
        style.apply_to(text).to_string()
    }
}

/// Replaces the spaces between backticks with no-break spaces, so that a command is not wrapped and
/// can be pasted. A span too long for `room` is left alone unless it is a `reflect-drain` command.
fn keep_commands_unwrapped(text: &str, room: usize) -> String {
    let mut parts = Vec::new();
    for (position, part) in text.split('`').enumerate() {
        let is_quoted = position % 2 == 1;
        if is_quoted && (part.len() < room || part.starts_with("reflect-drain ")) {
            parts.push(part.replace(' ', NO_BREAK));
        } else {
            parts.push(part.to_owned());
        }
    }
    parts.join("`")
}

pub fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "reflect-drain: {}", text::printable(message));
}

/// Prints one line of progress to stderr.
pub fn progress(line: &str) {
    let _ = writeln!(io::stderr(), "{}", text::one_line(line));
}

/// Returns a progress bar on stderr. It is drawn only if stderr is a terminal.
pub fn progress_bar(total: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template);
    ProgressBar::new(total).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

impl Screen {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            out: String::new(),
        }
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// Whether stdout is a terminal, and not a pipe or a file.
    pub fn is_terminal() -> bool {
        Term::stdout().is_term()
    }

    /// Prints `value` as JSON under `--json`, and otherwise calls `draw` to print it as text.
    pub fn report<T: Serialize + ?Sized>(
        &mut self,
        value: &T,
        draw: impl FnOnce(&mut Self, &T),
    ) -> Result<()> {
        if self.json {
            return self.json(&value);
        }
        draw(self, value);
        Ok(())
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        // JSON escapes only the C0 control characters, so escape the other unprintable ones here.
        for c in serde_json::to_string_pretty(value)?.chars() {
            if text::is_unprintable(c) {
                for unit in c.encode_utf16(&mut [0; 2]) {
                    self.out += &format!("\\u{unit:04x}");
                }
            } else {
                self.out.push(c)
            }
        }
        self.out.push('\n');
        Ok(())
    }

    fn width() -> usize {
        match Term::stdout().size_checked() {
            Some((_, columns)) => usize::from(columns).clamp(MIN_WIDTH, MAX_WIDTH),
            None => DEFAULT_WIDTH,
        }
    }

    /// Prints `text` with no wrapping, colour or added newline, so that it can be copied or piped.
    /// It is still sanitized.
    pub fn verbatim(&mut self, text: &str) {
        self.out += &text::printable(text);
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.toned(Tone::Plain, text);
    }

    pub fn toned(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.out += &tone.paint(&text::printable(text.as_ref()).replace('\n', " "));
        self.out.push('\n');
    }

    pub fn blank(&mut self) {
        self.out.push('\n');
    }

    pub fn paragraph(&mut self, text: impl AsRef<str>) {
        self.labelled(Tone::Plain, "", text);
    }

    pub fn warning(&mut self, text: impl AsRef<str>) {
        self.labelled(Tone::Note, "Warning: ", text);
    }

    /// Prints a faint label of fixed width, with `value` in a column beside it.
    pub fn field(&mut self, label: &str, value: impl AsRef<str>) {
        self.labelled(Tone::Faint, &format!("{label:14}"), value);
    }

    /// Prints `label`, with `text` wrapped beside it. Neither a long word, such as a path, nor a
    /// command is split across lines.
    pub fn labelled(&mut self, tone: Tone, label: &str, text: impl AsRef<str>) {
        let label = text::printable(label);
        let indent = measure_text_width(&label);
        let room = Self::width().saturating_sub(indent).max(20);
        let options = textwrap::Options::new(room)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        let glued = keep_commands_unwrapped(&text::one_line(text.as_ref()), room);
        let wrapped = textwrap::wrap(&glued, options)
            .join(&format!("\n{:indent$}", ""))
            .replace(NO_BREAK, " ");
        self.out += (tone.paint(&label) + &wrapped).trim_end();
        self.out.push('\n');
    }

    /// Prints `text` on one line, between a faint `start` and `end`. On a terminal, `text` is cut so
    /// that the line fits.
    pub fn cut_between(&mut self, start: &str, text: &str, end: &str) {
        let (start, end) = (text::printable(start), text::printable(end));
        let mut text = text::one_line(text);
        if Self::is_terminal() {
            let size = Term::stdout().size_checked();
            let columns = size.map_or(DEFAULT_WIDTH, |(_, columns)| columns.into());
            let taken = measure_text_width(&start) + measure_text_width(&end);
            let room = columns.saturating_sub(taken).max(20);
            text = console::truncate_str(&text, room, "…").into_owned();
        }
        self.out += &(Tone::Faint.paint(&start) + &text);
        if !end.is_empty() {
            self.out += &Tone::Faint.paint(&end);
        }
        self.out.push('\n');
    }

    /// Prints a table. `right` holds the indices of the right-aligned columns, which are those with
    /// numbers. On a terminal, long cells are wrapped to fit.
    pub fn table(
        &mut self,
        header: &[&str],
        right: &[usize],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_header(header);
        for row in rows {
            table.add_row(row.iter().map(|cell| text::one_line(cell)));
        }
        for column in table.column_iter_mut() {
            column.set_padding((0, 2));
            if right.contains(&column.index) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        if Self::is_terminal() {
            table.set_content_arrangement(ContentArrangement::Dynamic);
            table.set_width(Self::width() as u16);
        }
        let mut tone = Tone::Faint;
        for line in table.lines() {
            self.toned(tone, line.trim_end());
            tone = Tone::Plain;
        }
    }

    /// Writes the buffer to stdout. A broken pipe is not an error.
    pub fn flush(&mut self) -> Result<()> {
        let mut stdout = io::stdout().lock();
        let written = stdout.write_all(std::mem::take(&mut self.out).as_bytes());
        match written.and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }
}
