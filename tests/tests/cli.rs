//! The binaries, as a user runs them.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use hypergrasp_tests::{Scratch, difference};
use hypergrasp_tracks::Recording;
use serde_json::{Value, json};

const QUICKLY: &str = "train data --device cpu --config small.toml";

fn with_simulated_data(per_action: usize) -> Scratch {
    let scratch = Scratch::default();
    scratch.run(&format!("hypergrasp simulate --out data --per-action {per_action}"));
    scratch.write("small.toml", "epochs = 3\narchitecture.width = 16");
    scratch
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn simulate_check_train_eval_and_predict_work_together() {
    let scratch = with_simulated_data(20);
    assert!(scratch.run("hypergrasp check data").contains("180 recordings"));
    assert!(scratch.run("train data --out run --epochs 30").contains("Simulated"));

    let report = scratch.json("run/report.json");
    assert!(number(&report["test"]["accuracy"]) > 0.8, "{}", report["test"]);
    let (history, kept) = (report["history"].as_array().unwrap(), number(&report["kept_epoch"]) as usize - 1);
    assert!(history.iter().all(|epoch| number(&epoch["validation_loss"]) >= number(&history[kept]["validation_loss"])));
    assert_eq!(report["validation"]["macro_f1"], history[kept]["validation_macro_f1"]);
    assert_eq!(scratch.run_json("hypergrasp eval run/model.safetensors data"), report["test"]);
    for picture in ["run/curves.svg", "run/confusion.svg"] {
        assert!(scratch.read(picture).starts_with(b"<svg"));
    }
    let folder = scratch.path("").to_string_lossy().into_owned();
    assert!(!String::from_utf8_lossy(&scratch.read("run/model.safetensors")).contains(&folder));

    let prediction =
        &scratch.run_json("hypergrasp predict run/model.safetensors data/simulated-wipe-005.tracks.json")[0];
    assert_eq!(prediction["label"], "wipe");
    let importance: Vec<_> =
        prediction["hyperedges"].as_array().unwrap().iter().map(|it| number(&it["importance"])).collect();
    assert!(importance.is_sorted_by(|a, b| a >= b) && (importance.iter().sum::<f64>() - 1.0).abs() < 1e-4);
}

/// Starts a run, and returns once it reports an epoch.
fn train_until(scratch: &Scratch, line: &str, epoch: usize) -> Child {
    let mut child = scratch.command(line).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with(&format!("epoch {epoch}/"))));
    child
}

#[test]
fn a_seed_fixes_the_result_through_ctrl_c_and_kill() {
    let scratch = with_simulated_data(10);
    let train = format!("{QUICKLY} --epochs 40");
    scratch.run(&format!("{train} --out whole --seed 5"));
    scratch.run(&format!("{train} --out other --seed 6"));
    assert!(scratch.read("whole/model.safetensors") != scratch.read("other/model.safetensors"));

    let mut child = train_until(&scratch, &format!("{train} --out parts --seed 5"), 2);
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let mut child = train_until(&scratch, "train data --device cpu --out parts --resume", 20);
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success() && !scratch.path("parts/report.json").exists());

    scratch.refuses(&format!("{train} --out parts --resume --seed 6"), "other settings");
    scratch.run(&format!("{train} --out parts --resume --seed 5"));
    for file in ["model.safetensors", "state.safetensors"] {
        assert!(scratch.read(&format!("whole/{file}")) == scratch.read(&format!("parts/{file}")), "{file}");
    }
    std::fs::remove_file(scratch.path("data/simulated-cut-001.tracks.json")).unwrap();
    scratch.refuses("train data --out parts --resume", "other data");
}

#[test]
fn a_run_or_a_data_folder_is_never_overwritten_unasked() {
    let scratch = with_simulated_data(2);
    scratch.run(&format!("{QUICKLY} --out run"));
    let model = scratch.read("run/model.safetensors");
    scratch.refuses(&format!("{QUICKLY} --out run --seed 1"), "already holds a run");
    scratch.refuses("train nowhere --out run --overwrite", "nowhere");
    std::fs::create_dir(scratch.path("empty")).unwrap();
    scratch.run("hypergrasp simulate --per-action 1 --out empty/.");
    assert_eq!(scratch.path("empty").read_dir().unwrap().count(), 10);
    scratch.refuses("hypergrasp simulate --out run", "not empty");
    assert!(scratch.read("run/model.safetensors") == model);
    scratch.run(&format!("{QUICKLY} --out run --seed 1 --overwrite"));
    assert!(scratch.read("run/model.safetensors") != model);
}

#[test]
fn a_non_finite_loss_stops_the_run_and_keeps_the_last_good_checkpoint() {
    let scratch = with_simulated_data(2);
    // Decay this strong flips and multiplies the weights at each of the run's steps, until they overflow.
    scratch.write("wild.toml", "learning_rate = 0.5\nweight_decay = 100\nbatch_size = 64");
    scratch.refuses("train data --device cpu --config wild.toml --out run", "stopped being finite");
    assert!(scratch.run_json("hypergrasp predict run data/simulated-cut-001.tracks.json")[0]["label"].is_string());
}

#[test]
fn without_a_test_set_the_report_says_so_and_a_split_file_makes_one() {
    let scratch = with_simulated_data(4);
    assert!(scratch.run(&format!("{QUICKLY} --out run")).contains("no test set"));
    let report = scratch.json("run/report.json");
    assert!(report["test"].is_null() && report["validation"]["clips"] == 9);

    scratch.write(
        "split.csv",
        "\u{feff}My splits\r\nRecording;Split\r\n\r\nsimulated-cut-001;Test\r\nsimulated-cut-002.tracks.json;val\r\n",
    );
    scratch.run(&format!("{QUICKLY} --out split --split split.csv"));
    assert_eq!(scratch.json("split/report.json")["data"]["clips"], json!({"train": 34, "val": 1, "test": 1}));
    assert_eq!(
        scratch.run_json("hypergrasp eval split data --split split.csv"),
        scratch.json("split/report.json")["test"]
    );

    // A row above the header still counts, and a copy of a test file is not trained on.
    scratch.write("split.csv", "simulated-cut-001,test\nname,split\nval,simulated-cut-002");
    scratch.write("data/copy.json", scratch.read("data/simulated-cut-001.tracks.json"));
    scratch.run(&format!("{QUICKLY} --out copy --split split.csv"));
    assert_eq!(scratch.json("copy/report.json")["data"]["clips"], json!({"train": 34, "val": 1, "test": 1}));
    scratch.write("split.csv", "simulated-cut-999,test");
    scratch.refuses(&format!("{QUICKLY} --out again --split split.csv"), "simulated-cut-999");
}

#[test]
fn the_paper_preset_trains_with_appearance_features_and_then_needs_them() {
    let scratch = with_simulated_data(2);
    let mut rng = fastrand::Rng::with_seed(1);
    for entry in scratch.path("data").read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let Ok(mut recording) = Recording::parse(&String::from_utf8(scratch.read(&format!("data/{name}"))).unwrap())
        else {
            continue;
        };
        scratch.write(
            &format!("data/{name}.safetensors"),
            hypergrasp_simulate::workload::random_appearance(&recording, 32, &mut rng),
        );
        recording.appearance_file = Some(format!("{name}.safetensors"));
        scratch.write(&format!("data/{name}"), recording.to_json());
    }
    scratch.run(&format!("{QUICKLY} --out run --preset paper"));
    let predict = "hypergrasp predict run data/simulated-cut-001.tracks.json";
    let before = scratch.run_json(predict);
    assert!(before[0]["hyperedges"].as_array().unwrap().len() <= 16 * 3);

    let features = "data/simulated-cut-001.tracks.json.safetensors";
    let recording = Recording::parse(&scratch.json("data/simulated-cut-001.tracks.json").to_string()).unwrap();
    scratch.write(features, hypergrasp_simulate::workload::random_appearance(&recording, 32, &mut rng));
    assert!(difference(&before[0], &scratch.run_json(predict)[0]) > 0.0);
    scratch.write(features, &scratch.read(features)[..2000]);
    scratch.refuses(predict, "cut short");
    scratch.refuses("hypergrasp predict run coffee.tracks.json", "needs 32 features");
}

#[test]
fn init_starts_from_a_checkpoints_weights() {
    let scratch = with_simulated_data(5);
    scratch.run("train data --device cpu --epochs 1 --out run --init simulated.safetensors");
    assert!(number(&scratch.json("run/report.json")["test"]["accuracy"]) > 0.8);

    // CAD-120 has no surface, but this data does.
    scratch.run("train data --device cpu --epochs 1 --out more --init cad120.safetensors");
    assert!(scratch.run("hypergrasp predict more coffee.tracks.json").contains("surface = table"));
    assert!(scratch.json("more/report.json")["data"]["description"].as_str().unwrap().contains("CAD-120"));
}

#[test]
fn the_shipped_checkpoint_calls_the_coffee_clip_pouring() {
    let scratch = Scratch::default();
    let prediction = &scratch.run_json("hypergrasp predict cad120.safetensors coffee.tracks.json")[0];
    assert_eq!(prediction["label"], "pouring");
    assert!(prediction["notes"][0].as_str().unwrap().contains("surface is left out"));

    // It does not rest on the names, which the model reads as "bottle" and "cup".
    assert!(prediction["notes"].to_string().contains("reads it as"));
    scratch.edit("coffee.tracks.json", "nameless.json", |file| {
        (file["tracks"][2]["category"], file["tracks"][3]["category"]) = (json!("thing"), json!("thing"));
    });
    assert_eq!(scratch.run_json("hypergrasp predict cad120.safetensors nameless.json")[0]["label"], "pouring");

    // As editors and PowerShell save it, and with the label taken away.
    let text = String::from_utf8(scratch.read("coffee.tracks.json"))
        .unwrap()
        .replace("pouring", "")
        .replace("left hand", "Left_Hand");
    let text = format!("\u{feff}{}", text.replace(',', ",\r\n"));
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        scratch.write("saved.json", bytes);
        assert_eq!(&scratch.run_json("hypergrasp predict cad120.safetensors saved.json")[0], prediction);
    }
}

#[test]
fn an_empty_clip_gets_no_label() {
    let scratch = Scratch::default();
    scratch.edit("coffee.tracks.json", "empty.json", |file| file["tracks"] = json!([]));
    let prediction = &scratch.run_json("hypergrasp predict cad120.safetensors empty.json")[0];
    assert!(prediction["label"].is_null() && prediction["hyperedges"] == json!([]));
}

#[test]
fn bad_input_gets_a_sentence() {
    let scratch = with_simulated_data(1);
    scratch.refuses("train data --out run --device cuda", "CUDA");
    scratch.refuses("train data --out run --test-group nobody", "the groups are [\"simulated\"]");
    scratch.refuses("train data --out run --epochs 0", "epochs: expected 1");
    scratch.write("swaps.toml", "mirror = { keeps_labels = true, swaps = [['Open', 'close']] }");
    scratch.refuses("train data --out run --schema swaps.toml", "names \"Open\"");
    scratch.refuses("hypergrasp import cad120 data --out imported", "found no boxes");
    assert!(!scratch.path("run").exists() && !scratch.path("imported").exists());

    let checkpoint = scratch.read("cad120.safetensors");
    let version = checkpoint.windows(12).position(|it| it == br#"version\":1,"#).unwrap() + 10;
    scratch.write("newer.safetensors", [&checkpoint[..version], b"2", &checkpoint[version + 1..]].concat());
    scratch.refuses("hypergrasp predict newer.safetensors coffee.tracks.json", "format version 2");
    scratch.write("cut.safetensors", &checkpoint[..checkpoint.len() - 9]);
    scratch.refuses("hypergrasp predict cut.safetensors coffee.tracks.json", "cut.safetensors: damaged");

    scratch.write("data/cut.json", &scratch.read("coffee.tracks.json")[..5000]);
    scratch.refuses("hypergrasp check data", "cut.json");
    scratch.refuses("train data --out run", "cut.json");
}

#[test]
#[ignore = "needs CAD-120: set HYPERGRASP_DATA"]
fn cad120_imports_whole_and_default_reaches_its_targets() {
    let scratch = Scratch::default();
    assert!(scratch.import("cad120").contains("124 recordings with 1191 segments"));
    let summary = scratch.run("hypergrasp check cad120");
    for (count, class) in [(355, "moving"), (167, "null"), (12, "cleaning")] {
        assert!(summary.lines().any(|line| line.trim().starts_with(&format!("{count} ")) && line.ends_with(class)));
    }
    // The source's first row for this video is frames 1 to 26, both included.
    assert_eq!(
        scratch.json("cad120/0511141007.tracks.json")["segments"][0],
        json!({"start": 0, "end": 26, "label": "null"})
    );

    let mut pooled = BTreeMap::<[String; 2], f64>::new();
    for subject in ["Subject1", "Subject3", "Subject4", "Subject5"] {
        scratch.run(&format!("train cad120 --device cpu --out {subject} --test-group {subject}"));
        let scores = scratch.run_json(&format!("hypergrasp eval {subject} cad120 --test-group {subject}"));
        assert_eq!(scores, scratch.json(&format!("{subject}/report.json"))["test"]);
        let classes = scores["classes"].as_array().unwrap().len();
        for pair in (0..classes).flat_map(|truth| (0..classes).map(move |predicted| [truth, predicted])) {
            let names = pair.map(|class| scores["classes"][class]["name"].to_string());
            *pooled.entry(names).or_default() += number(&scores["confusion"][pair[0]][pair[1]]);
        }
    }
    let right = || pooled.iter().filter(|([truth, predicted], _)| truth == predicted);
    let mentions = |class| {
        pooled
            .iter()
            .flat_map(|(pair, count)| pair.iter().filter(move |it| *it == class).map(move |_| count))
            .sum::<f64>()
    };
    let accuracy = right().map(|(_, count)| count).sum::<f64>() / 1191.0;
    let macro_f1 = right().map(|([class, _], count)| 2.0 * count / mentions(class)).sum::<f64>() / 10.0;
    println!("CAD-120, four folds pooled: accuracy {accuracy:.3}, macro-F1 {macro_f1:.3}");
    assert!(accuracy >= 0.85 && macro_f1 >= 0.80);
}
