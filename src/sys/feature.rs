//! The parts of the program that a build may leave out.

use strum::Display;

/// An optional Cargo feature, displayed by its name in `Cargo.toml`.
#[derive(Clone, Copy, Display)]
#[strum(serialize_all = "kebab-case")]
// Some variants are used only by the stubs that are compiled when the feature is off.
#[allow(dead_code)]
pub enum Feature {
    Guards,
    Hub,
    Mcp,
    Model,
    ModelFetch,
    Serve,
}

impl Feature {
    pub fn is_built(self) -> bool {
        match self {
            Self::Guards => cfg!(feature = "guards"),
            Self::Hub => cfg!(feature = "hub"),
            Self::Mcp => cfg!(feature = "mcp"),
            Self::Model => cfg!(feature = "model"),
            Self::ModelFetch => cfg!(feature = "model-fetch"),
            Self::Serve => cfg!(feature = "serve"),
        }
    }

    /// Returns the error message for a user who needs this feature in a build without it.
    pub fn missing_message(self) -> String {
        format!("this build has no `{self}` feature; build it again with `--features {self}`")
    }

    pub fn require(self) -> anyhow::Result<()> {
        anyhow::ensure!(self.is_built(), self.missing_message());
        Ok(())
    }
}
