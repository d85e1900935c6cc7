//! A stub of the connection for builds without the `hub` feature. A machine that has joined a hub
//! then makes no call to a writer, since it cannot know what is left of the budget.

use std::time::Duration;

use crate::store::hub::address::Address;
use crate::store::hub::job::HubFault;
use crate::sys::feature::Feature;

pub enum Connection {}

impl Connection {
    pub fn new(_: &Address, _: Duration) -> Result<Self, HubFault> {
        Err(HubFault::refusal(Feature::Hub.left_out()))
    }

    pub fn is_idle(&self) -> bool {
        match *self {}
    }

    pub fn close(&mut self) {
        match *self {}
    }

    pub fn begin(&mut self) -> Result<(), HubFault> {
        match *self {}
    }

    pub fn end(&mut self, _: bool) -> Result<(), HubFault> {
        match *self {}
    }

    pub fn execute(&mut self, _: &str) -> Result<(), HubFault> {
        match *self {}
    }

    pub fn fetch(&mut self, _: &str, _: &[Option<&str>]) -> Result<String, HubFault> {
        match *self {}
    }

    pub fn install_pgmq(&mut self) -> Result<(), HubFault> {
        match *self {}
    }
}
