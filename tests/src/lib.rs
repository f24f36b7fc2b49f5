//! What the end-to-end tests share. They run the built binaries and the built site; `cargo xtask test` builds both.

pub mod driver;
pub mod film;
pub mod page;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in it")
}

pub fn coffee() -> PathBuf {
    repository().join("www/examples/coffee.tracks.json")
}

pub fn shipped(name: &str) -> PathBuf {
    repository().join(format!("www/checkpoints/{name}.safetensors"))
}

/// An empty folder, in which commands run.
pub struct Scratch(tempfile::TempDir);

impl Default for Scratch {
    fn default() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        std::fs::copy(coffee(), scratch.path("coffee.tracks.json")).unwrap();
        for name in ["cad120", "simulated"] {
            std::fs::copy(shipped(name), scratch.path(&format!("{name}.safetensors"))).unwrap();
        }
        scratch
    }
}

impl Scratch {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    /// Writes `from` again as `to`, with a change.
    pub fn edit(&self, from: &str, to: &str, change: impl FnOnce(&mut Value)) -> PathBuf {
        let mut json = self.json(from);
        change(&mut json);
        self.write(to, json.to_string())
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let binaries = std::env::var_os("HYPERGRASP_BINARIES").expect("run these tests with `cargo xtask test`");
        let mut words = line.split(' ');
        let mut command = Command::new(Path::new(&binaries).join(words.next().unwrap()));
        command.args(words).current_dir(self.0.path());
        command
    }

    /// Its standard output; the command must succeed.
    pub fn run(&self, line: &str) -> String {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        assert!(status.success(), "{line}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    pub fn run_json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    /// The command must fail, with this in its message and without a panic.
    pub fn refuses(&self, line: &str, expected: &str) {
        let Output { status, stderr, .. } = self.command(line).output().unwrap();
        let message = String::from_utf8_lossy(&stderr);
        assert!(status.code() == Some(1) && message.contains(expected), "{line}: {status}: {message}");
    }

    /// The built site with a course's files, in a folder of this name.
    pub fn publish(&self, name: &str, course: &xtask::course::Course) {
        let site = self.path(name);
        if !site.exists() {
            assert!(Command::new("cp").arg("-r").arg(repository().join("dist")).arg(&site).status().unwrap().success());
        }
        xtask::site::furnish(repository(), &site, course.read(&repository().join("www")).unwrap()).unwrap();
    }

    /// Imports a real data set into a folder of its name.
    pub fn import(&self, name: &str) -> String {
        let archive = Path::new(&std::env::var_os("HYPERGRASP_DATA").expect("set HYPERGRASP_DATA"))
            .join(format!("{}.tar.xz", name.replace('-', "_")));
        std::fs::create_dir(self.path("source")).unwrap();
        let status =
            Command::new("tar").arg("-xf").arg(repository().join(archive)).arg("-C").arg(self.path("source")).status();
        assert!(status.unwrap().success());
        self.run(&format!("hypergrasp import {name} source --out {name}"))
    }
}

/// The largest difference between two predictions in any probability, relevance, importance or effect. All else must be equal.
pub fn difference(a: &Value, b: &Value) -> f64 {
    for key in ["start", "end", "label", "cast", "frames"] {
        assert_eq!(a[key], b[key], "{key}");
    }
    let numbers = |prediction: &Value| {
        let mut numbers: Vec<_> = prediction["probabilities"].as_object().unwrap().clone().into_iter().collect();
        for edge in ["hyperedges", "context"].iter().flat_map(|key| prediction[key].as_array().unwrap()) {
            let name = |key| format!("{key} {} {}", edge["step"], edge["tracks"]);
            numbers.extend(["relevance", "importance", "effect"].map(|key| (name(key), edge[key].clone())));
        }
        numbers.sort_by(|a, b| a.0.cmp(&b.0));
        numbers.into_iter().map(|(name, value)| (name, value.as_f64().unwrap())).unzip::<_, _, Vec<_>, Vec<_>>()
    };
    let ((names, values), (other_names, other_values)) = (numbers(a), numbers(b));
    assert_eq!(names, other_names);
    values.iter().zip(other_values).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}
