//! The values that the hub's functions take.

use anyhow::Result;
use serde::Serialize;

#[cfg_attr(not(feature = "hub"), allow(dead_code))]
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
