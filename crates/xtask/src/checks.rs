//! `cargo xtask test`. Everything native is built in the release profile, so that Burn is compiled once.

use anyhow::Result;
use clap::ValueEnum;
use xshell::cmd;

use crate::course::Course;
use crate::setup::{Project, WASM, ensure_gpu_driver, ensure_program};
use crate::site;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Stage {
    /// rustfmt, and the linters and type checkers of Python and JavaScript
    Style,
    /// Clippy, natively with the `cuda` feature and for wasm
    Clippy,
    /// The crates' own tests, and the network on a wgpu adapter
    Unit,
    /// The binaries, end to end
    Cli,
    /// The site in Chromium, on both back ends, and in Firefox and WebKit
    Browser,
    /// `cargo install` of the last commit, run outside the checkout
    Install,
}

const REAL_DATA: &str = "HYPERGRASP_DATA";

pub fn run(project: &Project, only: &[Stage]) -> Result<()> {
    let stages = if only.is_empty() { Stage::value_variants() } else { only };
    stages.iter().try_for_each(|&stage| run_stage(project, stage))?;
    if std::env::var_os(REAL_DATA).is_none() {
        println!(
            "SKIPPED: the tests on real data. To run them, set {REAL_DATA} to the folder that docs/architecture.md describes."
        );
    }
    Ok(())
}

fn run_stage(project: &Project, stage: Stage) -> Result<()> {
    let shell = project.shell()?;
    let end_to_end = |suites: &[&str]| {
        let suites = suites.iter().map(|suite| format!("--test={suite}"));
        ensure_program(&shell, "ffmpeg", "ffmpeg")?;
        cmd!(shell, "cargo build --locked --release").run()?;
        shell.set_var("HYPERGRASP_BINARIES", project.target.join("release"));
        let real_data = std::env::var_os(REAL_DATA).map(|_| "--include-ignored");
        cmd!(shell, "cargo test --locked --no-fail-fast --package hypergrasp-tests {suites...} -- --test-threads 2 --show-output {real_data...}").run()?;
        anyhow::Ok(())
    };
    match stage {
        Stage::Style => {
            cmd!(shell, "cargo fmt --all --check").run()?;
            let python = project.python()?;
            cmd!(shell, "{python} -m ruff check scripts").run()?;
            cmd!(shell, "{python} -m ruff format --check scripts").run()?;
            cmd!(shell, "{python} -m mypy --config-file scripts/pyproject.toml scripts").run()?;
            let tools = project.node_modules()?.join(".bin");
            cmd!(shell, "{tools}/oxlint --deny-warnings www").run()?;
            cmd!(shell, "{tools}/tsc --project www").run()?;
        }
        Stage::Clippy => {
            let strictly = ["--locked", "--all-targets", "--all-features", "--", "--deny", "warnings"];
            cmd!(shell, "cargo clippy {strictly...}").run()?;
            cmd!(shell, "cargo clippy --package xtask --package hypergrasp-tests {strictly...}").run()?;
            let web = project.web_shell()?;
            cmd!(web, "cargo clippy --target {WASM} --package hypergrasp-web {strictly...}").run()?;
        }
        Stage::Unit => {
            ensure_gpu_driver()?;
            let skipped = std::env::var_os(REAL_DATA).is_none().then_some("--skip=with_real_data");
            cmd!(shell, "cargo test --locked --release --lib --tests -- --include-ignored --skip on_cuda {skipped...}")
                .run()?;
        }
        Stage::Cli => end_to_end(&["cli", "study", "extract", "networks", "import"])?,
        Stage::Browser => {
            project.ensure_browsers(&shell)?;
            shell.set_var("AXE_CORE", project.node_modules()?.join("axe-core/axe.min.js"));
            site::build(project, &Course::default())?;
            end_to_end(&["browser", "explorer", "classroom", "studio"])?;
        }
        Stage::Install => {
            let (folder, target) = (shell.create_temp_dir()?, &project.target);
            let (root, url) = (folder.path(), format!("file://{}", project.root.display()));
            shell.change_dir(root);
            cmd!(shell, "cargo install --locked --git {url} hypergrasp --root {root} --target-dir {target}").run()?;
            cmd!(shell, "{root}/bin/hypergrasp simulate --out data --per-action 5").run()?;
            cmd!(shell, "{root}/bin/train data --out run --epochs 2").run()?;
        }
    }
    Ok(())
}
