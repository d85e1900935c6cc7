//! The README and the manual are true.

pub mod readme;
pub mod source_map;
