//! Edits a harness's JSON settings file. The file is the user's, so it is edited as untyped JSON,
//! which keeps everything else in order, and keeps comments where the harness allows them.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::Harness;
use super::hooks::{MAX_SETTINGS_BYTES, SettingsFile, json_with_comments};
use crate::sys::{disk, platform, text};

pub struct JsonFile {
    pub path: PathBuf,
    pub settings: SettingsFile,
    /// The file's text, if it has comments.
    commented: Option<String>,
}

impl JsonFile {
    pub fn load(path: &Path, harness: &dyn Harness) -> Result<Self> {
        Self::parse(path, disk::read_text(path, MAX_SETTINGS_BYTES)?, harness)
    }

    /// Parses the text of the file at `path`. `None` stands for a file that does not exist.
    pub fn parse(path: &Path, text: Option<String>, harness: &dyn Harness) -> Result<Self> {
        let text = text::without_bom(text.as_deref().unwrap_or_default());
        let mut file = Self {
            path: path.to_owned(),
            settings: SettingsFile::new(),
            commented: None,
        };
        if text.trim().is_empty() {
            return Ok(file);
        }
        let (line, column) = match serde_json::from_str(text) {
            Ok(settings) => return Ok(Self { settings, ..file }),
            Err(error) if !harness.hook_settings().allows_comments => {
                (error.line(), error.column())
            }
            Err(_) => match jsonc_parser::parse_to_serde_value(text, &json_with_comments()) {
                Ok(settings) => {
                    file.commented = Some(text.to_owned());
                    return Ok(Self { settings, ..file });
                }
                Err(error) => (error.line_display(), error.column_display()),
            },
        };
        // A library's own message may quote the file, which may hold an API key.
        bail!(
            "{} is not a JSON object (line {line}, column {column}), so nothing was changed",
            platform::tilde(path)
        )
    }

    pub fn comments(&self) -> Vec<String> {
        let text = self.commented.as_deref().unwrap_or_default();
        let root = CstRootNode::parse(text, &json_with_comments());
        root.map_or(Vec::new(), |root| comments_in(root.children()))
    }

    /// Returns the file's text with its content replaced by `settings`.
    pub fn text_with(&self, settings: &SettingsFile) -> Result<String> {
        let Some(text) = &self.commented else {
            return Ok(serde_json::to_string_pretty(settings)? + "\n");
        };
        let root = CstRootNode::parse(text, &json_with_comments())?;
        edit_object(&root.object_value_or_set(), settings);
        Ok(root.to_string())
    }
}

fn comments_in(nodes: Vec<CstNode>) -> Vec<String> {
    let mut comments = Vec::new();
    for node in nodes {
        comments.extend(node.as_comment().map(|comment| comment.raw_value()));
        comments.extend(comments_in(node.children()));
    }
    comments
}

/// Changes the node to `wanted` with the fewest edits. Returns false if the node must be replaced
/// whole.
fn edit(node: &CstNode, wanted: &Value) -> bool {
    if node.to_serde_value().as_ref() == Some(wanted) {
        return true;
    }
    match (wanted, node.as_object(), node.as_array()) {
        (Value::Object(wanted), Some(object), _) => edit_object(&object, wanted),
        (Value::Array(wanted), _, Some(array)) => edit_array(&array, wanted),
        _ => return false,
    }
    true
}

fn edit_object(object: &CstObject, wanted: &SettingsFile) {
    for property in object.properties() {
        if property
            .decoded_name()
            .is_none_or(|key| wanted.contains_key(&key))
        {
            continue;
        }
        // A property that holds a comment is emptied instead of removed.
        let commented = property
            .value()
            .filter(|it| !comments_in(it.children()).is_empty());
        if !commented.is_some_and(|node| edit(&node, &json!({})) || edit(&node, &json!([]))) {
            property.remove();
        }
    }
    for (key, value) in wanted {
        match object.get(key) {
            Some(old) if old.value().is_some_and(|node| edit(&node, value)) => {}
            Some(old) => old.set_value(input(value)),
            None => _ = object.append(key, input(value)),
        }
    }
}

/// Changes an array to `wanted`. Elements that are still wanted keep their formatting, and the
/// others are removed.
fn edit_array(array: &CstArray, wanted: &[Value]) {
    for (place, value) in wanted.iter().enumerate() {
        let elements = array.elements();
        let rest = elements.get(place..).unwrap_or_default();
        let is_wanted =
            |node: &CstNode| node.to_serde_value().is_some_and(|it| wanted.contains(&it));
        match rest
            .iter()
            .position(|node| node.to_serde_value().as_ref() == Some(value))
        {
            Some(found) => rest[..found].iter().cloned().for_each(CstNode::remove),
            None if rest
                .first()
                .is_some_and(|node| !is_wanted(node) && edit(node, value)) => {}
            None => _ = array.insert(place, input(value)),
        }
    }
    for extra in array.elements().into_iter().skip(wanted.len()) {
        extra.remove();
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(pairs) => {
            let pairs = pairs.iter().map(|(key, value)| (key.clone(), input(value)));
            CstInputValue::Object(pairs.collect())
        }
    }
}
