//! The composition and the skeleton network, through the binaries.

use hypergrasp_tests::{Scratch, difference, shipped};
use hypergrasp_tracks::layout::GivenLayout;
use serde_json::{Value, json};

const FIGURE: &str = "people/simulated-throw-005.tracks.json";

fn f1(scores: &Value, class: &str) -> f64 {
    scores["classes"].as_array().unwrap().iter().find(|it| it["name"] == class).unwrap()["f1"].as_f64().unwrap()
}

#[test]
fn composition_learns_a_pair_that_it_never_saw() {
    let scratch = Scratch::default();
    scratch.run("hypergrasp simulate --phrases --out data");
    scratch.write("unseen.toml", "shots = 0\nshot_classes = ['carrying past']");
    scratch.run("hypergrasp study data --model composition --out study --config unseen.toml --epochs 60 --seeds 13 --device cpu");
    let [with, without] = ["composition", "no-composition"]
        .map(|it| scratch.run_json(&format!("hypergrasp eval study/runs/{it}-seed13-fold1 data")));
    println!(
        "F1 of the unseen pair: {} with composition, {} without",
        f1(&with, "carrying past"),
        f1(&without, "carrying past")
    );
    assert!(f1(&with, "carrying past") > 0.7 && f1(&without, "carrying past") < 0.2);
    let clip = "study/runs/composition-seed13-fold1 data/simulated-carrying-past-005.tracks.json";
    scratch.run(&format!("hypergrasp explain {clip} --out figure.svg"));
    assert!(String::from_utf8(scratch.read("figure.svg")).unwrap().contains("carrying  +  past"));
}

#[test]
fn the_schema_corrects_a_labels_parts_and_the_papers_recipe_runs() {
    let scratch = Scratch::default();
    scratch.run("hypergrasp simulate --phrases --out data --per-action 5");
    scratch.write(
        "data/schema.toml",
        "parts.'carrying past' = { verbs = ['lifting', 'moving'], prepositions = ['past'] }",
    );
    scratch.write("small.toml", "architecture.width = 8\ncomposition.unseen = ['Lifting [a box] towards']");
    scratch.run("train data --model composition --preset paper --config small.toml --out run --epochs 2 --device cpu");
    let words = scratch.json("run/report.json")["design"]["composition"]["words"].take();
    assert_eq!(
        [&words[0], &words[2]],
        [&json!(["lifting", "", "towards", "a box"]), &json!(["lifting", "moving", "past", ""])]
    );
    scratch.run("train data --init run --out tuned --epochs 1 --device cpu");
    scratch.refuses("train data --out other --config small.toml", "only for --model composition");
}

#[test]
fn skeletons_train_resume_fuse_and_convert_by_name() {
    let scratch = Scratch::default();
    scratch.run("hypergrasp simulate --skeletons --out people --per-action 20");
    for input in ["joint", "bone-motion"] {
        scratch.write(
            "small.toml",
            format!("architecture.width = 16\nskeleton.stages = [1, 1, 0]\npose.input = '{input}'"),
        );
        scratch.run(&format!("train people --out {input} --config small.toml --epochs 20 --device cpu"));
        assert!(scratch.json(&format!("{input}/report.json"))["test"]["accuracy"].as_f64().unwrap() >= 0.9);
    }
    let before = scratch.read("joint/model.safetensors");
    scratch.run("train people --out joint --resume --device cpu");
    assert!(before == scratch.read("joint/model.safetensors"));

    scratch.run("hypergrasp eval bone-motion people --scores motion.csv");
    let predict = |arguments: &str| scratch.run_json(&format!("hypergrasp predict {arguments}"))[0].take();
    let [alone, other] = ["joint", "bone-motion"].map(|run| predict(&format!("{run} {FIGURE}")));
    let [by_model, by_file] =
        ["bone-motion", "motion.csv"].map(|it| predict(&format!("joint {FIGURE} --with {it} --weights 3,1")));
    let odds = |it: &Value| {
        (it["probabilities"]["throw"].as_f64().unwrap() / it["probabilities"]["sit down"].as_f64().unwrap()).ln()
    };
    assert!(
        (odds(&by_model) - 0.75 * odds(&alone) - 0.25 * odds(&other)).abs() < 1e-3
            && difference(&by_model, &by_file) < 1e-4
    );
    assert!(scratch.run_json("hypergrasp eval joint people --with motion.csv")["accuracy"].as_f64().unwrap() >= 0.9);

    scratch.refuses("train people --init joint --config small.toml --out tuned", "`pose.input`");
    scratch.edit(FIGURE, "upside-down.json", |file| {
        let poses = file["tracks"][0]["keypoints"].as_array_mut().unwrap().iter_mut();
        poses.flat_map(|pose| pose.as_array_mut().unwrap()).for_each(|it| it[1] = json!(-it[1].as_f64().unwrap()));
    });
    assert!(
        predict("joint upside-down.json")["notes"].to_string().contains("+y was up") && alone["notes"] == json!([])
    );

    // The same joints backwards, under a layout of one's own.
    let mut layout = GivenLayout::Named("nwucla20".into()).resolve().unwrap();
    layout.joints.reverse();
    scratch.edit(FIGURE, "own.json", |file| {
        file["layout"] = json!({"joints": Vec::from_iter(layout.joints.iter().map(|it| it.to_uppercase().replace(' ', "_"))), "bones": [[1, 0]]});
        file["tracks"][0]["keypoints"].as_array_mut().unwrap().iter_mut().for_each(|pose| pose.as_array_mut().unwrap().reverse());
    });
    assert_eq!(predict("joint own.json"), alone);
    scratch.edit("own.json", "other.json", |file| file["layout"]["joints"][0] = json!("tail"));
    scratch.refuses("hypergrasp predict joint other.json", "needs the joints [\"right foot\"]");
    scratch.edit(FIGURE, "count.json", |file| file["layout"] = json!("ntu25"));
    scratch.refuses("hypergrasp check count.json", "the layout has 25 joints, but there are 20");
    scratch.refuses("hypergrasp predict joint coffee.tracks.json", "the model reads keypoints");
    scratch.refuses(&format!("hypergrasp predict cad120.safetensors {FIGURE}"), "this is a skeleton recording");
}

#[test]
fn two_people_in_a_picture_go_through_every_ablation_under_the_papers_recipe() {
    let scratch = Scratch::default();
    scratch.run("hypergrasp simulate --skeletons --out people --per-action 5");
    for entry in scratch
        .path("people")
        .read_dir()
        .unwrap()
        .map(|it| it.unwrap().file_name().into_string().unwrap())
        .filter(|it| it.ends_with(".json"))
    {
        scratch.edit(&format!("people/{entry}"), &format!("people/{entry}"), |file| {
            let poses = file["tracks"][0]["keypoints"].as_array_mut().unwrap().iter_mut();
            poses.flat_map(|pose| pose.as_array_mut().unwrap()).for_each(|joint| drop(joint.as_array_mut().unwrap().pop()));
            let onlooker = json!({"id": "b", "category": "person", "frames": [3], "keypoints": [file["tracks"][0]["keypoints"][0]]});
            file["tracks"].as_array_mut().unwrap().push(onlooker);
        });
    }
    scratch.write("small.toml", "architecture.width = 8\nskeleton.stages = [1, 1, 1]\ninput.sampling.steps = 7");
    let table = scratch.run(
        "hypergrasp study people --preset paper --config small.toml --out study --epochs 1 --seeds 13 --device cpu",
    );
    assert!(
        ["no-interaction", "no-refinement", "no-differential", "no-plain", "plain-twice"]
            .iter()
            .all(|it| table.contains(it))
    );
    let cast =
        scratch.run_json(&format!("hypergrasp predict study/runs/skeleton-seed13-fold1 {FIGURE}"))[0]["cast"].take();
    assert_eq!(cast, json!([{"role": "person 1", "track": "figure"}, {"role": "person 2", "track": "b"}]));
}

#[test]
#[ignore = "needs NW-UCLA: set HYPERGRASP_DATA"]
fn nw_ucla_imports_whole_and_the_shipped_checkpoint_knows_its_third_view() {
    let scratch = Scratch::default();
    assert!(scratch.import("nw-ucla").contains("1484 recordings"));
    std::fs::copy(shipped("skeleton"), scratch.path("skeleton.safetensors")).unwrap();
    let scores = scratch.run_json("hypergrasp eval skeleton.safetensors nw-ucla");
    assert!(scores["clips"] == 464 && scores["accuracy"].as_f64().unwrap() >= 0.9);
}
