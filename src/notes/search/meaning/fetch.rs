//! Downloads the model from Hugging Face.

use std::path::Path;

use anyhow::{Context, Result};

use super::folder::{FILES, ModelFile, ModelFolder};
use crate::sys::disk;

/// Downloads the model's files, and moves them into `folder` once all pass their checksums.
/// `progress` is called with the number of bytes received so far.
pub fn fetch(folder: &ModelFolder, progress: impl Fn(u64)) -> Result<()> {
    // Download beside the model's folder, which must not exist until the model is complete.
    let parent = folder.0.parent().unwrap_or(&folder.0);
    disk::create_folder(parent)?;
    let scratch = tempfile::Builder::new().prefix(".fetch").tempdir_in(parent);
    let scratch = scratch.with_context(|| format!("cannot write in {}", parent.display()))?;

    let mut done = 0;
    for file in &FILES {
        download(file, scratch.path(), |bytes| progress(done + bytes))
            .with_context(|| format!("cannot download {}", file.name))?;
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

/// Downloads one of the model's files into the folder `into`. The files are public, so no token is
/// sent. The environment variables are those of Hugging Face's own clients.
#[cfg(feature = "model-fetch")]
fn download(file: &ModelFile, into: &Path, progress: impl Fn(u64)) -> Result<()> {
    use std::env;
    use std::io::{self, Read};
    use std::time::Duration;

    use ureq::tls::{RootCerts, TlsConfig};

    const OWNER: &str = "Xenova";
    const REVISION: &str = "751bff37182d3f1213fa05d7196b954e230abad9";
    const SILENT_SECONDS: u64 = 30;
    const CHUNK_BYTES: u64 = 64 << 10;

    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let server = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|it| it.parse::<u32>().ok());
    let silence = Some(Duration::from_secs(
        seconds.map_or(SILENT_SECONDS, u64::from),
    ));
    // ring lacks post-quantum key exchange. These files are public, and checked by their hashes.
    #[allow(deprecated)]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider.into());
    let client = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_resolve(silence)
        .timeout_connect(silence)
        .timeout_per_read(silence)
        .build()
        .new_agent();

    let server = server.trim_end_matches('/');
    let url = format!(
        "{server}/{OWNER}/{}/resolve/{REVISION}/{}",
        super::NAME,
        file.name
    );
    let body = client.get(url).call()?.into_body();
    // One extra byte is enough to show that the download is the wrong file.
    let mut body = body.into_reader().take(file.bytes + 1);
    let mut saved = disk::open_append(&into.join(file.name))?;
    let mut bytes = 0;
    while let copied @ 1.. = io::copy(&mut body.by_ref().take(CHUNK_BYTES), &mut saved)? {
        bytes += copied;
        progress(bytes);
    }
    Ok(())
}

#[cfg(not(feature = "model-fetch"))]
fn download(_: &ModelFile, _: &Path, _: impl Fn(u64)) -> Result<()> {
    crate::sys::feature::Feature::ModelFetch.require()
}
