//! Named matrices and one JSON record, as a safetensors file.

use std::collections::HashMap;

use burn::tensor::Device;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Weights, ops};

/// The one metadata entry. Several would be written in no fixed order, and equal runs should give equal bytes.
const KEY: &str = "hypergrasp";

pub struct Format {
    pub name: &'static str,
    pub version: u32,
}

#[derive(Serialize, Deserialize)]
struct Envelope<R> {
    format: String,
    version: u32,
    #[serde(flatten)]
    record: R,
}

impl Format {
    /// The tensors must be on the CPU.
    pub fn write(&self, record: impl Serialize, tensors: &Weights) -> Vec<u8> {
        let envelope = Envelope { format: self.name.into(), version: self.version, record };
        let metadata = HashMap::from([(KEY.into(), serde_json::to_string(&envelope).expect("plain data"))]);
        let bytes: Vec<Vec<u8>> =
            tensors.values().map(|it| ops::host_values(it).into_iter().flat_map(f32::to_le_bytes).collect()).collect();
        let views = tensors.iter().zip(&bytes).map(|((name, tensor), bytes)| {
            (name, TensorView::new(Dtype::F32, tensor.dims().to_vec(), bytes).expect("the bytes fit the shape"))
        });
        safetensors::serialize(views, Some(metadata)).expect("valid tensors")
    }

    pub fn read<R: DeserializeOwned>(&self, bytes: &[u8]) -> Result<(R, Weights), Error> {
        let Self { name, version } = *self;
        let damaged =
            |error: &dyn std::fmt::Display| Error::Checkpoint(format!("damaged, or not a {name} file ({error})"));
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(|error| damaged(&error))?;
        let text = header.metadata().as_ref().and_then(|metadata| metadata.get(KEY)).ok_or_else(|| {
            Error::Checkpoint("this safetensors file was not written by `train`; use a run's model.safetensors".into())
        })?;
        let found: Envelope<()> = serde_json::from_str(text).map_err(|error| damaged(&error))?;
        if found.format != name {
            return Err(Error::Checkpoint(format!("expected a {name} file, found a {} file", found.format)));
        }
        if found.version != version {
            return Err(Error::Checkpoint(format!(
                "the file has format version {}, but this Hypergrasp reads {version}; update Hypergrasp",
                found.version
            )));
        }
        let record = serde_json::from_str(text).map_err(|error| damaged(&error))?;

        let file = SafeTensors::deserialize(bytes).map_err(|error| damaged(&error))?;
        let tensors = file.iter().map(|(name, view)| {
            let values: Vec<_> = view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
            match (view.dtype(), view.shape()) {
                (Dtype::F32, &[rows @ (1..), columns @ (1..)]) if values.iter().all(|value| value.is_finite()) => {
                    Ok((name.to_owned(), ops::matrix(values, [rows, columns], &Device::flex())))
                }
                _ => Err(damaged(&format_args!("{name} is not a matrix of finite float32 values"))),
            }
        });
        Ok((record, tensors.collect::<Result<_, _>>()?))
    }
}
