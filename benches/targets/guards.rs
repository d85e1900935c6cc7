//! The hook that runs before each tool, on a usual knowledge base and on a large one.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::inputs;
use super::measure::{Home, Report, Target, Usage, compare, once};

/// All of them apply in the session's project. Half are for commands, and half for edits.
pub fn write_guards(home: &Home, count: usize) -> Result<()> {
    for number in 0..count {
        let patterns = match number % 4 {
            0 => format!("command: ['git push --force{number}*', 'git reset r{number}']"),
            1 => format!("command: ['tool{number} install']"),
            2 => format!("path: ['**/*.generated{number}.{{ts,js}}']"),
            _ => format!("path: ['*.ts']\n  text: ['\\bconsole\\.log{number}\\(']"),
        };
        let note = format!("---\nrule: Keep to way {number}\nguard:\n  {patterns}\n---\n");
        fs::write(
            home.path(&format!(".learnings/documents/guard{number}.md")),
            note,
        )?;
    }
    Ok(())
}

fn hook(home: &Home, event: &str, tool: &str, input: &Value) -> Result<Usage> {
    let file = home.path("payload.json");
    let payload = json!({"hook_event_name": event, "session_id": "1", "cwd": "/srv/project7", "tool_name": tool, "tool_input": input});
    fs::write(&file, payload.to_string())?;
    once(home.command(&["hook"]).stdin(fs::File::open(&file)?))
}

pub fn guards(home: &Home, scale: usize, report: &mut Report) -> Result<()> {
    if scale > 1 {
        return Ok(());
    }
    for (notes, guards, limit) in [(300, 50, 4.0), (10_000, 200, 5.0)] {
        home.reset()?;
        tool_calls(home, notes, guards, limit, report)?;
    }
    Ok(())
}

fn tool_calls(
    home: &Home,
    notes: usize,
    guards: usize,
    limit: f64,
    report: &mut Report,
) -> Result<()> {
    inputs::notes(&home.path(".learnings/documents"), notes - guards)?;
    write_guards(home, guards)?;
    once(&mut home.command(&["notes", "reindex"]))?;
    hook(home, "SessionStart", "", &Value::Null)?;
    let record = home.path(".reflect/status/1.json");
    let after_start = fs::read(&record)?;

    let line = |last: &str| json!({"command": format!("cd web && git add -A && git commit -m \"$(cat <<'END'\nAdd a picker\nEND\n)\" 2>&1 | tail -5 && {last}")});
    let edit = json!({"file_path": "/srv/project7/web/src/app.ts", "old_string": "a", "new_string": "const total = sum(items);\n".repeat(40)});
    let (usual, huge) = (Target::AtMost(limit), Target::None);
    for (name, tool, input, is_denied, target) in [
        (
            "a command that passes",
            "Bash",
            line("git push"),
            false,
            usual,
        ),
        ("an edit that passes", "Edit", edit, false, usual),
        (
            "a command that is denied",
            "Bash",
            line("tool1 install"),
            true,
            usual,
        ),
        (
            "a command of 1 MB",
            "Bash",
            line(&"x ".repeat(1 << 19)),
            false,
            huge,
        ),
        (
            "a command nested 9000 deep",
            "Bash",
            line(&"$(".repeat(9000)),
            false,
            huge,
        ),
    ] {
        if matches!(target, Target::None) && notes < 1000 {
            continue;
        }
        // Each call is the first after the start.
        let ours = || {
            let usage = hook(home, "PreToolUse", tool, &input)?;
            let was_denied = fs::read(&record)? != after_start;
            if was_denied {
                fs::write(&record, &after_start)?;
            }
            ensure!(was_denied == is_denied, "{name} got the wrong verdict");
            Ok(usage)
        };
        let (ours, baseline) = compare(101, ours, || once(&mut Command::new("/usr/bin/true")))?;
        let name = format!("Hook before a tool call, {notes} notes: {name}");
        report.row(&name, ours, "`/usr/bin/true`", baseline, target, None);
    }
    Ok(())
}
