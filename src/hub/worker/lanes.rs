//! Lanes: the hub's queues that this machine may take jobs from. A job goes only to the writer that
//! its submitter chose, and through the profile that its session used.

use std::path::PathBuf;

use crate::app::App;
use crate::drain::profiles::{self, Logins};
use crate::drain::writer::Writer;

/// One of the hub's job queues, with the local writer and profile that serve it.
pub struct Lane {
    pub writer: &'static dyn Writer,
    /// The folder of the profile whose login is used, or `None` for the main profile.
    pub profile: Option<PathBuf>,
    /// The lane's name on the hub.
    pub name: String,
    /// Whether the lane's jobs name a profile. Other jobs use the default profile of whichever
    /// machine takes them.
    pub names_a_profile: bool,
}

impl Lane {
    pub fn account(&self) -> String {
        self.writer.account_in(self.profile.as_deref())
    }
}

/// Returns the name on the hub of the lane for this writer and profile. `profile` is a label from
/// [`profiles::label`].
pub fn name(app: &App, writer: &'static dyn Writer, profile: Option<&str>) -> String {
    let signature = writer.signature(app.settings());
    match profile {
        Some(profile) => format!("{signature} in {profile}"),
        None => signature,
    }
}

pub fn all(app: &App, writers: &[&'static dyn Writer]) -> Vec<Lane> {
    let mut lanes = Vec::new();
    for &writer in writers {
        let logins = Logins::of(writer, &app.state);
        lanes.push(Lane {
            writer,
            profile: logins
                .as_ref()
                .and_then(|it| it.unless_main(it.default_folder())),
            name: name(app, writer, None),
            names_a_profile: false,
        });
        let Some(logins) = logins else {
            continue;
        };
        for folder in logins.known_profiles(&app.state) {
            lanes.push(Lane {
                writer,
                name: name(app, writer, Some(&profiles::label(&folder, &app.scrubber))),
                profile: logins.unless_main(folder),
                names_a_profile: true,
            });
        }
    }
    lanes
}
