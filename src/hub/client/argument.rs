//! Arguments for the hub's SQL functions.

use anyhow::Result;
use serde::Serialize;

/// One argument of a hub's SQL function.
pub enum Argument<'a> {
    Text(Option<&'a str>),
    Integer(i32),
    BigInteger(i64),
    Boolean(bool),
    Json(String),
}

impl<'a> Argument<'a> {
    pub fn text(text: &'a str) -> Self {
        Self::Text(Some(text))
    }

    pub fn json(value: &impl Serialize) -> Result<Self> {
        Ok(Self::Json(serde_json::to_string(value)?))
    }
}

/// Returns the SQL statement that calls a function, and the strings to bind to it. No string is
/// inlined in the statement, which the server may log or show to a monitoring role.
pub fn statement<'a>(
    function: &str,
    arguments: &'a [Argument<'_>],
) -> (String, Vec<Option<&'a str>>) {
    let (mut places, mut texts) = (Vec::new(), Vec::new());
    for argument in arguments {
        places.push(match argument {
            Argument::Integer(number) => number.to_string(),
            Argument::BigInteger(number) => number.to_string(),
            Argument::Boolean(switch) => switch.to_string(),
            Argument::Text(text) => {
                texts.push(*text);
                format!("${}", texts.len())
            }
            Argument::Json(json) => {
                texts.push(Some(json));
                format!("${}::jsonb", texts.len())
            }
        });
    }
    (
        format!("select {function}({})::text", places.join(", ")),
        texts,
    )
}
