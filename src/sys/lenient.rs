//! Tolerant deserializers for fields that other programs, models and users write, so that one field
//! of the wrong type does not lose the whole record.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Returns a string, number or boolean as text, or the `name` of an object.
fn scalar(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Object(mut fields) => fields.remove("name").and_then(scalar),
        Value::Null | Value::Array(_) => None,
    }
}

/// Deserializes any scalar as text, and anything else as empty text.
pub fn text<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Ok(scalar(Value::deserialize(from)?).unwrap_or_default())
}

/// Deserializes a list of texts from an array or from one comma-separated string.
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

/// Deserializes a finite number, quoted or not.
pub fn number<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    let number = match Value::deserialize(from)? {
        Value::Number(number) => number.as_f64(),
        Value::String(text) => text.trim().parse().ok(),
        _ => None,
    };
    Ok(number.filter(|number| number.is_finite()))
}

/// Deserializes a non-negative number. Anything else becomes 0.
pub fn amount<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    match number(from)? {
        Some(number) if number > 0.0 => Ok(number),
        _ => Ok(0.0),
    }
}

/// Deserializes a count, however Python or a shell wrote it: `1`, `1.0`, `"1"` or `null`.
pub fn count<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    // Capped, so that no sum of counts can overflow.
    Ok(amount(from)?.min(1e12) as u64)
}
