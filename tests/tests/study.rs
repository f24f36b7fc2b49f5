//! `study`, and the commands that look beyond the label, as a user runs them.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use hypergrasp_tests::Scratch;
use serde_json::{Value, json};

const FILES: [&str; 5] = ["report.html", "summary.csv", "scores.csv", "classes.csv", "predictions.csv"];

fn text(scratch: &Scratch, name: &str) -> String {
    String::from_utf8(scratch.read(name)).unwrap()
}

/// The cells of the first line that starts so.
fn row(csv: &str, start: &str) -> Vec<String> {
    csv.lines()
        .find(|line| line.starts_with(start))
        .unwrap_or_else(|| panic!("{start}"))
        .split(',')
        .map(String::from)
        .collect()
}

fn data_files(scratch: &Scratch) -> Vec<String> {
    let names = scratch.path("data").read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.ends_with(".json")).collect()
}

#[test]
fn a_study_is_the_same_whole_killed_and_in_shards() {
    let scratch = Scratch::default();
    scratch.run("hypergrasp simulate --out data --per-action 4");
    for name in data_files(&scratch) {
        scratch.edit(&format!("data/{name}"), &format!("data/{name}"), |file| {
            file["group"] = json!(if name.contains("001") || name.contains("002") { "ann" } else { "bo" });
            if name.contains("wipe") {
                file["segments"][0]["label"] = json!("=<script>wipe");
            }
        });
    }
    scratch.write("data/schema.toml", "families.lids = ['open', 'close']");
    scratch.write("small.toml", "epochs = 6\narchitecture.width = 8");
    let study = "hypergrasp study data --device cpu --config small.toml --seeds 13,37 --variants pairwise,static --out";
    assert!(scratch.run(&format!("{study} whole")).contains("F1 of lids"));

    let mut child = scratch.command(&format!("{study} parts --shard 1/2")).stderr(Stdio::piped()).spawn().unwrap();
    assert!(BufReader::new(child.stderr.as_mut().unwrap()).lines().any(|line| line.unwrap().starts_with("run 1/6")));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(scratch.run(&format!("{study} parts --shard 1/2")).contains("6 runs of others"));
    assert!(
        scratch
            .command(&format!("{study} elsewhere --shard 2/2"))
            .env("RAYON_NUM_THREADS", "1")
            .output()
            .unwrap()
            .status
            .success()
    );
    for run in scratch.path("elsewhere/runs").read_dir().unwrap().map(Result::unwrap) {
        std::fs::rename(run.path(), scratch.path("parts/runs").join(run.file_name())).unwrap();
    }
    scratch.run(&format!("{study} parts"));
    for name in FILES {
        assert!(scratch.read(&format!("whole/{name}")) == scratch.read(&format!("parts/{name}")), "{name}");
    }
    scratch.refuses(&format!("{study} parts --epochs 7"), "other data, settings");

    let [report, summary, _, _, predictions] = FILES.map(|name| text(&scratch, &format!("whole/{name}")));
    assert!(report.contains("=&lt;script&gt;wipe") && !report.contains("<script") && !report.contains(" src="));
    assert!(report.contains("one for each group (ann, bo)") && report.contains("class=\"hyperedge\""));
    assert!(predictions.contains(",'=<script>wipe,") && !predictions.contains(",=<script>"));
    assert_eq!(predictions.lines().count(), 1 + 3 * 2 * 36);
    let accuracy = |variant: &str| {
        let rows =
            predictions.lines().filter(|line| line.starts_with(variant)).map(|line| Vec::from_iter(line.split(',')));
        rows.filter(|cells| cells[6] == cells[7]).count() as f64 / 72.0
    };
    let [mean, difference] = [2, 4].map(|column| row(&summary, "pairwise,accuracy")[column].parse::<f64>().unwrap());
    assert!((mean - accuracy("pairwise")).abs() < 1e-6 && (difference - mean + accuracy("hypergraph")).abs() < 1e-5);
}

#[test]
fn a_linear_head_learns_the_features_it_is_given_and_hopeless_variants_are_flagged() {
    let scratch = Scratch::default();
    scratch.run("hypergrasp simulate --out data --per-action 5");
    let (mut header, mut bytes) = (json!({}), Vec::new());
    for name in data_files(&scratch) {
        let label = scratch.json(&format!("data/{name}"))["segments"][0]["label"].clone();
        let place = [bytes.len(), bytes.len() + 36];
        header[name.replace(".tracks.json", "")] = json!({"dtype": "F32", "shape": [1, 9], "data_offsets": place});
        bytes.extend(
            hypergrasp_simulate::Action::ALL
                .iter()
                .flat_map(|it| (500.0 + f32::from(label == it.label())).to_le_bytes()),
        );
    }
    let header = header.to_string();
    scratch.write("features.safetensors", [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &bytes].concat());
    scratch.write("pairs.toml", "templates = [['left hand', 'object']]");
    scratch.write("small.toml", "epochs = 3\narchitecture.width = 8");
    let study = "hypergrasp study data --device cpu --config small.toml --schema pairs.toml --seeds 1 --out study --variants pairwise,linear";
    scratch.refuses(study, "needs --clip-features");
    scratch.run(&format!("{study} --clip-features features.safetensors"));
    let summary = text(&scratch, "study/summary.csv");
    assert_eq!(row(&summary, "linear,accuracy")[2], "1.000000");
    assert_eq!(row(&summary, "pairwise,macro_f1")[7], "cannot be told apart: only pairs ever form");

    scratch.write("data/new.json", scratch.read("coffee.tracks.json"));
    scratch.refuses(&format!("{study} --clip-features features.safetensors"), "no tensor named \"new\"");
}

#[test]
fn discovery_finds_a_planted_interaction_that_no_template_names() {
    let scratch = Scratch::default();
    scratch.run("hypergrasp simulate --out data --planted left_hand,second_object,head");
    scratch.write("small.toml", "epochs = 50\narchitecture.width = 24");
    scratch.run("train data --device cpu --config small.toml --discover --out run");
    assert_eq!(
        scratch.json("run/report.json")["discovered"][0]["templates"],
        json!([["left hand", "second object", "head"]])
    );
    let found = scratch.run_json("hypergrasp eval run data --analyse");
    assert!(found["accuracy"].as_f64().unwrap() > 0.9, "{found}");
    assert_eq!(found["analysis"]["templates"][0][0], "left hand + second object + head");
    assert!(found["analysis"]["agreement"]["effect"]["rank"].as_f64().unwrap() > 0.6, "{found}");

    let explain = "hypergrasp explain run data/simulated-lift-005.tracks.json --out figure.svg --contacts";
    assert!(scratch.run(&format!("{explain} data/contacts.csv")).contains("Rank agreement"));
    assert!(text(&scratch, "figure.svg").contains("class=\"band\""));
    scratch.write("other.csv", "recording,start,end\nnobody,1,2");
    scratch.refuses(&format!("{explain} other.csv"), "no contact for");
}

/// Simulated scenes one after another, with a second of nothing between them.
fn chain(scratch: &Scratch, actions: &[hypergrasp_simulate::Action]) -> Vec<[u32; 2]> {
    let scene =
        |action| (0..).map(|seed| hypergrasp_simulate::filmed_at(action, seed, [640, 480])).find(|it| it.fps == 15.0);
    let mut whole = hypergrasp_tracks::Recording {
        length: 0,
        tracks: Vec::new(),
        segments: Vec::new(),
        ..scene(actions[0]).unwrap()
    };
    let append = |(index, &action)| {
        let (part, start) = (scene(action).unwrap(), whole.length);
        whole.tracks.extend(part.tracks.into_iter().map(|mut track| {
            track.id += &format!(" {index}");
            track.frames.iter_mut().for_each(|frame| *frame += start);
            track
        }));
        whole.length += part.length + 15;
        [start, start + part.length]
    };
    let places = actions.iter().enumerate().map(append).collect();
    scratch.write("long.json", whole.to_json());
    places
}

#[test]
fn a_long_recording_becomes_a_timeline_in_three_forms() {
    use hypergrasp_simulate::Action::{Cut, Stir, Wipe};
    let (scratch, actions) = (Scratch::default(), [Stir, Cut, Wipe]);
    let places = chain(&scratch, &actions);
    let timeline =
        scratch.run_json("hypergrasp timeline simulated.safetensors long.json --out long.csv --out long.vtt");
    let timeline = timeline.as_array().unwrap();
    assert_eq!(
        Vec::from_iter(timeline.iter().map(|it| &it["label"])),
        Vec::from_iter(&actions.map(|it| json!(it.label())))
    );
    for (found, [start, end]) in timeline.iter().zip(places) {
        let near = |value: &Value, frame: u32| value.as_u64().unwrap().abs_diff(frame.into()) <= 8;
        assert!(near(&found["start"], start) && near(&found["end"], end), "{found}, not {start} to {end}");
    }
    assert_eq!(row(&text(&scratch, "long.csv"), &format!("{},", timeline[1]["start"]))[4], "cut");
    assert_eq!(text(&scratch, "long.vtt").matches(" --> ").count(), 3);
    scratch.refuses("hypergrasp timeline simulated.safetensors long.json --out long.json", ".csv or .vtt");
}

#[test]
fn fine_tuning_learns_new_classes_and_categories_from_three_clips_each() {
    let scratch = Scratch::default();
    scratch.run("hypergrasp simulate --out data --per-action 4");
    scratch.run("hypergrasp simulate --out unseen --per-action 20 --seed 99");
    scratch.run("train data --device cpu --out run --init cad120.safetensors");
    assert!(scratch.run_json("hypergrasp eval run unseen")["accuracy"].as_f64().unwrap() > 0.75);
    assert!(!scratch.run("hypergrasp predict run data/simulated-cut-001.tracks.json").contains("knows no \"knife\""));
}

#[test]
#[ignore = "needs ECAT: set HYPERGRASP_DATA"]
fn ecat_imports_whole_and_trains_on_labels_or_one_part() {
    let scratch = Scratch::default();
    assert!(scratch.import("ecat").contains("359 recordings with 4559 segments"));
    let file = scratch.json("ecat/pullto-01.tracks.json");
    let parts = json!({"verbs": ["pulls"], "prepositions": ["to"], "nouns": []});
    assert_eq!(file["segments"][1], json!({"start": 5, "end": 26, "label": "pulls to", "parts": parts}));
    assert_eq!(file["tracks"][1]["positions"][0], json!([-0.2125571, -0.03522865, 1.225122]));

    scratch.run("train ecat --device cpu --out both --test-group fold0 --epochs 8");
    let parts = &scratch.json("both/report.json")["test"]["parts"];
    assert!(
        parts["verbs"]["accuracy"].as_f64().unwrap() > 0.7
            && parts["prepositions"]["accuracy"].as_f64().unwrap() > 0.85
    );
    scratch.run("train ecat --device cpu --out verbs --test-group fold0 --epochs 1 --target verbs");
    assert_eq!(
        scratch.json("verbs/report.json")["data"]["classes"],
        json!(["none", "pulls", "pushes", "rolls", "slides"])
    );
    assert_eq!(
        scratch.run_json("hypergrasp eval verbs ecat --test-group fold0"),
        scratch.json("verbs/report.json")["test"]
    );
}
