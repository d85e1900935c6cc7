//! Each screen's work in headless Chromium, and the files afterwards. `.ci/run` runs these.

mod actions;
mod drain;
mod everywhere;
mod inbox;
mod notes;
