//! Runs the search model in this process, to turn texts into embedding vectors.

use std::sync::mpsc;
use std::sync::mpsc::RecvTimeoutError::{Disconnected, Timeout};
use std::thread::Builder;
use std::time::Instant;

use anyhow::{Result, bail};
pub use runtime::Encoder;

use super::Vector;
use super::folder::ModelFolder;
use crate::sys::fault;

/// A handle to vectors that another thread is computing. A thread is used because loading the model
/// takes most of a hook's time.
pub struct PendingVectors(mpsc::Receiver<Result<Vec<Vector>>>);

impl PendingVectors {
    /// Starts a thread that loads the model and computes a vector for each text.
    pub fn start(folder: ModelFolder, texts: Vec<String>) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        Builder::new().spawn(move || {
            while fault::is_disabled("late-model") {
                std::thread::park();
            }
            // The vectors are sent before the model is freed, so the receiver does not wait for
            // that.
            let _ = match Encoder::load(&folder) {
                Ok(encoder) => sender.send(texts.iter().map(|it| encoder.encode(&[it])).collect()),
                Err(error) => sender.send(Err(error)),
            };
        })?;
        Ok(Self(receiver))
    }

    pub fn wait(self, deadline: Instant) -> Result<Vec<Vector>> {
        let left = deadline.saturating_duration_since(Instant::now());
        match self.0.recv_timeout(left) {
            Ok(vectors) => vectors,
            Err(Timeout) => bail!("the search model gave no answer within `recall_timeout`"),
            Err(Disconnected) => bail!("the search model has crashed"),
        }
    }
}

#[cfg(feature = "model")]
mod runtime {
    use crate::sys::{text, threads};
    use anyhow::{Context, Result};
    use rten::Model;
    use rten_tensor::NdTensor;
    use rten_tensor::prelude::*;
    use rten_text::tokenizer::{EncodeOptions, Tokenizer};

    use crate::notes::search::meaning::folder::{ModelFolder, TOKENIZER, WEIGHTS};
    use crate::notes::search::meaning::{DIMENSIONS, Vector};

    /// The input length that the model was trained on. Text beyond `MAX_CHARS` never fits in it.
    const MAX_TOKENS: usize = 128;
    const MAX_CHARS: usize = 2000;

    /// The number of spaces appended to a text to avoid a tokenizer panic. The tokenizer counts two
    /// bytes too many for each piece of a word, and panics if that leads past the end of the text.
    /// A word has at most 100 pieces, and spaces give no token.
    const PADDING: usize = 200;

    pub struct Encoder {
        tokenizer: Tokenizer,
        model: Model,
    }

    impl Encoder {
        pub fn load(folder: &ModelFolder) -> Result<Self> {
            let (tokenizer, model) = threads::run_in_parallel(
                true,
                || Tokenizer::from_file(folder.path(&TOKENIZER)),
                || Model::load_file(folder.path(&WEIGHTS)),
            )?;
            Ok(Self {
                tokenizer: tokenizer.context("cannot load the search model's tokenizer")?,
                model: model.context("cannot load the search model")?,
            })
        }

        /// Returns one vector for several texts: the mean of their unit vectors, so each counts
        /// equally.
        pub fn encode(&self, texts: &[impl AsRef<str>]) -> Result<Vector> {
            let mut units = Vec::new();
            for text in texts {
                units.push(self.unit_vector(text.as_ref())?);
            }
            Ok(Vector::mean_of(&units))
        }

        /// Returns the sum of the text's token vectors, normalized to length 1.
        fn unit_vector(&self, text: &str) -> Result<[f32; DIMENSIONS]> {
            let mut sum = [0.0; DIMENSIONS];
            for token in self.token_vectors(text)?.chunks(DIMENSIONS) {
                for (total, component) in sum.iter_mut().zip(token) {
                    *total += component;
                }
            }
            let length = sum.iter().map(|it| it * it).sum::<f32>().sqrt();
            Ok(sum.map(|component| component / length))
        }

        pub(super) fn token_ids(&self, text: &str) -> Result<Vec<i32>> {
            let options = EncodeOptions {
                max_chunk_len: Some(MAX_TOKENS),
                overlap: 0,
            };
            let padded = format!("{}{}", text::head(text, MAX_CHARS), " ".repeat(PADDING));
            let encoded = self.tokenizer.encode(padded.as_str(), Some(options))?;
            Ok(encoded.token_ids().iter().map(|id| *id as i32).collect())
        }

        fn token_vectors(&self, text: &str) -> Result<Vec<f32>> {
            let ids = self.token_ids(text)?;
            let shape = [1, ids.len()];
            let mut inputs = Vec::new();
            for (name, values) in [
                ("input_ids", NdTensor::from_data(shape, ids)),
                ("attention_mask", NdTensor::full(shape, 1)),
                ("token_type_ids", NdTensor::zeros(shape)),
            ] {
                inputs.push((self.model.node_id(name)?, values.into()));
            }
            let wanted = [self.model.node_id("last_hidden_state")?];
            let [output] = self.model.run_n(inputs, wanted, None)?;
            Ok(NdTensor::<f32, 3>::try_from(output)?.to_vec())
        }
    }
}

#[cfg(not(feature = "model"))]
mod runtime {
    use super::{ModelFolder, Result, Vector, bail};

    /// A stub for builds without the `model` feature. It cannot be constructed.
    pub enum Encoder {}

    impl Encoder {
        pub fn load(_: &ModelFolder) -> Result<Self> {
            bail!(crate::sys::feature::Feature::Model.missing_message())
        }

        pub fn encode(&self, _: &[impl AsRef<str>]) -> Result<Vector> {
            match *self {}
        }
    }
}

#[cfg(all(test, feature = "model"))]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs the real model"]
    fn real_model_has_tokens_for_any_text() {
        let folder = ModelFolder(std::env::var("SEARCH_MODEL").unwrap().into());
        let encoder = Encoder::load(&folder).unwrap();
        let pieces = [
            "pnpm", "qzx", "größen", " ", "\n", "#", "[CLS]", "İ", "ǅ", "e\u{301}", "\0", "😀",
            "金", "한", "\u{200b}", "ﬃ",
        ];
        let mut texts = vec![String::new(), "qzx".repeat(33), "ß".repeat(100)];
        let mut random = fastrand::Rng::with_seed(1);
        for longest in [2, 5, 40, 400].repeat(500) {
            let mut text = String::new();
            for _ in 0..random.usize(1..longest) {
                match pieces.get(random.usize(..=pieces.len())) {
                    Some(piece) => text += piece,
                    None => text.push(random.char(..'\u{3000}')),
                }
            }
            texts.push(text);
        }
        for text in texts {
            let count = encoder.token_ids(&text).unwrap().len();
            assert!((2..=128).contains(&count), "{text:?}");
        }
    }
}
