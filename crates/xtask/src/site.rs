//! The static site: Trunk builds the app, and then come the course's files and the list to keep offline.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;
use xshell::cmd;

use crate::course::Course;
use crate::setup::{Project, has};

const SERVICE_WORKER: &str = "offline.js";
/// A larger file, such as a long video, is kept offline only once a visitor has asked for it.
const MOST_BYTES_KEPT_UNASKED: u64 = 20_000_000;
const EMPTY_LIST: &str = r#"{ version: "", files: [], later: [] }"#;

/// Writes the site to `dist/`.
pub fn build(project: &Project, course: &Course) -> Result<()> {
    // Before the build, which takes minutes.
    let contents = course.read(&project.root.join("www"))?;
    let shell = project.web_shell()?;
    // Trunk downloads wasm-opt itself where there is none.
    let offline = has(&shell, "wasm-opt").then_some("--offline");
    // Offline, Trunk would not let Cargo fetch the crates.
    cmd!(shell, "cargo fetch --locked --quiet").run()?;
    // Trunk takes only true or false for NO_COLOR, and people set it to 1.
    cmd!(shell, "trunk build --config trunk.toml --skip-version-check {offline...}").env_remove("NO_COLOR").run()?;
    furnish(&project.root, &project.root.join("dist"), contents)
}

/// Adds these files, each under its address, to a built app.
pub fn furnish(root: &Path, site: &Path, contents: Vec<(String, Vec<u8>)>) -> Result<()> {
    let shell = xshell::Shell::new()?;
    contents.iter().try_for_each(|(address, bytes)| shell.write_file(site.join(address), bytes))?;

    let (mut version, mut files, mut later) = (xxhash_rust::xxh3::Xxh3::new(), Vec::new(), Vec::new());
    for entry in walkdir::WalkDir::new(site).sort_by_file_name() {
        let path = entry?.into_path();
        let address = path.strip_prefix(site)?.to_str().context("a name that is not UTF-8")?.replace('\\', "/");
        // The page keeps the weights itself, across versions of the site.
        if path.is_file() && address != SERVICE_WORKER && !address.starts_with("weights/") {
            version.update(address.as_bytes());
            version.update(&std::fs::read(&path)?);
            let is_large = address.starts_with("gpu-worker") || path.metadata()?.len() > MOST_BYTES_KEPT_UNASKED;
            let list = if is_large { &mut later } else { &mut files };
            list.push(if address == "index.html" { "./".into() } else { address });
        }
    }
    let list = json!({"version": format!("{:016x}", version.digest()), "files": files, "later": later});
    let source = shell.read_file(root.join("www").join(SERVICE_WORKER))?;
    Ok(shell.write_file(site.join(SERVICE_WORKER), source.replace(EMPTY_LIST, &list.to_string()))?)
}
