//! The files of a run.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::plan::Record;
use crate::files::write_atomically;

pub const MODEL_FILE: &str = "model.safetensors";
pub const STATE_FILE: &str = "state.safetensors";
pub const REPORT_FILE: &str = "report.json";
pub const CURVES_FILE: &str = "curves.svg";
pub const CONFUSION_FILE: &str = "confusion.svg";
const RECORD_FILE: &str = "run.json";
/// The record goes first when they are removed, so that no half-removed run can be resumed.
const RESULTS: [&str; 5] = [RECORD_FILE, MODEL_FILE, REPORT_FILE, CURVES_FILE, CONFUSION_FILE];

pub struct RunFolder {
    pub path: PathBuf,
    /// The system releases it when the process ends, however it ends.
    _lock: File,
}

impl RunFolder {
    pub fn saved_record(path: &Path) -> Result<Option<Record>> {
        let path = path.join(RECORD_FILE);
        let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&path)?)?);
        path.exists().then(read).transpose().with_context(|| path.display().to_string())
    }

    pub fn check_free(path: &Path, may_write_over: bool) -> Result<()> {
        ensure!(
            may_write_over || !RESULTS.iter().any(|name| path.join(name).exists()),
            "{} already holds a run; choose another --out, go on with --resume, or replace it with --overwrite",
            path.display()
        );
        Ok(())
    }

    pub fn claim(path: &Path, may_write_over: bool) -> Result<Self> {
        let lock = std::fs::create_dir_all(path)
            .and_then(|()| File::create(path.join(".lock")))
            .with_context(|| format!("cannot write in {}", path.display()))?;
        // Some cluster file systems have no locks, which is no reason not to train.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!("another `train` is writing to {}", path.display());
        }
        // Again: a whole run may have come and gone while the data was read.
        Self::check_free(path, may_write_over)?;
        Ok(Self { path: path.into(), _lock: lock })
    }

    pub fn begin(&self, record: &Record, state: &[u8]) -> Result<()> {
        for path in RESULTS.map(|name| self.path.join(name)) {
            match std::fs::remove_file(&path) {
                Err(error) if error.kind() != ErrorKind::NotFound => bail!("cannot remove {}: {error}", path.display()),
                _ => {}
            }
        }
        self.write(STATE_FILE, state)?;
        self.write(RECORD_FILE, &serde_json::to_vec_pretty(record)?)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        write_atomically(&self.path.join(name), bytes)
    }
}
