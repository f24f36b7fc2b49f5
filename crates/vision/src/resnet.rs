//! ResNet-50 (He et al., 2016), frozen, with timm's names: an entity's appearance, a of section 3.2.

use burn::tensor::{Device, Tensor};
use hypergrasp_model::ops::{self, Activation};
use hypergrasp_tracks::Rect;
use image::RgbImage;
use image::imageops::{FilterType, crop_imm, resize};

use crate::Error;
use crate::grid::{Patches, side_of};
use crate::layers::Convolution;
use crate::picture::standardised;
use crate::weights::{Weights, open};

const CROP_PIXELS: u32 = 224;
const BLOCKS: [usize; 4] = [3, 4, 6, 3];

pub struct ResNet {
    stem: Convolution,
    blocks: Vec<Bottleneck>,
    device: Device,
}

struct Bottleneck {
    narrow: Convolution,
    mix: Convolution,
    widen: Convolution,
    /// Where the shape changes.
    shortcut: Option<Convolution>,
}

/// A frozen batch norm only scales and shifts each channel, so it becomes part of the convolution before it.
fn normed(convolution: Weights, norm: Weights, stride: usize) -> Result<Convolution, Error> {
    let gain = norm.matrix("weight")? / (norm.matrix("running_var")? + 1e-5).sqrt();
    let bias = norm.matrix("bias")? - norm.matrix("running_mean")? * gain.clone();
    let kernel = convolution.tensor::<4>("weight")?;
    let outputs = kernel.dims()[0];
    Ok(Convolution::from_parts(kernel * gain.reshape([outputs, 1, 1, 1]), bias, stride))
}

impl ResNet {
    pub fn new(safetensors: &[u8], device: &Device) -> Result<Self, Error> {
        let file = open(safetensors)?;
        let weights = Weights::new(&file, device);
        let block = |(stage, index): (usize, usize)| {
            let (it, stride) =
                (weights.at(format!("layer{}.{index}", stage + 1)), if stage > 0 && index == 0 { 2 } else { 1 });
            Ok(Bottleneck {
                narrow: normed(it.at("conv1"), it.at("bn1"), 1)?,
                mix: normed(it.at("conv2"), it.at("bn2"), stride)?,
                widen: normed(it.at("conv3"), it.at("bn3"), 1)?,
                shortcut: (index == 0)
                    .then(|| normed(it.at("downsample.0"), it.at("downsample.1"), stride))
                    .transpose()?,
            })
        };
        let places = BLOCKS.iter().enumerate().flat_map(|(stage, &count)| (0..count).map(move |index| (stage, index)));
        Ok(Self {
            stem: normed(weights.at("conv1"), weights.at("bn1"), 2)?,
            blocks: places.map(block).collect::<Result<_, Error>>()?,
            device: device.clone(),
        })
    }

    /// 2,048 features of what is in the box. The box is for a picture of `size`, which this one may be smaller than.
    pub async fn describe(&self, picture: &RgbImage, rect: Rect, size: [f32; 2]) -> Result<Vec<f32>, Error> {
        let extent = |from: f32, to: f32, stated: f32, pixels: u32| {
            let [from, to] = [from, to].map(|it| (it * pixels as f32 / stated).round() as u32);
            let from = from.min(pixels - 1);
            (from, to.clamp(from + 1, pixels) - from)
        };
        let (left, width) = extent(rect.left, rect.right, size[0], picture.width());
        let (top, height) = extent(rect.top, rect.bottom, size[1], picture.height());
        let crop =
            resize(&*crop_imm(picture, left, top, width, height), CROP_PIXELS, CROP_PIXELS, FilterType::CatmullRom);
        Ok(ops::read(self.forward(&standardised(&crop, &self.device))).await?)
    }

    fn forward(&self, pixels: &Tensor<2>) -> Tensor<2> {
        let map = self.stem.then(pixels, None, Activation::Relu);
        let mut map = Patches::centred(3, 2).max_pool(&map, side_of(&map));
        for Bottleneck { narrow, mix, widen, shortcut } in &self.blocks {
            let inner = mix.then(&narrow.then(&map, None, Activation::Relu), None, Activation::Relu);
            let residual = shortcut.as_ref().map_or(map.clone(), |shortcut| shortcut.forward(&map));
            map = widen.then(&inner, Some(&residual), Activation::Relu);
        }
        map.mean_dim(0)
    }
}
