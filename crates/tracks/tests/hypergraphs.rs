//! From tracks files to hypergraphs, against values worked out elsewhere or by hand.

use hypergrasp_tracks::relations::Relations;
use hypergrasp_tracks::{Clip, Encoder, InputSettings, Preset, Recording, Schema};
use serde_json::{Value, json};

fn encoder(preset: Preset) -> Encoder {
    Encoder::new(Schema::new(preset, "").unwrap(), InputSettings::new(preset))
}

/// A 40 by 40 box whose corner is at `place(frame)`.
fn track(id: &str, category: &str, frames: impl IntoIterator<Item = u32>, place: impl Fn(f32) -> [f32; 2]) -> Value {
    let frames: Vec<_> = frames.into_iter().collect();
    let boxes: Vec<_> =
        frames.iter().map(|&frame| place(frame as f32)).map(|[x, y]| [x, y, x + 40.0, y + 40.0]).collect();
    json!({"id": id, "category": category, "frames": frames, "boxes": boxes})
}

fn still(category: &str, place: [f32; 2]) -> Value {
    track(category, category, 0..16, |_| place)
}

/// The picture's diagonal is 1000.
fn file(length: u32, tracks: &[Value]) -> Value {
    json!({"format": "hypergrasp-tracks", "version": 1, "width": 800, "height": 600, "fps": 8, "length": length, "tracks": tracks})
}

fn clip(preset: Preset, file: &Value) -> Clip {
    let recording = Recording::parse(&file.to_string()).unwrap();
    encoder(preset).clip(&recording, &recording.segments_or_whole()[0]).0
}

fn cast(preset: Preset, file: &Value) -> Vec<String> {
    clip(preset, file).cast.into_iter().map(|actor| actor.map_or("-".into(), |actor| actor.track_id)).collect()
}

fn coffee() -> Recording {
    Recording::parse(&std::fs::read_to_string("../../www/examples/coffee.tracks.json").unwrap()).unwrap()
}

#[test]
fn predicates_on_real_masks_match_the_check_values() {
    let (encoder, recording) = (encoder(Preset::Paper), coffee());
    let (clip, _) = encoder.clip(&recording, &recording.segments[0]);
    let ids: Vec<_> = clip.cast.iter().map(|actor| actor.as_ref().unwrap().track_id.as_str()).collect();
    assert_eq!(ids, ["left_hand", "right_hand", "mug", "kettle", "table"]);
    assert_eq!(clip.steps[1].unwrap().frame, 19);
    let relations = Relations::new(&clip, &encoder.ruler(&clip), 1);
    let [right_hand, mug, kettle, table] = [1, 2, 3, 4];
    for (a, b, pixels, expected) in [
        (right_hand, kettle, 1.0, [0.9342, 0.4319, 0.9338]),
        (kettle, mug, 87.092, [0.0027, 0.3220, 0.8524]),
        (kettle, table, 2.236, [0.8588, 0.3531, 0.7802]),
    ] {
        assert!((clip.mask_gaps.get(1, a, b).unwrap() - pixels).abs() < 5e-4);
        let found = relations.between(a, b).unwrap();
        for (found, expected) in [found.contact, found.proximity, found.coupling].into_iter().zip(expected) {
            assert!((found - expected).abs() < 6e-5, "{} and {}: {found}, not {expected}", ids[a], ids[b]);
        }
    }
}

#[test]
fn a_file_written_back_reads_the_same() {
    let original: Value = serde_json::from_str(&coffee().to_json()).unwrap();
    let again: Value = serde_json::from_str(&Recording::parse(&original.to_string()).unwrap().to_json()).unwrap();
    assert_eq!(original, again);
    assert_eq!(again["tracks"][1]["masks"].as_array().unwrap().len(), 7);
}

#[test]
fn features_and_predicates_of_boxes_match_a_hand_calculation() {
    let moving = track("left", "left hand", 0..16, |frame| [100.0 + 8.0 * frame, 100.0]);
    let file = file(16, &[moving, still("right hand", [208.0, 100.0]), still("cup", [158.0, 100.0])]);
    let graphs = encoder(Preset::Paper).hypergraphs(&clip(Preset::Paper, &file));
    let left_hand_at_step_1 = &graphs.features[3 * 9..][..9];
    let expected = [108.0 / 800.0, 1.0 / 6.0, 148.0 / 800.0, 14.0 / 60.0, 0.16, 0.2, 1.0 / 300.0, 0.01, 0.0];
    assert!(left_hand_at_step_1.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6), "{left_hand_at_step_1:?}");
    // Only both hands with the object can form. Gaps are 10, 10 and 60; centres are 50, 50 and 100 apart.
    assert!(graphs.candidates.iter().all(|edge| edge.template == 2));
    let mean = |twice: f32, once: f32| (2.0 * twice.exp() + once.exp()) / 3.0;
    let expected = [mean(-1.0, -6.0), mean(-0.25, -0.5), mean(-0.01, 0.0)];
    assert!(graphs.candidates[1].predicates.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6));
    assert_eq!(graphs.candidates[0].predicates[2], 0.0, "there is no motion at the first step");
}

#[test]
fn steps_are_spread_over_the_observed_frames() {
    let frames = |file: &Value| clip(Preset::Paper, file).steps.iter().map(|it| it.unwrap().frame).collect::<Vec<_>>();
    assert_eq!(frames(&file(41, &[])), [0, 3, 5, 8, 11, 13, 16, 19, 21, 24, 27, 29, 32, 35, 37, 40]);
    let mut sparse = file(100, &[]);
    (sparse["observed"], sparse["segments"]) = (json!([5, 10, 20, 70, 90]), json!([{"start": 6, "end": 90}]));
    assert_eq!(frames(&sparse), [10, 10, 10, 10, 20, 20, 20, 20, 20, 20, 20, 20, 70, 70, 70, 70]);
}

#[test]
fn context_stops_at_the_recordings_ends() {
    let mut file = file(40, &[]);
    file["segments"] = json!([{"start": 4, "end": 20}]);
    let frames: Vec<_> = clip(Preset::Default, &file).steps.iter().map(|step| step.map(|it| it.frame)).collect();
    assert_eq!(frames[..5], [None, None, Some(0), Some(2), Some(4)]);
    assert_eq!(frames[19..], [19, 21, 23, 27, 35].map(Some));
}

#[test]
fn a_track_must_be_seen_in_three_distinct_frames_or_all_there_are() {
    let object = |length, frames: &[u32]| {
        cast(Preset::Paper, &file(length, &[track("cup", "cup", frames.to_vec(), |_| [0.0; 2])]))[2].clone()
    };
    assert_eq!(
        [object(16, &[1, 2]), object(16, &[1, 2, 9]), object(4, &[1, 2]), object(2, &[0, 1])],
        ["-", "cup", "-", "cup"]
    );
}

fn cutting() -> Value {
    let sawing = |offset: f32| move |frame: f32| [offset + 30.0 * (frame % 2.0), 290.0];
    let tracks = [
        still("left hand", [360.0, 300.0]),
        track("right hand", "Right_Hand", 0..16, sawing(230.0)),
        track("knife", "knife", 0..16, sawing(260.0)),
        still("spoon", [700.0, 100.0]),
        still("apple", [20.0, 20.0]),
        still("tomato", [320.0, 300.0]),
        still("shelf", [320.0, 200.0]),
        still("board", [320.0, 330.0]),
        still("head", [320.0, 40.0]),
    ];
    file(16, &tracks)
}

#[test]
fn roles_go_to_the_things_in_use_whatever_their_order() {
    let mut file = cutting();
    for _ in 0..2 {
        assert_eq!(cast(Preset::Paper, &file), ["left hand", "right hand", "tomato", "knife", "board"]);
        assert_eq!(cast(Preset::Default, &file), ["left hand", "right hand", "knife", "tomato", "board", "head"]);
        file["tracks"].as_array_mut().unwrap().reverse();
    }
}

#[test]
fn a_segments_roles_beat_a_tracks_role_which_beats_the_rules() {
    let mut file = cutting();
    file["tracks"][4]["role"] = json!("object");
    assert_eq!(cast(Preset::Paper, &file)[2], "apple");
    file["segments"] = json!([{"start": 0, "end": 16, "roles": {"object": "spoon", "Tool": "head"}}]);
    assert_eq!(cast(Preset::Paper, &file)[2..4], ["spoon", "head"]);
    assert_eq!(cast(Preset::Default, &file)[2..4], ["head", "spoon"]);
}

#[test]
fn a_hand_with_no_side_takes_the_free_one() {
    for (sided, expected) in [("left hand", ["left hand", "hand"]), ("right hand", ["hand", "right hand"])] {
        assert_eq!(cast(Preset::Paper, &file(16, &[still("hand", [0.0; 2]), still(sided, [90.0; 2])]))[..2], expected);
    }
}

#[test]
fn a_category_goes_by_its_last_words_unless_the_schema_ignores_it() {
    let file =
        file(16, &["person left hand", "Human Hand", "hand towel", "wooden table"].map(|name| still(name, [0.0; 2])));
    assert_eq!(cast(Preset::Paper, &file), ["person left hand", "Human Hand", "hand towel", "-", "wooden table"]);
    assert_eq!(Schema::new(Preset::Paper, "ignore = ['Table']").unwrap().roles_open_to("wooden table"), 0);
}

#[test]
fn a_mask_gives_its_own_box() {
    let mut loose = coffee();
    loose.tracks.iter_mut().flat_map(|track| &mut track.boxes).for_each(|rect| rect.left -= 30.0);
    let (clip, _) = encoder(Preset::Paper).clip(&loose, &loose.segments[0]);
    assert_eq!(clip.sighting(0, 0).unwrap().rect, coffee().tracks[0].boxes[0]);
}

#[test]
fn names_may_be_numbers_and_counts_floats() {
    let mut file = file(2, &[json!({"id": 7, "category": 3, "frames": [1.0], "boxes": [[0, 0, 1, 1]]})]);
    (file["length"], file["group"]) = (json!(2.0), json!(4));
    file["segments"] = json!([{"start": 0.0, "end": 2, "label": 5, "roles": {"object": 7}}]);
    let recording = Recording::parse(&file.to_string()).unwrap();
    assert_eq!((recording.group.as_deref(), recording.segments[0].label.as_deref()), (Some("4"), Some("5")));
    assert_eq!(cast(Preset::Paper, &file)[2], "7");
    file["length"] = json!(2.5);
    assert!(Recording::parse(&file.to_string()).unwrap_err().to_string().contains("length: invalid value"));
}

#[test]
fn the_active_hand_is_chosen_at_each_step() {
    let swapping = |first: f32, then: f32| move |frame: f32| [if frame < 8.0 { first } else { then }, 300.0];
    let hands =
        [track("l", "left hand", 0..16, swapping(260.0, 0.0)), track("r", "right hand", 0..16, swapping(700.0, 380.0))];
    let things = [still("knife", [300.0, 300.0]), still("loaf", [340.0, 300.0]), still("table", [320.0, 340.0])];
    let graphs = encoder(Preset::Paper).hypergraphs(&clip(Preset::Paper, &file(16, &[&hands[..], &things].concat())));
    let with_tool = graphs.candidates.iter().filter(|edge| edge.template == 3);
    let hands: Vec<_> = with_tool.map(|edge| edge.members.iter().next().unwrap()).collect();
    assert_eq!(hands, [[0; 8], [1; 8]].concat());
}

#[test]
fn a_missing_entity_takes_its_hyperedges_with_it() {
    let graphs = encoder(Preset::Paper).hypergraphs(&encoder(Preset::Paper).clip(&coffee(), &coffee().segments[0]).0);
    let templates_at =
        |step| graphs.candidates.iter().filter(|it| it.step == step).map(|it| it.template).collect::<Vec<_>>();
    // The right hand has left the picture at step 5.
    assert_eq!((templates_at(4), templates_at(5)), (vec![0, 1, 2, 3], vec![0, 3]));
    let empty = encoder(Preset::Default).hypergraphs(&clip(Preset::Default, &file(16, &[])));
    assert!(empty.nodes.is_empty() && empty.candidates.is_empty());
}

#[test]
fn default_inputs_do_not_change_with_the_camera() {
    let mut moved = cutting();
    for side in moved["tracks"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .flat_map(|it| it["boxes"].as_array_mut().unwrap())
        .flat_map(|it| it.as_array_mut().unwrap())
    {
        *side = json!(side.as_f64().unwrap() * 2.5 + 70.0);
    }
    (moved["width"], moved["height"]) = (json!(3840), json!(2160));
    let [before, after] =
        [cutting(), moved].map(|file| encoder(Preset::Default).hypergraphs(&clip(Preset::Default, &file)));
    assert_eq!(before.features.len(), 16 * 6 * encoder(Preset::Default).feature_width());
    assert!(before.features.iter().zip(&after.features).all(|(a, b)| (a - b).abs() < 1e-4));
    assert!(before.relations.iter().zip(&after.relations).all(|(a, b)| (a - b).abs() < 1e-4));
}

#[test]
fn an_unseen_category_counts_as_a_seen_one_of_its_kind_or_as_unknown() {
    let mut encoder = encoder(Preset::Default);
    encoder.seen.categories = vec!["bowl".into(), "cup".into()];
    let index =
        |name| encoder.hypergraphs(&clip(Preset::Default, &file(16, &[still(name, [0.0; 2])]))).nodes[0].category;
    assert_eq!(["Bowl_2", "cup", "saucepan", "coffee mug", "kettle", "widget"].map(index), [1, 2, 1, 2, 0, 0]);
}

#[test]
fn loose_detections_are_linked_by_where_they_are() {
    // Two cups pass each other, listed in a changing order, and the lower one is missed in frame 5.
    let mut detections = Vec::new();
    for frame in 0..16 {
        let x = 20.0 * frame as f32;
        let mut pair = vec![(frame, [x, 100.0, x + 40.0, 140.0]), (frame, [300.0 - x, 150.0, 340.0 - x, 190.0])];
        pair.truncate(if frame == 5 { 1 } else { 2 });
        pair.rotate_left(usize::from(frame % 3 == 1));
        detections.extend(pair);
    }
    let (frames, boxes): (Vec<_>, Vec<_>) = detections.into_iter().unzip();
    let file = file(16, &[json!({"category": "Cup", "frames": frames, "boxes": boxes})]);
    let tracks = Recording::parse(&file.to_string()).unwrap().tracks;
    assert_eq!(
        Vec::from_iter(tracks.iter().map(|it| (it.id.as_str(), it.frames.len()))),
        [("cup 1", 16), ("cup 2", 15)]
    );
    assert!(tracks.iter().all(|track| track.boxes.iter().all(|rect| rect.top == track.boxes[0].top)));
}

#[test]
fn faults_are_named_with_their_place() {
    for (pointer, value, expected) in [
        ("/version", json!(2), "update Hypergrasp"),
        ("/format", json!("coco"), "not a tracks file"),
        ("/fps", json!(0), "fps: expected"),
        ("/length", json!(10), "tracks[0] (\"left hand\"), frame 10: the recording has only 10 frames"),
        ("/tracks/1/id", json!("left hand"), "same id"),
        ("/tracks/2/boxes/3", json!([50, 50, 10, 10]), "tracks[2] (\"knife\"), frame 3: the box"),
        ("/tracks/2/boxes/3/0", json!(null), "tracks[2].boxes[3][0]"),
        ("/tracks/2/boxes/3/2", json!(1e30), "far outside"),
        ("/tracks/2/frames/3", json!(1), "must increase"),
        ("/tracks/2/boxes", json!([]), "each of the 16 frames, found 0"),
    ] {
        let mut file = cutting();
        *file.pointer_mut(pointer).unwrap() = value;
        let message = Recording::parse(&file.to_string()).unwrap_err().to_string();
        assert!(message.contains(expected), "{pointer}: {message}");
    }
    for (mask, expected) in [
        (json!({"size": [3, 4], "counts": "321O4"}), "size [600, 800]"),
        (json!({"size": [600, 800], "counts": [5]}), "cover 5"),
    ] {
        let file =
            file(1, &[json!({"id": "a", "category": "a", "frames": [0], "boxes": [[0, 0, 1, 1]], "masks": [mask]})]);
        assert!(Recording::parse(&file.to_string()).unwrap_err().to_string().contains(expected));
    }
}

#[test]
fn a_schema_of_ones_own_replaces_roles_and_templates() {
    let text = "roles = [{ name = 'paw', rule = 'hand' }, { name = 'toy', rule = 'most-handled' }]
        templates = [['paw', 'toy']]
        categories.paw = ['Cat Paw']";
    let encoder = Encoder::new(Schema::new(Preset::Default, text).unwrap(), InputSettings::new(Preset::Default));
    let recording =
        Recording::parse(&file(16, &[still("ball", [9.0; 2]), still("cat_paw", [0.0; 2])]).to_string()).unwrap();
    let (clip, _) = encoder.clip(&recording, &recording.segments_or_whole()[0]);
    assert_eq!(clip.cast[0].as_ref().unwrap().track_id, "cat_paw");
    assert_eq!(encoder.hypergraphs(&clip).candidates.len(), 16);
    let error = Schema::new(Preset::Default, "templates = [['left hand', 'foot']]").unwrap_err();
    assert!(error.to_string().contains("there is no role \"foot\""));
}
