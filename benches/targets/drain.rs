//! The drain, and the hooks and commands around it.

use std::fs;
use std::process::{Command, Stdio};

use crate::measure::{Home, Report, Target, Usage, compare, once};
use crate::{inputs, tool};
use anyhow::Result;

const MB: usize = 1_000_000;
const MEMORY_MB: Option<f64> = Some(40.0);

pub fn slice(home: &Home, scale: usize, report: &mut Report) -> Result<()> {
    let file = home.path("session.jsonl");
    inputs::transcript(&file, 100 * MB * scale, 1)?;
    let name = format!("Slicing a transcript of {} MB", 100 * scale);
    let (ours, wc) = compare(
        7,
        || once(home.command(&["slice"]).arg(&file)),
        || once(&mut tool("wc", &["-l"], &file)),
    )?;
    report.row(
        &name,
        ours,
        "`jq -c .type`",
        once(&mut tool("jq", &["-c", ".type"], &file))?,
        Target::AtMost(1.0 / 12.0),
        MEMORY_MB,
    );
    report.row(&name, ours, "`wc -l`", wc, Target::None, None);
    Ok(())
}

pub fn drain(home: &Home, scale: usize, report: &mut Report) -> Result<()> {
    let files = [1, 2, 3].map(|number| home.path(&format!("{number}.jsonl")));
    files
        .iter()
        .zip(1..)
        .try_for_each(|(file, seed)| inputs::transcript(file, 3 * MB * scale / 2, seed))?;
    let ours = || {
        home.reset()?;
        inputs::queue(&home.queue(), files.iter().cloned())?;
        let usage = once(&mut home.command(&[]))?;
        home.expect("ok", 3).map(|()| usage.as_cpu())
    };
    // A drain this short is at the mercy of the disk's last second, so it takes many samples.
    let (ours, jq) = compare(51, ours, || {
        once(Command::new("jq").args(["-c", ".type"]).args(&files)).map(Usage::as_cpu)
    })?;
    report.row(
        &format!("Draining three sessions of {} MB", 1.5 * scale as f64),
        ours,
        "`jq -c .type`",
        jq,
        Target::AtMost(0.4),
        None,
    );
    Ok(())
}

fn against_true(
    report: &mut Report,
    name: &str,
    limit: f64,
    ours: impl FnMut() -> Result<Usage>,
) -> Result<()> {
    let (ours, baseline) = compare(101, ours, || once(&mut Command::new("/usr/bin/true")))?;
    report.row(
        name,
        ours,
        "`/usr/bin/true`",
        baseline,
        Target::AtMost(limit),
        None,
    );
    Ok(())
}

pub fn idle(home: &Home, scale: usize, report: &mut Report) -> Result<()> {
    let rows = 100_000 * scale;
    inputs::ledger(&home.path(".reflect/drain-cost.jsonl"), rows)?;
    against_true(
        report,
        &format!("A run with an empty queue, {rows} ledger rows"),
        5.0,
        || once(&mut home.command(&[])),
    )?;
    inputs::queue(
        &home.queue(),
        (0..5 * scale).map(|number| home.path(&format!("{number}.jsonl"))),
    )?;
    home.debounce()?;
    against_true(
        report,
        &format!(
            "A run that the debounce stops, {} entries queued",
            5 * scale
        ),
        5.0,
        || once(&mut home.command(&[])),
    )?;
    against_true(
        report,
        &format!("`status --line`, {rows} ledger rows"),
        10.0,
        || once(&mut home.command(&["status", "--line"])),
    )?;
    let cost = |since| once(&mut home.command(&["cost", "--since", since]));
    let (month, all) = compare(3, || cost("30d"), || cost("all"))?;
    report.row(
        &format!("`cost --since 30d`, {rows} ledger rows"),
        month,
        "`cost --since all`",
        all,
        Target::AtMost(0.1),
        None,
    );
    Ok(())
}

pub fn ledger(home: &Home, scale: usize, report: &mut Report) -> Result<()> {
    let (empty, rows) = (Home::new(&home.binary)?, 1_000_000 * scale);
    inputs::ledger(&home.path(".reflect/drain-cost.jsonl"), rows)?;
    let run = |home: &Home, seed: &mut u64| {
        *seed += 1;
        let file = home.path(&format!("{seed}.jsonl"));
        inputs::transcript(&file, MB / 10, *seed)?;
        inputs::queue(&home.queue(), [file])?;
        once(&mut home.command(&[]))
    };
    let (mut one, mut other) = (0, 0);
    let (long, short) = compare(15, || run(home, &mut one), || run(&empty, &mut other))?;
    empty.expect("ok", 16)?;
    report.row(
        &format!("Draining one session, {rows} ledger rows"),
        long,
        "an empty ledger",
        short,
        Target::AtMost(2.0),
        MEMORY_MB,
    );
    Ok(())
}

pub fn stale(home: &Home, scale: usize, report: &mut Report) -> Result<()> {
    let clear = |entries: usize| {
        home.reset()?;
        inputs::queue(
            &home.queue(),
            (0..entries)
                .map(|number| home.path(&format!(".claude/projects/gone/{number:036}.jsonl"))),
        )?;
        let usage = once(&mut home.command(&[]))?;
        home.expect("stale", entries).map(|()| usage)
    };
    let (many, few) = compare(3, || clear(10_000 * scale), || clear(1000 * scale))?;
    report.row(
        &format!(
            "Clearing {} entries whose transcripts are gone",
            10_000 * scale
        ),
        many,
        "a tenth as many",
        few,
        Target::AtMost(12.0),
        MEMORY_MB.filter(|_| scale == 1),
    );
    Ok(())
}

/// Every entry gives a note of its own.
pub fn rules(home: &Home, scale: usize, report: &mut Report) -> Result<()> {
    if scale > 1 {
        return Ok(());
    }
    let files = inputs::corrections(&home.path("sessions"), 2000)?;
    let drain = |entries: usize| {
        home.reset()?;
        inputs::queue(&home.queue(), files[..entries].iter().cloned())?;
        // Its progress would be printed into the table.
        let mut run = home.command(&["run", "--writer", "rules"]);
        let usage = once(run.stderr(Stdio::null()))?;
        home.expect("ok", entries)?;
        anyhow::Ok(Usage {
            disk_mb: home.disk_mb()?,
            ..usage
        })
    };
    let (many, few) = compare(3, || drain(2000), || drain(200))?;
    let target = || Target::AtMost(12.0);
    report.row(
        "Draining 2000 sessions with the `rules` writer",
        many,
        "a tenth as many",
        few,
        target(),
        None,
    );
    report.row(
        "Disk used by those 2000 sessions",
        many.as_disk(),
        "a tenth as many",
        few.as_disk(),
        target(),
        None,
    );
    Ok(())
}

/// The largest inputs that are accepted. Each must be dealt with in seconds, under a cap on memory.
pub fn limits(home: &Home, scale: usize, report: &mut Report) -> Result<()> {
    if scale > 1 {
        return Ok(());
    }
    let mut measure = |name: &str, recorded: &str| {
        let usage = once(&mut home.capped_command())?;
        home.expect_in_log(recorded)?;
        report.row(
            name,
            usage,
            "a fixed limit",
            Usage::of_seconds(10.0),
            Target::AtMost(1.0),
            None,
        );
        home.reset()
    };
    for (name, line, recorded) in [
        ("short lines", "x".to_owned(), "limit of"),
        ("long lines", "{".repeat(8000), "no transcript_path"),
        ("one line", "x".repeat((64 << 20) - 1), "no transcript_path"),
    ] {
        let line = line + "\n";
        fs::write(home.queue(), line.repeat((64 << 20) / line.len()))?;
        measure(&format!("A damaged queue of 64 MiB: {name}"), recorded)?;
    }
    for (name, words) in [
        ("prose", "Never use a float. "),
        (
            "text that looks like secrets",
            "key=a1-b2,token:x7Kq2Zp9Vb4Nw8Rj;<a-b>",
        ),
    ] {
        let file = home.path("turn.jsonl");
        inputs::one_turn(&file, &words.repeat(30 * MB / words.len()))?;
        inputs::queue(&home.queue(), [file])?;
        measure(&format!("A single turn of 30 MB: {name}"), "OK turns=")?;
    }
    Ok(())
}

pub fn hook(home: &Home, scale: usize, report: &mut Report) -> Result<()> {
    let (file, payload) = (home.path("session.jsonl"), home.path("payload.json"));
    inputs::transcript(&file, 10 * MB * scale, 1)?;
    let call = |event: &str| {
        let session = format!("{:032x}", fastrand::u128(..));
        fs::write(&payload, serde_json::json!({"hook_event_name": event, "session_id": session, "transcript_path": file, "cwd": home.path("")}).to_string())?;
        once(home.command(&["hook"]).stdin(fs::File::open(&payload)?))
    };
    against_true(
        report,
        &format!(
            "Hook at a session's start, no notes, transcript of {} MB",
            10 * scale
        ),
        10.0,
        || call("SessionStart"),
    )?;
    // The drain that it launches finds the lock taken, so that it does not disturb the next call.
    fs::create_dir_all(home.path(".reflect/drain.lock.d"))?;
    fs::write(
        home.path(".reflect/drain.lock.d/pid"),
        std::process::id().to_string(),
    )?;
    against_true(
        report,
        &format!("Hook at a session's end, transcript of {} MB", 10 * scale),
        10.0,
        || {
            fs::write(home.queue(), "")?;
            let usage = call("SessionEnd");
            std::thread::sleep(std::time::Duration::from_millis(20));
            usage
        },
    )
}

pub fn sweep(home: &Home, scale: usize, report: &mut Report) -> Result<()> {
    let (root, files) = (home.path(".claude/projects"), 10_000 * scale);
    inputs::quiet_transcripts(&root, files)?;
    let (ours, find) = compare(
        7,
        || once(&mut home.command(&["sweep"])),
        || {
            once(
                Command::new("find")
                    .arg(&root)
                    .args(["-name", "*.jsonl", "-mmin", "+10"]),
            )
        },
    )?;
    report.row(
        &format!("Sweeping {files} unchanged transcripts"),
        ours,
        "`find -mmin`",
        find,
        Target::AtMost(5.0),
        None,
    );
    Ok(())
}

pub fn notes(home: &Home, scale: usize, report: &mut Report) -> Result<()> {
    let (folder, payload, count) = (
        home.path(".learnings/documents"),
        home.path("payload.json"),
        10_000 * scale,
    );
    inputs::notes(&folder, count)?;
    fs::write(
        &payload,
        r#"{"hook_event_name":"SessionStart","session_id":"1","cwd":"/srv/project7"}"#,
    )?;
    let grep = || {
        once(&mut tool(
            "grep",
            &["-rl", "--include=*.md", "migration"],
            &folder,
        ))
    };
    let memory = MEMORY_MB.filter(|_| scale == 1);
    let (search, baseline) = compare(
        9,
        || once(&mut home.command(&["notes", "search", "migration", "lock"])),
        grep,
    )?;
    report.row(
        &format!("`notes search`, {count} notes"),
        search,
        "`grep -rl`",
        baseline,
        Target::AtMost(0.5),
        memory,
    );
    let (recall, baseline) = compare(
        9,
        || once(home.command(&["hook"]).stdin(fs::File::open(&payload)?)),
        grep,
    )?;
    anyhow::ensure!(
        fs::read_to_string(home.path(".reflect/status/1.json"))?.contains("lrn-"),
        "nothing was recalled"
    );
    report.row(
        &format!("Hook at a session's start, {count} notes"),
        recall,
        "`grep -rl`",
        baseline,
        Target::AtMost(0.5),
        memory,
    );
    Ok(())
}
