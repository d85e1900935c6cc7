//! What a person can ask, answered as typed values. The command line and the browser only show them.

pub mod browse;
pub mod config;
pub mod cost;
pub mod dashboard;
pub mod doctor;
pub mod explain;
pub mod guards;
pub mod hub;
pub mod notes;
pub mod past;
pub mod queue;
pub mod quota;
pub mod recall;
pub mod reflect;
pub mod replay;
pub mod slice;
pub mod stats;
pub mod status;
pub mod timeline;
pub mod waiting;
pub mod wording;
