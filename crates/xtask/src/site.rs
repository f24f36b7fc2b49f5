use anyhow::Result;
use xshell::cmd;

use crate::setup::{Project, has};

/// Writes the site to `dist/`.
pub fn build(project: &Project) -> Result<()> {
    let shell = project.web_shell()?;
    // Trunk downloads wasm-opt itself where there is none.
    let offline = has(&shell, "wasm-opt").then_some("--offline");
    // Offline, Trunk would not let Cargo fetch the crates.
    cmd!(shell, "cargo fetch --locked --quiet").run()?;
    // Trunk takes only true or false for NO_COLOR, and people set it to 1.
    Ok(cmd!(shell, "trunk build --config trunk.toml --skip-version-check {offline...}").env_remove("NO_COLOR").run()?)
}
