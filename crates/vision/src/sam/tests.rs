//! Each stage against Hugging Face transformers, and ResNet-50 against timm. `scripts/make_vision_fixture.py` ran those.

use hypergrasp_tracks::prompts::{RESNET_MODEL, SAM_MODEL};
use pollster::block_on;

use super::*;
use crate::{ResNet, hub};

const SIDE: u32 = 256;
const FRAMES: u32 = 9;
/// The fixture has every so many of a stage's values.
const STRIDE: usize = 53;

/// A striped disc that leaves the picture for a frame, and a square that stays. The script draws the same.
fn picture(frame: u32) -> RgbImage {
    RgbImage::from_fn(SIDE, SIDE, |x, y| {
        let is_in_disc = frame != 3 && x.abs_diff(70 + 8 * frame).pow(2) + y.abs_diff(90 + 4 * frame).pow(2) < 1600;
        let colour = match (is_in_disc, (150..220).contains(&x) && (170..230).contains(&y)) {
            (true, _) => [220, 40 + y / 8 % 2 * 30, 30],
            (_, true) => [20, 60, 200],
            _ => [100 + x / 8, 140 + y / 8, 110 + (x * 7 + y * 13) % 9],
        };
        image::Rgb(colour.map(|it| it as u8))
    })
}

/// The largest difference, as a share of the largest value.
fn assert_near(name: &str, found: &[f32], stride: usize, tolerance: f32) {
    let (file, device) = (open(include_bytes!("../../tests/fixtures/reference.safetensors")).unwrap(), Device::flex());
    let (expected, _) = Weights::new(&file, &device).values(name).unwrap();
    assert_eq!(expected.len(), found.len().div_ceil(stride), "{name}");
    let largest = expected.iter().fold(0.0, |largest, it| it.abs().max(largest));
    let errors = found.iter().step_by(stride).zip(&expected).map(|(a, b)| (a - b).abs() / largest);
    let error = errors.max_by(f32::total_cmp).unwrap();
    println!("{name}: {error:.1e}");
    assert!(error < tolerance, "{name}: off by {error}");
}

fn check_sam(device: &Device) {
    let [config, weights] =
        ["config.json", "model.safetensors"].map(|file| hub::fetch(SAM_MODEL, file, |_, _| ()).unwrap());
    let sam =
        Sam::new([&config, &weights], Settings { resolution: SIDE as usize, ..Settings::PUBLISHED }, device).unwrap();
    let check = |name: &str, found: &Tensor<2>, tolerance| {
        assert_near(name, &block_on(ops::read(found.clone())).unwrap(), STRIDE, tolerance)
    };

    let first = sam.encode(&picture(0), [SIDE; 2]);
    for (name, map) in [("quarter", &first.details[0]), ("eighth", &first.details[1]), ("sixteenth", &first.map)] {
        check(name, map, 1e-4);
    }
    let click = Prompt { inside: vec![[180.0, 200.0]], ..Prompt::default() };
    assert_near(
        "click",
        &block_on(sam.advance(&first, &mut Bank::default(), Some(&click))).unwrap().unwrap(),
        STRIDE,
        1e-4,
    );

    let (mut bank, boxed) =
        (Bank::default(), Prompt { rect: Some([28.0, 48.0, 112.0, 132.0].into()), ..Prompt::default() });
    assert_near("mask 0", &block_on(sam.advance(&first, &mut bank, Some(&boxed))).unwrap().unwrap(), STRIDE, 1e-4);
    check("pointer", &bank.anchors[0].pointer, 1e-4);
    check("memory", &bank.anchors[0].map, 1e-4);
    // From here on transformers has rounded its memories to 16 bits.
    let correction = Prompt { outside: vec![[110.0, 140.0]], ..Prompt::default() };
    for number in 1..FRAMES {
        let frame = sam.encode(&picture(number), [SIDE; 2]);
        check(&format!("informed {number}"), &sam.memory_attention.forward(&frame.map, bank.recall(OLDEST_MAP)), 2e-2);
        let logits = block_on(sam.advance(&frame, &mut bank, (number == 6).then_some(&correction))).unwrap();
        assert_eq!(logits.is_none(), number == 3, "frame {number}");
        assert_near(&format!("mask {number}"), &logits.unwrap_or(vec![-1024.0; 64 * 64]), STRIDE, 2e-2);
    }
}

fn check_resnet(device: &Device) {
    let resnet = ResNet::new(&hub::fetch(RESNET_MODEL, "model.safetensors", |_, _| ()).unwrap(), device).unwrap();
    let describe = |rect: [f32; 4]| block_on(resnet.describe(&picture(0), rect.into(), [SIDE as f32; 2])).unwrap();
    assert_near("appearance", &describe([10.0, 20.0, 234.0, 244.0]), 1, 1e-5);
    // Pillow resizes this one, and rounds between its two passes.
    assert_near("appearance of a crop", &describe([20.0, 40.0, 120.0, 200.0]), 1, 0.1);
}

#[test]
#[ignore = "downloads 260 MB of weights"]
fn on_the_cpu() {
    check_sam(&Device::flex());
    check_resnet(&Device::flex());
}

#[test]
#[ignore = "needs a wgpu adapter, and downloads 260 MB of weights"]
fn on_wgpu() {
    let device = block_on(hypergrasp_model::device::wgpu()).unwrap().device;
    check_sam(&device);
    check_resnet(&device);
}

#[test]
#[ignore = "needs an NVIDIA GPU, and downloads 260 MB of weights"]
fn on_cuda() {
    let device = hypergrasp_model::device::cuda().unwrap().device;
    check_sam(&device);
    check_resnet(&device);
}
