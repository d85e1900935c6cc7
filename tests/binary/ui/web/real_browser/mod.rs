//! Each screen's work in headless Chromium, and the files afterwards. `.ci/run` runs these.

mod drain;
mod everywhere;
mod notes;
