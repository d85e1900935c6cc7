//! The run, its gates and its outcomes.

pub mod budgets;
pub mod contract;
pub mod dry_run;
pub mod learn;
pub mod outages;
pub mod outcomes;
pub mod priority;
pub mod quota_figures;
pub mod reports;
pub mod request;
pub mod soak;
pub mod sweep;
pub mod writer;
