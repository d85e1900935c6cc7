//! A Model Context Protocol server on stdin and stdout, for agents that have no hooks.

mod locator;

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::schemars::{self, JsonSchema};
use rmcp::service::ServerInitializeError;
use rmcp::{Peer, RoleServer, ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use serde::Deserialize;

use crate::app::App;
use crate::config::{Config, Flags};
use crate::notes::edit::propose;
use crate::notes::learn::offer::HoldOutcome;
use crate::project::Project;
use crate::recall::on_request;
use crate::scrub::tags;
pub use locator::ProjectLocator;

/// The most notes that one server process may propose, so that an agent in a loop cannot flood the
/// user's review.
const MAX_PROPOSALS: usize = 20;

struct McpServer {
    flags: Flags,
    /// Determines the project. No tool lets the agent choose a different one.
    place: ProjectLocator,
    proposals: AtomicUsize,
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// The task at hand, or a few words about it.
    query: String,
}

#[derive(Deserialize, JsonSchema)]
struct Show {
    /// An id that `search` gave.
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct Propose {
    /// One instruction that will still hold in later sessions.
    rule: String,
    /// The tasks, commands and files that it is about.
    #[serde(default)]
    applies_when: String,
}

/// A tool's result. Both the success and the error are text for the agent.
type McpToolResult = Result<String, String>;

#[tool_router]
impl McpServer {
    /// Find the notes of this project that bear on a task, closest first.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn search(
        &self,
        Parameters(asked): Parameters<Search>,
        client: Peer<RoleServer>,
    ) -> McpToolResult {
        self.run_tool(&client, |app, project| {
            on_request::search(app, project, &asked.query)
        })
        .await
    }

    /// Read one note, with the reasons for its rule.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn show(
        &self,
        Parameters(asked): Parameters<Show>,
        client: Peer<RoleServer>,
    ) -> McpToolResult {
        self.run_tool(&client, |app, project| {
            on_request::show(app, project, &asked.id)
        })
        .await
    }

    /// Propose a rule for this project, as after the user has corrected you. The user must accept it.
    #[tool(annotations(destructive_hint = false, open_world_hint = false))]
    async fn propose(
        &self,
        Parameters(asked): Parameters<Propose>,
        client: Peer<RoleServer>,
    ) -> McpToolResult {
        self.run_tool(&client, |app, project| {
            let project = project.context(on_request::NO_PROJECT_MESSAGE)?;
            ensure!(
                self.proposals.load(Ordering::Relaxed) < MAX_PROPOSALS,
                "a session may propose no more than {MAX_PROPOSALS} notes"
            );
            let answer = match propose::propose(
                app.editor(),
                &app.exclusion,
                project,
                &asked.rule,
                &asked.applies_when,
            )? {
                HoldOutcome::Held(_) => {
                    self.proposals.fetch_add(1, Ordering::Relaxed);
                    "It waits for the user, who can accept it with `reflect-drain notes review`."
                }
                HoldOutcome::InUse => "This rule is known already, so nothing was added.",
                HoldOutcome::AlreadyHeld => {
                    "This rule waits for the user already, and is not in use yet."
                }
                HoldOutcome::Retired => {
                    "This rule was taken out of use, so it was not added. Do not follow it."
                }
            };
            Ok(answer.into())
        })
        .await
    }
}

impl McpServer {
    /// Runs a tool's `work` in the agent's project, then scrubs its result or error and defuses the
    /// tags in it. The settings are loaded for each call, since they may change while the server
    /// runs.
    async fn run_tool(
        &self,
        client: &Peer<RoleServer>,
        work: impl FnOnce(&App, Option<&Project>) -> Result<String>,
    ) -> McpToolResult {
        let folder = self.place.folder(client).await;
        let app = App::new(Config::load(self.flags.clone()));
        // A setting's error may quote a secret's pattern, so the agent gets no details.
        if !app.config.problems.is_empty() || app.settings().disabled {
            return Err("reflect-drain is switched off or has an invalid setting.".into());
        }
        let safe = |text: &str| tags::escape_tags(&app.scrubber.clean(text));
        let project = folder.map(|folder| app.state.repositories.enter_project(&folder));
        match work(&app, project.as_ref()) {
            Ok(text) => Ok(safe(&text)),
            Err(error) => Err(safe(&format!("{error:#}"))),
        }
    }
}

#[tool_handler(
    name = "reflect-drain",
    instructions = "Holds the user's rules for this project, learned in earlier sessions. Search them before you begin a task, and follow them unless the user says otherwise."
)]
impl ServerHandler for McpServer {}

/// Runs the MCP server until the agent closes stdin.
pub fn serve(flags: Flags, place: ProjectLocator) -> Result<()> {
    let server = McpServer {
        flags,
        place,
        proposals: AtomicUsize::new(0),
    };
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build()?;
    let served = runtime.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            Ok(running) => _ = running.waiting().await?,
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    });
    // Do not wait for the runtime's threads: one may still be blocked reading stdin.
    runtime.shutdown_background();
    served
}
