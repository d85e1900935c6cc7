//! The `learn` command.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::Args;
use indicatif::ProgressBar;
use serde::Serialize;

use super::screen::{self, Screen, Tone};
use super::{Context, confirm, run};
use crate::app::App;
use crate::drain::gates::hold::Cause;
use crate::drain::learn::{self, Offer};
use crate::drain::summary::{EntryResult, Summary};
use crate::ids::NoteId;
use crate::notes::index::Index;
use crate::store::ledger::outcome::Outcome;
use crate::store::ledger::row::NoteChanges;
use crate::sys::{clock, text};
use crate::ui::job_queue;

const FREE_RESULTS_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Args)]
#[command(after_help = "Examples:\n  reflect-drain learn\n  reflect-drain learn --since 90d --yes")]
pub struct LearnArgs {
    /// How far back to go, such as 12h, 30d or 2w
    #[arg(long, value_name = "SPAN", default_value = "30d", value_parser = clock::parse_span)]
    pub since: Duration,
    /// Approve the price without being asked
    #[arg(long, short)]
    pub yes: bool,
}

/// What `learn --json` prints. Without a run, it is only the offer.
#[derive(Serialize)]
struct LearnReport<'a> {
    #[serde(flatten)]
    offer: &'a Offer,
    #[serde(flatten)]
    run: Option<&'a Summary>,
}

pub fn run(arguments: &LearnArgs, context: &mut Context) -> Result<ExitCode> {
    let mut app = context.app();
    let screen = &mut context.screen;
    let offer = learn::offer(&app, arguments.since)?;
    let may_ask = confirm::can_ask() && !screen.is_json();
    if !screen.is_json() {
        draw_offer(screen, &offer, arguments.since);
        screen.flush()?;
    }
    if offer.sessions == 0 || !(arguments.yes || may_ask) {
        screen.report(
            &LearnReport {
                offer: &offer,
                run: None,
            },
            |_, _| {},
        )?;
        if offer.sessions > 0 {
            bail!("nothing was spent; add `--yes` to approve this price");
        }
        return Ok(ExitCode::SUCCESS);
    }
    if !arguments.yes && !confirm::ask("Learn from them now?")? {
        let period = clock::format_duration(arguments.since);
        screen.paragraph(format!(
            "Nothing was spent. `reflect-drain learn --since {period}` asks again."
        ));
        return Ok(ExitCode::SUCCESS);
    }

    let template = "{bar:20} {pos}/{len} sessions, {msg} ({elapsed}; Ctrl-C stops after this one)";
    let mut arrivals = Arrivals {
        bar: run::ticking_bar(offer.sessions, template),
        screen,
        shown: 0,
        shown_at: Instant::now(),
    };
    let (queue, bar) = (job_queue(&app), arrivals.bar.clone());
    let on_wait = || bar.suspend(|| screen::progress("Waiting for another drain to end."));
    let summary = learn::run(&mut app, queue, &offer, on_wait, &mut |app, progress| {
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
        // With a hub, the results so far are submissions, which the calls' results replace.
        if offer.caps.replaces_daily_caps && arrivals.are_due(progress.results) {
            arrivals.show(app, progress.results);
        }
    })?;
    arrivals.show(&app, &summary.results);
    bar.finish_and_clear();

    let report = LearnReport {
        offer: &offer,
        run: Some(&summary),
    };
    screen.report(&report, |screen, _| draw_summary(screen, &offer, &summary))?;
    if let Some(error) = &summary.error {
        bail!("{error}");
    }
    Ok(if summary.has_failure() {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

fn draw_offer(screen: &mut Screen, offer: &Offer, since: Duration) {
    for reason in &offer.unreadable {
        screen.warning(reason);
    }
    let period = clock::format_duration(since);
    if offer.sessions == 0 {
        return screen.paragraph(format!(
            "No session of the last {period} is left to learn from. `--since` goes further back."
        ));
    }
    let sessions = text::counted(offer.sessions, "session");
    let mut words = format!("{sessions} of the last {period} can be learned from");
    words += &match offer.caps.usd {
        Some(cap) => format!(
            ", for about ${:.2} at list prices. The run stops at ${cap:.2} or {}.",
            offer.estimated_usd,
            text::counted(offer.caps.calls, "call")
        ),
        None => ", with one call each.".into(),
    };
    words += if offer.caps.replaces_daily_caps {
        " Your daily budget is left for new sessions."
    } else {
        " Your hub's budget holds too, and the sessions that do not fit today wait on the hub."
    };
    screen.paragraph(words);
    for destination in &offer.destinations {
        screen.paragraph(format!("An excerpt of each {destination}."));
    }
}

/// Prints the rules above the progress bar, as they are learned.
struct Arrivals<'a> {
    screen: &'a mut Screen,
    bar: ProgressBar,
    /// How many of the run's results have been shown.
    shown: usize,
    shown_at: Instant,
}

impl Arrivals<'_> {
    /// Whether it is time to show the new results. A free writer's come too fast to read the notes for each.
    fn are_due(&self, results: &[EntryResult]) -> bool {
        results.last().is_some_and(|last| last.charged)
            || self.shown_at.elapsed() >= FREE_RESULTS_INTERVAL
    }

    fn show(&mut self, app: &App, results: &[EntryResult]) {
        let usd = results
            .iter()
            .fold(0.0, |sum, result| sum + result.cost_usd);
        self.bar.set_message(format!("${usd:.2}"));
        let new = results.get(self.shown..).unwrap_or_default();
        self.shown = results.len();
        let has_news = |it: &EntryResult| it.outcome.is_failure() || !it.notes.is_empty();
        if self.screen.is_json() || !new.iter().any(has_news) {
            return;
        }
        let index = Index::open_read_only(&app.notebook).ok();
        let rule = |id: &NoteId| {
            let index = index.as_ref()?;
            let card = index.get(id)?;
            let rule = index.instruction(card, &app.scrubber).ok();
            rule.and_then(text::non_empty).or(Some(card.title.clone()))
        };
        for result in new {
            let notes = &result.notes;
            for (tone, label, ids) in [
                (Tone::Good, "learned", &notes.created),
                (Tone::Good, "reworded", &notes.reworded),
                (Tone::Note, "retired", &notes.archived),
                (Tone::Note, "to review", &notes.held),
            ] {
                for rule in ids.iter().filter_map(rule) {
                    let project = result.project.as_ref().map(|name| format!(" ({name})"));
                    let line = rule + &project.unwrap_or_default();
                    self.screen.labelled(tone, &format!("{label:>9}  "), line);
                }
            }
            if result.outcome.is_failure() {
                self.screen
                    .labelled(Tone::Bad, "   failed  ", &result.detail);
                if let Some(fix) = &result.fix {
                    self.screen.labelled(Tone::Faint, "      fix  ", fix);
                }
            }
        }
        let _ = self.bar.suspend(|| self.screen.flush());
        self.shown_at = Instant::now();
    }
}

fn draw_summary(screen: &mut Screen, offer: &Offer, summary: &Summary) {
    let results = &summary.results;
    let count = |list: fn(&NoteChanges) -> &Vec<NoteId>| -> usize {
        results.iter().map(|result| list(&result.notes).len()).sum()
    };
    let learned_from = summary.count(Outcome::is_success);
    screen.blank();
    screen.paragraph(format!(
        "Learned {} from {learned_from} of {}. {}",
        text::counted(count(|notes| &notes.created), "rule"),
        text::counted(offer.sessions, "session"),
        run::cost_sentence(results)
    ));
    let left = offer
        .sessions
        .saturating_sub(learned_from + summary.count(Outcome::is_skip));
    if left > 0 {
        let why = match &summary.stopped {
            Some(hold) if hold.cause == Cause::Interrupted => "Stopped. ".into(),
            Some(hold) if hold.cause != Cause::Fault => format!("Stopped: {}. ", hold.reason),
            _ => String::new(),
        };
        let next = if offer.caps.replaces_daily_caps {
            "Run the same command again to go on."
        } else {
            "Your machines take them from the hub as its budget allows."
        };
        screen.paragraph(format!(
            "{why}{} left. {next}",
            text::counted(left, "session")
        ));
    }
    if count(|notes| &notes.created) > 0 {
        screen
            .paragraph("Your agent gets them from now on. `reflect-drain notes list` shows them.");
    }
    super::notes::draw::held_count(screen, count(|notes| &notes.held), "rule");
}
