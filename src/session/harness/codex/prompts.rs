//! Extracts the user's own words from a Codex user message. Codex puts instructions in that role
//! too, and its app and editor extension prepend what is open or selected to the request.

use serde::Deserialize;

use crate::session::harness::claude::prompts;
use crate::session::transcript::content;

/// Prefixes of the text that Codex injects and that is not wholly inside a tag.
const INJECTED_PREFIXES: [&str; 6] = [
    "Warning: apply_patch was requested",
    "Another language model started",
    "# AGENTS.md instructions",
    "<permissions instructions>",
    "<image",
    "</image>",
];

/// Headings of the context sections (the wrapper) that are prepended to a request.
const WRAPPER_OPENINGS: [&str; 8] = [
    "# Context from my IDE setup:",
    "# Files mentioned by the user:",
    "# Selected text:",
    "# Response annotations:",
    "# Diff comments:",
    "# Browser comments:",
    "# Review findings:",
    "# In app browser:",
];
const REQUEST_HEADING: &str = "## My request";

#[derive(Deserialize)]
struct Annotation {
    /// The user's comment on a passage. The agent wrote the passage itself.
    #[serde(default)]
    annotation: String,
}

/// Returns the part of one text that the user wrote, judged by the text's structure.
pub fn user_part(text: &str) -> Option<String> {
    if content::starts_with_any(text, &INJECTED_PREFIXES) {
        return None;
    }
    let (wrapper, request) = match around_request_heading(text) {
        Some(parts) => parts,
        None if content::starts_with_any(text, &WRAPPER_OPENINGS) => (text, ""),
        None => ("", text),
    };
    let mut words = comments_in(wrapper);
    // A session that Codex has imported has Claude Code's notices and summaries in this role.
    words.extend(prompts::user_part(request, false).ok());
    words.retain(|part| !part.trim().is_empty());
    (!words.is_empty()).then(|| words.join("\n"))
}

/// Whether the text opens with a context section but has no request heading, as would happen if
/// Codex renamed that heading.
pub fn has_unknown_wrapper(text: &str) -> bool {
    content::starts_with_any(text, &WRAPPER_OPENINGS) && around_request_heading(text).is_none()
}

/// Splits the text around the request heading. The last such heading counts, since selected text
/// may contain another.
fn around_request_heading(text: &str) -> Option<(&str, &str)> {
    let mut starts = text.rmatch_indices(REQUEST_HEADING).map(|(start, _)| start);
    let start = starts.find(|start| *start == 0 || text[..*start].ends_with('\n'))?;
    let (heading, request) = text[start..].split_once(':')?;
    (!heading.contains('\n')).then_some((&text[..start], request))
}

/// Returns the user's comments on a reply, a diff or a page, from the context before a request.
fn comments_in(wrapper: &str) -> Vec<String> {
    let mut comments = Vec::new();
    for section in format!("\n{wrapper}").split("\n# ").skip(1) {
        let (heading, body) = section.split_once('\n').unwrap_or_default();
        if heading.trim_end().ends_with(" comments:") {
            for comment in body.split("\n## ") {
                comments.extend(
                    comment
                        .split_once("\nComment:")
                        .map(|(_, words)| words.trim().to_owned()),
                );
            }
        } else if heading.starts_with("Response annotations")
            && let Some((_, rest)) = body.split_once("<response-annotations>")
            && let Some((list, _)) = rest.rsplit_once("</response-annotations>")
        {
            let annotations: Vec<Annotation> = serde_json::from_str(list).unwrap_or_default();
            comments.extend(annotations.into_iter().map(|it| it.annotation));
        }
    }
    comments
}

/// Returns the shell line that the user typed after `!`, if the text records one.
pub fn shell_command(text: &str) -> Option<&str> {
    let (_, rest) = text
        .trim_start()
        .strip_prefix("<user_shell_command>")?
        .split_once("<command>")?;
    Some(rest.split_once("</command>")?.0)
}
