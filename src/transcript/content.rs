//! Message content, which every harness writes either as a string or as a list of blocks.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::tally::LeftOut;

/// A JSON string. JavaScript cuts text between the halves of an emoji, and such a string is not
/// valid Unicode, so it is read as bytes.
#[derive(Default)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let bytes = serde_bytes::ByteBuf::deserialize(from)?.into_vec();
        Ok(Self(match String::from_utf8(bytes) {
            Ok(text) => text,
            Err(halved) => String::from_utf8_lossy(halved.as_bytes()).into_owned(),
        }))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block<'a> {
    #[serde(rename = "type")]
    pub kind: String,
    pub text: Option<Text>,
    #[serde(borrow)]
    pub content: Option<&'a RawValue>,
    pub is_error: Option<bool>,
    /// A tool call's own id, or that of the call which a result answers.
    #[serde(alias = "tool_use_id")]
    pub id: Option<String>,
    pub name: Option<String>,
    pub input: Option<&'a RawValue>,
}

/// Parses a record. JSON of another shape is unknown, and what is not JSON is damaged.
pub fn parse<'a, T: Deserialize<'a>>(line: &'a str) -> Result<T, LeftOut> {
    serde_json::from_str(line).map_err(|error| {
        if error.is_data() {
            LeftOut::UnknownRecord
        } else {
            LeftOut::Damaged
        }
    })
}

/// A field that holds this shape only in some records.
pub fn optional<'a, T: Deserialize<'a>>(field: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(field?.get()).ok()
}

/// The blocks of a message's content. A plain string is one block of text.
pub fn blocks(content: Option<&RawValue>) -> Vec<Block<'_>> {
    if content.is_some_and(|content| content.get().starts_with('"')) {
        return vec![Block {
            kind: "text".into(),
            text: optional(content),
            ..Block::default()
        }];
    }
    let items: Vec<&RawValue> = optional(content).unwrap_or_default();
    items
        .into_iter()
        .filter_map(|item| optional(Some(item)))
        .collect()
}

/// The text blocks, without thinking, tool calls or images.
pub fn texts(content: Option<&RawValue>) -> Vec<String> {
    blocks(content)
        .into_iter()
        .filter_map(Block::into_text)
        .collect()
}

/// Whether a message's content is missing, or has a part that is neither text nor known to be none.
pub fn is_unreadable(content: Option<&RawValue>) -> bool {
    const WITHOUT_WORDS: [&str; 8] = [
        "tool", "image", "audio", "document", "file", "skill", "mention", "function",
    ];
    match content.map(RawValue::get) {
        Some(written) if written.starts_with('"') => false,
        Some(written) if written.starts_with('[') => {
            let items: Vec<&RawValue> = optional(content).unwrap_or_default();
            items
                .into_iter()
                .any(|item| match optional::<Block>(Some(item)) {
                    Some(block)
                        if WITHOUT_WORDS
                            .iter()
                            .any(|it| block.kind.to_lowercase().contains(it)) =>
                    {
                        false
                    }
                    // Gemini's parts have no type, and those without text are data or a tool's result.
                    Some(block) if block.kind.is_empty() => false,
                    Some(block) => block.into_text().is_none(),
                    None => true,
                })
        }
        _ => true,
    }
}

impl Block<'_> {
    pub fn into_text(self) -> Option<String> {
        let is_text = matches!(
            self.kind.as_str(),
            "text" | "Text" | "input_text" | "output_text" | ""
        );
        if is_text { Some(self.text?.0) } else { None }
    }
}

/// Whether `text` opens with one of `openings`, as what a harness injects does.
pub fn opens_with(text: &str, openings: &[&str]) -> bool {
    let text = text.trim_start();
    openings.iter().any(|opening| text.starts_with(opening))
}
