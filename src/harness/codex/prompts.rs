//! What the person wrote of a message in the user's role. Codex puts instructions there too, and
//! its app and editor extension put what is open or selected in front of the request.

use serde::Deserialize;

use crate::harness::claude;
use crate::transcript::content;

/// What Codex adds that is not wholly inside a tag.
const MACHINE_OPENINGS: [&str; 6] = [
    "Warning: apply_patch was requested",
    "Another language model started",
    "# AGENTS.md instructions",
    "<permissions instructions>",
    "<image",
    "</image>",
];

/// How the sections open that stand in front of a request.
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
    /// The person's comment on a passage. The passage itself is the agent's.
    #[serde(default)]
    annotation: String,
}

/// What the person wrote of one text, by its shape.
pub fn persons_part(text: &str) -> Option<String> {
    if content::opens_with(text, &MACHINE_OPENINGS) {
        return None;
    }
    let (wrapper, request) = match around_request_heading(text) {
        Some(parts) => parts,
        None if content::opens_with(text, &WRAPPER_OPENINGS) => (text, ""),
        None => ("", text),
    };
    let mut words = comments_in(wrapper);
    // A session that Codex has imported has Claude Code's notices and summaries in this role.
    words.extend(claude::prompts::persons_part(request, false).ok());
    words.retain(|part| !part.trim().is_empty());
    (!words.is_empty()).then(|| words.join("\n"))
}

/// Whether the text is a wrapper in which no request can be found, as after its heading has changed.
pub fn has_unknown_wrapper(text: &str) -> bool {
    content::opens_with(text, &WRAPPER_OPENINGS) && around_request_heading(text).is_none()
}

/// The text before and after the heading. The last one counts, since a selection may hold another.
fn around_request_heading(text: &str) -> Option<(&str, &str)> {
    let mut starts = text.rmatch_indices(REQUEST_HEADING).map(|(start, _)| start);
    let start = starts.find(|start| *start == 0 || text[..*start].ends_with('\n'))?;
    let (heading, request) = text[start..].split_once(':')?;
    (!heading.contains('\n')).then_some((&text[..start], request))
}

/// The person's comments on a reply, a diff or a page.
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

/// The line that the person typed after `!`, if this is its record.
pub fn shell_command(text: &str) -> Option<&str> {
    let (_, rest) = text
        .trim_start()
        .strip_prefix("<user_shell_command>")?
        .split_once("<command>")?;
    Some(rest.split_once("</command>")?.0)
}
