//! From a bare video to a prediction, in the page.

use std::path::PathBuf;

use hypergrasp_tests::film::{BLUE, mask_overlaps, red_at, turned};
use hypergrasp_tests::page::{Browser, Page, control};
use hypergrasp_tests::{Scratch, difference};
use hypergrasp_tracks::{Recording, Rect};
use serde_json::json;
use xtask::course::Course;

/// Where a point of the video is in the window.
fn on_screen(page: &Page, [x, y]: [f32; 2]) -> [i64; 2] {
    page.centre("#sketch");
    let place = format!(
        "((it, scale = it.width / $('#studio video').videoWidth) => [it.x + {x} * scale, it.y + {y} * scale].map(Math.round))
            ($('#sketch').getBoundingClientRect())"
    );
    serde_json::from_value(page.eval(&place)).unwrap()
}

fn draw(page: &Page, pointer: &str, rect: Rect) {
    let [from, to] = [[rect.left, rect.top], [rect.right, rect.bottom]].map(|corner| on_screen(page, corner));
    let [x, y] = [0, 1].map(|axis| to[axis] - from[axis]);
    page.stroke(pointer, from, &[[x / 2, y / 2], [x - x / 2, y - y / 2]]);
}

fn scrub(page: &Page, frame: u32) {
    page.eval(&format!("$('#moment').value = {frame}, $('#moment').dispatchEvent(new Event('input'))"));
    page.settle();
}

fn open(page: &Page, video: PathBuf) {
    page.upload(&[&video]);
    page.wait_for("$('#studio video')?.readyState >= 2");
}

fn tracks(page: &Page, scratch: &Scratch, name: &str) -> Recording {
    scratch.write("page.json", page.download_by("save-tracks", name));
    scratch.recording("page.json")
}

fn by_key_frames(page: &Page, pointer: &str) -> Scratch {
    let scratch = Scratch::default();
    scratch.film_as_a_phone("phone.mp4");
    open(page, scratch.path("phone.mp4"));
    draw(page, pointer, turned(red_at(0.0)));
    scrub(page, 60);
    page.stroke(pointer, on_screen(page, turned(red_at(2.0)).centre()), &[]);
    page.press("trim-end");
    page.press("mark-2");
    draw(page, pointer, turned(BLUE.into()));
    page.type_into(&control("name-2"), " <b>");
    page.press("add-segment");
    page.type_into(&control("label-1"), "passing");

    // What is removed takes its own text with it.
    page.press("add-segment");
    page.type_into(&control("label-2"), "second");
    page.press("unlabel-1");
    assert_eq!(page.eval("$('[data-id=label-1]').value"), "second");
    page.press("unlabel-1");
    page.press("add-segment");
    page.type_into(&control("label-1"), "passing");

    let recording = tracks(page, &scratch, "phone.tracks.json");
    assert_eq!((recording.width, recording.height, recording.segments[0].end), (240, 320, 61));
    assert_eq!(
        (recording.tracks[1].id.as_str(), recording.segments[0].label.as_deref()),
        ("thing <b>", Some("passing"))
    );
    assert!(recording.tracks[0].boxes[30].overlap(&turned(red_at(1.0))) > 0.9, "{:?}", recording.tracks[0].boxes[30]);
    page.press("predict");
    let native = scratch.run_json("hypergrasp predict cad120.safetensors page.json");
    assert!(native[0]["label"].is_string() && difference(&page.prediction(), &native[0]) < 1e-3);
    page.wait_for("$('#clip video').readyState >= 2");
    scratch
}

#[test]
fn boxes_drawn_by_touch_give_a_prediction_outlast_a_reload_and_are_erased() {
    let page = Page::open(Browser::Chromium);
    page.emulate([360, 740], "light");
    let scratch = by_key_frames(&page, "touch");
    let before = scratch.read("page.json");
    assert!(!page.requests().iter().any(|it| it.contains("gpu-worker") || !it.starts_with("GET")));

    page.press("studio");
    page.visit(&page.link());
    page.wait_for("$('#studio video')?.readyState >= 2");
    assert_eq!(page.download_by("save-tracks", "phone.tracks.json"), before);
    page.eval("void (window.confirm = () => true)");
    ["predict", "studio", "erase"].into_iter().for_each(|id| page.press(id));
    assert_eq!(page.count("[data-id=clip-own], #clip video[src]"), 0);
    page.visit("#open=studio");
    assert_eq!(page.count("#studio video, [data-id=erase]"), 0);
}

#[test]
fn boxes_work_in_firefox() {
    by_key_frames(&Page::open(Browser::Firefox), "mouse");
}

#[test]
fn the_camera_films_and_a_missing_codec_is_named() {
    let (page, scratch) = (Page::at(Browser::Chromium, "#open=studio"), Scratch::default());
    page.press("camera");
    page.wait_for("$('video#camera')?.readyState >= 2");
    page.press("film");
    page.eval("await new Promise(it => setTimeout(it, 2000))");
    page.press("film");
    page.wait_for("$('#moment')?.max > 15");
    // By the keyboard.
    page.type_into("#sketch", "\u{e014}");
    assert_eq!(page.count("#sketch .box"), 1);

    scratch.film("-c:v prores clip.mov");
    page.upload_to("#video-file", &[&scratch.path("clip.mov")]);
    page.shows("#problem", "cannot play this ProRes video");
    assert_eq!(page.count("#sketch .box"), 1);
}

/// At the least resolution and on two frames, which a software adapter can bear.
fn sam_agrees_with_native(browser: Browser, backend: &str) {
    let scratch = Scratch::default();
    scratch.film("-vf fps=30,select=eq(n\\,0)+eq(n\\,9),setpts=N/30/TB -r 30 clip.mp4");
    let click = red_at(0.0).centre();
    scratch.write("clip.prompts.json", json!([{"category": "right hand", "inside": [click]}]).to_string());
    scratch.run("hypergrasp extract clip.mp4 --out native.json --resolution 128 --appearance --device cpu");

    let cache = std::env::var_os("HYPERGRASP_WEIGHTS").map(PathBuf::from);
    let weights = cache.or(std::env::home_dir().map(|home| home.join(".cache/hypergrasp/weights")));
    scratch.publish("site", &Course { weights, ..Course::default() });
    let page = Page::blank(scratch.path("site"), browser);
    page.visit("");
    page.choose("backend", backend);
    open(&page, scratch.path("clip.mp4"));
    page.press("by-sam");
    page.choose("resolution", "128");
    page.stroke("mouse", on_screen(&page, click), &[]);
    assert!(!page.requests().iter().any(|it| it.contains("weights/")), "it asks first");
    page.press("download-SAM 2");
    page.wait_for("!!$('#sketch .mask')");

    page.press("track");
    page.press("cancel");
    page.wait_for("!$('progress')");
    page.press("track");
    page.wait_for("!$('#obstacle').textContent || !!$('#studio-problem').textContent");
    assert!(page.text("#vision-device").contains(&format!("{backend}{}", if backend == "CPU" { ":" } else { "." })));
    assert_eq!(page.requests().iter().filter(|it| it.ends_with("tiny/model.safetensors")).count(), 1);
    let overlaps = mask_overlaps(
        &tracks(&page, &scratch, "clip.tracks.json").tracks[0],
        &scratch.recording("native.json").tracks[0],
    );
    println!("{backend}: mask IoU with native {overlaps:?}");
    assert!(overlaps.len() == 2 && overlaps.iter().all(|&it| it > 0.95));

    if backend == "CPU" {
        ["appearance", "download-ResNet-50"].into_iter().for_each(|id| page.press(id));
        page.wait_for("!$('progress')");
        page.press("describe");
        page.wait_for("$('[data-id=describe]').textContent == 'Features added'");
        page.eval(
            "void (window.files = [], HTMLAnchorElement.prototype.click = function () { files.push(this.href) })",
        );
        page.press("save-tracks");
        let ours: Vec<f32> = serde_json::from_value(
            page.eval("[...new Float32Array((await (await fetch(files[0])).arrayBuffer()).slice(-8192))]"),
        )
        .unwrap();
        let native = scratch.read("native.appearance.safetensors");
        let native =
            Vec::from_iter(native[native.len() - 8192..].as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)));
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        // The browser and ffmpeg decode to slightly different colours.
        assert!(dot(&ours, &native) > 0.95 * (dot(&ours, &ours) * dot(&native, &native)).sqrt());
    }
    page.press("predict");
    assert_eq!(page.count("#scene path.entity"), 1);
}

#[test]
fn sam_on_webgpu_agrees_with_native() {
    sam_agrees_with_native(Browser::ChromiumWithGpu, "WebGPU");
}

#[test]
fn sam_and_resnet_on_the_cpu_agree_with_native() {
    sam_agrees_with_native(Browser::Chromium, "CPU");
}
