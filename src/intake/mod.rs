//! The hooks, which give sessions their notes, guard their tool calls and queue them as they end,
//! and the sweep for any session that a hook missed.

pub mod forecast;
pub mod give;
pub mod hook;
pub mod hooked_since;
mod launch;
mod notice;
mod payload;
mod sent_back;
mod session_start;
pub mod status_line;
pub mod sweep;
pub mod tool_call;
