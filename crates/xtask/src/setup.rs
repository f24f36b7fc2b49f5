//! Finds or installs the tools. Apart from the wasm target and system packages, they go under the target folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::Value;
use xshell::{Shell, cmd};

pub const WASM: &str = "wasm32-unknown-unknown";
const CONDA_RUST: &str = "1.96.0";
const TRUNK: &str = "0.21.14";
const PYTHON_TOOLS: [&str; 2] = ["ruff==0.17.8", "mypy==2.5.0"];
const NODE_TOOLS: [&str; 3] = ["typescript@7.1.2", "oxlint@1.100.0", "axe-core@4.14.1"];
const GECKODRIVER: &str = "0.36.0";
/// A program, and the Debian package that has it.
const BROWSER_PACKAGES: [(&str, &str); 5] = [
    ("chromedriver", "chromium-driver"),
    ("firefox", "firefox-esr"),
    ("WebKitWebDriver", "webkit2gtk-driver"),
    ("xvfb-run", "xvfb"),
    ("xauth", "xauth"),
];

pub struct Project {
    pub root: PathBuf,
    pub target: PathBuf,
    wasm_bindgen_version: String,
}

impl Project {
    pub fn find() -> Result<Self> {
        let shell = Shell::new()?;
        let metadata: Value = serde_json::from_str(&cmd!(shell, "cargo metadata --locked --format-version 1").read()?)?;
        let text = |value: &Value| value.as_str().map(String::from).context("unexpected output from cargo metadata");
        let mut packages = metadata["packages"].as_array().into_iter().flatten();
        let wasm_bindgen =
            packages.find(|package| package["name"] == "wasm-bindgen").context("wasm-bindgen is not locked")?;
        Ok(Self {
            root: text(&metadata["workspace_root"])?.into(),
            target: text(&metadata["target_directory"])?.into(),
            wasm_bindgen_version: text(&wasm_bindgen["version"])?,
        })
    }

    pub fn shell(&self) -> Result<Shell> {
        let shell = Shell::new()?;
        shell.change_dir(&self.root);
        Ok(shell)
    }

    /// A shell in which `cargo` builds for wasm, and `trunk` and `wasm-bindgen` are found.
    pub fn web_shell(&self) -> Result<Shell> {
        let (shell, tools) = (self.shell()?, self.target.join("tools"));
        let (conda_rust, conda_tools) = (tools.join("conda-rust"), tools.join("conda-tools"));
        put_first_on_path(&shell, &[&tools, &conda_tools, &conda_rust])?;

        let has_target = || {
            Ok::<_, xshell::Error>(
                Path::new(&cmd!(shell, "rustc --print target-libdir --target {WASM}").read()?).exists(),
            )
        };
        if !has_target()? && cmd!(shell, "rustup target add {WASM}").run().is_err() {
            conda_install(
                &shell,
                &conda_rust,
                &[format!("rust={CONDA_RUST}"), format!("rust-std-{WASM}={CONDA_RUST}")],
            )
            .with_context(|| format!("neither rustup nor micromamba could install Rust's {WASM} target"))?;
        }
        // Prebuilt where that is on offer: compiling Trunk takes minutes.
        if !has(&shell, "trunk")
            && conda_install(&shell, &conda_tools, &[format!("trunk={TRUNK}"), "binaryen".into()]).is_err()
        {
            cmd!(shell, "cargo install --locked trunk@{TRUNK} --root {tools}").run()?;
        }
        let version = &self.wasm_bindgen_version;
        if !cmd!(shell, "wasm-bindgen --version").ignore_stderr().read().is_ok_and(|found| found.ends_with(version)) {
            cmd!(shell, "cargo install --locked wasm-bindgen-cli@{version} --bin wasm-bindgen --root {tools}").run()?;
        }
        // `cargo run` names its own toolchain here, and the wasm build may use another, with a target folder to itself.
        shell.set_var("CARGO", which::which_in("cargo", shell.var_os("PATH"), &self.root)?);
        shell.set_var("CARGO_TARGET_DIR", self.target.join("wasm"));
        Ok(shell)
    }

    /// The interpreter of an environment that has the Python linter and type checker.
    pub fn python(&self) -> Result<PathBuf> {
        let (shell, environment) = (self.shell()?, self.target.join("tools/python"));
        let python = environment.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
        let create = || cmd!(shell, "python3 -m venv {environment}").run();
        if cmd!(shell, "{python} -m pip --version").quiet().ignore_stdout().run().is_err() && create().is_err() {
            install_system_package("python3-venv")?;
            create()?;
        }
        let tools = PYTHON_TOOLS;
        cmd!(shell, "{python} -m pip install --quiet --disable-pip-version-check {tools...}").run()?;
        Ok(python)
    }

    /// Has the JavaScript linter and type checker, and axe-core.
    pub fn node_modules(&self) -> Result<PathBuf> {
        let (shell, folder, tools) = (self.shell()?, self.target.join("tools/node"), NODE_TOOLS);
        ensure_program(&shell, "npm", "npm")?;
        cmd!(shell, "npm install --silent --no-audit --ignore-scripts --prefix {folder} {tools...}").run()?;
        Ok(folder.join("node_modules"))
    }

    /// The three browsers and their drivers, for commands in this shell.
    pub fn ensure_browsers(&self, shell: &Shell) -> Result<()> {
        BROWSER_PACKAGES.iter().try_for_each(|(program, package)| ensure_program(shell, program, package))?;
        // Debian has no geckodriver.
        let (folder, version) = (self.target.join("tools/conda-gecko"), GECKODRIVER);
        put_first_on_path(shell, &[&folder])?;
        if !has(shell, "geckodriver") && conda_install(shell, &folder, &[format!("geckodriver={version}")]).is_err() {
            cmd!(shell, "cargo install --locked geckodriver@{version} --root {folder}").run()?;
        }
        Ok(())
    }
}

fn put_first_on_path(shell: &Shell, prefixes: &[&PathBuf]) -> Result<()> {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let folders = prefixes.iter().map(|prefix| prefix.join("bin")).chain(std::env::split_paths(&inherited));
    shell.set_var("PATH", std::env::join_paths(folders)?);
    Ok(())
}

fn conda_install(shell: &Shell, folder: &Path, packages: &[String]) -> xshell::Result<()> {
    cmd!(shell, "micromamba create --yes --quiet --prefix {folder} --channel conda-forge {packages...}").run()
}

pub fn has(shell: &Shell, program: &str) -> bool {
    which::which_in(program, shell.var_os("PATH"), shell.current_dir()).is_ok()
}

pub fn ensure_program(shell: &Shell, program: &str, package: &str) -> Result<()> {
    if has(shell, program) { Ok(()) } else { install_system_package(package) }
}

/// Mesa includes a software adapter, so the GPU code can be tested on any Linux machine.
pub fn ensure_gpu_driver() -> Result<()> {
    let has_driver =
        !cfg!(target_os = "linux") || Path::new("/usr/share/vulkan/icd.d").read_dir().is_ok_and(|it| it.count() > 0);
    if has_driver { Ok(()) } else { install_system_package("mesa-vulkan-drivers") }
}

pub fn is_root() -> bool {
    std::process::Command::new("id").arg("-u").output().is_ok_and(|output| output.stdout == b"0\n")
}

fn install_system_package(name: &str) -> Result<()> {
    let shell = Shell::new()?;
    if !has(&shell, "apt-get") {
        bail!("the tests need what Debian calls {name}; please install it");
    }
    let as_root = if is_root() { "env" } else { "sudo" };
    cmd!(shell, "{as_root} apt-get update -qq").run()?;
    Ok(cmd!(shell, "{as_root} apt-get install --yes -qq {name}").run()?)
}
