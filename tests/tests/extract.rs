//! `hypergrasp extract`. These tests download SAM 2 and ResNet-50, once.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use hypergrasp_tests::film::{BLUE, mask_overlaps, red_at, turned};
use hypergrasp_tests::{Scratch, repository};
use hypergrasp_tracks::{Recording, Rect};
use serde_json::json;

const EXTRACT: &str = "hypergrasp extract --device cpu --resolution 256";

#[track_caller]
fn assert_follows(recording: &Recording, track: usize, truth: impl Fn(f64) -> Rect) {
    let track = &recording.tracks[track];
    assert_eq!(Some(&track.frames), recording.observed.as_ref());
    for (&frame, found) in track.frames.iter().zip(&track.boxes) {
        assert!(found.overlap(&truth(recording.time_of_frame(frame))) > 0.8, "frame {frame}: {found:?}");
    }
}

#[test]
fn masks_line_up_with_a_phones_video_also_before_their_prompt() {
    let scratch = Scratch::default();
    scratch.film_as_a_phone("phone.mp4");
    // Frame 12 is at 1.4 s.
    let prompts = json!([
        {"category": "hand", "frame": 12, "box": turned(red_at(1.4))},
        {"category": "cup", "inside": [turned(BLUE.into()).centre()]},
    ]);
    scratch.write("phone.prompts.json", prompts.to_string());
    scratch.run(&format!("{EXTRACT} phone.mp4 --out phone.json --frames 6"));
    let recording = scratch.recording("phone.json");
    assert_eq!((recording.width, recording.height, recording.length), (240, 320, 20));
    assert_follows(&recording, 0, |secs| turned(red_at(secs)));
    assert_follows(&recording, 1, |_| turned(BLUE.into()));
    assert!(scratch.run_json("hypergrasp predict cad120.safetensors phone.json")[0]["label"].is_string());
    scratch.refuses(&format!("{EXTRACT} phone.mp4 --out phone.json"), "--overwrite");
}

#[test]
fn a_detectors_boxes_on_a_folder_of_frames_make_one_track_a_thing() {
    let scratch = Scratch::default();
    std::fs::create_dir(scratch.path("frames")).unwrap();
    scratch.film("frames/%d.jpg");
    let found = json!([
        {"label": "hand", "score": 0.8, "box": red_at(0.0)},
        {"label": "glove", "score": 0.6, "box": red_at(0.05)},
        {"label": "cup", "score": 0.2, "box": BLUE},
        {"label": "hand", "score": 0.9, "frame": 10, "box": red_at(1.0)},
    ]);
    scratch.write("found.json", found.to_string());
    scratch.run(&format!("{EXTRACT} frames --prompts found.json --out out.json --frames 4 --fps 10"));
    assert_eq!(scratch.recording("out.json").tracks.len(), 1);
    assert_follows(&scratch.recording("out.json"), 0, red_at);
}

#[test]
fn a_folder_of_videos_resumes_gains_features_and_trains() {
    let scratch = Scratch::default();
    let prompts =
        |secs| json!([{"category": "hand", "box": red_at(secs)}, {"category": "cup", "box": BLUE}]).to_string();
    for (class, filter) in [("leave", "null"), ("return", "reverse")] {
        std::fs::create_dir_all(scratch.path(&format!("clips/{class}"))).unwrap();
        scratch.film(&format!("-vf {filter} clips/{class}/1.MOV"));
    }
    let command = format!("{EXTRACT} clips --out data --frames 3 --label-by-folder");
    scratch.write("clips/leave/1.prompts.json", prompts(0.0));
    scratch.refuses(&command, "1 written, 0 done before, 1 failed");
    scratch.write("clips/return/1.prompts.json", prompts(2.9));
    assert!(scratch.run(&command).contains("1 written, 1 done before"));

    scratch.edit("data/leave/1.tracks.json", "data/leave/1.tracks.json", |file| file["remark"] = json!("mine"));
    assert!(scratch.run("hypergrasp extract clips --out data --appearance --device cpu").contains("2 written"));
    assert_eq!(scratch.json("data/leave/1.tracks.json")["remark"], "mine");
    scratch.run("train data --out run --epochs 2 --device cpu");
    assert_eq!(scratch.json("run/report.json")["data"]["classes"], json!(["leave", "return"]));
    scratch.refuses("hypergrasp predict run coffee.tracks.json", "needs 2048 features");
}

#[test]
fn bad_input_is_refused_by_its_cause_and_writes_nothing() {
    let scratch = Scratch::default();
    scratch.film("-movflags faststart clip.mp4");
    let whole = scratch.read("clip.mp4");
    scratch.write("notes.mp4", "not a video");
    scratch.write("cut.mp4", &whole[..whole.windows(4).position(|it| it == b"mdat").unwrap()]);
    scratch.write("good.json", json!([{"category": "hand", "box": BLUE}]).to_string());
    scratch.write("outside.json", r#"[{"category": "hand", "inside": [[500, 5]]}]"#);
    for (arguments, expected) in [
        ("notes.mp4 --prompts good.json", "not a video"),
        ("cut.mp4 --prompts good.json", "cut.mp4: "),
        ("clip.mp4", "clip.prompts.json"),
        ("clip.mp4 --prompts outside.json", "which is 320x240 as displayed"),
        ("clip.mp4 --prompts good.json --sam ../nowhere", "neither a folder nor a name"),
    ] {
        scratch.refuses(&format!("{EXTRACT} {arguments} --out out.json"), expected);
    }
    assert!(!scratch.path("out.json").exists());
    scratch.refuses("hypergrasp extract clip.mp4 --appearance --out coffee.tracks.json", "is for 1280x720");
}

#[test]
fn a_download_goes_on_where_it_broke() {
    let (scratch, hub) = (Scratch::default(), TcpListener::bind("127.0.0.1:0").unwrap());
    scratch.film("clip.mp4");
    scratch.write("clip.prompts.json", json!([{"category": "hand", "box": BLUE}]).to_string());
    let endpoint = format!("http://{}", hub.local_addr().unwrap());
    let replies = [
        "200 OK\r\nETag: \"1\"\r\nContent-Length: 10\r\n\r\n01234",
        "206 Partial Content\r\nETag: \"1\"\r\nContent-Length: 6\r\n\r\n456789",
        "404 Not Found\r\nContent-Length: 0\r\n\r\n",
    ];
    let server = std::thread::spawn(move || {
        replies.map(|reply| {
            let (mut stream, _) = hub.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n").to_lowercase();
            write!(stream, "HTTP/1.1 {reply}").unwrap();
            request
        })
    });
    for expected in ["config.json", "404"] {
        let mut command = scratch.command(&format!("{EXTRACT} clip.mp4 --out out.json --sam a/b"));
        let output = command
            .env("HF_ENDPOINT", &endpoint)
            .env("NO_PROXY", "127.0.0.1")
            .env("HYPERGRASP_WEIGHTS", "cache")
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains(expected), "{output:?}");
    }
    assert!(server.join().unwrap()[1].contains("range: bytes=4-"));
    assert_eq!(scratch.read("cache/a/b/config.json"), b"0123456789");
}

#[test]
#[ignore = "needs coffee.mp4: set HYPERGRASP_DATA"]
fn the_coffee_video_gives_the_masks_of_transformers() {
    let (scratch, data) = (Scratch::default(), repository().join(std::env::var_os("HYPERGRASP_DATA").unwrap()));
    for name in ["coffee.mp4", "coffee.prompts.json"] {
        std::fs::copy(data.join("videos").join(name), scratch.path(name)).unwrap();
    }
    scratch.run("hypergrasp extract coffee.mp4 --out ours.json --device cpu");
    let [ours, theirs] = ["ours.json", "coffee.tracks.json"].map(|name| scratch.recording(name));
    assert_eq!(ours.observed, theirs.observed);
    let overlaps = Vec::from_iter(ours.tracks.iter().zip(&theirs.tracks).flat_map(|(a, b)| mask_overlaps(a, b)));
    let mean = overlaps.iter().sum::<f32>() / overlaps.len() as f32;
    println!("mean mask IoU {mean:.3}");
    assert!(mean >= 0.9 && ours.tracks.len() == 5);
}
