//! The commands that go through many notes, each beside a tenth as many.

use std::fs;

use anyhow::{Result, ensure};

use crate::inputs;
use crate::measure::{Home, Report, Target, Usage, once};

const NOTES: usize = 10_000;
const TRIES: usize = 3;
const COMMANDS: [&str; 6] = ["accept", "list", "tidy", "import", "retire", "undo"];

/// Runs each of [`COMMANDS`] on this many notes, and returns the CPU that it takes.
fn run_each(home: &Home, notes: usize) -> Result<Vec<Usage>> {
    home.reset()?;
    inputs::notes(&home.path(".learnings/review"), notes)?;
    let ids = Vec::from_iter((0..notes).map(|number| format!("lrn-{}", inputs::note_stem(number))));
    let mut rules = String::new();
    for number in 0..notes / 20 {
        rules += &format!("- Never run the migration of table{number} without the lock{number}.\n");
    }
    fs::write(home.path("RULES.md"), rules)?;
    once(&mut home.command(&["notes", "reindex"]))?;

    let count = |folder| fs::read_dir(home.path(folder)).map(Iterator::count);
    let mut usages = Vec::new();
    for name in COMMANDS {
        if name == "undo" {
            ensure!(
                count(".learnings/archived")? == 2 * notes,
                "not every note was retired"
            );
        }
        let mut command = home.command(&["notes", name]);
        match name {
            "accept" | "retire" => command.args(&ids),
            "tidy" => command.arg("--no-writer"),
            "import" => command.arg(home.path("RULES.md")).arg("--global"),
            _ => &mut command,
        };
        nix::unistd::sync();
        usages.push(once(&mut command)?.as_cpu());
    }
    ensure!(
        count(".learnings/documents")? == 2 * notes,
        "not every note came back"
    );
    ensure!(
        count(".learnings/review")? >= notes / 10,
        "not every rule was imported"
    );
    Ok(usages)
}

fn medians(home: &Home, notes: usize) -> Result<Vec<Usage>> {
    let tries: Vec<_> = (0..TRIES)
        .map(|_| run_each(home, notes))
        .collect::<Result<_>>()?;
    let median = |command: usize| {
        let mut usages = Vec::from_iter(tries.iter().map(|usages| usages[command]));
        usages.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        usages[TRIES / 2]
    };
    Ok((0..COMMANDS.len()).map(median).collect())
}

pub fn bulk(home: &Home, scale: usize, report: &mut Report) -> Result<()> {
    if scale > 1 {
        return Ok(());
    }
    let (many, few) = (medians(home, NOTES)?, medians(home, NOTES / 10)?);
    for (name, (many, few)) in COMMANDS.into_iter().zip(many.into_iter().zip(few)) {
        let name = format!("`notes {name}`, {NOTES} notes");
        report.row(
            &name,
            many,
            "a tenth as many",
            few,
            Target::AtMost(12.0),
            None,
        );
    }
    Ok(())
}
