//! The studio, where a bare video gets tracks: by boxes on key frames, or by clicks that SAM 2 follows.

mod camera;
mod easel;
mod project;
mod shelf;
mod steps;
mod tracker;
mod weights;

use gloo::file::Blob;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::spawn_local;

use crate::controls::{button, card, chip, faint, file_chooser, heading, live_text, row};
use crate::state::{Command, State};
use crate::video::Video;
use camera::Camera;
use project::Project;
use shelf::Shelf;
use tracker::Tracker;

const LONGEST_MINUTES: f64 = 60.0;
const NOT_KEPT: &str = "The browser would not keep this, so a reload loses it. Download the tracks before you leave.";

#[derive(Clone, Copy)]
struct Studio {
    state: State,
    video: RwSignal<Option<Video>, LocalStorage>,
    project: RwSignal<Project>,
    /// The key and the name of every project.
    shelved: RwSignal<Vec<(String, String)>>,
    camera: RwSignal<Option<Camera>, LocalStorage>,
    frame: RwSignal<u32>,
    /// The id of the entity that is being marked.
    chosen: RwSignal<String>,
    /// Whether a click says what it is not.
    excludes: RwSignal<bool>,
    tracker: Tracker,
    problem: RwSignal<String>,
}

pub fn opener(state: State) -> AnyView {
    chip("studio", "Your video", move || state.is_in_studio.get(), move || state.is_in_studio.update(|it| *it ^= true))
}

pub fn studio(state: State) -> AnyView {
    let (project, shelved, frame, chosen, excludes, problem) = Default::default();
    let (video, camera, tracker) = (RwSignal::new_local(None), RwSignal::new_local(None), Tracker::default());
    let studio = Studio { state, video, project, shelved, camera, frame, chosen, excludes, tracker, problem };
    Effect::new(move || {
        if let Some(video) = state.lone_video.get() {
            state.lone_video.set(None);
            studio.attempt(studio.take_up(video));
            state.is_in_studio.set(true);
        }
    });
    // Storage is not touched until the studio is first opened.
    Effect::new(move |was_opened: Option<bool>| {
        let (is_open, was_opened) = (state.is_in_studio.get(), was_opened == Some(true));
        state.playing.set(false);
        match is_open {
            false => camera.set(None),
            true if !was_opened => studio.attempt(studio.restore()),
            true => {}
        }
        is_open || was_opened
    });

    window_event_listener(leptos::ev::focus, move |_| {
        video.read_untracked().iter().for_each(|_| spawn_local(studio.catch_up()))
    });

    let shelf = move || {
        let entry = |(key, name): (String, String)| {
            let (shown, id) = (key.clone(), format!("video-{name}"));
            chip(&id, name, move || project.read().key == shown, move || studio.attempt(studio.reopen(key.clone())))
        };
        let erase = (!shelved.read().is_empty())
            .then(|| button("erase", "Erase all my videos and work", move || studio.erase()));
        row(shelved.get().into_iter().map(entry).chain(erase))
    };
    let record = move || {
        studio.attempt(async move {
            camera.set(Some(camera::switch_on().await?));
            Ok(())
        });
    };
    let chooser = file_chooser(
        "video-file",
        ["Open a video", ", or drop it here."],
        Box::new(move |files| state.open_files(files)),
    );
    let bench = move || {
        match (camera::viewfinder(studio), video.get()) {
        (Some(viewfinder), _) => viewfinder,
        (None, Some(video)) => view! { <div class="bench"><div>{easel::easel(studio, &video)}</div><div>{steps::steps(studio)}</div></div> }.into_any(),
        (None, None) => faint("Film a few seconds of one action, with a still camera and the hands in view. The video stays in this browser."),
    }
    };
    let top = row([heading("From your video to tracks"), chooser, button("camera", "Use the camera", record)]);
    card(
        "studio",
        "Your video",
        vec![
            top,
            shelf.into_any(),
            live_text("studio-problem", "problem", Box::new(move || problem.get())),
            bench.into_any(),
        ],
    )
}

fn parsed(kept: &JsValue) -> Option<Project> {
    serde_json::from_str(&kept.as_string()?).ok()
}

impl Studio {
    /// The page counts as busy meanwhile.
    fn attempt(self, work: impl Future<Output = Result<(), String>> + 'static) {
        self.problem.set(String::new());
        self.state.pending.update(|pending| *pending += 1);
        spawn_local(async move {
            let _ = work.await.map_err(|problem| self.problem.set(problem));
            self.state.pending.update(|pending| *pending -= 1);
        });
    }

    /// Every change is kept at once.
    fn change(self, change: impl FnOnce(&mut Project)) {
        self.project.update(|project| {
            change(project);
            project.touched_ms = js_sys::Date::now();
        });
        self.keep();
    }

    fn keep(self) {
        let (key, text) =
            self.project.with_untracked(|it| (it.key.clone(), serde_json::to_string(it).expect("plain data")));
        spawn_local(async move {
            if !Shelf::Projects.put(&key, &text.into()).await {
                self.problem.set(NOT_KEPT.into());
            }
        });
    }

    fn show(self, video: Option<Video>, project: Project) {
        self.tracker.cancel();
        self.frame.set(project.trim.start);
        self.project.set(project);
        self.choose_any();
        self.video.set(video);
    }

    fn choose_any(self) {
        let project = self.project.read_untracked();
        let chosen = project.entity(&self.chosen.read_untracked()).or(project.entities.first());
        self.chosen.set(chosen.map(|entity| entity.id.clone()).unwrap_or_default());
    }

    /// Another tab may have worked on the same video, and the next change here would undo that.
    async fn catch_up(self) {
        let key = self.project.read_untracked().key.clone();
        let kept = Shelf::Projects.get(&key).await.as_ref().and_then(parsed);
        if let Some(newer) =
            kept.filter(|it| self.project.with_untracked(|ours| it.key == ours.key && it.touched_ms > ours.touched_ms))
        {
            self.project.set(newer);
            self.choose_any();
        }
    }

    fn may_leave(self) -> bool {
        self.tracker.progress.read_untracked().is_none()
            || window().confirm_with_message("Stop the work that is running?") == Ok(true)
    }

    fn list(self, Project { key, name, .. }: &Project) {
        self.shelved
            .update(|all| all.extend((!all.iter().any(|it| it.0 == *key)).then(|| (key.clone(), name.clone()))));
    }

    /// A video that was opened before gets its work back.
    async fn take_up(self, video: Video) -> Result<(), String> {
        if video.secs > 60.0 * LONGEST_MINUTES {
            return Err(format!(
                "{}: the page takes up to {LONGEST_MINUTES} minutes; cut it, or use the command line.",
                video.name
            ));
        }
        let (mut project, blob) = (Project::new(&video), video.blob.clone());
        match Shelf::Projects.get(&project.key).await.as_ref().and_then(parsed) {
            Some(earlier) => project = earlier,
            None => drop(["right hand", "thing"].map(|category| project.add(category))),
        }
        let key = project.key.clone();
        self.list(&project);
        self.show(Some(video), project);
        self.change(|_| ());
        if Shelf::Videos.put(&key, blob.as_ref()).await { Ok(()) } else { Err(NOT_KEPT.into()) }
    }

    async fn kept_video(key: &str) -> Result<(Video, Project), String> {
        let project = Shelf::Projects.get(key).await.as_ref().and_then(parsed).ok_or("That work has been erased.")?;
        let missing = || format!("The browser did not keep {}. Open it again, and its work comes back.", project.name);
        let blob: web_sys::Blob = Shelf::Videos.get(key).await.ok_or_else(missing)?.unchecked_into();
        Ok((Video::open(project.name.clone(), Blob::from(blob)).await?, project))
    }

    async fn reopen(self, key: String) -> Result<(), String> {
        if key != self.project.read_untracked().key && self.may_leave() {
            let (video, project) = Self::kept_video(&key).await?;
            self.show(Some(video), project);
            self.change(|_| ());
        }
        Ok(())
    }

    /// Lists what is kept, and shows the latest unless a video has come meanwhile.
    async fn restore(self) -> Result<(), String> {
        self.tracker.recall_consent().await;
        let projects = Vec::from_iter(Shelf::Projects.all().await.iter().filter_map(parsed));
        projects.iter().for_each(|project| self.list(project));
        let is_vacant = || self.video.read_untracked().is_none();
        if let Some(latest) =
            projects.iter().max_by(|a, b| a.touched_ms.total_cmp(&b.touched_ms)).filter(|_| is_vacant())
        {
            let (video, project) = Self::kept_video(&latest.key).await?;
            is_vacant().then(|| self.show(Some(video), project));
        }
        Ok(())
    }

    fn erase(self) {
        if window().confirm_with_message("Erase every video and all work on them from this browser?") != Ok(true) {
            return;
        }
        self.show(None, Project::default());
        self.shelved.set(Vec::new());
        self.state.send(Command::Forget);
        self.attempt(async move {
            let is_gone = Shelf::Projects.clear().await & Shelf::Videos.clear().await;
            if is_gone {
                Ok(())
            } else {
                Err("The browser would not erase them; clear this site's data in its settings.".into())
            }
        });
    }
}
