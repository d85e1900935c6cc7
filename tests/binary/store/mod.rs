//! The state folder under crashes, damage and concurrent use.

pub mod crashes;
pub mod damage;
pub mod locks;
pub mod power_cuts;
pub mod queues;
