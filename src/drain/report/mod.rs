//! Reports on the drain, as typed values that are also the JSON output of their commands.

pub mod cost;
pub mod explain;
pub mod queue;
pub mod quota;
#[cfg(feature = "serve")]
pub mod sessions;
pub mod slice;
pub mod timeline;
pub mod waiting;
