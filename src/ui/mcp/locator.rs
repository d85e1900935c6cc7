//! Finds the project folder that the MCP server serves. The working directory is not enough, since
//! many agents start the server in the home folder or in `/`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rmcp::{Peer, RoleServer};
use url::Url;

use crate::sys::platform;

const ROOTS_TIMEOUT: Duration = Duration::from_secs(2);

/// What the server knows at startup about the agent's project folder.
pub struct ProjectLocator {
    /// The folder given by `--project`, or else by `CLAUDE_PROJECT_DIR`.
    pub named: Option<PathBuf>,
    pub working_dir: PathBuf,
}

impl ProjectLocator {
    /// Returns the folder that the agent works in: the named folder, or else one of the client's
    /// roots, or else the working directory unless that is the home folder or above it. It is never
    /// `/`.
    pub async fn folder(&self, client: &Peer<RoleServer>) -> Option<PathBuf> {
        let mut folder = self.named.clone();
        if folder.is_none() {
            let roots = roots_of(client).await.unwrap_or_default();
            let around = roots.iter().find(|root| self.working_dir.starts_with(root));
            folder = around.or(roots.first()).cloned();
        }
        if folder.is_none() && !platform::home().starts_with(&self.working_dir) {
            folder = Some(self.working_dir.clone());
        }
        folder.filter(|folder| folder != Path::new("/"))
    }
}

/// Asks the client for its MCP roots, the folders that it has open. They are not cached, since they
/// may change.
#[expect(deprecated, reason = "today's clients have no other way to say")]
async fn roots_of(client: &Peer<RoleServer>) -> Option<Vec<PathBuf>> {
    client.peer_info()?.capabilities.roots.as_ref()?;
    let listed = tokio::time::timeout(ROOTS_TIMEOUT, client.list_roots()).await;
    let mut folders = Vec::new();
    for root in listed.ok()?.ok()?.roots {
        folders.extend(
            Url::parse(&root.uri)
                .ok()
                .and_then(|it| it.to_file_path().ok()),
        );
    }
    Some(folders)
}
