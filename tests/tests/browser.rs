//! Opening files and running the model, in each browser and on each back end.

use hypergrasp_tests::page::{Browser, Page};
use hypergrasp_tests::{Scratch, coffee, difference, repository, shipped};
use serde_json::json;

/// Uploads a tracks file, and holds the page to the command line on both back ends.
fn assert_agreement(page: &Page, scratch: &Scratch, tracks: &str, segments: &[usize]) {
    let native = scratch.run_json(&format!("hypergrasp predict cad120.safetensors {tracks}"));
    page.upload(&[&scratch.path(tracks)]);
    for backend in ["CPU", "WebGPU"] {
        page.choose("backend", backend);
        for expected in segments.iter().map(|&segment| &native[segment]) {
            if page.count("[data-id=segment]") == 1 {
                page.choose("segment", &format!("frames {} to", expected["start"]));
            }
            assert!(page.text("#ran-on").contains(backend), "{}", page.text("body"));
            let difference = difference(&page.prediction(), expected);
            println!("{tracks} from frame {}: {} Off by {difference:.1e}.", expected["start"], page.text("#ran-on"));
            assert!(difference < 1e-3);
        }
    }
}

#[test]
fn both_back_ends_agree_with_native_on_the_coffee_clip() {
    let (page, scratch) = (Page::open(Browser::ChromiumWithGpu), Scratch::default());
    assert!(!page.requests().iter().any(|it| it.contains("gpu-worker")), "WebGPU is fetched only on demand");
    assert_agreement(&page, &scratch, "coffee.tracks.json", &[0]);
    assert_eq!((page.text("#label").as_str(), page.count("#scene .hyperedge")), ("pouring", 3));

    // Now the device is lost.
    page.driver.devtools("Browser.crashGpuProcess", json!({}));
    page.press("clip-stir");
    assert!(
        page.text("#fallback").contains("CPU is used") && page.text("#ran-on").contains("CPU"),
        "{}",
        page.text("body")
    );
    assert_eq!(page.text("#label"), "stir");
}

#[test]
#[ignore = "needs CAD-120: set HYPERGRASP_DATA"]
fn both_back_ends_agree_with_native_on_cad120() {
    let (page, scratch) = (Page::open(Browser::ChromiumWithGpu), Scratch::default());
    scratch.import("cad120");
    assert_agreement(&page, &scratch, "cad120/0511141007.tracks.json", &[0, 3, 5]);
    assert_agreement(&page, &scratch, "cad120/0204141211.tracks.json", &[1, 2]);
}

#[test]
fn a_large_checkpoint_with_appearance_runs_but_never_by_itself_on_a_software_adapter() {
    let (page, scratch) = (Page::open(Browser::ChromiumWithGpu), Scratch::default());
    scratch.run("hypergrasp bench --write-inputs paper");
    page.upload(&[&scratch.path("paper/model.safetensors")]);
    assert!(page.text("#problem").contains("needs 2048 features"));
    page.upload(&[&scratch.path("paper/0.json"), &scratch.path("paper/0.safetensors")]);
    assert!(!page.text("#ran-on").contains("software"));
    assert!(difference(&page.prediction(), &scratch.run_json("hypergrasp predict paper paper/0.json")[0]) < 1e-3);
}

#[test]
fn it_opens_on_a_working_example_and_does_without_webgpu() {
    let page = Page::open(Browser::Chromium);
    assert_eq!(page.text("#label"), "pouring");
    page.shows("#sentence", "It rested most on");
    page.shows("#card", "CAD-120");
    assert!(page.count("#scene path.entity") >= 4);

    page.choose("backend", "WebGPU");
    assert!(page.text("#fallback").contains("no WebGPU adapter") && page.text("#ran-on").contains("CPU"));
    for action in hypergrasp_simulate::Action::ALL {
        page.press(&format!("clip-{}", action.label()));
        assert_eq!(page.text("#label"), action.label());
        assert!(page.text("#card").contains("Simulated"));
    }
}

#[test]
fn a_users_files_open_and_never_leave_the_browser() {
    let (page, scratch) = (Page::open(Browser::Chromium), Scratch::default());
    page.wait_for_offline_copy();
    let requests_before = page.requests();
    let name = "=<img src=x onerror=alert(1)>";
    let tracks = scratch.edit("coffee.tracks.json", "mine.json", |file| {
        (file["tracks"][3]["id"], file["tracks"][3]["category"], file["video"]) =
            (json!(name), json!(name), json!("grey.webm"));
    });
    // A video may come before its tracks.
    page.upload(&[&repository().join("tests/fixtures/grey.webm")]);
    assert!(page.text("#studio").contains("grey.webm"));
    page.upload(&[&tracks]);
    page.click("#timeline .target[data-step='3']");
    page.wait_for("$('#clip video').readyState >= 2 && Math.abs($('#clip video').currentTime - 57.5 / 29.97) < 0.01");
    assert!(page.text("#cast").contains(name) && page.text("#problem").is_empty());
    assert_eq!(page.count("main img"), 0);
    assert!(page.download_text("clip.svg").contains("=&lt;img") && !page.download_text("clip.svg").contains("<img"));
    assert!(
        page.download_text("hyperedges.csv").contains(name) && !page.download_text("hyperedges.csv").contains(",=")
    );

    page.upload(&[&scratch.path("simulated.safetensors")]);
    let native = scratch.run_json("hypergrasp predict simulated.safetensors mine.json");
    assert!(difference(&page.prediction(), &native[0]) < 1e-3);
    // The browser itself looks for a new version now and then.
    assert!(page.requests()[requests_before.len()..].iter().all(|it| it.ends_with("/offline.js")));
    let elsewhere = "performance.getEntriesByType('resource').filter(it => !it.name.includes(location.origin)).length";
    assert_eq!(page.eval(elsewhere), 0);
}

#[test]
fn a_bad_file_gets_a_message_and_loses_nothing() {
    let (page, scratch) = (Page::open(Browser::Chromium), Scratch::default());
    let before = page.prediction();
    for (file, expected) in [
        (scratch.write("cut.json", &scratch.read("coffee.tracks.json")[..900]), "cut.json: the file is cut short"),
        (scratch.write("cut.safetensors", &scratch.read("cad120.safetensors")[..9000]), "cut.safetensors: damaged"),
        (scratch.write("broken.mp4", "not a video"), "broken.mp4: this browser cannot play it"),
        (scratch.write("notes.doc", "hello"), "expected a tracks file"),
    ] {
        page.upload(&[&file]);
        assert!(page.text("#problem").contains(expected), "{}", page.text("#problem"));
        assert_eq!(page.prediction(), before);
    }

    // Dropped this time, and with nothing in view.
    let empty = json!({"format": "hypergrasp-tracks", "version": 1, "width": 9, "height": 9, "fps": 1, "length": 1, "tracks": []});
    page.eval(&format!(
        "(dataTransfer => (dataTransfer.items.add(new File(['{empty}'], 'empty.json')),
            $('h1').dispatchEvent(new DragEvent('drop', {{dataTransfer, bubbles: true}}))))(new DataTransfer())"
    ));
    page.settle();
    assert!(page.text("#label") == "No label" && page.text("#sentence").contains("Nothing is in view"));
}

fn main_path(browser: Browser) {
    let (page, scratch) = (Page::open(browser), Scratch::default());
    assert_eq!((page.text("#label").as_str(), page.count("#scene .hyperedge")), ("pouring", 3));
    let native = scratch.run_json("hypergrasp predict cad120.safetensors coffee.tracks.json");
    page.press("clip-open");
    page.press("reverse");
    assert_eq!(page.text("#label"), "close");
    page.upload(&[&coffee()]);
    assert!(difference(&page.prediction(), &native[0]) < 1e-3);
    page.drag("mouse", "#scene .node:last-of-type circle", &[[-30, 0], [-30, 0]]);
    assert!(page.prediction()["probabilities"] != native[0]["probabilities"]);
    assert!(page.download("clip.png").starts_with(b"\x89PNG"));

    page.press("lessons");
    page.press("answer-2");
    page.shows("#lesson", "Right.");
    page.press("train");
    page.press("train-play");
    page.wait_for("$('#progress').textContent.includes('accuracy')");
}

#[test]
fn the_main_path_works_in_firefox() {
    main_path(Browser::Firefox);
}

#[test]
fn the_main_path_works_in_webkit() {
    main_path(Browser::WebKit);
}

#[test]
fn the_other_two_networks_show_and_agree_with_native_on_both_back_ends() {
    let (page, scratch) = (Page::open(Browser::ChromiumWithGpu), Scratch::default());
    for example in ["sit down", "throw", "pushing towards", "carrying past"] {
        page.press(&format!("clip-{example}"));
        assert_eq!(page.text("#label"), example);
    }
    assert!(page.count("#view .edge") >= 5 && page.text("#view").contains("carrying  +  past"));
    page.press("clip-sit down");
    page.press("reverse");
    assert_eq!(
        (page.text("#label").as_str(), page.count("#scene .bone"), page.count("#scene .hyperedge")),
        ("stand up", 19, 4)
    );
    let (weights, pose) = (page.text("#view"), page.eval("$('#scene').innerHTML"));
    ["layer-2", "next"].into_iter().for_each(|id| page.press(id));
    assert!(page.text("#view") != weights && page.eval("$('#scene').innerHTML") != pose);

    scratch.run("hypergrasp simulate --skeletons --out people --per-action 5");
    scratch.run("hypergrasp simulate --phrases --out boxes --per-action 1");
    for (model, tracks) in [
        ("skeleton", "people/simulated-throw-005.tracks.json"),
        ("composition", "boxes/simulated-pulling-past-001.tracks.json"),
    ] {
        std::fs::copy(shipped(model), scratch.path("model.safetensors")).unwrap();
        let native = scratch.run_json(&format!("hypergrasp predict model.safetensors {tracks}"));
        page.upload(&[&scratch.path(tracks)]);
        for backend in ["WebGPU", "CPU"] {
            page.choose("backend", backend);
            page.shows("#ran-on", backend);
            assert!(difference(&page.prediction(), &native[0]) < 1e-3, "{model} on {backend}");
        }
    }
}

/// By the commands of `docs/import.md`.
#[test]
fn own_clips_go_from_cvat_to_a_study_and_a_checkpoint_in_the_page() {
    let (page, scratch) = (Page::open(Browser::Chromium), Scratch::default());
    scratch.run("hypergrasp simulate --out scenes --per-action 10");
    scratch.run("hypergrasp export cvat scenes --out exports");
    std::fs::rename(scratch.path("exports/labels.csv"), scratch.path("labels.csv")).unwrap();

    scratch.run("hypergrasp import cvat exports --labels labels.csv --out data");
    scratch.run("hypergrasp check data --sheet sheet.svg");
    scratch.run("hypergrasp study data --out study --variants pairwise --seeds 13 --epochs 5 --device cpu");
    scratch.run("train data --out run --epochs 40 --device cpu");
    assert!(String::from_utf8(scratch.read("study/report.html")).unwrap().contains("pairwise"));

    let clip = "simulated-pour-005";
    page.upload(&[&scratch.path("run/model.safetensors"), &scratch.path(&format!("exports/{clip}.xml"))]);
    let native = scratch.run_json(&format!("hypergrasp predict run data/{clip}.tracks.json"));
    assert!(page.text("#label") == "pour" && difference(&page.prediction(), &native[0]) < 1e-3);

    page.upload(&[&scratch.write("cut.xml", "<annotations><track")]);
    page.shows("#problem", "cut.xml: damaged or cut short");
    assert_eq!(page.text("#label"), "pour");
    page.upload(&[&repository().join("crates/import/tests/fixtures/mot/clip.txt")]);
    page.shows("#problem", "hold no frame rate");
    assert_eq!(page.count("#scene .entity"), 1);
}
