//! Runs the model, in this process.

use std::sync::mpsc;
use std::thread::Builder;
use std::time::Instant;

use anyhow::{Result, bail};

use super::Vector;
use super::folder::ModelFolder;
pub use runtime::Encoder;

/// Vectors that are being made on another thread. Loading the model takes most of a hook's time.
pub struct Coming(mpsc::Receiver<Result<Vec<Vector>>>);

impl Coming {
    /// Starts on a vector for each of the texts.
    pub fn start(folder: ModelFolder, texts: Vec<String>) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        Builder::new().spawn(move || {
            // The model is freed only after its answer is on its way.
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
            Err(_) => bail!("the search model gave no answer within `recall_timeout`"),
        }
    }
}

#[cfg(feature = "model")]
mod runtime {
    use anyhow::{Context, Result};
    use rten::Model;
    use rten_tensor::NdTensor;
    use rten_tensor::prelude::*;
    use rten_text::tokenizer::{EncodeOptions, Tokenizer};

    use crate::base::{text, threads};
    use crate::meaning::folder::{ModelFolder, TOKENIZER, WEIGHTS};
    use crate::meaning::{DIMENSIONS, Vector};

    /// The length that the model was trained on. More characters than these never fit in it.
    const MAX_TOKENS: usize = 128;
    const MAX_CHARS: usize = 2000;

    pub struct Encoder {
        tokenizer: Tokenizer,
        model: Model,
    }

    impl Encoder {
        pub fn load(folder: &ModelFolder) -> Result<Self> {
            let (tokenizer, model) = threads::side_by_side(
                true,
                || Tokenizer::from_file(folder.path(&TOKENIZER)),
                || Model::load_file(folder.path(&WEIGHTS)),
            )?;
            Ok(Self {
                tokenizer: tokenizer.context("cannot load the search model's tokenizer")?,
                model: model.context("cannot load the search model")?,
            })
        }

        /// One vector for several texts, each of which counts the same.
        pub fn encode(&self, texts: &[impl AsRef<str>]) -> Result<Vector> {
            let mut units = Vec::new();
            for text in texts {
                units.push(self.unit_vector(text.as_ref())?);
            }
            Ok(Vector::mean_of(&units))
        }

        /// The direction of the sum of its tokens' vectors.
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

        fn token_vectors(&self, text: &str) -> Result<Vec<f32>> {
            let options = EncodeOptions {
                max_chunk_len: Some(MAX_TOKENS),
                overlap: 0,
            };
            let encoded = self
                .tokenizer
                .encode(text::head(text, MAX_CHARS), Some(options))?;
            let ids = Vec::from_iter(encoded.token_ids().iter().map(|id| *id as i32));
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

    /// None can be made.
    pub enum Encoder {}

    impl Encoder {
        pub fn load(_: &ModelFolder) -> Result<Self> {
            bail!("this build has no `model` feature")
        }

        pub fn encode(&self, _: &[impl AsRef<str>]) -> Result<Vector> {
            match *self {}
        }
    }
}
