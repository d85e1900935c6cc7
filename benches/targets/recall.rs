//! The hooks that give notes, on a usual knowledge base and on a large one.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use super::guards::write_guards;
use super::inputs;
use super::measure::{Home, Report, Target, Usage, compare, once};

const NOTES: usize = 10_000;
const RULE: &str = "Run each schema migration through make migrate, which takes the advisory lock";
const PROMPT: &str =
    "the schema migration for orders hangs on the advisory lock, can you run it again";

/// A knowledge base, and a session in one of its projects.
struct Session<'a> {
    home: &'a Home,
    /// What the session has after its start.
    context: Vec<u8>,
}

impl<'a> Session<'a> {
    fn start(home: &'a Home, notes: usize, guards: usize) -> Result<Self> {
        let folder = home.path(".learnings/documents");
        inputs::notes(&folder, notes - guards)?;
        write_guards(home, guards)?;
        // It is the last that a start would give.
        let wanted =
            format!("---\ntype: learning\ntitle: {RULE}\nrule: {RULE}\nconfidence: low\n---\n");
        fs::write(folder.join("wanted.md"), wanted)?;
        once(&mut home.command(&["notes", "reindex"]))?;
        hook(home, "SessionStart")?;
        let context = fs::read(home.path(".reflect/status/1.json"))?;
        Ok(Self { home, context })
    }

    /// Each prompt is the first after the start, and must be given its note.
    fn prompt(&self) -> Result<Usage> {
        let file = self.home.path(".reflect/status/1.json");
        fs::write(&file, &self.context)?;
        let usage = hook(self.home, "UserPromptSubmit")?;
        ensure!(
            fs::read_to_string(file)?.contains(RULE),
            "the prompt got no note"
        );
        Ok(usage)
    }
}

fn hook(home: &Home, event: &str) -> Result<Usage> {
    let file = home.path("payload.json");
    let payload = json!({"hook_event_name": event, "session_id": "1", "cwd": "/srv/project7", "prompt": PROMPT});
    fs::write(&file, payload.to_string())?;
    once(home.command(&["hook"]).stdin(fs::File::open(&file)?))
}

/// Times `ours` in turn with `/usr/bin/true`, and reports a row whose ratio may be at most `limit`.
fn against_true(
    report: &mut Report,
    name: &str,
    runs: usize,
    limit: f64,
    memory_mb: Option<f64>,
    ours: &dyn Fn() -> Result<Usage>,
) -> Result<()> {
    let (ours, baseline) = compare(runs, ours, || once(&mut Command::new("/usr/bin/true")))?;
    let target = Target::AtMost(limit);
    report.row(name, ours, "`/usr/bin/true`", baseline, target, memory_mb);
    Ok(())
}

/// Times the hooks with as many notes and guards as a person gathers in a year or so.
fn usual_size(home: &Home, report: &mut Report) -> Result<()> {
    let session = Session::start(home, 300, 50)?;
    let mut row = |name: &str, limit, ours: &dyn Fn() -> Result<Usage>| {
        let name = format!("{name}, 300 notes");
        against_true(report, &name, 101, limit, None, ours)
    };
    row("Hook at a session's start", 7.0, &|| {
        fs::remove_file(home.path(".reflect/status/1.json"))?;
        hook(home, "SessionStart")
    })?;
    row("Hook at a prompt, matching by words", 4.0, &|| {
        session.prompt()
    })
}

pub fn recall(home: &Home, scale: usize, report: &mut Report) -> Result<()> {
    if scale > 1 {
        return Ok(());
    }
    usual_size(&Home::new(&home.binary)?, report)?;
    let session = Session::start(home, NOTES, 0)?;
    let larger_home = Home::new(&home.binary)?;
    let larger = Session::start(&larger_home, 10 * NOTES, 0)?;
    let mut row = |name: &str, limit, memory_mb, ours: &dyn Fn() -> Result<Usage>| {
        let name = format!("{name}, {NOTES} notes");
        against_true(report, &name, 51, limit, memory_mb, ours)
    };
    row("Hook at a session's start", 50.0, None, &|| {
        hook(home, "SessionStart")
    })?;
    row("Hook at a prompt, matching by words", 10.0, None, &|| {
        session.prompt()
    })?;
    let (many, few) = compare(51, || larger.prompt(), || session.prompt())?;

    match std::env::var_os("SEARCH_MODEL") {
        Some(folder) => {
            let setting = format!("search_model = {}", json!(fs::canonicalize(folder)?));
            fs::write(home.path(".reflect/drain.toml"), setting)?;
            once(&mut home.command(&["notes", "reindex"]))?;
            let doctor = home.command(&["doctor", "--all"]).output()?;
            let has_vectors = String::from_utf8_lossy(&doctor.stdout).contains("and by meaning");
            ensure!(has_vectors, "SEARCH_MODEL does not hold the model");
            row(
                "Hook at a prompt, matching by meaning",
                70.0,
                Some(100.0),
                &|| session.prompt(),
            )?;
        }
        None => eprintln!("The model is not measured, since SEARCH_MODEL names no folder."),
    }
    let name = format!("Hook at a prompt, matching by words, {} notes", 10 * NOTES);
    report.row(
        &name,
        many,
        "a tenth as many",
        few,
        Target::AtMost(3.0),
        None,
    );
    Ok(())
}
