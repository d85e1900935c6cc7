//! The `cost` command, which reports spending or the state of the quota gate.

mod piped;
mod terminal;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::screen::Screen;
use super::{Context, UsageError};
use crate::drain::report::cost::{self, Grouping, Sum};
use crate::drain::report::quota;
use crate::store::State;
use crate::sys::{clock, platform};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  reflect-drain cost --since 7d --by outcome\n  reflect-drain cost --quota"
)]
pub struct CostArgs {
    /// A span such as 12h, 7d or 2w, a number of days, or `all`
    #[arg(long, value_name = "SPAN", default_value = "30d")]
    since: String,
    /// What to sum by; `writer` is the class of the writer's output, and `harness` the agent
    #[arg(long, default_value = "day", ignore_case = true)]
    by: Grouping,
    /// Rows to show, unless by day or as JSON
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: usize,
    /// Mark a row that holds a call of more tokens than this
    #[arg(long, value_name = "N", default_value_t = 5_000_000)]
    outlier_tokens: u64,
    /// Show the quota gate instead
    #[arg(long)]
    quota: bool,
    /// Read another state folder
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
}

impl CostArgs {
    /// The most groups to show: every day when grouping by day, and otherwise `--top`.
    fn max_rows(&self) -> usize {
        if self.by == Grouping::Day {
            usize::MAX
        } else {
            self.top
        }
    }

    fn is_outlier(&self, sum: &Sum) -> bool {
        sum.max_run_tokens > self.outlier_tokens
    }
}

pub fn run(arguments: &CostArgs, context: &mut Context) -> Result<()> {
    let app = match &arguments.state_dir {
        Some(folder) => {
            let mut app = context.app();
            app.state = State::at(&platform::absolute(folder));
            app
        }
        None => context.app_with_hub_refreshed(),
    };
    if arguments.quota {
        let draw = if Screen::is_terminal() {
            terminal::draw_quota
        } else {
            piped::draw_quota
        };
        return context.screen.report(&quota::quota(&app)?, draw);
    }
    let span = parse_since(&arguments.since)?;
    let costs = cost::costs(
        &app.config,
        &app.state,
        &app.notebook,
        span,
        arguments.by,
        clock::now(),
    )?;
    let folder = platform::tilde(&app.state.root);
    context.screen.report(&costs, |screen, costs| {
        if Screen::is_terminal() {
            terminal::draw(screen, costs, arguments);
        } else {
            piped::draw(screen, costs, arguments, &folder);
        }
    })
}

/// Parses `--since`. Returns `None` for `all`.
fn parse_since(since: &str) -> Result<Option<Duration>, UsageError> {
    if since.eq_ignore_ascii_case("all") {
        return Ok(None);
    }
    match clock::parse_span(since) {
        Ok(span) => Ok(Some(span)),
        Err(expected) => Err(UsageError(format!("--since: {expected}, or `all`"))),
    }
}
