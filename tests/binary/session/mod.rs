//! Reading transcripts: what reaches the writer, and what never does.

pub mod cursors;
pub mod gemini;
pub mod machine_text;
pub mod privacy;
pub mod readers;
pub mod speakers;
