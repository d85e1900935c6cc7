//! Every speed and memory target, beside its baseline from the same run: `cargo bench [-- WORD]`.
//! Needs `jq`, PostgreSQL, and 2 GB free in the temporary folder. `docs/performance.md` has the method.

mod bulk;
mod drain;
mod guards;
mod hub;
mod inputs;
mod measure;
#[allow(dead_code)]
#[path = "../../tests/binary/support/postgres.rs"]
mod postgres;
mod recall;
mod serve;

use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::Result;

use measure::{Home, Report};

/// Given 1 for the usual size, then 10.
type Benchmark = fn(&Home, usize, &mut Report) -> Result<()>;

const BENCHMARKS: [(&str, Benchmark); 15] = [
    ("slice", drain::slice),
    ("drain", drain::drain),
    ("idle", drain::idle),
    ("ledger", drain::ledger),
    ("stale", drain::stale),
    ("rules", drain::rules),
    ("hook", drain::hook),
    ("sweep", drain::sweep),
    ("notes", drain::notes),
    ("bulk", bulk::bulk),
    ("recall", recall::recall),
    ("guards", guards::guards),
    ("serve", serve::serve),
    ("hub", hub::hub),
    // Last, since its inputs raise this process's peak memory, which every later child inherits.
    ("limits", drain::limits),
];

fn main() -> Result<ExitCode> {
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let binary = measure::release_binary()?;
    let mut report = Report::start();
    for (_, benchmark) in BENCHMARKS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        for scale in [1, 10] {
            benchmark(&Home::new(&binary)?, scale, &mut report)?;
        }
    }
    Ok(report.finish())
}

fn tool(program: &str, arguments: &[&str], path: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(arguments).arg(path);
    command
}
