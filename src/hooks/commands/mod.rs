//! `/remember`, `/rules` and `/forget`, which the prompt's hook answers without a model.

mod forget;
mod rules;

use anyhow::{Context, Result};

use super::Hook;
use crate::notes::edit::own_words::{self, RuleExtra};
use crate::notes::for_agents;
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};
use crate::notes::index::database::Database;
use crate::project::Project;
use crate::recall;
use crate::session::harness::commands::{CommandName, TypedCommand};
use crate::session::harness::transcripts;
use crate::session::record::hook_facts::PromptKey;
use crate::sys::text;

/// Returns the reply to a prompt that is one of our commands, or `None` for any other prompt.
pub(super) fn answer(hook: &Hook<'_>, prompt: &str) -> Option<String> {
    if hook.payload.is_from_subagent() {
        return None;
    }
    let (harness, folder) = (hook.harness, hook.payload.folder());
    let command = harness
        .command_settings()
        .find(prompt, &harness.folder(), folder)?;
    let words = carry_out(hook, &command, prompt).unwrap_or_else(|error| {
        let why = hook.app.scrubber.clean(&format!("{error:#}"));
        format!("reflect-drain changed nothing: {why}.")
    });
    hook.log(&format!("answered the command `{}`", command.name));
    Some(harness.answer(&text::printable(&words)).to_string())
}

fn carry_out(hook: &Hook<'_>, command: &TypedCommand, prompt: &str) -> Result<String> {
    keep_from_writer(hook, command, prompt)?;
    hook.app.config.require_valid()?;
    let project = session_project(hook).context("the agent did not say which folder it is in")?;
    match command.name {
        CommandName::Remember => remember(hook, command, project),
        CommandName::Rules => rules::list(hook, command, &project),
        CommandName::Forget => forget::forget(hook, command, &project),
    }
}

/// Records the command in each form that a transcript may keep, so that the drain leaves it out.
fn keep_from_writer(hook: &Hook<'_>, command: &TypedCommand, prompt: &str) -> Result<()> {
    let Some(transcript) = hook.payload.transcript(hook.harness, hook.event) else {
        return Ok(());
    };
    let line = format!("{}{} {}", command.prefix, command.name, command.words);
    let typed = (hook.harness.format().typed_part)(prompt).unwrap_or_default();
    let session = transcripts::guess_session(&transcript);
    hook.app.state.hook_facts.update(&session, |facts| {
        for form in [&line, &typed, &command.words] {
            let key = PromptKey::of(form);
            if !form.is_empty() && !facts.commands.contains(&key) {
                facts.commands.push(key);
            }
        }
    })
}

/// Returns the project whose notes the session gets: the one that it began in, wherever the agent is now.
fn session_project(hook: &Hook<'_>) -> Option<Project> {
    let record = hook.app.state.sessions.get(&hook.session());
    let context = record.and_then(|record| record.context(hook.payload.context_id().ok()?));
    context
        .and_then(|it| it.project)
        .or_else(|| hook.project().cloned())
}

fn remember(hook: &Hook<'_>, command: &TypedCommand, project: Project) -> Result<String> {
    let (app, prefix) = (hook.app, &command.prefix);
    if command.words.is_empty() {
        return Ok(format!(
            "Say what to remember, as in: {prefix}remember Use pnpm, never npm."
        ));
    }
    let added = own_words::add(
        app.editor(),
        &command.words,
        Some(project.clone()),
        RuleExtra::Nothing,
    )?;
    let note = &added.changed.note;
    let mut words = if added.is_new {
        format!("✓ Remembered for {}: {}", project.id, note.rule)
    } else {
        format!("✓ That is a rule already: {}", note.rule)
    };
    words += &match why_not_given(hook, &project) {
        Some(why) => format!("\nThe agent is not given it, since {why}."),
        None => format!(
            "\nIt holds from your next prompt. `{prefix}forget {}` takes it back.",
            note.short_id
        ),
    };
    Ok(words)
}

/// Returns why the agent gets none of the project's rules, if that is so.
fn why_not_given(hook: &Hook<'_>, project: &Project) -> Option<&'static str> {
    if hook.app.exclusion.excludes_project(project) {
        return Some("this project is excluded");
    }
    recall::why_off(&hook.app.config, hook.harness)
}

/// Returns the rules in use that apply in a project, the newest first. An excluded project's are left out,
/// since the agent's own records would keep them.
fn rules_in_use(hook: &Hook<'_>, index: &Index, project: &Project) -> Result<Vec<Card>> {
    let read = |database: &Database| {
        let selection =
            for_agents::sendable(database, Some(project), Standing::Live, &hook.app.exclusion);
        database.cards(&selection.notes)
    };
    let mut cards = index.with_database(read)?;
    cards.sort_by_key(|card| std::cmp::Reverse(card.updated));
    Ok(cards)
}
