//! The `codex` writer: one `codex exec` without tools, under the user's Codex login.

mod probe;
mod provider;
mod reply;
mod restrictions;
mod usage_limits;

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use super::process::{self, Process};
use super::reply::{Fault, OutputClass, Reply};
use super::{Call, Checkup, Login, Metering, RunProgram, Writer, WriterProperties};
use crate::config::{Billing, Price, Settings, WriterKind};
use crate::store::attempt::{Attempt, Spool};
use crate::store::queue::entry::Entry;
use crate::sys::{child, platform};
use probe::{CodexCapabilities, LoggedIn};
use provider::Provider;

const API_KEYS: [&str; 2] = ["CODEX_API_KEY", "OPENAI_API_KEY"];
const FOLDER_VARIABLE: &str = "CODEX_HOME";
const PROBE_DEADLINE: Duration = Duration::from_secs(30);

/// The model family that is used by default. It costs a fifth of the flagship.
const DEFAULT_FAMILY: &str = "sol";

pub struct CodexWriter;

impl Writer for CodexWriter {
    fn properties(&self) -> WriterProperties {
        WriterProperties {
            kind: WriterKind::Codex,
            account: "codex",
            metering: Metering::Estimated(Price::of_codex),
            login: Some(Login {
                variables: &[API_KEYS[0], API_KEYS[1], "CODEX_ACCESS_TOKEN"],
                key_variable: API_KEYS[0],
                saved_quota_readings: usage_limits::readings,
                command: "codex login",
                advice: "run `codex login`",
            }),
            reads_known_notes: true,
            has_tools: false,
        }
    }

    fn program<'a>(&self, settings: &'a Settings) -> Option<&'a str> {
        Some(&settings.codex_bin)
    }

    /// Returns the configured model, or the default family until a call picks a model from it.
    fn model(&self, settings: &Settings) -> String {
        let chosen = settings.codex_model.clone();
        chosen.unwrap_or_else(|| DEFAULT_FAMILY.into())
    }

    fn signature(&self, _settings: &Settings) -> String {
        <&str>::from(self.properties().kind).into()
    }

    fn destination(&self, settings: &Settings) -> String {
        let model = match &settings.codex_model {
            Some(model) => format!("model {model}"),
            None => "its newest Sol model, or your own provider's `model`".into(),
        };
        format!(
            "is sent through your `codex` login to its provider (OpenAI, unless you chose another), {model}"
        )
    }

    fn describe_call(&self, settings: &Settings, _entry: &Entry) -> String {
        format!("{} exec on", settings.codex_bin)
    }

    fn describe_no_output(&self, exit_code: i32, _stderr: &str) -> String {
        format!("codex exec gave no answer (exit={exit_code})")
    }

    fn call(&self, call: &Call<'_>) -> Result<Reply> {
        let ready = match prepare(call) {
            Ok(ready) => ready,
            Err(error) => {
                let fault = match error.downcast_ref::<probe::NoLogin>() {
                    Some(_) => Fault::Auth,
                    None => Fault::Install,
                };
                let detail = format!("{error:#}; nothing was sent");
                return Ok(Reply::failed(fault, OutputClass::Idle, &detail));
            }
        };
        let finished = process::run(Ok(ready.process), call);
        let mut reply = reply::read(call.spool, &finished)?;
        reply.model = Some(ready.model);
        reply.auth_source = Some(ready.login.to_string());
        Ok(reply)
    }

    fn recover(&self, attempt: &Attempt, spool: &Spool) -> Result<Reply> {
        let mut reply = reply::read(spool, &process::interrupted())?;
        // The model was chosen after the attempt was recorded, and may have been the most
        // expensive.
        if attempt.model == DEFAULT_FAMILY {
            reply.model = Some("unknown".into());
        }
        Ok(reply)
    }

    fn check(&self, settings: &Settings, ask: &RunProgram<'_>) -> Option<Checkup> {
        Some(probe::check(settings, ask))
    }
}

struct PreparedCall {
    process: Process,
    model: String,
    login: LoggedIn,
}

/// Probes the installed Codex, and then builds the call. The prompt is not sent before the probe.
fn prepare(call: &Call<'_>) -> Result<PreparedCall> {
    // Build the command first, so that a missing program is reported as such.
    let mut exec = command(call)?;
    let ask = |arguments: &[&str]| match command(call) {
        Ok(mut command) => {
            command.args(arguments);
            child::capture(command, PROBE_DEADLINE, Some(call.lock.flock()))
        }
        Err(error) => (process::not_started(&error), String::new()),
    };
    let provider = Provider::of_profile(&profile_folder(call))?;
    let offer = CodexCapabilities::probe(call.settings, &provider, &ask)?;
    // `codex login status` does not see an API key in an environment variable.
    let has_key = <dyn Writer>::key_in_use(&CodexWriter, call.settings)
        .is_some_and(|key| call.variables.get(key).is_some());
    let login = if has_key {
        LoggedIn::ApiKey
    } else {
        probe::login(call.settings, &provider, &ask)?
    };

    restrictions::apply(&mut exec, &offer, call)?;
    provider.apply(&mut exec);
    exec.arg("-");
    Ok(PreparedCall {
        process: Process {
            command: exec,
            stdin: restrictions::escape_dollars(call.prompt),
        },
        model: offer.model,
        login,
    })
}

/// Builds a `codex` command that runs in an empty folder. The home folder is kept, since a
/// launcher, a keychain or a cloud's login may be there. Codex reads a skill from there only if the
/// prompt names it, which `escape_dollars` prevents.
fn command(call: &Call<'_>) -> Result<Command> {
    let mut command = process::command(&call.settings.codex_bin, call)?;
    command.current_dir(process::work_folder(call.spool));
    // `CODEX_HOME` may be relative, so make it absolute. Set it only if it was set: Codex creates
    // its default folder, but refuses a named folder that is missing.
    if call.variables.get(FOLDER_VARIABLE).is_some() {
        command.env(FOLDER_VARIABLE, profile_folder(call));
    }
    if call.settings.billing == Billing::Subscription {
        for key in API_KEYS {
            command.env_remove(key);
        }
    }
    Ok(command)
}

/// Returns the folder in which Codex keeps its login, settings and sessions.
fn own_folder() -> PathBuf {
    platform::folder_from(FOLDER_VARIABLE, ".codex")
}

/// Returns the folder of the Codex profile that this call uses.
fn profile_folder(call: &Call<'_>) -> PathBuf {
    match call
        .variables
        .get(FOLDER_VARIABLE)
        .filter(|folder| !folder.is_empty())
    {
        Some(folder) => platform::absolute(folder.as_ref()),
        None => platform::home().join(".codex"),
    }
}
