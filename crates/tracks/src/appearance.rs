//! Appearance features: a safetensors file beside the tracks file, with one `[frames, width]` tensor a track.
//!
//! Rows are read when a batch needs them, so a data set may be larger than memory.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use crate::error::require;
use crate::{Error, Recording, Rect, Track};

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

/// A track's tensor has its id as name, or `#` and its place in `tracks` when it has no id.
fn tensor_name(index: usize, track: &Track) -> String {
    if track.id.is_empty() { format!("#{index}") } else { track.id.clone() }
}

/// The plan of a file that is written a frame at a time, so that it need not fit in memory.
#[derive(PartialEq)]
pub struct Layout {
    pub header: Vec<u8>,
    pub bytes: u64,
    /// By frame: each box, and where in the file its features go.
    pub rows: BTreeMap<u32, Vec<(Rect, u64)>>,
}

impl Layout {
    pub fn new(tracks: &[Track], width: usize) -> Self {
        let (mut tensors, mut rows, mut end) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new(), 0);
        for (index, track) in tracks.iter().enumerate() {
            let start = end;
            for (&frame, &rect) in track.frames.iter().zip(&track.boxes) {
                rows.entry(frame).or_default().push((rect, end as u64));
                end += width * VALUE_BYTES;
            }
            let info =
                TensorInfo { dtype: Dtype::F32, shape: vec![track.frames.len(), width], data_offsets: (start, end) };
            tensors.insert(tensor_name(index, track), info);
        }
        let table = serde_json::to_vec(&tensors).expect("plain data");
        let header = [&(table.len() as u64).to_le_bytes()[..], &table].concat();
        rows.values_mut().flatten().for_each(|(_, place)| *place += header.len() as u64);
        Self { bytes: (header.len() + end) as u64, header, rows }
    }
}

impl Recording {
    pub fn attach_appearance(&mut self, source: Source) -> Result<(), Error> {
        let (metadata, data_start) = source.header().map_err(|error| source.error(error))?;
        let tensors = metadata.tensors();
        let width = tensors.values().filter_map(|tensor| tensor.shape.get(1).copied()).max().unwrap_or(0);
        let uniform = tensors.values().all(|it| it.dtype == Dtype::F32 && it.shape.get(1..) == Some(&[width]));
        require!(uniform && width > 0, PLACE, "expected only float32 tensors of shape [frames, width], of one width");
        for (index, track) in self.tracks.iter_mut().enumerate() {
            let name = tensor_name(index, track);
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
