//! The search model, all-MiniLM-L6-v2: its files, and the vector that it makes of a text.

pub mod encoder;
pub mod fetch;
pub mod folder;

pub const NAME: &str = "all-MiniLM-L6-v2";
pub const DIMENSIONS: usize = 384;

/// The share of a text's letters that must be Latin.
const LATIN_SHARE: f32 = 0.9;

/// Whether the model can tell what a text is about. It knows English, and takes any two texts in
/// another script for the same.
pub fn understands(text: &str) -> bool {
    let (mut letters, mut latin) = (0.0, 0.0);
    for letter in text.chars().filter(|c| c.is_alphabetic()) {
        letters += 1.0;
        latin += f32::from(letter < '\u{250}');
    }
    letters > 0.0 && latin >= LATIN_SHARE * letters
}

/// A direction, with a byte for each dimension.
#[derive(Clone)]
pub struct Vector(pub [u8; DIMENSIONS]);

/// What a component of 1 is stored as. None of a real vector's is above a third.
const SCALE: f32 = 384.0;

impl Vector {
    /// The mean of unit vectors.
    #[cfg(feature = "model")]
    pub fn mean_of(units: &[[f32; DIMENSIONS]]) -> Self {
        Self(std::array::from_fn(|dimension| {
            let sum: f32 = units.iter().map(|unit| unit[dimension]).sum();
            let scaled = (SCALE * sum / units.len() as f32).round() as i8;
            scaled.cast_unsigned()
        }))
    }

    pub fn dot(&self, other: &[u8; DIMENSIONS]) -> f32 {
        let mut sum = 0;
        for (ours, theirs) in self.0.iter().zip(other) {
            sum += i32::from(ours.cast_signed()) * i32::from(theirs.cast_signed());
        }
        sum as f32 / (SCALE * SCALE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_in_latin_letters_is_understood() {
        for (text, expected) in [
            ("rename the café's menu 😀", true),
            ("UserServiceのテストを直して", false),
            ("исправь тесты", false),
            ("42 + 1", false),
        ] {
            assert_eq!(understands(text), expected, "{text}");
        }
    }
}
