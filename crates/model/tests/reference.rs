//! The network against `scripts/hypergraph_torch.py`, by a fixture from `scripts/make_fixture.py`.
#![cfg(feature = "autodiff")]

use burn::tensor::Device;
use burn::tensor::activation::log_softmax;
use hypergrasp_model::ops::{host_values, read};
use hypergrasp_model::storage::Format;
use hypergrasp_model::{Architecture, Batch, Dimensions, Inference, Layout, Network, Weights};
use hypergrasp_tracks::hypergraph::{Hyperedge, Node};
use hypergrasp_tracks::{Hypergraphs, Preset};
use pollster::block_on;

const STEPS: usize = 16;
const ROLES: usize = 5;
const TEMPLATES: usize = 4;

struct Fixture {
    tensors: Weights,
    architecture: Architecture,
    dimensions: Dimensions,
    clips: Vec<Hypergraphs>,
}

impl Fixture {
    fn load() -> Self {
        let path = std::env::var("HYPERGRASP_FIXTURE").unwrap_or("tests/fixtures/reference.safetensors".into());
        let (serde::de::IgnoredAny, tensors) =
            Format { name: "fixture", version: 1 }.read(&std::fs::read(path).unwrap()).unwrap();
        let ([clips, classes], [_, features]) = (tensors["logits"].dims(), tensors["nodes"].dims());
        let [nodes, present, members, predicates] =
            ["nodes", "present", "members", "predicates"].map(|name| host_values(&tensors[name]));
        let mut clips = vec![Hypergraphs::default(); clips];
        for row in (0..present.len()).filter(|&row| present[row] == 1.0) {
            let clip = &mut clips[row / ROLES / STEPS];
            clip.nodes.push(Node { step: row / ROLES % STEPS, role: row % ROLES, ..Node::default() });
            clip.features.extend(&nodes[row * features..][..features]);
        }
        for (row, members) in members.chunks(ROLES).enumerate().filter(|(_, members)| members.contains(&1.0)) {
            clips[row / TEMPLATES / STEPS].candidates.push(Hyperedge {
                step: row / TEMPLATES % STEPS,
                template: row % TEMPLATES,
                members: (0..ROLES).filter(|&role| members[role] == 1.0).collect(),
                predicates: predicates.as_chunks().0[row],
            });
            clips[row / TEMPLATES / STEPS].relations.extend(&predicates[3 * row..][..3]);
        }
        let width = tensors["weight/edge_probe"].dims()[0];
        let (roles, templates, steps, inside) = (ROLES, TEMPLATES, STEPS, 0..STEPS);
        Self {
            architecture: Architecture { width, ..Architecture::new(Preset::Paper) },
            dimensions: Dimensions {
                roles,
                templates,
                categories: 0,
                appearance: 0,
                features,
                relations: 3,
                steps,
                inside,
                classes,
            },
            tensors,
            clips,
        }
    }

    fn weights(&self, device: &Device) -> Weights {
        let named = self.tensors.iter().filter_map(|(name, it)| Some((name.strip_prefix("weight/")?, it)));
        named.map(|(name, tensor)| (name.to_owned(), tensor.clone().to_device(device))).collect()
    }

    fn infer(&self, clips: &[Hypergraphs], layout: Layout, device: &Device) -> Vec<Inference> {
        let network =
            Network::new(self.architecture, &self.dimensions, &self.weights(device)).unwrap().for_prediction();
        let batch = Batch::new(clips, &self.dimensions, layout, device).unwrap();
        block_on(Inference::read(network.forward(&batch, None), clips, &self.dimensions)).unwrap()
    }

    fn check_outputs(&self, layout: Layout, device: &Device) {
        let inferences = self.infer(&self.clips, layout, device);
        let logits: Vec<_> = inferences.iter().flat_map(|it| it.logits.clone()).collect();
        assert_close("logits", &logits, &host_values(&self.tensors["logits"]), 1e-4);

        let relevance = host_values(&self.tensors["relevance"]);
        let mut importance = vec![0.0; relevance.len()];
        for (clip, inference) in inferences.iter().enumerate() {
            assert!(inference.ranking.is_sorted_by(|a, b| a.importance >= b.importance));
            for edge in &inference.ranking {
                let slot = (clip * STEPS + edge.hyperedge.step) * TEMPLATES + edge.hyperedge.template;
                assert!((edge.relevance - relevance[slot]).abs() < 1e-4);
                importance[slot] = edge.importance;
            }
        }
        assert_close("importance", &importance, &host_values(&self.tensors["importance"]), 1e-4);
    }

    fn check_gradients(&self, layout: Layout, device: &Device) {
        let weights: Weights =
            self.weights(device).into_iter().map(|(k, it)| (k, it.autodiff().require_grad())).collect();
        let batch = Batch::new(&self.clips, &self.dimensions, layout, &device.clone().autodiff()).unwrap();
        let logits = Network::new(self.architecture, &self.dimensions, &weights).unwrap().forward(&batch, None).logits;
        let targets = self.tensors["targets"].clone().to_device(device).autodiff();
        let gradients = (log_softmax(logits, 1) * targets).sum_dim(1).mean().neg().backward();
        let mut worst = 0.0_f32;
        for (name, weight) in &weights {
            let ours = block_on(read(weight.grad(&gradients).unwrap())).unwrap();
            let theirs = host_values(&self.tensors[&format!("gradient/{name}")]);
            let norm = theirs.iter().map(|it| it * it).sum::<f32>().sqrt();
            let error = ours.iter().zip(&theirs).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt();
            assert!(norm > 0.0 && error <= 1e-3 * norm, "{name}: off by {error} in a norm of {norm}");
            worst = worst.max(error / norm);
        }
        println!("gradients: off by at most {worst:e} of a tensor's norm");
    }
}

fn assert_close(what: &str, ours: &[f32], theirs: &[f32], tolerance: f32) {
    assert_eq!(ours.len(), theirs.len());
    let errors = || ours.iter().zip(theirs).map(|(a, b)| (a - b).abs());
    let worst = errors().fold(0.0, f32::max);
    assert!(errors().all(|error| error <= tolerance), "{what}: off by {worst}");
    println!("{what}: off by at most {worst:e}");
}

#[test]
fn the_fixture_has_the_hard_cases() {
    let clips = Fixture::load().clips;
    let counts = |clip: &Hypergraphs, step| {
        let nodes = clip.nodes.iter().filter(|it| it.step == step).count();
        (nodes, clip.candidates.iter().filter(|it| it.step == step).count())
    };
    let steps: Vec<_> = clips[..5].iter().flat_map(|clip| (0..STEPS).map(|step| counts(clip, step))).collect();
    // More candidates than are kept, a node in no hyperedge, nodes with no hyperedge, and an empty step.
    for case in [(5, 4), (4, 1), (2, 0), (0, 0)] {
        assert!(steps.contains(&case), "{case:?}");
    }
    for active_hand in [0, 1] {
        assert!(clips[0].candidates.iter().any(|it| it.template == 3 && it.members.contains(active_hand)));
    }
    assert!(clips[5].nodes.is_empty());
}

#[test]
fn matches_pytorch_on_the_cpu_in_both_layouts() {
    let fixture = Fixture::load();
    for layout in [Layout::Packed, Layout::Dense] {
        fixture.check_outputs(layout, &Device::flex());
        fixture.check_gradients(layout, &Device::flex());
    }
}

#[test]
#[ignore = "needs a wgpu adapter; `cargo xtask test` runs it"]
fn matches_pytorch_on_wgpu() {
    let (fixture, device) = (Fixture::load(), block_on(hypergrasp_model::device::wgpu()).unwrap().device);
    fixture.check_outputs(Layout::Dense, &device);
    fixture.check_gradients(Layout::Dense, &device);
}

#[test]
#[ignore = "needs an NVIDIA GPU; scripts/gpu-check runs it"]
fn matches_pytorch_on_cuda() {
    let (fixture, device) = (Fixture::load(), hypergrasp_model::device::cuda().unwrap().device);
    fixture.check_outputs(Layout::Dense, &device);
    fixture.check_gradients(Layout::Dense, &device);
}

#[test]
fn a_clip_does_not_depend_on_its_batch_mates() {
    let fixture = Fixture::load();
    let together = fixture.infer(&fixture.clips, Layout::Packed, &Device::flex());
    for (clip, together) in fixture.clips.chunks(1).zip(together) {
        let alone = fixture.infer(clip, Layout::Packed, &Device::flex()).remove(0);
        assert_same(&alone, &together);
    }
}

#[test]
fn sharing_the_steps_among_threads_changes_nothing() {
    let fixture = Fixture::load();
    let network = Network::new(fixture.architecture, &fixture.dimensions, &fixture.weights(&Device::flex())).unwrap();
    // The parts end in the middle of clips, and the last has no node at all.
    let output = network.forward_in_parts(&fixture.clips, &fixture.dimensions, 7).unwrap();
    let in_parts = block_on(Inference::read(output, &fixture.clips, &fixture.dimensions)).unwrap();
    for (in_parts, whole) in in_parts.iter().zip(fixture.infer(&fixture.clips, Layout::Packed, &Device::flex())) {
        assert_same(in_parts, &whole);
    }
}

fn assert_same(a: &Inference, b: &Inference) {
    assert_close("logits", &a.logits, &b.logits, 1e-5);
    let importance = |inference: &Inference| inference.ranking.iter().map(|it| it.importance).collect::<Vec<_>>();
    assert_close("importance", &importance(a), &importance(b), 1e-5);
}

#[test]
fn an_empty_clip_gets_the_bias_and_no_hyperedge() {
    let fixture = Fixture::load();
    let empty = fixture.infer(&[Hypergraphs::default()], Layout::Packed, &Device::flex()).remove(0);
    assert_eq!(empty.logits, host_values(&fixture.tensors["weight/head.bias"]));
    assert!(empty.ranking.is_empty());
}
