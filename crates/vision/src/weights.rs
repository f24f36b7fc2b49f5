//! A published safetensors file, read by its tensors' names.

use burn::tensor::{Device, Tensor, TensorData};
use hypergrasp_model::ops;
use safetensors::{Dtype, SafeTensors};

use crate::Error;

/// The tensors whose names start with one path.
#[derive(Clone)]
pub(crate) struct Weights<'a> {
    file: &'a SafeTensors<'a>,
    path: String,
    pub device: &'a Device,
}

pub(crate) fn open(bytes: &[u8]) -> Result<SafeTensors<'_>, Error> {
    SafeTensors::deserialize(bytes).map_err(|error| Error::Weights(format!("damaged, or not safetensors ({error})")))
}

impl<'a> Weights<'a> {
    pub fn new(file: &'a SafeTensors<'a>, device: &'a Device) -> Self {
        Self { file, path: String::new(), device }
    }

    pub fn at(&self, part: impl std::fmt::Display) -> Self {
        Self { path: format!("{}{part}.", self.path), ..self.clone() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.file.tensor(&format!("{}{name}", self.path)).is_ok()
    }

    /// Reads `list.0`, `list.1` and so on, while there is one that has the tensor `mark`.
    pub fn each<T>(&self, list: &str, mark: &str, read: impl Fn(Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        (0..).map(|index| self.at(list).at(index)).take_while(|item| item.has(mark)).map(read).collect()
    }

    /// With its shape.
    pub fn values(&self, name: &str) -> Result<(Vec<f32>, Vec<usize>), Error> {
        let name = format!("{}{name}", self.path);
        let tensor = self.file.tensor(&name).ok().filter(|it| it.dtype() == Dtype::F32 && !it.data().is_empty());
        let tensor = tensor.ok_or(Error::Weights(format!("this is another network: it has no float32 {name}")))?;
        Ok((
            tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
            tensor.shape().into(),
        ))
    }

    /// Its last axis gives the columns.
    pub fn matrix(&self, name: &str) -> Result<Tensor<2>, Error> {
        let (values, shape) = self.values(name)?;
        let columns = shape.last().copied().unwrap_or(1);
        let rows = values.len() / columns;
        Ok(ops::matrix(values, [rows, columns], self.device))
    }

    pub fn tensor<const RANK: usize>(&self, name: &str) -> Result<Tensor<RANK>, Error> {
        match self.values(name)? {
            (values, shape) if shape.len() == RANK => {
                Ok(Tensor::from_data(TensorData::new(values, shape), self.device))
            }
            (_, shape) => Err(Error::Weights(format!("this is another network: {}{name} is {shape:?}", self.path))),
        }
    }
}
