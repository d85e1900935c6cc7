//! The hook that runs before each tool, on a large knowledge base with many guards.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::inputs;
use super::measure::{Home, Report, Target, Usage, compare, once};

const NOTES: usize = 10_000;
const GUARDS: usize = 200;

/// All of them apply in the session's project. Half are for commands, and half for edits.
fn write_guards(home: &Home) -> Result<()> {
    for number in 0..GUARDS {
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
    inputs::notes(&home.path(".learnings/documents"), NOTES - GUARDS)?;
    write_guards(home)?;
    once(&mut home.command(&["notes", "reindex"]))?;
    hook(home, "SessionStart", "", &Value::Null)?;
    let guarded = home.path(".reflect/contexts/1.guarded");

    let line = |last: &str| json!({"command": format!("cd web && git add -A && git commit -m \"$(cat <<'END'\nAdd a picker\nEND\n)\" 2>&1 | tail -5 && {last}")});
    let edit = json!({"file_path": "/srv/project7/web/src/app.ts", "old_string": "a", "new_string": "const total = sum(items);\n".repeat(40)});
    let (usual, huge) = (Target::AtMost(5.0), Target::None);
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
        // Each call is the first after the start.
        let ours = || {
            let usage = hook(home, "PreToolUse", tool, &input)?;
            let was_denied = fs::remove_file(&guarded).is_ok();
            ensure!(was_denied == is_denied, "{name} got the wrong verdict");
            Ok(usage)
        };
        let (ours, baseline) = compare(101, ours, || once(&mut Command::new("/usr/bin/true")))?;
        let name = format!("Hook before a tool call: {name}");
        report.row(&name, ours, "`/usr/bin/true`", baseline, target, None);
    }
    Ok(())
}
