//! Small helpers with no knowledge of the product's files. Every other module may import these.

pub mod child;
pub mod clock;
pub mod disk;
pub mod fault;
pub mod interrupt;
pub mod lenient;
pub mod lines;
pub mod platform;
pub mod project;
pub mod text;
pub mod threads;

/// Declares an enum whose variants have one fixed spelling each, in files, flags and on screen.
macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$doc])* #[serde(rename = $text)] $variant),+ }

        impl $crate::base::Named for $name {
            const ALL: &[Self] = &[$(Self::$variant),+];
            fn name(self) -> &'static str {
                match self { $(Self::$variant => $text),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad($crate::base::Named::name(*self))
            }
        }
    };
}
pub(crate) use named_enum;

/// Implemented by [`named_enum!`].
pub trait Named: Copy + 'static {
    const ALL: &[Self];

    fn name(self) -> &'static str;

    fn names() -> Vec<&'static str> {
        Self::ALL.iter().map(|variant| variant.name()).collect()
    }

    fn from_name(name: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|variant| variant.name().eq_ignore_ascii_case(name))
    }
}
