//! Appearance features: a safetensors file beside the tracks file, with one `[frames, width]` tensor a track.
//!
//! Rows are read when a batch needs them, so a data set may be larger than memory.

use std::fmt::Debug;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;

use safetensors::Dtype;
use safetensors::tensor::Metadata;

use crate::error::require;
use crate::{Error, Recording};

const PLACE: &str = "appearance file";
const VALUE_BYTES: usize = size_of::<f32>();
const MAX_HEADER_BYTES: u64 = 100_000_000;

#[derive(Debug, Clone)]
pub enum Source {
    File(PathBuf),
    Memory(Arc<[u8]>),
}

trait ReadSeek: Read + Seek {}
impl<T: Read + Seek> ReadSeek for T {}

impl Source {
    fn open(&self) -> io::Result<Box<dyn ReadSeek + '_>> {
        Ok(match self {
            Self::File(path) => Box::new(std::fs::File::open(path)?),
            Self::Memory(bytes) => Box::new(Cursor::new(bytes)),
        })
    }

    fn error(&self, problem: impl std::fmt::Display) -> Error {
        match self {
            Self::File(path) => Error::at(path.display(), problem),
            Self::Memory(_) => Error::at(PLACE, problem),
        }
    }

    /// The table of tensors, and where their data starts.
    fn header(&self) -> io::Result<(Metadata, u64)> {
        let mut file = self.open()?;
        let mut length = [0; 8];
        file.read_exact(&mut length)?;
        let length = u64::from_le_bytes(length).min(MAX_HEADER_BYTES);
        let metadata: Metadata = serde_json::from_reader(io::BufReader::new(file.by_ref().take(length)))
            .map_err(|error| io::Error::other(format!("not a safetensors file ({error})")))?;
        if file.seek(SeekFrom::End(0))? != 8 + length + metadata.data_len() as u64 {
            return Err(io::Error::other("the file is cut short or damaged"));
        }
        Ok((metadata, 8 + length))
    }
}

#[derive(Debug, Clone)]
pub struct Appearance {
    source: Arc<Source>,
    data_start: u64,
    /// Values in a row.
    pub width: usize,
}

impl Appearance {
    /// Opens the file, and returns a function that copies one row.
    pub fn reader(&self) -> Result<impl FnMut(u32, &mut [f32]) -> Result<(), Error>, Error> {
        let mut file = self.source.open().map_err(|error| self.source.error(error))?;
        let mut bytes = vec![0; self.width * VALUE_BYTES];
        Ok(move |row: u32, values: &mut [f32]| {
            file.seek(SeekFrom::Start(self.data_start + u64::from(row) * bytes.len() as u64))
                .and_then(|_| file.read_exact(&mut bytes))
                .map_err(|error| self.source.error(error))?;
            values.iter_mut().zip(bytes.as_chunks().0).for_each(|(value, &bytes)| *value = f32::from_le_bytes(bytes));
            match values.iter().fold(true, |finite, value| finite & value.is_finite()) {
                true => Ok(()),
                false => Err(self.source.error(format_args!("row {row} holds NaN or infinity"))),
            }
        })
    }
}

impl Recording {
    /// A track's tensor has its id as name, or `#` and its place in `tracks` when it has no id.
    pub fn attach_appearance(&mut self, source: Source) -> Result<(), Error> {
        let (metadata, data_start) = source.header().map_err(|error| source.error(error))?;
        let tensors = metadata.tensors();
        let width = tensors.values().filter_map(|tensor| tensor.shape.get(1).copied()).max().unwrap_or(0);
        let uniform = tensors.values().all(|it| it.dtype == Dtype::F32 && it.shape.get(1..) == Some(&[width]));
        require!(uniform && width > 0, PLACE, "expected only float32 tensors of shape [frames, width], of one width");
        for (index, track) in self.tracks.iter_mut().enumerate() {
            let name = if track.id.is_empty() { format!("#{index}") } else { track.id.clone() };
            let tensor = tensors.get(&name).ok_or_else(|| source.error(format_args!("no tensor is named {name:?}")))?;
            let (rows, frames) = (tensor.shape[0], track.frames.len());
            require!(rows == frames, PLACE, "{name:?} has {rows} rows, but its track has {frames} frames");
            let first = tensor.data_offsets.0 / (width * VALUE_BYTES);
            track.appearance_rows = Some((first..first + rows).map(|row| row as u32).collect());
        }
        self.appearance = Some(Appearance { source: Arc::new(source), data_start, width });
        Ok(())
    }
}
