//! Other people's formats, through the binaries. `scripts/make_import_fixtures.py` describes the made-up scene.

use std::path::Path;

use hypergrasp_tests::{Scratch, repository};
use hypergrasp_tracks::Recording;
use serde_json::{Value, json};

/// With a link `in` to that folder.
fn beside(folder: &Path) -> Scratch {
    let scratch = Scratch::default();
    std::os::unix::fs::symlink(folder, scratch.path("in")).unwrap();
    scratch
}

fn fixtures() -> Scratch {
    beside(&repository().join("crates/import/tests/fixtures"))
}

fn samples() -> Scratch {
    beside(&Path::new(&std::env::var_os("HYPERGRASP_DATA").expect("set HYPERGRASP_DATA")).join("samples"))
}

fn open(scratch: &Scratch, name: &str) -> Recording {
    Recording::parse(&String::from_utf8(scratch.read(&format!("{name}.tracks.json"))).unwrap()).unwrap()
}

/// Of the masks in that frame.
fn areas(recording: &Recording, frame: u32) -> Vec<u32> {
    let masks = recording.tracks.iter().filter_map(|it| it.silhouette(it.index_of(frame)?));
    masks.map(|it| it.spans().iter().map(|span| span.bottom - span.top).sum()).collect()
}

#[test]
fn every_format_of_boxes_and_masks_gives_the_same_scene() {
    let scratch = fixtures();
    scratch.write("names.txt", "left hand\r\n");
    for (format, name, options, label) in [
        ("cvat", "clip", "", None),
        ("label-studio", "clip", " --size 100x80", None),
        ("mot", "clip", " --names names.txt", None),
        ("csv", "clip", "", None),
        ("coco", "clip", "", None),
        ("davis", "clip", " --names names.txt", None),
        ("yolo", "clip", " --size 100x80 --names names.txt", None),
        ("visor", "P01_11", "", Some("take chopping board")),
        ("epic-boxes", "P01_11", " --every 1", Some("take chopping board")),
        ("assembly101", "clip", " --view C10404 --every 1", Some("clap hand")),
        ("something-else", "4", "", Some("Putting something next to something")),
        ("h2o", "clip", "", Some("pour milk")),
    ] {
        scratch.run(&format!("hypergrasp import {format} in/{format} --out {format}{options}"));
        let recording = open(&scratch, &format!("{format}/{name}"));
        let [track] = &recording.tracks[..] else { panic!("{format}: {:?}", recording.tracks) };
        let boxes =
            Vec::from_iter(track.boxes.iter().map(|&it| <[f32; 4]>::from(it).map(|it| (100.0 * it).round() / 100.0)));
        assert_eq!(boxes, [10.0, 14.0, 18.0].map(|left| [left, 20.0, left + 20.0, 60.0]), "{format}");
        assert!(track.frames == [0, 1, 2] && "left hand".ends_with(&track.category), "{format}: {track:?}");
        let segment = recording.segments.first().map(|it| (it.start, it.end, it.label.as_deref()));
        assert_eq!(segment, label.map(|_| (0, 3, label)), "{format}");
        scratch.run(&format!("hypergrasp check {format}"));
    }
    assert_eq!(
        ["coco/clip", "davis/clip", "visor/P01_11"].map(|it| areas(&open(&scratch, it), 2)[0]),
        [800, 800, 800 - 16]
    );
    assert_eq!(open(&scratch, "visor/P01_11").fps, 60.0);
}

#[test]
fn every_format_of_skeletons_gives_the_same_joints() {
    let scratch = fixtures();
    assert!(scratch.run("hypergrasp import ntu in/ntu --out ntu --protocol xview60").contains("skipped 1"));
    scratch.run("hypergrasp import kinetics in/kinetics --out kinetics");
    scratch.refuses("hypergrasp import pyskl in/pyskl --out pyskl", "give --layout");
    scratch.run("hypergrasp import pyskl in/pyskl --out pyskl --layout coco17 --names a,b,c,waving");
    for (name, label, split) in [
        ("ntu/S001C002P003R001A004", "action 4", "train"),
        ("kinetics/clip", "waving", "test"),
        ("pyskl/clip2", "waving", "train"),
        ("pyskl/clip4", "waving", "train"),
        ("pyskl/clip5", "waving", "train"),
    ] {
        let file = scratch.json(&format!("{name}.tracks.json"));
        let (people, joint) = (file["tracks"].as_array().unwrap(), &file["tracks"][0]["keypoints"][2][6]);
        assert_eq!(
            json!([people.len(), joint[0], joint[1], file["segments"][0]["label"], file["split"]]),
            json!([1, 3.5, 12.0, label, split]),
            "{name}"
        );
    }
    scratch.write("calls.pkl", b"cos\ngetcwd\n)R.");
    scratch.refuses("hypergrasp import pyskl calls.pkl --out calls --layout coco17", "it calls os.getcwd");
}

#[test]
fn a_table_as_people_save_it_gives_the_same_file() {
    let scratch = Scratch::default();
    let import = |name: &str, text: &str| {
        scratch.write("clip.csv", text);
        scratch.run(&format!("hypergrasp import csv clip.csv --out {name}"));
        scratch.read(&format!("{name}/clip.tracks.json"))
    };
    let clean = import("clean", "frame,id,category,left,top,right,bottom\n0,1,cup,1.5,2,30,40\n1,1,cup,2.5,2,31,40\n");
    for (name, text) in [
        (
            "german",
            "\u{feff}Boxes, from Monday\r\n\r\nFrame;Track_ID;Label;X1;Y1;X2;Y2\r\n0;1;cup;1,5;2;30;40\r\n;;;;;;\r\n1;1;cup;2,5;2;31;40",
        ),
        (
            "tabs",
            "ID\tframe\tclass\tx\ty\twidth\theight\tnote\n1.0\t1\tcup\t2,5\t2\t28,5\t38\ta, b\n1.0\t0\t cup \t1,5\t2\t28,5\t38\t\n",
        ),
        (
            "quoted",
            "frame,id,category,left,top,right,bottom,\n0,1,\"cup\",\"1,5\",2,30,40,\n1,1,cup,\"2,5\",2,31,40,\n",
        ),
    ] {
        assert!(import(name, text) == clean, "{name}");
    }
}

#[test]
fn faults_are_named_with_their_place_and_leave_nothing() {
    let scratch = fixtures();
    let header = "frame,id,left,top,right,bottom\n";
    for (format, name, text, expected) in [
        ("csv", "a.csv", format!("{header}0,a,1,5,2,30,40"), "a.csv: line 2 has more cells than the header"),
        ("csv", "a.csv", format!("{header}0,a,NaN,2,30,40"), "line 2: expected a number in `left`"),
        ("csv", "a.csv", format!("{header}0,a,50,2,30,40"), "line 2: expected a box with a width"),
        ("csv", "a.csv", format!("{header}0,a,1,2,3,4\n0,a,1,2,3,5"), "two different boxes in frame 0"),
        ("csv", "a.csv", format!("{header}900000000,a,1,2,3,4"), "the limits are"),
        ("cvat", "a.xml", "<annotations><track".into(), "cut short"),
        ("cvat", "a.xml", "<a>".repeat(100_000), "64 deep"),
        ("cvat", "a.xml", "<annotations><image/></annotations>".into(), "CVAT for video"),
        (
            "coco",
            "a.json",
            String::from_utf8(scratch.read("in/coco/vis.json")).unwrap().replace("[80, 100]", "[100, 80]"),
            "`size` is height and then width",
        ),
        ("yolo", "a.txt", "0 0.5 0.5 0.1 0.1".into(), "has no frame numbers"),
        ("davis", "1.png", "not a picture".into(), "not a PNG"),
        ("ntu", "S001C001P001R001A001.skeleton", "3\n1\n".into(), "cut short"),
    ] {
        scratch.write(name, text);
        scratch.refuses(&format!("hypergrasp import {format} {name} --out data"), expected);
        assert!(!scratch.path("data").exists());
    }
    scratch.write("names.csv", "recording,frame,id,x,y,w,h\n../../up,0,a,1,1,1,1");
    scratch.run("hypergrasp import csv names.csv --out data");
    assert!(scratch.path("data/_.._up.tracks.json").exists());
}

#[test]
fn labels_come_from_a_table_or_from_folders_and_check_sees_a_leak() {
    let scratch = fixtures();
    for class in ["pour", "cut"] {
        std::fs::create_dir_all(scratch.path(&format!("own/{class}"))).unwrap();
        scratch.write(&format!("own/{class}/clip.xml"), scratch.read("in/cvat/clip.xml"));
    }
    scratch.run("hypergrasp import cvat own --label-by-folder --out by-folder");
    assert_eq!(
        scratch.json("by-folder/cut/clip.tracks.json")["segments"],
        json!([{"start": 0, "end": 3, "label": "cut"}])
    );
    scratch.write("labels.csv", "Video;Start (secs);End (secs);Action;Split\npour/clip.mp4;0,1;0,3;tip;train\ncut/clip;;;slice;test\nother;;;x;");
    assert!(
        scratch
            .run("hypergrasp import cvat own --labels labels.csv --fps 10 --out data")
            .contains("2 segments to data; skipped 1")
    );
    assert_eq!(scratch.json("data/pour/clip.tracks.json")["segments"], json!([{"start": 1, "end": 3, "label": "tip"}]));
    let warnings = |data: &str| {
        String::from_utf8(scratch.command(&format!("hypergrasp check {data}")).output().unwrap().stderr).unwrap()
    };
    assert!(warnings("data").contains("not the same split") && warnings("by-folder").is_empty());
    scratch.run("hypergrasp check data --sheet sheet.svg");
    assert_eq!(String::from_utf8(scratch.read("sheet.svg")).unwrap().matches(">left hand<").count(), 6);
}

#[test]
fn what_could_be_misread_is_read_rightly_or_refused() {
    let scratch = fixtures();
    for (text, expected) in [
        ("label,start_ms,end_ms\na,0,100", "line 2: expected the columns start and end"),
        ("label,start,end,split\na,0,1,train\nb,1,2,test", "line 3: an earlier row"),
        ("label;start;end\na;0;1,000", "expected a whole number"),
    ] {
        scratch.write("labels.csv", text);
        scratch.refuses("hypergrasp import cvat in/cvat --labels labels.csv --out data", expected);
    }
    scratch.write("gap.txt", "2,1,,20,20,40,0.9,-1,-1,-1");
    scratch.refuses("hypergrasp import mot gap.txt --out data", "line 1: expected the numbers");
    scratch.write("tracker.txt", "1,1,10,20,20,40,0.5,0,-1");
    scratch.run("hypergrasp import mot tracker.txt --names cup,mug --out mot");
    let track = &open(&scratch, "mot/tracker").tracks[0];
    assert_eq!((track.category.as_str(), &track.scores), ("cup", &Some(vec![0.5])));

    let names = ["a-1_jpg.rf.7f45.jpg", "a-0_jpg.rf.c921.jpg", "b-0_jpg.rf.e3.jpg"];
    let images = [0, 1, 2].map(|id| json!({"id": id, "file_name": names[id], "width": 9, "height": 9}));
    let boxes = [0, 1, 2].map(|id| json!({"image_id": id, "category_id": 1, "track_id": 1, "bbox": [id, 0, 1, 1]}));
    scratch.write("coco.json", json!({"images": images, "annotations": boxes}).to_string());
    assert!(scratch.run("hypergrasp import coco coco.json --out coco").contains("2 recordings"));
    assert_eq!(Vec::from_iter(open(&scratch, "coco/a").tracks[0].boxes.iter().map(|it| it.left)), [1.0, 0.0]);
}

#[test]
fn seeded_scenes_survive_the_way_to_cvat_and_mot_and_back() {
    let scratch = Scratch::default();
    scratch.run("hypergrasp simulate --out data --per-action 2");
    std::fs::copy(scratch.path("coffee.tracks.json"), scratch.path("data/coffee.tracks.json")).unwrap();
    let names = Vec::from_iter(
        scratch
            .path("data")
            .read_dir()
            .unwrap()
            .filter_map(|it| Some(it.ok()?.file_name().to_str()?.strip_suffix(".tracks.json")?.to_owned())),
    );
    for format in ["cvat", "mot"] {
        scratch.run(&format!("hypergrasp export {format} data --out {format}"));
        scratch.run(&format!("hypergrasp import {format} {format} --labels {format}/labels.csv --out {format}-back"));
        for name in &names {
            let [before, after] = ["data", &format!("{format}-back")].map(|folder| {
                let it = open(&scratch, &format!("{folder}/{name}"));
                let track = |it: &hypergrasp_tracks::Track| {
                    json!([it.category, it.frames, it.boxes, (format == "cvat").then_some((&it.id, &it.masks))])
                        .to_string()
                };
                let mut tracks = Vec::from_iter(it.tracks.iter().map(track));
                tracks.sort();
                let labels =
                    Vec::from_iter(it.segments.iter().filter_map(|it| Some((it.start, it.end, it.label.as_ref()?))));
                json!([it.width, it.height, it.fps, it.length, it.observed, it.split, labels, tracks])
            });
            assert!(before == after, "{format}: {name}");
        }
    }
}

#[test]
#[ignore = "needs the samples: set HYPERGRASP_DATA"]
fn real_files_give_their_published_check_values() {
    let scratch = samples();
    scratch.run("hypergrasp import davis in/davis_png --out davis");
    assert_eq!(areas(&open(&scratch, "davis/shooting"), 0), [23_555, 74_284, 9_369]);
    scratch.run("hypergrasp import sa-v in/coco_rle/sav_000001_manual.json --out sav");
    assert_eq!(areas(&open(&scratch, "sav/sav_000001_manual"), 0), [2808, 52_965, 6072, 8467]);
    scratch.run("hypergrasp import cvat in/cvat_video --out cvat");
    let cvat = scratch.json("cvat/t.tracks.json");
    let frames = Vec::from_iter(cvat["tracks"].as_array().unwrap().iter().map(|it| &it["frames"]));
    assert_eq!(json!([cvat["observed"], frames]), json!([[10, 13, 16, 19], [[10], [13], [10], [10, 13, 16]]]));
    scratch.run("hypergrasp import mot in/mot --out mot");
    let mot = &scratch.json("mot/mot.tracks.json")["tracks"][0];
    assert_eq!(json!([mot["category"], mot["boxes"]]), json!(["label_2", [[0.0, 4.0, 4.0, 12.0]]]));
    assert!(
        scratch
            .run("hypergrasp import something-else in/something_else/annotations.json --out else")
            .contains("13 recordings")
    );
    let files = scratch
        .path("else")
        .read_dir()
        .unwrap()
        .filter_map(|it| serde_json::from_slice::<Value>(&std::fs::read(it.ok()?.path()).ok()?).ok());
    assert_eq!(
        files
            .flat_map(|it| it["tracks"].as_array().unwrap().clone())
            .map(|it| it["frames"].as_array().unwrap().len())
            .sum::<usize>(),
        1062
    );
    scratch.refuses(
        "hypergrasp import pyskl in/pyskl_pickle --layout coco17 --out pyskl",
        "an index that points to other files",
    );
}
