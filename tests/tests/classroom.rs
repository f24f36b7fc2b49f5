//! Lessons, training in the page, and a course's own site, in Chromium.

use std::path::PathBuf;

use hypergrasp_tests::page::{Browser, Page};
use hypergrasp_tests::{Scratch, difference, repository};
use serde_json::json;
use xtask::course::Course;

fn held_out_accuracy_reaches(page: &Page, percent: u32) {
    page.wait_for(&format!(r"$('#progress').textContent.match(/accuracy (\d+)%/)?.[1] >= {percent}"));
}

#[test]
fn each_lesson_sets_the_page_up_and_checks_its_question() {
    let page = Page::open(Browser::Chromium);
    page.press("lessons");
    for lesson in 1..=6 {
        page.press(&format!("lesson-{lesson}"));
        page.wait_for("!!$('.question')");
        page.shows("#lesson", "Try");
        assert_eq!(page.text("#problem"), "");
        let is_right = |answer: &u64| {
            page.press(&format!("answer-{answer}"));
            page.text(".reply").contains("Right.")
        };
        assert_eq!((1..=page.count(".question button")).filter(is_right).count(), 1, "lesson {lesson}");
    }
}

#[test]
fn the_first_and_third_lessons_come_out_as_they_say() {
    let page = Page::open(Browser::Chromium);
    page.press("lessons");
    let offered = || {
        serde_json::from_value::<Vec<String>>(page.eval("$$('[data-id=hyperedge] option').map(it => it.text)")).unwrap()
    };
    let mut expected = offered();
    assert!(expected.extract_if(.., |name| name.contains("second object")).count() > 3);
    page.press("hide-mug");
    assert_eq!(offered(), expected);

    page.press("lesson-3");
    let numbers =
        || ["contact", "proximity", "coupling"].map(|it| (page.press(&format!("number-{it}")), page.text("#view")).1);
    let before = numbers();
    page.type_into("[data-id=follow-mug]", &"\u{e014}".repeat(5));
    assert_eq!(
        Vec::from_iter(before.iter().zip(numbers()).map(|(before, after)| *before == after)),
        [false, false, true]
    );
}

#[test]
fn the_second_lesson_comes_out_as_it_says() {
    let page = Page::open(Browser::Chromium);
    let train = || {
        page.press("train-play");
        page.wait_for("$('#progress').textContent.includes('epoch 40 of 40')");
        page.eval(r"+$('#progress').textContent.match(/accuracy (\d+)%/)[1]").as_u64().unwrap()
    };
    ["lessons", "lesson-2"].into_iter().for_each(|id| page.press(id));
    let with_the_pair = train();
    page.click(".template");
    ["pick-right hand", "pick-object", "pick-head", "add-template"].into_iter().for_each(|id| page.press(id));
    let with_the_triple = train();
    println!("The pair reaches {with_the_pair}%, and the triple {with_the_triple}%.");
    assert!((60..85).contains(&with_the_pair) && with_the_triple >= 95);
}

#[test]
fn a_model_learns_in_the_page_and_opens_on_the_command_line() {
    let (page, scratch) = (Page::at(Browser::Chromium, "#view=train"), Scratch::default());
    ["pick-object", "pick-surface", "add-template"].into_iter().for_each(|id| page.press(id));
    page.click(".template");
    for step in 1..=2 {
        page.press("train-step");
        page.wait_for(&format!("$('#progress').textContent.includes('Step {step},')"));
    }
    page.press("train-play");
    held_out_accuracy_reaches(&page, 80);
    page.press("train-play");
    scratch.write("mine.safetensors", page.download("model.safetensors"));
    let paused = page.text("#progress");

    page.press("train-explore");
    page.wait_for("$('#card').textContent.includes('trained on 108 clips')");
    let pour = hypergrasp_simulate::scene(hypergrasp_simulate::Action::Pour, 0);
    page.upload(&[&scratch.write("pour.json", pour.to_json())]);
    let native = &scratch.run_json("hypergrasp predict mine.safetensors pour.json")[0];
    assert!(difference(&page.prediction(), native) < 1e-3);
    let forms = |roles| native["hyperedges"].as_array().unwrap().iter().any(|edge| edge["roles"] == roles);
    assert!(forms(json!(["object", "surface"])) && !forms(json!(["left hand", "object"])));
    assert_eq!(page.text("#progress"), paused);
    scratch.run("hypergrasp simulate --out data --per-action 5 --seed 99");
    assert!(scratch.run_json("hypergrasp eval mine.safetensors data")["accuracy"].as_f64().unwrap() > 0.5);
    scratch.run("train data --device cpu --out run --init mine.safetensors --epochs 1");
}

#[test]
fn a_students_own_clips_train_and_a_bad_one_is_named() {
    let (page, scratch) = (Page::at(Browser::Chromium, "#view=train"), Scratch::default());
    scratch.run("hypergrasp simulate --out data --per-action 8");
    let all = scratch.path("data").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> =
        all.filter(|path| ["stir", "wipe", "schema"].iter().any(|it| path.to_str().unwrap().contains(it))).collect();
    page.press("scenes-own");
    page.upload_to("#training-files", &Vec::from_iter(files.iter().map(PathBuf::as_path)));
    page.wait_for("$('#progress').textContent == '16 files are open.'");
    page.upload_to("#training-files", &[&scratch.write("cut.json", "{")]);
    page.wait_for("$('#training-problem').textContent.includes('cut.json')");
    page.press("train-play");
    held_out_accuracy_reaches(&page, 100);
    page.shows("#progress", "12 clips of 2 classes");
}

#[test]
fn a_courses_site_works_offline_and_updates_when_asked() {
    let scratch = Scratch::default();
    let (site, folder) = (scratch.path("site"), scratch.path("ours"));
    std::fs::create_dir(&folder).unwrap();
    scratch.edit("coffee.tracks.json", "ours/Week #1, 50%.tracks.json", |file| file["video"] = json!("grey.webm"));
    std::fs::copy(repository().join("tests/fixtures/grey.webm"), folder.join("grey.webm")).unwrap();
    scratch.write("ours/1.md", "\u{feff}# Ours <b>\r\n\r\n* [X] Yes | Good\r\n* [ ] No\r\n");
    let mut course = Course {
        examples: Some(folder.clone()),
        checkpoint: Some(scratch.path("simulated.safetensors")),
        lessons: Some(folder),
        weights: None,
    };
    scratch.publish("site", &course);

    let page = Page::blank(site.clone(), Browser::Chromium);
    let opens_as_published = || {
        page.visit("");
        assert_eq!(page.text("#clip-name"), "Week #1, 50%");
        page.shows("#card", "Simulated");
        page.click("#timeline .target[data-step='3']");
        page.wait_for("$('video').readyState >= 2 && Math.abs($('video').currentTime - 57.5 / 29.97) < 0.01");
    };
    opens_as_published();
    page.wait_for_offline_copy();

    std::fs::rename(&site, scratch.path("away")).unwrap();
    page.driver.devtools("Network.clearBrowserCache", json!({}));
    opens_as_published();
    ["lessons", "answer-1", "clip-coffee", "compare"].into_iter().for_each(|id| page.press(id));
    assert_eq!(page.text("#lesson-title"), "Ours <b>");
    page.shows("#view", "Pairwise graph");
    ["train", "train-step"].into_iter().for_each(|id| page.press(id));
    page.wait_for("$('#progress').textContent.includes('Step 1,')");

    std::fs::rename(scratch.path("away"), &site).unwrap();
    course.checkpoint = None;
    scratch.publish("site", &course);
    opens_as_published();
    page.wait_for("!!$('[data-id=update]')");
    page.eval("void $('[data-id=update]').click()");
    let is_updated =
        json!({"script": "return document.querySelector('#card').textContent.includes('CAD-120')", "args": []});
    hypergrasp_tests::driver::wait_until(
        || page.driver.try_post("/execute/sync", is_updated.clone()) == Ok(json!(true)),
        || "no update".into(),
    );
    assert_eq!(page.eval("(await caches.keys()).length"), 1);

    course.checkpoint = Some(scratch.path("coffee.tracks.json"));
    assert!(course.read(&repository().join("www")).unwrap_err().to_string().contains("expected the model.safetensors"));
}
