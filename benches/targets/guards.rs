//! The hooks before each tool and at the end of a turn, on a usual knowledge base and on a large one,
//! and `guards replay`.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::inputs;
use super::measure::{Home, Report, Target, Usage, compare, once};

/// All of them apply in the session's project. They are of eight kinds, which between them use every
/// key.
pub fn write_guards(home: &Home, count: usize) -> Result<()> {
    for n in 0..count {
        let keys = match n % 8 {
            0 => format!(
                "command: ['git push --force{n}*', 'git reset r{n}']\n  except: ['git push -n']"
            ),
            1 => format!("command: ['tool{n} install']"),
            2 => format!("path: ['**']\n  branch: ['release{n}/*']"),
            3 => format!("path: ['*.ts']\n  text: ['\\bconsole\\.log{n}\\(']\n  action: mention"),
            4 => format!(
                "command: ['git commit']\n  finish: true\n  edited: ['*.ts']\n  unless_ran: ['{{npm test,check{n}}}']"
            ),
            5 => format!("tool: ['mcp__server{n}__* prod*']\n  action: mention"),
            6 => format!("path: ['db/schema{n}.sql']\n  unless_edited: ['db/migrate/**']"),
            _ => format!("path: ['**/*.generated{n}.{{ts,js}}']\n  except: ['*.md']"),
        };
        let note = format!("---\nrule: Keep to way {n}\nguard:\n  {keys}\n---\n");
        fs::write(
            home.path(&format!(".learnings/documents/guard{n}.md")),
            note,
        )?;
    }
    Ok(())
}

/// Runs a hook as `install` registers it.
fn hook(home: &Home, event: &str, tool: &str, input: &Value) -> Result<Usage> {
    let file = home.path("payload.json");
    let payload =
        json!({"session_id": "1", "cwd": "/srv/project7", "tool_name": tool, "tool_input": input});
    fs::write(&file, payload.to_string())?;
    let mut command = home.command(&["hook", "--harness", "claude", "--event", event]);
    once(command.stdin(fs::File::open(&file)?))
}

pub fn guards(home: &Home, scale: usize, report: &mut Report) -> Result<()> {
    if scale > 1 {
        return Ok(());
    }
    for (notes, guards, limit) in [(300, 50, 4.0), (10_000, 200, 5.0)] {
        home.reset()?;
        hooks(home, notes, guards, limit, report)?;
    }
    home.reset()?;
    replay(home, report)
}

fn hooks(home: &Home, notes: usize, guards: usize, limit: f64, report: &mut Report) -> Result<()> {
    inputs::notes(&home.path(".learnings/documents"), notes - guards)?;
    write_guards(home, guards)?;
    once(&mut home.command(&["notes", "reindex"]))?;

    let line = |last: &str| json!({"command": format!("cd web && git add -A && git commit -m \"$(cat <<'END'\nAdd a picker\nEND\n)\" 2>&1 | tail -5 && {last}")});
    let edit = |text: &str| json!({"file_path": "/srv/project7/web/src/app.ts", "old_string": "a", "new_string": text.repeat(40)});
    let usual_edit = edit("const total = sum(items);\n");
    let (record, log) = (
        home.path(".reflect/status/1.json"),
        home.path(".reflect/logs/guards.log"),
    );
    hook(home, "SessionStart", "", &Value::Null)?;
    hook(home, "PreToolUse", "Edit", &usual_edit)?;
    let all_but_one = Vec::from_iter((5..guards).map(|n| format!("check{n}"))).join("; ");
    hook(home, "PreToolUse", "Bash", &json!({"command": all_but_one}))?;
    let untested = fs::read(&record)?;
    hook(home, "PreToolUse", "Bash", &json!({"command": "npm test"}))?;
    let tested = fs::read(&record)?;

    let (usual, huge) = (Target::AtMost(limit), Target::None);
    #[rustfmt::skip]
    let rows = [
        // name, tool (none at the end of a turn), its input, the record, whether a guard fires
        ("a command that passes",        "Bash", line("git push"),                &tested,   false, usual),
        ("an edit that is recorded",     "Edit", usual_edit.clone(),              &tested,   false, usual),
        ("an edit with a mention",       "Edit", edit("console.log3(total);\n"),  &tested,   true,  usual),
        ("a command that is denied",     "Bash", line("tool1 install"),           &tested,   true,  usual),
        ("a command of 1 MB",            "Bash", line(&"x ".repeat(1 << 19)),     &tested,   false, huge),
        ("a command nested 9000 deep",   "Bash", line(&"$(".repeat(9000)),        &tested,   false, huge),
        ("nothing is owed",              "",     Value::Null,                     &tested,   false, usual),
        ("the agent is sent back",       "",     Value::Null,                     &untested, true,  usual),
    ];
    for (name, tool, input, before, fires, target) in rows {
        if matches!(target, Target::None) && notes < 1000 {
            continue;
        }
        let (event, moment) = match tool {
            "" => ("TurnEnd", "at the end of a turn"),
            _ => ("PreToolUse", "before a tool call"),
        };
        let ours = || {
            fs::write(&record, before)?;
            fs::write(&log, "")?;
            let usage = hook(home, event, tool, &input)?;
            let has_fired = !fs::read(&log)?.is_empty();
            ensure!(has_fired == fires, "{name} got the wrong verdict");
            Ok(usage)
        };
        let (ours, baseline) = compare(101, ours, || once(&mut Command::new("/usr/bin/true")))?;
        let name = format!("Hook {moment}, {notes} notes: {name}");
        report.row(&name, ours, "`/usr/bin/true`", baseline, target, None);
    }
    Ok(())
}

fn replay(home: &Home, report: &mut Report) -> Result<()> {
    const SESSIONS: u64 = 10_000;
    let folder = home.path("past");
    for session in 0..SESSIONS {
        inputs::short_session(&folder.join(format!("{session}.jsonl")), session)?;
    }
    fs::create_dir_all(home.path(".learnings/documents"))?;
    write_guards(home, 50)?;
    let ours = || Ok(once(home.command(&["guards", "replay"]).arg(&folder))?.as_cpu());
    let jq = || {
        let mut command = Command::new("find");
        command
            .arg(&folder)
            .args(["-type", "f", "-exec", "jq", "-c", ".type", "{}", "+"]);
        Ok(once(&mut command)?.as_cpu())
    };
    let (ours, baseline) = compare(3, ours, jq)?;
    let name = format!("`guards replay`, 50 guards and {SESSIONS} sessions");
    report.row(&name, ours, "`jq -c .type`", baseline, Target::None, None);
    Ok(fs::remove_dir_all(folder)?)
}
