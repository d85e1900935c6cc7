//! Everything that is printed goes through here, so no control character from a transcript, a
//! note or a model can reach the terminal. Colour is added afterwards.

use std::io::{self, ErrorKind, Write};

use anyhow::Result;
use console::{Alignment, Style, Term, measure_text_width, pad_str, truncate_str};
use serde::Serialize;

use crate::base::text;

const DEFAULT_WIDTH: usize = 80;
const MAX_WIDTH: usize = 120;
const NO_BREAK: &str = "\u{a0}";

pub struct Screen {
    json: bool,
    out: String,
}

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

/// Keeps what stands between backticks on one line, so that it can be pasted.
fn glue_commands(text: &str, room: usize) -> String {
    let glue = |(position, part): (usize, &str)| {
        let is_command =
            position % 2 == 1 && (part.len() < room || part.starts_with("reflect-drain "));
        if is_command {
            part.replace(' ', NO_BREAK)
        } else {
            part.to_owned()
        }
    };
    text.split('`')
        .enumerate()
        .map(glue)
        .collect::<Vec<_>>()
        .join("`")
}

pub fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "reflect-drain: {}", text::printable(message));
}

/// To stderr, for a person to watch.
pub fn progress(line: &str) {
    let _ = writeln!(io::stderr(), "{}", text::one_line(line));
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

    /// Prints `value` under `--json`, and otherwise whatever `draw` does.
    pub fn report<T: Serialize>(
        &mut self,
        value: &T,
        draw: impl FnOnce(&mut Self, &T),
    ) -> Result<()> {
        if self.json {
            return self.json(value);
        }
        draw(self, value);
        Ok(())
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        // JSON itself escapes only the oldest control characters.
        for c in serde_json::to_string_pretty(value)?.chars() {
            if text::is_unprintable(c) {
                self.out += &format!("\\u{:04x}", u32::from(c))
            } else {
                self.out.push(c)
            }
        }
        self.out.push('\n');
        Ok(())
    }

    fn width() -> usize {
        Term::stdout()
            .size_checked()
            .map_or(DEFAULT_WIDTH, |(_, columns)| {
                usize::from(columns).clamp(40, MAX_WIDTH)
            })
    }

    /// As it is, for text that is to be copied or piped.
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

    /// Wraps `text` beside `label`. Neither a long word, such as a path, nor a command is broken.
    pub fn labelled(&mut self, tone: Tone, label: &str, text: impl AsRef<str>) {
        let label = text::printable(label);
        let indent = measure_text_width(&label);
        let room = Self::width().saturating_sub(indent).max(20);
        let options = textwrap::Options::new(room);
        let options = options
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        let glued = glue_commands(&text::one_line(text.as_ref()), room);
        let wrapped = textwrap::wrap(&glued, options)
            .join(&format!("\n{:indent$}", ""))
            .replace(NO_BREAK, " ");
        self.out += (tone.paint(&label) + &wrapped).trim_end();
        self.out.push('\n');
    }

    /// `right` names the columns that hold numbers. On a terminal, the widest column gives way.
    pub fn table(
        &mut self,
        header: &[&str],
        right: &[usize],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        let header = header.iter().map(|name| (*name).to_owned()).collect();
        let rows: Vec<Vec<String>> = [header]
            .into_iter()
            .chain(rows)
            .map(|row: Vec<String>| row.iter().map(|cell| text::one_line(cell)).collect())
            .collect();
        let mut widths = vec![0; rows[0].len()];
        for (width, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
            widths[width] = widths[width].max(measure_text_width(cell));
        }
        let room = if Term::stdout().is_term() {
            Self::width()
        } else {
            usize::MAX
        };
        while widths.iter().map(|width| width + 2).sum::<usize>() - 2 > room
            && let Some(widest) = widths.iter_mut().max().filter(|widest| **widest > 12)
        {
            *widest -= 1;
        }
        for (number, row) in rows.iter().enumerate() {
            let cell = |(column, cell): (usize, &String)| {
                let width = widths[column];
                // The end of a path says more than its start.
                let fitted = match measure_text_width(cell) > width {
                    true if cell.starts_with(['/', '~']) => {
                        truncate_str(&format!("…{}", text::tail(cell, width - 1)), width, "…")
                            .into_owned()
                    }
                    true => truncate_str(cell, width, "…").into_owned(),
                    false => cell.clone(),
                };
                pad_str(
                    &fitted,
                    width,
                    if right.contains(&column) {
                        Alignment::Right
                    } else {
                        Alignment::Left
                    },
                    None,
                )
                .into_owned()
            };
            let line = row
                .iter()
                .enumerate()
                .map(cell)
                .collect::<Vec<_>>()
                .join("  ");
            self.toned(
                if number == 0 {
                    Tone::Faint
                } else {
                    Tone::Plain
                },
                line.trim_end(),
            );
        }
    }

    /// A closed pipe is no error.
    pub fn flush(&mut self) -> Result<()> {
        let mut stdout = io::stdout().lock();
        match stdout
            .write_all(std::mem::take(&mut self.out).as_bytes())
            .and_then(|()| stdout.flush())
        {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }
}
