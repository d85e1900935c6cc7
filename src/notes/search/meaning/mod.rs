//! The search model, all-MiniLM-L6-v2: its files, and the embedding vectors that it makes of texts.

mod encoder;
mod fetch;
pub mod folder;
pub mod gist;
pub mod model_commands;
pub mod scores;
pub mod vectors;

pub const NAME: &str = "all-MiniLM-L6-v2";
pub const DIMENSIONS: usize = 384;

/// The share of a text's letters that must be Latin for the model to be used on it.
const LATIN_SHARE: f32 = 0.9;

/// Whether the text is mostly in Latin letters, so that the model can embed it usefully. The model
/// knows English, and rates any two texts in another script as alike.
pub fn understands(text: &str) -> bool {
    let (mut letters, mut latin) = (0.0, 0.0);
    for letter in text.chars().filter(|c| c.is_alphabetic()) {
        letters += 1.0;
        latin += f32::from(letter < '\u{250}');
    }
    letters > 0.0 && latin >= LATIN_SHARE * letters
}

/// An embedding vector, quantized to one signed byte for each dimension.
#[derive(Clone)]
pub struct Vector(pub [u8; DIMENSIONS]);

/// The factor by which a component is multiplied to store it in a byte. No component of a real
/// vector is above a third.
const SCALE: f32 = 384.0;

impl Vector {
    /// Returns the quantized mean of unit vectors.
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
