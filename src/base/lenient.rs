//! Serde adapters for fields that other programs, models and people write, so that one odd field
//! does not lose the whole record.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The text of a string, a number or a switch, or the `name` of an object.
fn scalar(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Object(mut fields) => fields.remove("name").and_then(scalar),
        Value::Null | Value::Array(_) => None,
    }
}

/// Any scalar as text; empty for anything else.
pub fn text<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Ok(scalar(Value::deserialize(from)?).unwrap_or_default())
}

/// A list, or one text with commas.
pub fn texts<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let items: Vec<String> = match Value::deserialize(from)? {
        Value::Array(items) => items.into_iter().filter_map(scalar).collect(),
        other => scalar(other)
            .unwrap_or_default()
            .split(',')
            .map(str::to_owned)
            .collect(),
    };
    let trimmed = items.iter().map(|item| item.trim().to_owned());
    Ok(trimmed.filter(|item| !item.is_empty()).collect())
}

/// A finite number, in quotes or not.
pub fn number<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    let number = match Value::deserialize(from)? {
        Value::Number(number) => number.as_f64(),
        Value::String(text) => text.trim().parse().ok(),
        _ => None,
    };
    Ok(number.filter(|number| number.is_finite()))
}

/// A number that cannot be negative; 0 for anything else.
pub fn amount<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    match number(from)? {
        Some(number) if number > 0.0 => Ok(number),
        _ => Ok(0.0),
    }
}

/// A count, however Python or a shell wrote it: `1`, `1.0`, `"1"` or `null`.
pub fn count<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    // Capped, so that no sum of them can overflow.
    Ok(amount(from)?.min(1e12) as u64)
}
