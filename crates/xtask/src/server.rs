//! Serves a folder on localhost, with no special headers, as any static host would.

use std::fs::File;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow};
use tiny_http::{Header, Request, Response};

pub struct Server {
    pub url: String,
    /// The method and address of every request so far.
    pub log: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Port 0 takes any free one. `prefix` is the path under which the folder appears, between slashes.
    pub fn start(folder: PathBuf, port: u16, prefix: &'static str) -> Result<Self> {
        let server =
            tiny_http::Server::http(("127.0.0.1", port)).map_err(|error| anyhow!("cannot use port {port}: {error}"))?;
        let url = format!("http://{}{prefix}", server.server_addr().to_ip().context("not a TCP server")?);
        let log = Arc::new(Mutex::new(Vec::new()));
        let entries = log.clone();
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                entries.lock().expect("no holder panics").push(format!("{} {}", request.method(), request.url()));
                let file = find(&folder, request.url(), prefix);
                std::thread::spawn(move || respond(request, file));
            }
        });
        Ok(Self { url, log })
    }
}

fn find(folder: &Path, url: &str, prefix: &str) -> Option<PathBuf> {
    let path = url.split('?').next()?.strip_prefix(prefix)?;
    let path = Path::new(if path.is_empty() { "index.html" } else { path });
    let stays_inside = path.components().all(|component| matches!(component, Component::Normal(_)));
    stays_inside.then(|| folder.join(path)).filter(|path| path.is_file())
}

fn respond(request: Request, path: Option<PathBuf>) -> std::io::Result<()> {
    let Some(path) = path else { return request.respond(Response::empty(404)) };
    let kind = mime_guess::from_path(&path).first_or_octet_stream();
    let header = Header::from_bytes("Content-Type", kind.as_ref()).expect("a valid header");
    request.respond(Response::from_file(File::open(path)?).with_header(header))
}
