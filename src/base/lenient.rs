//! Serde adapters for fields that other programs, models and people write, so that one odd field
//! does not lose the whole record.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A value of the wrong type reads as the default.
pub fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    from: D,
) -> Result<T, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(from)?).unwrap_or_default())
}

fn scalar(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Object(mut fields) => fields.remove("name").and_then(scalar),
        Value::Null | Value::Array(_) => None,
    }
}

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
    Ok(items
        .iter()
        .map(|item| item.trim().to_owned())
        .filter(|item| !item.is_empty())
        .collect())
}

pub fn number<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    let value = Value::deserialize(from)?;
    Ok(value
        .as_f64()
        .or_else(|| value.as_str()?.trim().parse().ok())
        .filter(|number| number.is_finite()))
}

pub fn amount<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    Ok(number(from)?
        .filter(|number| *number > 0.0)
        .unwrap_or_default())
}

/// A count, however Python or a shell wrote it: `1`, `1.0`, `"1"` or `null`.
pub fn count<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    // Capped, so that no sum of them can overflow.
    Ok(amount(from)?.min(1e12) as u64)
}
