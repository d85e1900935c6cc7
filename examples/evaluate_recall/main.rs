//! Measures recall on a labelled set: `cargo run --release --example evaluate_recall -- SET [MODEL]`.
//!
//! `SET` is a folder such as `fixtures/recall`, and `MODEL` one that `model fetch` has filled.

mod set;

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

fn main() -> Result<ExitCode> {
    // This program stands in for the binary too, so the two cannot be from different builds.
    if env::var_os(set::AS_BINARY).is_some() {
        return Ok(reflect_drain::main());
    }
    let folder = env::args_os().nth(1);
    let folder = folder.context("usage: evaluate_recall SET [MODEL]")?;
    let mut ways = vec![("words alone", PathBuf::from("off"))];
    if let Some(model) = env::args_os().nth(2) {
        ways.push(("with the model", path::absolute(model)?));
    }

    println!("percent          recall at 3  recall, given  precision, given  none  none, pooled");
    let binary = env::current_exe()?;
    for (name, model) in ways {
        let figures = set::evaluate(&binary, Path::new(&folder), &model, false)?;
        let pooled = set::evaluate(&binary, Path::new(&folder), &model, true)?;
        println!(
            "{name:15}  {:11.1}  {:13.1}  {:16.1}  {:4.1}  {:12.1}",
            figures.recall_at_3,
            figures.recall_given,
            figures.precision_given,
            figures.none_given,
            pooled.none_given
        );
    }
    Ok(ExitCode::SUCCESS)
}
