//! Seeded inputs. They are written as streams, since a child's peak memory starts at its parent's.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fastrand::Rng;
use serde_json::{Value, json};

const WORDS: &str = "the a of to and in is that for it with as this on we can now test tests file function handler config value error \
                     cache request build check module path update change commit branch session user index query result type \
                     string option client server parse read write should will need use add remove first then when after before";

/// Each kind of record with its count and mean size in bytes, from 41 public sessions.
const MIX: [(Kind, usize, usize); 7] = [
    (Kind::ToolResult, 3450, 5500),
    (Kind::ToolUse, 3250, 1250),
    (Kind::Progress, 5000, 1200),
    (Kind::Thinking, 700, 3300),
    (Kind::Attachment, 1950, 890),
    (Kind::AgentText, 2200, 1150),
    (Kind::Prompt, 300, 4400),
];
const ENVELOPE_BYTES: usize = 450;

#[derive(Clone, Copy)]
enum Kind {
    ToolResult,
    ToolUse,
    Progress,
    Thinking,
    Attachment,
    AgentText,
    Prompt,
}

fn create(path: &Path) -> Result<BufWriter<File>> {
    path.parent().map(fs::create_dir_all).transpose()?;
    Ok(BufWriter::new(File::create(path)?))
}

fn prose(random: &mut Rng, words: &[&str], bytes: usize) -> String {
    let mut text = String::new();
    while text.len() < bytes {
        text += words[random.usize(..words.len())];
        text += match random.u16(..1500) {
            0 => " because ",
            1..8 => " — ",
            8..40 => ": ",
            40..100 => ".\n",
            100..130 => " \"quoted\" ",
            _ => " ",
        };
    }
    text
}

fn record(kind: Kind, text: &str, id: &str) -> Value {
    let assistant = |block: Value| {
        let usage = json!({"input_tokens": 3, "cache_creation_input_tokens": 1200, "cache_read_input_tokens": 48000, "output_tokens": 210});
        json!({"message": {"model": "claude-sonnet", "id": id, "type": "message", "role": "assistant", "content": [block], "usage": usage}, "type": "assistant"})
    };
    let half = &text[..text.floor_char_boundary(text.len() / 2)];
    match kind {
        Kind::ToolResult => json!({
            "type": "user",
            "message": {"role": "user", "content": [{"tool_use_id": id, "type": "tool_result", "content": half}]},
            "toolUseResult": {"type": "text", "file": {"filePath": "/srv/app/src/main.rs", "content": half}},
        }),
        Kind::ToolUse => assistant(
            json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": text}}),
        ),
        Kind::Progress => {
            json!({"type": "progress", "data": {"type": "bash_progress", "output": text}})
        }
        Kind::Thinking => assistant(json!({"type": "thinking", "thinking": text})),
        Kind::Attachment => {
            json!({"attachment": {"type": "hook_success", "content": text}, "type": "attachment"})
        }
        Kind::AgentText => assistant(json!({"type": "text", "text": half})),
        Kind::Prompt => json!({"type": "user", "message": {"role": "user", "content": text}}),
    }
}

pub fn transcript(path: &Path, bytes: usize, seed: u64) -> Result<()> {
    let (mut file, mut random, mut written) = (create(path)?, Rng::with_seed(seed), 0);
    let words: Vec<_> = WORDS.split_whitespace().collect();
    let pool = prose(&mut random, &words, 1 << 20);
    let kinds: Vec<_> = MIX
        .iter()
        .flat_map(|(kind, count, size)| std::iter::repeat_n((*kind, *size), count / 50))
        .collect();
    while written < bytes {
        let (kind, size) = if written == 0 {
            (Kind::Prompt, 1000)
        } else {
            kinds[random.usize(..kinds.len())]
        };
        let (start, length) = (
            random.usize(..pool.len() / 2),
            random.usize(20..2 * (size - ENVELOPE_BYTES)),
        );
        let text = &pool[pool.floor_char_boundary(start)..pool.floor_char_boundary(start + length)];
        let id = format!("{:036x}", random.u128(..));
        let body = record(kind, text, &id).to_string();
        let line = format!(
            "{{\"parentUuid\":\"{id}\",\"isSidechain\":false,\"userType\":\"external\",\"cwd\":\"/srv/app\",\"sessionId\":\"{seed:036}\",\
             \"version\":\"2.1.358\",\"gitBranch\":\"main\",{},\"uuid\":\"{id}\",\"timestamp\":\"2026-11-03T09:12:05.123Z\"}}\n",
            &body[1..body.len() - 1]
        );
        written += line.len();
        file.write_all(line.as_bytes())?;
    }
    Ok(file.flush()?)
}

/// A session of two prompts, in which the agent runs six shell lines and makes four edits.
pub fn short_session(path: &Path, seed: u64) -> Result<()> {
    let (mut file, mut random) = (create(path)?, Rng::with_seed(seed));
    let words: Vec<_> = WORDS.split_whitespace().collect();
    for step in 0..10 {
        let id = format!("{seed}-{step}");
        let (name, text) = (
            words[random.usize(..words.len())],
            prose(&mut random, &words, 300),
        );
        let (tool, input) = match (step % 5, random.u8(..3)) {
            (1 | 2, _) => (
                "Edit",
                json!({"file_path": format!("/srv/app/src/{name}.ts"), "old_string": name, "new_string": text}),
            ),
            (0, _) => (
                "Bash",
                json!({"command": format!("grep -rn \"{name}\" src | head -{step}")}),
            ),
            (_, 0) => (
                "Bash",
                json!({"command": format!("npm test -- {name} 2>&1 | tail -20")}),
            ),
            (_, 1) => (
                "Bash",
                json!({"command": format!("git diff src/{name}.ts")}),
            ),
            _ => (
                "Bash",
                json!({"command": format!("git add -A && git commit -m \"Change {name} {seed}\"")}),
            ),
        };
        let mut call = record(Kind::ToolUse, "", &id);
        call["message"]["content"][0] =
            json!({"type": "tool_use", "id": id, "name": tool, "input": input});
        let mut records = vec![call, record(Kind::ToolResult, &text, &id)];
        match step % 5 {
            0 => records.insert(0, record(Kind::Prompt, &text, &id)),
            4 => records.push(record(Kind::AgentText, &text, &id)),
            _ => {}
        }
        for mut record in records {
            record["cwd"] = json!("/srv/app");
            record["timestamp"] = json!("2026-11-03T09:12:05.123Z");
            writeln!(file, "{record}")?;
        }
    }
    Ok(file.flush()?)
}

pub fn queue(path: &Path, transcripts: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let mut file = create(&path.with_extension("new"))?;
    for transcript in transcripts {
        let session = transcript.file_stem().unwrap_or_default().to_string_lossy();
        writeln!(
            file,
            "{}",
            json!({"ts": "2026-11-03T09:12:05Z", "session_id": session, "transcript_path": transcript, "trigger": "stop", "cwd": "/srv/app"})
        )?;
    }
    file.flush()?;
    Ok(fs::rename(path.with_extension("new"), path)?)
}

/// reflect's rows, a hundred to a day and ending now. Past ten years they are packed closer at the start.
pub fn ledger(path: &Path, rows: usize) -> Result<()> {
    let (mut file, now) = (create(path)?, chrono::Utc::now());
    for left in (0..rows).rev() {
        let ts = (now - Duration::from_secs(864 * left.min(365_000) as u64))
            .format("%FT%TZ")
            .to_string();
        let (entries, outcome) = if left % 5 == 0 {
            (1, "ok")
        } else {
            (0, "skip_no_signal")
        };
        let (day, tokens) = (&ts[..10], 5250 * entries);
        writeln!(
            file,
            r#"{{"ts": "{ts}", "day": "{day}", "entries": {entries}, "transcript": "/gone/{left}.jsonl", "outcome": "{outcome}", "tokens": {tokens}, "cost_usd": 0, "model": "sonnet"}}"#
        )?;
    }
    Ok(file.flush()?)
}

/// A hundred to a folder, each with nothing to learn and last changed an hour ago.
pub fn quiet_transcripts(root: &Path, count: usize) -> Result<()> {
    for number in 0..count {
        let mut file = create(&root.join(format!(
            "-home-dev-project{}/{number:036}.jsonl",
            number / 100
        )))?;
        writeln!(
            file,
            "{}",
            json!({"type": "user", "message": {"role": "user", "content": "thanks"}})
        )?;
        file.into_inner()?
            .set_modified(SystemTime::now() - Duration::from_secs(3600))?;
    }
    Ok(())
}

/// Each with its sidecar. A tenth are global, and the rest belong to twenty projects.
pub fn notes(folder: &Path, count: usize) -> Result<()> {
    let mut random = Rng::with_seed(1);
    let rare: Vec<_> = (0..3000)
        .map(|_| (0..7).map(|_| random.lowercase()).collect::<String>())
        .collect();
    let common = WORDS
        .split_whitespace()
        .chain(["migration", "lock"])
        .cycle()
        .take(3000);
    let words: Vec<_> = rare.iter().map(String::as_str).chain(common).collect();
    fs::create_dir_all(folder)?;
    for number in 0..count {
        let [title, rule, insight, body] = [50, 130, 130, 400]
            .map(|bytes| json!(prose(&mut random, &words, bytes).replace('\n', " ")));
        let (scope, project, proofs) = (
            if number % 10 == 0 {
                "global"
            } else {
                "project"
            },
            number % 20,
            1 + number % 7,
        );
        let stem = note_stem(number);
        let note = format!(
            "---\ntype: learning\nid: lrn-{stem}\ncreated: 2026-11-03T09:12:05Z\nscope: {scope}\nconfidence_num: 0.8\ntitle: {title}\ntags: [\"style\"]\n\
             key_insight: {insight}\nrule: {rule}\ncategory: \"style\"\nproof_count: {proofs}\nproject_id: project{project}\n---\n\n## Context\n{body}\n"
        );
        fs::write(folder.join(format!("{stem}.md")), note)?;
        fs::write(
            folder.join(format!("{stem}.entities.yaml")),
            "entities: []\n",
        )?;
    }
    Ok(())
}

pub fn note_stem(number: usize) -> String {
    format!("a-note-with-a-name-of-the-usual-length-{number:06x}")
}

pub fn one_turn(path: &Path, text: &str) -> Result<()> {
    let record = serde_json::json!({"type": "user", "message": {"role": "user", "content": text}});
    Ok(std::fs::write(path, format!("{record}\n"))?)
}

/// Sessions that each hold one rule, about things that no other names.
pub fn corrections(folder: &Path, count: usize) -> Result<Vec<PathBuf>> {
    std::fs::create_dir_all(folder)?;
    let mut files = Vec::new();
    for number in 0..count {
        let file = folder.join(format!("{number:036}.jsonl"));
        one_turn(
            &file,
            &format!("Never use library{number} in service{number}."),
        )?;
        files.push(file);
    }
    Ok(files)
}
