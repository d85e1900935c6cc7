//! Measures the cascade on a labelled corpus: `cargo run --release --example evaluate -- FOLDER`.
//!
//! `FOLDER/labels.jsonl` has a line for each transcript: its `file` and its `lessons`. A lesson has
//! reached the writer when its `needle` is in the prompt.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

#[derive(Deserialize)]
struct Label {
    file: String,
    lessons: Vec<Lesson>,
}

#[derive(Deserialize)]
struct Lesson {
    line: u64,
    kind: String,
    needle: String,
}

#[derive(Deserialize)]
struct Slice {
    gate: String,
    prompt: String,
    prompt_chars: usize,
    redactions: BTreeMap<String, u64>,
}

/// Where the pieces of the agent's turns begin.
#[derive(Default)]
struct Openings {
    windows: usize,
    inside_a_sentence: usize,
    inside_a_word: usize,
}

impl Openings {
    /// Looks each piece up in the whole dialogue. One that is not found counts as inside a word.
    fn count(&mut self, prompt: &str, dialogue: &str) {
        for line in prompt.lines() {
            let Some(piece) = line.strip_prefix("[agent] ") else {
                continue;
            };
            self.windows += 1;
            let Some(cut) = piece.strip_prefix('…') else {
                continue;
            };
            let (mut follows_a_stop, mut follows_a_gap) = (false, false);
            for (at, _) in dialogue.match_indices(cut.trim_end_matches('…')) {
                let before = &dialogue[..at];
                let stops = ['.', '!', '?', '\n', '。', '！', '？'];
                follows_a_stop |= before.trim_end_matches(' ').ends_with(stops);
                follows_a_gap |= !before.ends_with(|c: char| c.is_ascii_alphanumeric())
                    || !cut.starts_with(|c: char| c.is_ascii_alphanumeric());
            }
            self.inside_a_sentence += usize::from(!follows_a_stop);
            self.inside_a_word += usize::from(!follows_a_gap);
        }
    }
}

fn main() -> Result<ExitCode> {
    let argument = std::env::args().nth(1).context("usage: evaluate FOLDER")?;
    // This program stands in for the binary too, so the two cannot be from different builds.
    if argument == "slice" {
        return Ok(reflect_drain::main());
    }
    let folder = Path::new(&argument);
    let labels =
        std::fs::read_to_string(folder.join("labels.jsonl")).context("cannot read labels.jsonl")?;
    let labels: Vec<Label> =
        serde_json::Deserializer::from_str(labels.trim_start_matches('\u{feff}'))
            .into_iter()
            .collect::<Result<_, _>>()?;
    let (mut reached, mut lessons, mut chars, mut skipped, mut skipped_with_lessons) =
        (0, 0, 0, 0, 0);
    let mut redactions = 0;
    let mut openings = Openings::default();
    for label in &labels {
        let transcript = folder.join(&label.file);
        let whole_dialogue = slice(&transcript, "off")?;
        redactions += whole_dialogue.redactions.values().sum::<u64>();
        let slice = slice(&transcript, "on")?;
        chars += slice.prompt_chars;
        openings.count(&slice.prompt, &whole_dialogue.prompt);
        if slice.gate != "send" {
            println!("skipped {} ({})", label.file, slice.gate);
            skipped += 1;
            skipped_with_lessons += usize::from(!label.lessons.is_empty());
        }
        for lesson in &label.lessons {
            lessons += 1;
            if slice.prompt.contains(&lesson.needle) {
                reached += 1;
            } else {
                println!("missed  {}:{} ({})", label.file, lesson.line, lesson.kind);
            }
        }
    }
    println!("recall           {reached} of {lessons} lessons");
    println!("characters sent  {chars}");
    println!(
        "agent's windows  {}, of which {} begin inside a sentence and {} inside a word",
        openings.windows, openings.inside_a_sentence, openings.inside_a_word
    );
    println!("redactions       {redactions} in the whole dialogue");
    println!(
        "skipped          {skipped} of {} sessions, {skipped_with_lessons} with a lesson",
        labels.len()
    );
    Ok(ExitCode::SUCCESS)
}

fn slice(transcript: &Path, cascade: &str) -> Result<Slice> {
    let home = tempfile::tempdir()?;
    let mut command = Command::new(std::env::current_exe()?);
    command
        .env_clear()
        .env("HOME", home.path())
        .env("REFLECT_DRAIN_CASCADE", cascade)
        .args(["slice", "--json"])
        .arg(transcript);
    if cascade == "off" {
        command.env("REFLECT_DRAIN_MAX_INPUT_CHARS", "2000000");
    }
    let output = command.output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(serde_json::from_slice(&output.stdout)?)
}
