//! Downloads a published network in pieces and keeps each, so that a download goes on where it stopped.

use gloo::net::http::Request;
use hypergrasp_tracks::prompts::{RESNET_MODEL, SAM_MODEL, WEIGHTS};
use js_sys::Uint8Array;

use super::shelf::Shelf;

const PIECE_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq)]
pub struct Network {
    pub title: &'static str,
    name: &'static str,
    pub megabytes: usize,
}

pub const SAM: Network = Network { title: "SAM 2", name: SAM_MODEL, megabytes: 156 };
pub const RESNET: Network = Network { title: "ResNet-50", name: RESNET_MODEL, megabytes: 102 };

impl Network {
    fn key(self, file: &str, start: usize) -> String {
        format!("{}/{file} {start}", self.name)
    }

    /// Whether the user agreed to it on an earlier visit.
    pub async fn is_begun(self) -> bool {
        Shelf::Weights.get(&self.key(WEIGHTS, 0)).await.is_some()
    }

    /// `report` hears the share that has come.
    pub async fn fetch(self, file: &str, is_on_site: bool, report: &dyn Fn(f32)) -> Result<Vec<u8>, String> {
        let address = match is_on_site {
            true => format!("weights/{}/{file}", self.name),
            false => format!("https://huggingface.co/{}/resolve/main/{file}", self.name),
        };
        let mut bytes = Vec::new();
        loop {
            let key = self.key(file, bytes.len());
            let piece = match Shelf::Weights.get(&key).await {
                Some(kept) => Uint8Array::new(&kept).to_vec(),
                None => {
                    let failed = |reason| {
                        format!(
                            "Could not download {} ({reason}). Try again, and it goes on where it stopped.",
                            self.title
                        )
                    };
                    let piece = piece_from(&address, bytes.len()).await.map_err(failed)?;
                    // Without room to keep it, it is only downloaded again next time.
                    Shelf::Weights.put(&key, &Uint8Array::from(&piece[..])).await;
                    piece
                }
            };
            bytes.extend_from_slice(&piece);
            report(bytes.len() as f32 / (1e6 * self.megabytes as f32));
            if piece.len() != PIECE_BYTES {
                return Ok(bytes);
            }
        }
    }
}

/// A host that serves no ranges gives all the rest.
async fn piece_from(address: &str, start: usize) -> Result<Vec<u8>, String> {
    let request =
        Request::get(address).referrer("").header("Range", &format!("bytes={start}-{}", start + PIECE_BYTES - 1));
    let response = request.send().await.map_err(|error| error.to_string())?;
    let body = async || response.binary().await.map_err(|error| error.to_string());
    match response.status() {
        206 => body().await,
        200 => Ok(body().await?.get(start..).unwrap_or_default().into()),
        416 => Ok(Vec::new()),
        status => Err(format!("status {status}")),
    }
}
