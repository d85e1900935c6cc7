//! The environment variables that decide where a writer's requests go, and their overrides for a
//! single call.

use std::collections::BTreeMap;
use std::env;
use std::process::Command;

/// Prefixes of the variables that select a provider, or its region, project, profile or model.
const PROVIDER_STARTS: [&str; 14] = [
    "ANTHROPIC_",
    "CLAUDE_CODE_USE_",
    "CLAUDE_CODE_SKIP_",
    "CLAUDE_CODE_CLIENT_",
    "CLAUDE_CODE_CERT_",
    "AWS_",
    "AZURE_",
    "CLOUD_ML_",
    "CLOUDSDK_",
    "GCLOUD_",
    "GOOGLE_CLOUD_",
    "GOOGLE_APPLICATION_",
    "VERTEX_",
    "OPENAI_BASE_URL",
];

/// Prefixes and suffixes of the variables for the machine's network: proxies, certificates and a
/// local model.
const NETWORK_STARTS: [&str; 2] = ["SSL_CERT_", "OLLAMA_HOST"];
const NETWORK_ENDS: [&str; 4] = ["_PROXY", "_CA_CERTS", "_CA_CERTIFICATE", "_CA_BUNDLE"];

/// Whether the variable holds a writer's credential.
pub fn is_login(variable: &str) -> bool {
    let mut logins = super::all().filter_map(|writer| writer.properties().login);
    logins.any(|login| login.variables.contains(&variable))
}

pub fn chooses_provider(variable: &str) -> bool {
    let name = variable.to_ascii_uppercase();
    !is_login(variable) && PROVIDER_STARTS.iter().any(|start| name.starts_with(start))
}

/// Whether the variable affects where requests go, so that a timer without it would send text
/// elsewhere, or fail.
pub fn is_routing(variable: &str) -> bool {
    let name = variable.to_ascii_uppercase();
    chooses_provider(variable)
        || NETWORK_STARTS.iter().any(|start| name.starts_with(start))
        || NETWORK_ENDS.iter().any(|end| name.ends_with(end))
}

/// The environment overrides for one call. A value of `None` unsets the variable.
#[derive(Default)]
pub struct CallVariables(pub BTreeMap<String, Option<String>>);

impl CallVariables {
    /// Returns the value that the call's program gets for a variable.
    pub fn get(&self, name: &str) -> Option<String> {
        match self.0.get(name) {
            Some(value) => value.clone(),
            None => env::var(name).ok(),
        }
    }

    pub(super) fn apply(&self, command: &mut Command) {
        for (name, value) in &self.0 {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}
