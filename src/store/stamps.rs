//! Small state files that hold a single number or time.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::sys::clock::Time;
use crate::sys::disk::{self, Durability};
use crate::sys::text;

/// A file that holds a number as text, as reflect's shell script writes one.
pub struct NumberFile(pub(super) PathBuf);

impl NumberFile {
    /// Returns the number, or `None` if the file is missing or holds anything else.
    pub fn read(&self) -> Option<i64> {
        let written = disk::read_text(&self.0, 64).ok()??;
        text::without_bom(&written).trim().parse().ok()
    }

    pub fn write(&self, number: i64) -> Result<()> {
        disk::replace(
            &self.0,
            format!("{number}\n").as_bytes(),
            Durability::Cached,
        )
    }
}

/// A file that holds a time as seconds since 1970.
pub struct TimeFile(pub(super) NumberFile);

impl TimeFile {
    pub fn read(&self) -> Option<Time> {
        Time::from_timestamp(self.0.read()?, 0)
    }

    pub fn write(&self, time: Time) -> Result<()> {
        self.0.write(time.timestamp())
    }
}

/// The content of the pause file. The file's existence pauses the drain, whatever it holds.
#[derive(Serialize, Deserialize)]
pub struct Pause {
    pub since: Time,
}
