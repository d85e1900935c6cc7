//! Downloads the model from Hugging Face.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::folder::{FILES, ModelFile, ModelFolder};
use crate::base::disk;

/// Puts the files in place once all are whole. `progress` is told how many bytes have come.
pub fn fetch(
    folder: &ModelFolder,
    progress: impl Fn(u64) + Clone + Send + Sync + 'static,
) -> Result<()> {
    // Beside the folder, which must not exist before the model does.
    let parent = folder.0.parent().unwrap_or(&folder.0);
    disk::create_folder(parent)?;
    let scratch = tempfile::Builder::new().prefix(".fetch").tempdir_in(parent);
    let scratch = scratch.with_context(|| format!("cannot write in {}", parent.display()))?;

    let mut done = 0;
    for file in &FILES {
        let progress = progress.clone();
        let downloaded = download(file, scratch.path(), move |bytes| progress(done + bytes));
        // Each layer of the client's error repeats the address.
        if let Err(error) = downloaded {
            bail!("cannot download {}: {}", file.name, error.root_cause());
        }
        done += file.bytes;
    }
    let fetched = ModelFolder(scratch.path().to_owned());
    let checked = fetched.check(None);
    checked.context("the download is not the model, so it was thrown away")?;
    for file in &FILES {
        disk::rename(&fetched.path(file), &folder.0.join(file.name))?;
    }
    Ok(())
}

#[cfg(feature = "model-fetch")]
fn download(
    file: &ModelFile,
    into: &Path,
    progress: impl Fn(u64) + Send + Sync + 'static,
) -> Result<()> {
    use hf_hub::HFClient;
    use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};

    const OWNER: &str = "Xenova";
    const REVISION: &str = "751bff37182d3f1213fa05d7196b954e230abad9";

    struct Handler<F>(F);

    impl<F: Fn(u64) + Send + Sync> ProgressHandler for Handler<F> {
        fn on_progress(&self, event: &ProgressEvent) {
            match event {
                ProgressEvent::Download(DownloadEvent::Progress { files }) => {
                    self.0(files.iter().map(|file| file.bytes_completed).sum());
                }
                ProgressEvent::Download(DownloadEvent::AggregateProgress {
                    bytes_completed,
                    ..
                }) => self.0(*bytes_completed),
                _ => {}
            }
        }
    }

    let client = HFClient::builder().retry_max_attempts(2).build_sync()?;
    let repository = client.model(OWNER, super::NAME);
    let request = repository.download_file().filename(file.name);
    let request = request.revision(REVISION).local_dir(into.to_owned());
    request.progress(Handler(progress)).send()?;
    Ok(())
}

#[cfg(not(feature = "model-fetch"))]
fn download(_: &ModelFile, _: &Path, _: impl Fn(u64)) -> Result<()> {
    crate::base::feature::Feature::ModelFetch.require()
}
