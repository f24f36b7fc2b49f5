//! The composition and the skeleton network against their PyTorch twins, by fixtures from `scripts/make_twin_fixtures.py`.
#![cfg(feature = "autodiff")]

use burn::tensor::activation::log_softmax;
use burn::tensor::{Device, Tensor};
use hypergrasp_model::composition::{Batch, Phrases};
use hypergrasp_model::ops::{self, host_values};
use hypergrasp_model::skeleton::{Shape, Statistics};
use hypergrasp_model::storage::Format;
use hypergrasp_model::{AnyNetwork, Architecture, Card, Design, Weights};
use hypergrasp_tracks::layout::{Body, Layout};
use hypergrasp_tracks::poses::{PoseInput, Posing};
use hypergrasp_tracks::{Encoder, InputSettings, Preset, Schema, Target};
use pollster::block_on;

fn card(width: usize, design: Design) -> Card {
    let encoder = Encoder::new(Schema::new(Preset::Default, "").unwrap(), InputSettings::new(Preset::Default));
    let architecture = Architecture { width, ..Architecture::new(Preset::Default) };
    Card { design, ..Card::new(Preset::Default, architecture, encoder, ["a", "b", "c"].map(String::from).into()) }
}

fn load(name: &str) -> Weights {
    let bytes = std::fs::read(format!("tests/fixtures/{name}.safetensors")).unwrap();
    Format { name: "fixture", version: 1 }.read::<serde::de::IgnoredAny>(&bytes).unwrap().1
}

/// As a share of the expected values' norm.
fn error(found: Tensor<2>, expected: &Tensor<2>) -> f32 {
    assert_eq!(found.dims(), expected.dims());
    let (found, expected) = (block_on(ops::read(found)).unwrap(), host_values(expected));
    let norm = |values: Vec<f32>| values.iter().map(|it| it * it).sum::<f32>().sqrt();
    // A bias before a batch norm has no gradient but rounding.
    norm(found.iter().zip(&expected).map(|(a, b)| a - b).collect()) / norm(expected).max(0.01)
}

/// `forward` gets the network, a way to put a fixture's tensor on the device, and whether it is training.
fn check(
    card: &Card,
    fixture: &Weights,
    device: &Device,
    forward: impl Fn(AnyNetwork, &dyn Fn(&str) -> Tensor<2>, bool) -> Tensor<2>,
) {
    let on = |device: &Device, tensor: &Tensor<2>| ops::matrix(host_values(tensor), tensor.dims(), device);
    let weights = |device: &Device| -> Weights {
        fixture.iter().filter_map(|(name, it)| Some((name.strip_prefix("weight/")?.into(), on(device, it)))).collect()
    };
    assert!(weights(device).keys().eq(AnyNetwork::fresh_weights(card, 0).unwrap().keys()));
    let stored = forward(AnyNetwork::new(card, &weights(device)).unwrap(), &|name| on(device, &fixture[name]), false);

    let device = &device.clone().autodiff();
    let leaves: Weights = weights(device).into_iter().map(|(name, it)| (name, it.require_grad())).collect();
    let logits = forward(AnyNetwork::new(card, &leaves).unwrap(), &|name| on(device, &fixture[name]), true);
    let gradients = log_softmax(logits.clone(), 1).narrow(1, 0, 1).sum().backward();
    let of_logits = error(stored, &fixture["stored logits"]).max(error(logits, &fixture["logits"]));
    let expected = fixture.iter().filter_map(|(name, it)| Some((name.strip_prefix("gradient/")?, it)));
    let errors = expected.map(|(name, it)| (error(leaves[name].grad(&gradients).unwrap(), it), name));
    let (of_gradients, worst) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    println!("{}: logits off by {of_logits:.0e}, gradients by {of_gradients:.0e}", card.design.kind().name());
    assert!(of_logits < 1e-4 && of_gradients < 2e-3, "{worst}");
}

fn check_both(device: &Device) {
    let (mut skeleton, fixture) =
        (card(8, Design::Skeleton(Shape { stages: [2, 1, 0], ..Shape::TEN_BLOCKS })), load("skeleton"));
    let layout = Layout {
        joints: (0..7).map(|it| it.to_string()).collect(),
        bones: vec![[1, 0], [2, 1], [3, 1], [4, 3], [5, 0], [6, 5]],
    };
    skeleton.encoder.body = Some(Body { layout, is_3d: true });
    skeleton.encoder.posing = Some(Posing { input: PoseInput::Joint, normalised: false, people: 2, up: None });
    skeleton.encoder.settings.sampling.steps = 9;
    let start = AnyNetwork::fresh_weights(&skeleton, 0).unwrap()["stream0.block0.head1.learned"].clone();
    assert!(error(start, &fixture["nearest"]) < 1e-5);
    check(&skeleton, &fixture, device, |network, given, is_training| {
        let AnyNetwork::Skeleton(network) = network else { unreachable!() };
        Tensor::cat(
            network.forward(&given("input"), if is_training { Statistics::OfBatch } else { Statistics::Stored }),
            0,
        )
    });

    let kinds = vec![Target::Verbs, Target::Verbs, Target::Prepositions, Target::Nouns];
    let (mut composition, fixture) =
        (card(6, Design::Composition(Phrases { kinds, words: vec![vec![String::new(); 4]; 3] })), load("composition"));
    composition.encoder.seen.roles.truncate(5);
    composition.encoder.seen.categories = composition.classes.clone();
    check(&composition, &fixture, device, |network, given, _| {
        let AnyNetwork::Composition(network) = network else { unreachable!() };
        let categories = host_values(&fixture["categories"]).iter().map(|&it| it as u32).collect();
        let features = network.decompose(
            &Batch { nodes: given("nodes"), pairs: Some(given("pairs")), categories, appearance: None },
            None,
        );
        // Each clip as it is, and one sample that is composed of both.
        network.classify(
            features.iter().zip([0, 1, 1, 0]).map(|(it, lender)| ops::rows(it, &[0, 1, lender].into())).collect(),
        )
    });
}

#[test]
fn both_match_pytorch_on_the_cpu() {
    check_both(&Device::flex());
}

#[test]
#[ignore = "needs a wgpu adapter; `cargo xtask test` runs it"]
fn both_match_pytorch_on_wgpu() {
    check_both(&block_on(hypergrasp_model::device::wgpu()).unwrap().device);
}

#[test]
#[ignore = "needs an NVIDIA GPU; scripts/gpu-check runs it"]
fn both_match_pytorch_on_cuda() {
    check_both(&hypergrasp_model::device::cuda().unwrap().device);
}
