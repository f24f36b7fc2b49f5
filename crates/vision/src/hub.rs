//! Published weights, from a folder or from Hugging Face by name. A download resumes, and is kept.

use std::error::Error as AnyError;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};

use crate::Error;

const PATIENCE: Option<Duration> = Some(Duration::from_secs(60));

/// One file of a model. `report` hears the bytes that are there, and how many there will be.
pub fn fetch(model: &str, file: &str, report: impl Fn(u64, u64)) -> Result<Vec<u8>, Error> {
    let is_plain = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && part.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
    };
    let is_name = model.split_once('/').is_some_and(|(owner, name)| is_plain(owner) && is_plain(name));
    let path = match (Path::new(model).is_dir(), is_name) {
        (true, _) => Path::new(model).join(file),
        (false, false) => {
            return Err(Error::Weights(format!("{model} is neither a folder nor a name such as owner/model")));
        }
        (false, true) => {
            let endpoint = std::env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
            let (url, path) = (
                format!("{}/{model}/resolve/main/{file}", endpoint.trim_end_matches('/')),
                cache().join(model).join(file),
            );
            if !path.exists() {
                let remedy = "run this again to go on, or give a folder that has the model";
                download(&url, &path, report)
                    .map_err(|error| Error::Weights(format!("cannot download {url} ({error}); {remedy}")))?;
            }
            path
        }
    };
    fs::read(&path).map_err(|error| Error::Weights(format!("{}: {error}", path.display())))
}

fn cache() -> PathBuf {
    let usual = || std::env::home_dir().unwrap_or_default().join(".cache/hypergrasp/weights");
    std::env::var_os("HYPERGRASP_WEIGHTS").map_or_else(usual, PathBuf::from)
}

fn download(url: &str, path: &Path, report: impl Fn(u64, u64)) -> Result<(), Box<dyn AnyError>> {
    fs::create_dir_all(path.parent().expect("it is in the cache"))?;
    let [partial, tag, lock] = ["partial", "etag", "lock"].map(|ending| path.with_added_extension(ending));
    let lock = File::create(lock)?;
    lock.lock()?;
    // Another process may have had the lock.
    if path.exists() {
        return Ok(());
    }
    let mut file = File::options().create(true).append(true).open(&partial)?;
    let roots = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    #[expect(deprecated, reason = "it has no post-quantum key exchange, and public weights need none")]
    let roots = roots.unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into()).build();
    let config =
        ureq::Agent::config_builder().tls_config(roots).timeout_connect(PATIENCE).timeout_recv_response(PATIENCE);
    let mut request = config.build().new_agent().get(url);
    // One byte is fetched again, since a range that is empty would be refused.
    let mut done = file.metadata()?.len().saturating_sub(1);
    if let (1.., Ok(tag)) = (done, fs::read_to_string(&tag)) {
        request = request.header("Range", format!("bytes={done}-")).header("If-Range", tag);
    }
    let response = request.call()?;
    if response.status() != 206 {
        done = 0;
    }
    file.set_len(done)?;
    response.headers().get("ETag").map(|it| fs::write(&tag, it.as_bytes())).transpose()?;
    let total = done + response.body().content_length().unwrap_or(0);
    let (mut body, mut buffer) = (response.into_body().into_reader(), vec![0; 1 << 16]);
    while let count @ 1.. = body.read(&mut buffer)? {
        file.write_all(&buffer[..count])?;
        done += count as u64;
        report(done, total);
    }
    file.sync_all()?;
    Ok(fs::rename(partial, path)?)
}
