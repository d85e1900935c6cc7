//! The environment of a child process that must not trigger our hooks or reflect's.

use std::process::Command;

use super::{HUB_URL, long_spelling};

/// Sets a child's environment so that our hooks and reflect's do nothing in it, and removes the
/// hub's URL, which holds the password.
pub fn mark_nested(command: &mut Command) {
    command.env_remove(HUB_URL);
    if let Some(long) = long_spelling(HUB_URL) {
        command.env_remove(long);
    }
    for variable in ["REFLECT_NESTED", "REFLECT_DISABLED"] {
        command.env(variable, "1");
        if let Some(long) = long_spelling(variable) {
            command.env(long, "1");
        }
    }
}
