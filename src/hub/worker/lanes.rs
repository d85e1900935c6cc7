//! Lanes: the hub's queues that this machine may take jobs from. A job goes only to the writer that
//! its submitter chose, and through the profile that its session used.

use std::path::PathBuf;

use crate::config::Settings;
use crate::drain::profiles::{self, Logins};
use crate::drain::writer::Writer;
use crate::scrub::Scrubber;
use crate::store::State;

/// One of the hub's job queues, with the local writer and profile that serve it.
pub struct HubLane {
    pub writer: &'static dyn Writer,
    /// The folder of the profile whose login is used, or `None` for the main profile.
    pub profile: Option<PathBuf>,
    /// The lane's name on the hub.
    pub name: String,
    /// Whether the lane's jobs name a profile. Other jobs use the default profile of whichever
    /// machine takes them.
    pub names_a_profile: bool,
}

impl HubLane {
    pub fn account(&self) -> String {
        self.writer.account_in(self.profile.as_deref())
    }
}

/// Returns the lanes that these writers can serve on this machine.
pub fn all(
    settings: &Settings,
    state: &State,
    scrubber: &Scrubber,
    writers: &[&'static dyn Writer],
) -> Vec<HubLane> {
    let mut lanes = Vec::new();
    for &writer in writers {
        let logins = Logins::of(writer, state);
        for (name, named_folder) in profiles::lanes_of(settings, state, scrubber, writer) {
            let names_a_profile = named_folder.is_some();
            let profile = logins.as_ref().and_then(|logins| {
                logins.unless_main(named_folder.unwrap_or_else(|| logins.default_folder()))
            });
            lanes.push(HubLane {
                writer,
                profile,
                name,
                names_a_profile,
            });
        }
    }
    lanes
}
