//! Every variant of both presets, untrained, on simulated scenes.

use burn::tensor::Device;
use hypergrasp_model::{Batch, Card, Checkpoint, Inference, Layout, Model, Network, softmax};
use hypergrasp_simulate::{Action, scene};
use hypergrasp_tracks::{Encoder, Hypergraphs, Preset, Schema};
use hypergrasp_train::Settings;
use hypergrasp_train::variants::{DISCOVERED, LINEAR, VARIANTS, Variant};
use pollster::block_on;

fn untrained(preset: Preset, variant: &Variant) -> (Checkpoint, Hypergraphs) {
    let settings = Settings::new(preset).overridden("architecture = { width = 8, depth = 2 }").unwrap();
    let settings = variant.applied_to(&settings);
    let encoder = Encoder::new(Schema::new(preset, "").unwrap(), settings.input);
    let mut recording = scene(Action::Pour, 1);
    recording.tracks[1] = recording.tracks[1].filtered(|frame| frame < recording.length / 2);
    let graphs = encoder.hypergraphs(&encoder.clip(&recording, &recording.segments[0]).0);
    let mut card = Card::new(preset, settings.architecture, encoder, vec!["a".into(), "b".into(), "c".into()]);
    card.calibration.temperature = 0.5;
    (Checkpoint { weights: Network::fresh_weights(card.architecture, &card.dimensions(), 1), card }, graphs)
}

fn networks() -> impl Iterator<Item = (Preset, &'static Variant)> {
    let variants = || VARIANTS.iter().filter(|variant| ![&LINEAR, &DISCOVERED].contains(variant));
    [Preset::Default, Preset::Paper]
        .into_iter()
        .flat_map(move |preset| variants().map(move |variant| (preset, variant)))
}

fn infer(Checkpoint { card, weights }: &Checkpoint, graphs: &Hypergraphs, layout: Layout) -> Inference {
    let (clips, dimensions) = (std::slice::from_ref(graphs), card.dimensions());
    let batch = Batch::new(clips, &dimensions, layout, &Device::flex()).unwrap();
    let output = Network::new(card.architecture, &dimensions, weights).unwrap().forward(&batch, None);
    block_on(Inference::read(output, clips, &dimensions)).unwrap().remove(0)
}

#[test]
fn both_layouts_agree_and_each_variant_is_a_different_network() {
    let mut all = Vec::new();
    for (preset, variant) in networks() {
        let (checkpoint, graphs) = untrained(preset, variant);
        let graphs = graphs.without([0, 5]);
        let [packed, dense] = [Layout::Packed, Layout::Dense].map(|layout| infer(&checkpoint, &graphs, layout));
        assert!(
            packed.logits.iter().zip(&dense.logits).all(|(a, b)| (a - b).abs() < 1e-5),
            "{preset:?} {}",
            variant.name
        );
        assert_eq!(packed.ranking.len(), dense.ranking.len());
        assert!(!all.contains(&packed.logits), "{preset:?} {}", variant.name);
        all.push(packed.logits);
    }
}

#[test]
fn an_effect_is_what_a_whole_run_without_that_hyperedge_gives() {
    for (preset, variant) in networks() {
        let (checkpoint, graphs) = untrained(preset, variant);
        let model = Model::new(checkpoint, &Device::flex()).unwrap();
        let run = |graphs: Hypergraphs| block_on(model.infer(&[graphs])).unwrap().remove(0);
        let whole = run(graphs.clone());
        let effects = block_on(model.effects(&graphs, &whole, 1)).unwrap();
        assert!(effects.iter().any(|effect| effect.abs() > 1e-5));
        for (edge, effect) in whole.ranking.iter().zip(effects).step_by(7) {
            let without = run(graphs.without([edge.candidate]));
            assert_eq!(without.ranking.len(), whole.ranking.len() - 1, "nothing takes its place");
            let expected = softmax(&whole.logits)[1] - softmax(&without.logits)[1];
            assert!(
                (f64::from(effect) - expected).abs() < 1e-6,
                "{preset:?} {}: {effect}, not {expected}",
                variant.name
            );
        }
    }
}
