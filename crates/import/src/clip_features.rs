//! The file of `--clip-features`: safetensors, with a `[segments, width]` tensor under each recording's name.

use std::collections::BTreeMap;
use std::path::Path;

use safetensors::{Dtype, SafeTensors};

use crate::{Error, read_bytes};

/// By a recording's name, a row for each of its segments.
pub type ClipFeatures = BTreeMap<String, Vec<Vec<f32>>>;

pub fn read(path: &Path) -> Result<ClipFeatures, Error> {
    let bytes = read_bytes(path)?;
    let file = SafeTensors::deserialize(&bytes);
    let mut tensors =
        file.map_err(|error| Error::in_file(path, format_args!("damaged, or not safetensors ({error})")))?.tensors();
    tensors.sort_by(|a, b| a.0.cmp(&b.0));
    let (mut features, mut first_width) = (ClipFeatures::new(), None);
    for (name, tensor) in tensors {
        let problem = |what: String| Error::in_file(path, format_args!("{name:?} {what}"));
        let (Dtype::F32, &([_, width @ (1..)] | [width @ (1..)])) = (tensor.dtype(), tensor.shape()) else {
            return Err(problem(format!(
                "is {} {:?}; expected float32 of [segments, width]",
                tensor.dtype(),
                tensor.shape()
            )));
        };
        if *first_width.get_or_insert(width) != width {
            return Err(problem(format!("is {width} wide, unlike the tensors before it")));
        }
        let values: Vec<_> = tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        if !values.iter().all(|value| value.is_finite()) {
            return Err(problem("holds NaN or infinity".into()));
        }
        features.insert(name, values.chunks(width).map(Vec::from).collect());
    }
    Ok(features)
}
