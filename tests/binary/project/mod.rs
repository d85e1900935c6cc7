//! Which folders are one project, and which projects are excluded.

pub mod exclusion;
pub mod real_git;
pub mod remotes;
