//! Looking into a clip and changing it, in Chromium.

use hypergrasp_tests::page::{Browser, Page, control};
use hypergrasp_tests::{Scratch, difference};
use serde_json::{Value, json};

const VIEWS: [&str; 8] = ["pipeline", "layer", "number", "matrix", "weights", "compare", "actions", "train"];
const RIGHT_ARROW: &str = "\u{e014}";
const HOME_KEY: &str = "\u{e011}";
const CONTROL_Z: &str = "\u{e009}z";

fn hyperedges(prediction: &Value) -> &Vec<Value> {
    prediction["hyperedges"].as_array().unwrap()
}

fn probability(prediction: &Value, class: &str) -> f64 {
    prediction["probabilities"][class].as_f64().unwrap()
}

#[test]
fn the_views_share_one_cursor_and_one_hyperedge() {
    let page = Page::open(Browser::Chromium);
    page.click("#timeline .target[data-step='1']");
    assert_eq!(page.text("#frame"), "frame 19");
    page.press("next");
    page.press("next");
    page.press("previous");
    assert_eq!(page.text("#frame"), "frame 38");
    page.type_into("#scrubber", RIGHT_ARROW);
    assert_eq!(page.text("#frame"), "frame 57");

    page.click("#view [data-view=matrix]");
    page.click("#view .row:last-of-type [data-quantity=proximity]");
    let chosen = page.eval("$('[data-id=hyperedge]').selectedOptions[0].text");
    page.shows("#view", &format!("The proximity of {}, at frame 57", chosen.as_str().unwrap()));
    // The arithmetic that is shown must come to the number that the model was given.
    let row = format!(",57,{},", chosen.as_str().unwrap());
    let numbers = page.download_text("hyperedges.csv");
    let given: f64 = numbers.lines().find(|it| it.contains(&row)).unwrap().split(',').nth(6).unwrap().parse().unwrap();
    let worked = page.eval(
        r"(all => all.reduce((a, b) => a + b) / all.length)(
            [...$('#view').textContent.matchAll(/exp\(−([\d.]+) \/ ([\d.]+)\)/g)].map(it => Math.exp(-it[1] / it[2])))",
    );
    assert!((worked.as_f64().unwrap() - given).abs() < 0.005, "{worked} against {given}");

    for (number, symbol) in [("contact", "q ="), ("message", "β ="), ("importance", "ω ="), ("probability", "p =")] {
        page.press(&format!("number-{number}"));
        page.shows("#view", symbol);
    }
    page.press("importance");
    assert_eq!(page.eval("$('#timeline svg').ariaLabel"), "Hyperedges over time, weighted by importance");
    page.press("play");
    page.wait_for("$('#frame').textContent != 'frame 57'");

    page.press("layer");
    let animation = "getComputedStyle($('.flow')).animationName";
    assert_eq!(page.eval(animation), "flow");
    page.prefer("prefers-reduced-motion", "reduce");
    assert_eq!(page.eval(animation), "none");
}

#[test]
fn an_edit_gives_what_the_command_line_says_of_a_file_edited_alike() {
    let (page, scratch) = (Page::open(Browser::Chromium), Scratch::default());
    let (original, tracks) = (page.prediction(), scratch.json("coffee.tracks.json")["tracks"].take());
    let place = |id: &str| tracks.as_array().unwrap().iter().position(|track| track["id"] == id).unwrap();
    let undoes_to_the_original = || {
        page.press("undo");
        assert_eq!(page.prediction(), original);
    };
    let agrees_with = |change: &dyn Fn(&mut Value)| {
        scratch.edit("coffee.tracks.json", "edited.json", change);
        let native = scratch.run_json("hypergrasp predict cad120.safetensors edited.json");
        assert!(difference(&page.prediction(), &native[0]) < 1e-3);
        assert!(page.prediction() != original);
        undoes_to_the_original();
    };

    page.press("hide-mug");
    page.shows("#before", "was pouring");
    agrees_with(&|file| drop(file["tracks"].as_array_mut().unwrap().remove(place("mug"))));
    page.choose("role-mug", "object");
    agrees_with(&|file| file["tracks"][place("mug")]["role"] = json!("object"));

    let here = hyperedges(&original).iter().filter(|it| page.text("#frame") == format!("frame {}", it["frame"]));
    let strongest = here.map(|it| it["effect"].as_f64().unwrap()).fold(0.0, f64::max);
    page.press("remove-here");
    let fall = probability(&original, "pouring") - probability(&page.prediction(), "pouring");
    assert!(strongest > 0.0 && (fall - strongest).abs() < 1e-4, "{fall} against {strongest}");
    undoes_to_the_original();
    page.press("remove-everywhere");
    assert!(hyperedges(&page.prediction()).len() + 8 < hyperedges(&original).len());
    undoes_to_the_original();

    page.type_into("#keep", HOME_KEY);
    assert_eq!(hyperedges(&page.prediction()).len(), 16);
    for slider in ["#contact-scale", "#proximity-scale"] {
        let before = page.prediction();
        page.type_into(slider, HOME_KEY);
        assert!(page.prediction() != before, "{slider}");
    }
    page.press("reset");
    assert_eq!(page.prediction(), original);

    page.press("clip-open");
    page.press("reverse");
    assert_eq!(page.text("#label"), "close");
}

#[test]
fn entities_and_paths_move_by_mouse_finger_and_keyboard() {
    let page = Page::open(Browser::Chromium);
    let (original, node) = (page.prediction(), "#scene .node:last-of-type circle");
    for (pointer, size) in [("mouse", [1360, 1000]), ("touch", [360, 740])] {
        page.emulate(size, "light");
        let place = || {
            ["cx", "cy"].map(|it| page.eval(&format!("Math.round($('{node}').{it}.baseVal.value)")).as_i64().unwrap())
        };
        let [x, y] = place();
        page.drag(pointer, node, &[[-20, 0], [-20, 10], [0, 10]]);
        let [new_x, new_y] = place();
        assert!(
            (new_x - x + 40).abs() <= 1 && (new_y - y - 20).abs() <= 1,
            "{pointer}: from {x} {y} to {new_x} {new_y}"
        );
        let moved = page.prediction();
        assert!(moved["probabilities"] != original["probabilities"]);

        page.drag(pointer, "#scene .handle:first-of-type", &[[0, 20], [0, 20]]);
        assert!(page.link().contains("bend%22%3A%5B"), "{}", page.link());
        page.press("undo");
        assert_eq!(page.prediction(), moved);
        page.press("undo");
        assert_eq!(page.prediction(), original);
    }
    // A finger anywhere else on the picture scrolls the page.
    let ([x, y], scrolled) = (page.centre("#scene"), || page.eval("scrollY").as_f64().unwrap());
    let before = scrolled();
    page.stroke("touch", [x - 140, y + 70], &[[0, -40], [0, -40]]);
    assert!(scrolled() > before && page.prediction() == original);
    page.type_into(&control("follow-kettle"), &format!(" {RIGHT_ARROW}"));
    page.shows("#cast", "moves");
    assert!(page.prediction() != original);
    page.type_into(&control("follow-kettle"), CONTROL_Z);
    assert_eq!(page.prediction(), original);
}

#[test]
fn a_link_restores_an_exercise_and_never_holds_a_users_clip() {
    let (page, scratch) = (Page::at(Browser::Chromium, "#clip=cut&view=layer"), Scratch::default());
    ["reverse", "next", "remove-here", "layer-2", "importance"].into_iter().for_each(|id| page.press(id));
    let shown = || (page.prediction(), page.eval("['#view', '#scene', '#timeline'].map(it => $(it).innerHTML)"));
    let before = shown();
    page.visit(&page.link());
    assert!(shown() == before);

    page.visit("#clip=nothing&step=99&edits=%7B&view=none&frames=9-1&lesson=77");
    page.shows("#problem", "no example called nothing");
    page.shows("#lesson", "no lesson 77");
    assert_eq!(page.count("#scene svg"), 1);

    page.upload(
        &[&scratch.edit("coffee.tracks.json", "secret.json", |file| file["tracks"][3]["id"] = json!("secret"))],
    );
    page.press("hide-secret");
    page.press("close-lesson");
    assert_eq!(page.link(), "#view=pipeline");
}

#[test]
fn three_models_are_compared_and_follow_the_edits() {
    let (page, scratch) = (Page::at(Browser::Chromium, "#clip=coffee&view=compare"), Scratch::default());
    for (title, name) in [("Pairwise graph", "-pairwise"), ("Static hypergraph", "-static"), ("Dynamic hypergraph", "")]
    {
        std::fs::copy(hypergrasp_tests::shipped(&format!("cad120{name}")), scratch.path("rival.safetensors")).unwrap();
        let native = &scratch.run_json("hypergrasp predict rival.safetensors coffee.tracks.json")[0];
        let label = native["label"].as_str().unwrap();
        page.shows("#view", &format!("{title}{label}{:.0}%", 100.0 * probability(native, label)));
    }
    let before = page.text("#view");
    page.press("hide-kettle");
    assert!(page.text("#view") != before && !page.text("#view").contains("kettle"));
}

#[test]
fn views_and_numbers_are_saved_as_the_command_line_writes_them() {
    let (page, scratch) = (Page::at(Browser::Chromium, "#view=weights"), Scratch::default());
    scratch.run("hypergrasp explain cad120.safetensors coffee.tracks.json --out figure.svg");
    let words = |svg: &str| {
        let parse = format!("new DOMParser().parseFromString({}, 'image/svg+xml')", json!(svg));
        page.eval(&format!("[...{parse}.querySelectorAll('text')].map(it => it.textContent).join('|')"))
    };
    let figure = words(&String::from_utf8(scratch.read("figure.svg")).unwrap());
    for name in ["weights.svg", "timeline.svg"] {
        let saved = words(&page.download_text(name));
        assert!(
            saved.as_str().unwrap().len() > 99 && figure.as_str().unwrap().contains(saved.as_str().unwrap()),
            "{saved}"
        );
    }
    assert!(page.download("clip.png").starts_with(b"\x89PNG"));

    scratch.run("hypergrasp timeline cad120.safetensors coffee.tracks.json --out a.csv --out a.vtt");
    page.press("actions");
    page.press("find");
    assert_eq!(page.download("actions.vtt"), scratch.read("a.vtt"));
    assert_eq!(
        page.download_text("actions.csv").lines().count(),
        scratch.read("a.csv").split(|&it| it == b'\n').count() - 1
    );
    page.choose("action", "0.0 to");
    assert!(page.link().contains("frames=0-"));
}

#[test]
fn every_view_fits_and_passes_axe_on_a_phone_and_a_desktop_in_both_themes() {
    let page = Page::at(Browser::Chromium, "#clip=pour&lesson=1");
    let axe = std::fs::read_to_string(std::env::var("AXE_CORE").expect("run this with `cargo xtask test`")).unwrap();
    page.eval(&format!("void (0, eval)({})", json!(axe)));
    for (size, scheme) in [([360, 740], "dark"), ([1360, 900], "light")] {
        page.emulate(size, scheme);
        page.press("answer-1");
        for view in VIEWS {
            page.press(view);
            let found = page.eval(
                "(await axe.run()).violations.filter(it => ['serious', 'critical'].includes(it.impact))
                    .map(it => [it.id, it.nodes.map(it => it.html)])",
            );
            assert_eq!(found, json!([]), "{view} at {size:?}");
            assert!(page.eval("document.documentElement.scrollWidth").as_u64().unwrap() <= size[0].into(), "{view}");
        }
    }
}
