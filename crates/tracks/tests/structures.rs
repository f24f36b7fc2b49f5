//! The baselines' and ablations' inputs, on the coffee clip. Its right hand is out of view at step 5.

use hypergrasp_tracks::{Encoder, Hypergraphs, InputSettings, Preset, Recording, Schema, Structure};

fn graphs(preset: Preset, change: impl FnOnce(&mut InputSettings)) -> Hypergraphs {
    let mut encoder = Encoder::new(Schema::new(preset, "").unwrap(), InputSettings::new(preset));
    change(&mut encoder.settings);
    let recording =
        Recording::parse(&std::fs::read_to_string("../../www/examples/coffee.tracks.json").unwrap()).unwrap();
    encoder.hypergraphs(&encoder.clip(&recording, &recording.segments[0]).0)
}

/// Each hyperedge's members by their initials: left, right, object, tool, surface.
fn members_at(structure: Structure, step: usize) -> Vec<String> {
    let candidates = graphs(Preset::Paper, |settings| settings.structure = structure).candidates;
    let initials = |role: usize| ['L', 'R', 'O', 'T', 'S'][role];
    candidates.iter().filter(|it| it.step == step).map(|it| it.members.iter().map(initials).collect()).collect()
}

#[test]
fn each_structure_joins_what_it_should() {
    assert_eq!(members_at(Structure::Dynamic, 5), ["LOS", "LOTS"]);
    assert_eq!(members_at(Structure::Static, 5), ["LOS", "", "", "LOTS"]);
    assert_eq!(members_at(Structure::Pairwise, 5), ["LO", "LT", "OT", "LS", "OS", "TS"]);
    assert_eq!(members_at(Structure::Entities, 5), ["LOTS"]);
    assert_eq!(members_at(Structure::Subsets, 5).len(), 6 + 4);
    // Only the active hand is ever joined with the tool.
    assert_eq!(members_at(Structure::Pairwise, 4).len(), 10 - 1);
}

#[test]
fn a_static_template_is_rated_by_its_mean_and_described_by_its_step() {
    let [dynamic, fixed] =
        [Structure::Dynamic, Structure::Static].map(|it| graphs(Preset::Paper, |settings| settings.structure = it));
    let contacts: Vec<_> = dynamic.candidates.iter().filter(|it| it.template == 1).map(|it| it.predicates[0]).collect();
    let mean = contacts.iter().sum::<f32>() / contacts.len() as f32;
    assert!(fixed.candidates.iter().filter(|it| it.template == 1).all(|it| (it.predicates[0] - mean).abs() < 1e-6));
    let formed = fixed.candidates.iter().zip(fixed.relations.chunks(3)).filter(|(it, _)| !it.members.is_empty());
    assert_eq!(Vec::from_iter(formed.flat_map(|(_, row)| row.to_vec())), dynamic.relations);
}

#[test]
fn an_ablated_predicate_is_zero_everywhere_and_nothing_else_changes() {
    let whole = graphs(Preset::Default, |_| ());
    let width = whole.relations.len() / whole.candidates.len();
    let ablated =
        [(0, graphs(Preset::Default, |it| it.contact = false)), (2, graphs(Preset::Default, |it| it.coupling = false))];
    for (predicate, graphs) in ablated {
        // A row is r, and then ten values a pair, which start with its own predicates.
        let is_ablated = |index: usize| index % width == predicate || index % width % 10 == 3 + predicate;
        let expected = whole.relations.iter().enumerate().map(|(index, &it)| if is_ablated(index) { 0.0 } else { it });
        assert_eq!(graphs.relations, Vec::from_iter(expected));
        assert!(graphs.relations != whole.relations && graphs.features == whole.features);
    }
}

#[test]
fn discovery_refuses_more_sets_than_it_can_hold() {
    let roles: Vec<_> = (0..12).map(|role| format!("{{ name = 'r{role}', rule = 'persistent' }}")).collect();
    let schema =
        Schema::new(Preset::Default, &format!("roles = [{}]\ntemplates = [['r0', 'r1']]", roles.join(", "))).unwrap();
    let mut encoder =
        Encoder::new(schema, InputSettings { structure: Structure::Subsets, ..InputSettings::new(Preset::Default) });
    assert!(encoder.check().unwrap_err().to_string().contains("largest_discovered"));
    encoder.settings.largest_discovered = 2;
    assert_eq!((encoder.check(), encoder.templates().len()), (Ok(()), 66));
}
