//! The studio's side: the method, the entities, the prediction, the labels and the files.

use hypergrasp_tracks::Segment;
use hypergrasp_tracks::prompts::{MOST_ENTITIES, Prompt};
use leptos::prelude::*;

use super::Studio;
use super::project::{FPS, Project};
use super::weights::{Network, RESNET, SAM};
use crate::controls::{badge, button, chip, faint, field, live_button, live_text, menu, row, setting};
use crate::inputs::{Clip, Dropped};
use crate::save;
use crate::state::Command;

const RESOLUTIONS: [(usize, &str); 5] = [
    (128, "128, roughest"),
    (256, "256, rough"),
    (512, "512, usual"),
    (768, "768, fine"),
    (1024, "1024, as published"),
];

fn title(text: &'static str) -> AnyView {
    view! { <h3>{text}</h3> }.into_any()
}

pub fn steps(studio: Studio) -> Vec<AnyView> {
    let project = studio.project;
    let uses_sam = Memo::new(move |_| project.read().uses_sam);
    let method = |id, text, is_sam: bool| {
        chip(id, text, move || uses_sam.get() == is_sam, move || studio.change(|it| it.uses_sam = is_sam))
    };
    let hint = move || {
        let name = project.read().entity(&studio.chosen.read()).map_or("hand".into(), |it| it.category.clone());
        match uses_sam.get() {
            false => format!(
                "Draw a box around the {name}. Press Later, and tap or drag to where it has gone. The frames between are filled in."
            ),
            true => format!(
                "Click the {name} in any frame, or draw a box around it. To fix a frame, click there and track again."
            ),
        }
    };
    let adder = |category: &'static str| {
        let add = move || studio.change(|project| studio.chosen.set(project.add(category)));
        let has_room = move || project.read().entities.len() < MOST_ENTITIES;
        live_button(
            &format!("add-{category}"),
            Box::new(move || format!("+ {category}")),
            Box::new(has_room),
            Box::new(add),
        )
    };
    let is_absent = move || {
        let project = project.read();
        project
            .entity(&studio.chosen.read())
            .and_then(|it| it.prompts.get(&studio.frame.get()))
            .is_some_and(|it| it.is_absent)
    };
    let corrections = row([
        chip("absent", "Out of view here", is_absent, move || studio.mark(|it| it.is_absent ^= true)),
        button("unmark", "Clear it here", move || studio.mark(|it| *it = Prompt::default())),
    ]);
    let ids = Memo::new(move |_| Vec::from_iter(project.read().entities.iter().map(|it| it.id.clone())));
    let segment_count = Memo::new(move |_| project.read().segments.len());
    // From the frame on show, where it also ends the one before.
    let add_segment = move |it: &mut Project| {
        let start =
            Some(studio.frame.get_untracked()).filter(|frame| !it.segments.is_empty() && it.trim.contains(frame));
        let start = start.unwrap_or(it.trim.start);
        it.segments
            .last_mut()
            .filter(|last| last.start < start)
            .into_iter()
            .for_each(|last| last.end = last.end.min(start));
        it.segments.push(Segment { start, end: it.trim.end, ..Segment::default() });
    };
    vec![
        title("1. Mark the hands and things"),
        row([method("by-boxes", "Draw boxes", false), method("by-sam", "Click, and SAM 2 tracks", true)]),
        (move || Vec::from_iter(ids.get().into_iter().enumerate().map(|(index, id)| entity(studio, index, id))))
            .into_any(),
        row(["left hand", "right hand", "thing", "table"].map(adder)),
        live_text("hint", "faint", Box::new(hint)),
        corrections,
        (move || uses_sam.get().then(|| tracking(studio))).into_any(),
        progress(studio),
        title("2. See what the model says"),
        row([
            when_ready(studio, "predict", "What is happening?", predict),
            live_text("obstacle", "faint", Box::new(move || project.read().obstacle().unwrap_or_default().into())),
        ]),
        title("3. Label and save, to train on"),
        (move || Vec::from_iter((0..segment_count.get()).map(|index| segment(studio, index)))).into_any(),
        row([
            button("add-segment", "+ segment", move || studio.change(add_segment)),
            when_ready(studio, "save-tracks", "Download the tracks", download),
            button("save-video", "Download the video", move || {
                studio.video.get_untracked().into_iter().for_each(|video| save::offer(&video.name, video.blob));
            }),
        ]),
        folded_appearance(studio),
    ]
}

fn entity(studio: Studio, index: usize, id: String) -> AnyView {
    let name = move || studio.project.read().entities.get(index).map(|it| it.category.clone()).unwrap_or_default();
    let (number, id) = (index + 1, StoredValue::new(id));
    let rename = move |name| {
        studio.chosen.set(id.get_value());
        studio.change(|it| it.entities[index].category = name);
    };
    let remove = move || {
        let is_marked = !studio.project.read_untracked().entities[index].prompts.is_empty();
        if !is_marked || window().confirm_with_message("Remove it, with its marks in all frames?") == Ok(true) {
            studio.change(|it| it.remove(&id.get_value()));
            studio.choose_any();
        }
    };
    row([
        badge(index, &number.to_string()),
        field(&format!("name-{number}"), "Its name", Box::new(name), Box::new(rename)),
        chip(
            &format!("mark-{number}"),
            "Mark",
            move || studio.chosen.get() == id.get_value(),
            move || studio.chosen.set(id.get_value()),
        ),
        button(&format!("remove-{number}"), "Remove", remove),
    ])
}

fn segment(studio: Studio, index: usize) -> AnyView {
    let (project, number) = (studio.project, index + 1);
    let label =
        Box::new(move || project.read().segments.get(index).and_then(|it| it.label.clone()).unwrap_or_default());
    let end = |id: &str, word: &'static str, read: fn(&Segment) -> u32, set: fn(&mut Segment, u32)| {
        let text =
            move || format!("{word} {:.1} s", f64::from(project.read().segments.get(index).map_or(0, read)) / FPS);
        let set = move || studio.change(|it| set(&mut it.segments[index], studio.frame.get_untracked()));
        live_button(&format!("{id}-{number}"), Box::new(text), Box::new(|| true), Box::new(set))
    };
    let controls = row([
        field(
            &format!("label-{number}"),
            "The action",
            label,
            Box::new(move |label| studio.change(|it| it.segments[index].label = Some(label))),
        ),
        end("start", "from", |it| it.start, |it, frame| (it.start, it.end) = (frame, it.end.max(frame + 1))),
        end("end", "to", |it| it.end, |it, frame| (it.start, it.end) = (it.start.min(frame), frame + 1)),
        button(&format!("unlabel-{number}"), "Remove", move || studio.change(|it| drop(it.segments.remove(index)))),
    ]);
    (
        controls,
        (index == 0).then(|| faint("Press a time to move it to the frame on show. A further segment starts there.")),
    )
        .into_any()
}

/// The question, until the user has agreed, and then `controls`.
fn once_agreed(studio: Studio, network: Network, controls: impl Fn() -> AnyView + Send + 'static) -> AnyView {
    let (Network { title, megabytes, .. }, agreed) = (network, studio.tracker.agreed);
    let has_agreed = Memo::new(move |_| agreed.read().contains(&network));
    let ask = move || {
        let host = if studio.state.course.read().has_weights { "this site" } else { "huggingface.co" };
        let agree = button(&format!("download-{title}"), format!("Download {title} ({megabytes} MB)"), move || {
            studio.agree(network)
        });
        (row([agree]), faint(format!("It comes from {host}, once. Your video is not sent anywhere."))).into_any()
    };
    (move || if has_agreed.get() { controls() } else { ask() }).into_any()
}

fn tracking(studio: Studio) -> AnyView {
    let controls = once_agreed(studio, SAM, move || {
        let (project, excludes) = (studio.project, studio.excludes);
        let click =
            |id, text, value: bool| chip(id, text, move || excludes.get() == value, move || excludes.set(value));
        let is_due = move || studio.tracker.progress.read().is_none() && !project.read().untracked().is_empty();
        let track =
            live_button("track", Box::new(|| "Track".into()), Box::new(is_due), Box::new(move || studio.track()));
        row([faint("A click is"), click("include", "on it", false), click("exclude", "not on it", true), track])
    });
    let chosen =
        Signal::derive(move || RESOLUTIONS.iter().position(|it| it.0 == studio.project.read().resolution).unwrap_or(0));
    let choose = move |index: usize| studio.change(|it| it.resolution = RESOLUTIONS[index].0);
    let detail = setting(
        "Detail",
        menu("resolution", "Detail".into(), RESOLUTIONS.map(|it| it.1.into()).into(), chosen, Box::new(choose)),
    );
    (detail, controls).into_any()
}

fn progress(studio: Studio) -> AnyView {
    let tracker = studio.tracker;
    let is_working = Memo::new(move |_| tracker.progress.read().is_some());
    let bar = move || {
        let bar =
            view! { <progress aria-label="Progress" value=move || tracker.progress.get().map_or(0.0, |it| it.1) /> };
        let text = live_text("work", "faint", Box::new(move || tracker.progress.get().unwrap_or_default().0));
        is_working.get().then(|| row([text, bar.into_any(), button("cancel", "Cancel", move || tracker.cancel())]))
    };
    (bar, live_text("vision-device", "faint", Box::new(move || tracker.device.get()))).into_any()
}

fn folded_appearance(studio: Studio) -> AnyView {
    let describe = once_agreed(studio, RESNET, move || {
        let text = move || if studio.appearance().is_some() { "Features added" } else { "Add the features" }.into();
        let is_due = move || {
            studio.tracker.progress.read().is_none()
                && studio.project.read().obstacle().is_none()
                && studio.appearance().is_none()
        };
        row([live_button("describe", Box::new(text), Box::new(is_due), Box::new(move || studio.describe()))])
    });
    let about = faint("Only a model that was trained with them needs them; the shipped ones do not.");
    view! { <details><summary data-id="appearance">"Appearance features"</summary>{about}{describe}</details> }
        .into_any()
}

/// A button that needs the tracks file's name and text, and its appearance file if there is one.
fn when_ready(
    studio: Studio,
    id: &str,
    text: &'static str,
    act: fn(Studio, String, String, Option<Vec<u8>>),
) -> AnyView {
    let press = move || {
        let (project, features) = (studio.project.get_untracked(), untrack(|| studio.appearance()));
        let Ok(mut recording) = project.recording() else { return };
        recording.appearance_file = features.as_ref().map(|_| project.file_name(APPEARANCE_ENDING));
        act(studio, project.file_name("tracks.json"), recording.to_json(), features.map(|bytes| bytes.to_vec()));
    };
    live_button(
        id,
        Box::new(|| text.into()),
        Box::new(move || studio.project.read().obstacle().is_none()),
        Box::new(press),
    )
}

const APPEARANCE_ENDING: &str = "appearance.safetensors";

fn predict(studio: Studio, name: String, tracks: String, features: Option<Vec<u8>>) {
    match Clip::new(name, None, tracks, features) {
        Ok(clip) => studio.state.send(Command::Made(Dropped {
            clip: Some(clip),
            checkpoint: None,
            video: studio.video.get_untracked(),
        })),
        Err(problem) => studio.problem.set(problem),
    }
    window().scroll_to_with_x_and_y(0.0, 0.0);
}

fn download(studio: Studio, name: String, tracks: String, features: Option<Vec<u8>>) {
    features
        .into_iter()
        .for_each(|bytes| save::file(&studio.project.read_untracked().file_name(APPEARANCE_ENDING), &bytes));
    save::file(&name, tracks.as_bytes());
}
