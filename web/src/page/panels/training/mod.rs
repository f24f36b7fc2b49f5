//! Training in the page: its controls and its curves.

mod coach;

use std::sync::Arc;

use futures::channel::mpsc::{UnboundedSender, unbounded};
use hypergrasp_figures::{Figure, Line, Plot, plots};
use hypergrasp_simulate::planted::ROLES;
use hypergrasp_tracks::Roles;
use hypergrasp_web::{Scenes, Training};
use leptos::prelude::*;

use crate::canvas::{Drawing, canvas, savers};
use crate::controls::{badge, button, chip, faint, file_chooser, live_button, live_text, row};
use crate::state::State;

const SCENES: [(&str, &str, Scenes); 3] = [
    ("actions", "Nine simulated actions", Scenes::Actions),
    ("planted", "A planted interaction", Scenes::Planted),
    ("own", "My own clips", Scenes::Own),
];

pub fn usual_exercise() -> (Scenes, Vec<Vec<String>>) {
    let templates: [&[usize]; 4] = [&[0, 2], &[1, 2], &[2, 3], &[0, 1, 2]];
    (Scenes::Actions, templates.iter().map(|roles| names(roles.iter().copied().collect())).collect())
}

fn names(roles: Roles) -> Vec<String> {
    roles.iter().map(|role| ROLES[role].into()).collect()
}

enum Wish {
    /// Only makes the coach look again at whether it is playing.
    Wake,
    Step,
    Reset,
    Clips(Vec<gloo::file::File>),
    Explore,
    Download,
}

#[derive(Clone, Copy)]
pub struct Classroom {
    state: State,
    is_playing: RwSignal<bool>,
    training: RwSignal<Option<Training>>,
    own_clips: RwSignal<usize>,
    problem: RwSignal<String>,
    wishes: StoredValue<UnboundedSender<Wish>, LocalStorage>,
}

impl Classroom {
    pub fn new(state: State) -> Self {
        let (sender, wishes) = unbounded();
        let (is_playing, training, own_clips, problem) = Default::default();
        let room = Self { state, is_playing, training, own_clips, problem, wishes: StoredValue::new_local(sender) };
        wasm_bindgen_futures::spawn_local(coach::run(room, wishes));
        Effect::watch(move || state.exercise.track(), move |(), _, _| room.stop_and(Wish::Reset), false);
        room
    }

    fn wish(self, wish: Wish) {
        self.wishes.with_value(|wishes| wishes.unbounded_send(wish)).expect("the coach never leaves");
    }

    fn stop_and(self, wish: Wish) {
        self.is_playing.set(false);
        self.wish(wish);
    }

    pub fn view(self) -> Vec<AnyView> {
        let exercise = self.state.exercise;
        let scenes = SCENES.map(|(id, title, scenes)| {
            chip(
                &format!("scenes-{id}"),
                title,
                move || exercise.read().0 == scenes,
                move || exercise.maybe_update(|it| std::mem::replace(&mut it.0, scenes) != scenes),
            )
        });
        let about = move || match exercise.read().0 {
            Scenes::Actions => faint("Flat cartoons of cutting, pouring, stirring and six more."),
            Scenes::Planted => faint(
                "Six boxes meet in threes. The label is whether the right hand, the object and the head rise or sink when those three meet.",
            ),
            Scenes::Own => {
                let take = move |files: Option<_>| {
                    files.into_iter().for_each(|it| self.stop_and(Wish::Clips(gloo::file::FileList::from(it).to_vec())))
                };
                file_chooser(
                    "training-files",
                    ["Choose tracks files", " with labelled segments of two or more classes, or drop them here."],
                    Box::new(take),
                )
            }
        };
        let has_learned = move || self.training.read().as_ref().is_some_and(|it| !it.history.is_empty());
        let can_go_on = move || self.training.read().as_ref().is_none_or(|it| it.history.len() < it.epochs);
        let play = move || {
            self.is_playing.update(|is_playing| *is_playing = !*is_playing);
            self.wish(Wish::Wake);
        };
        let fixed = |text: &'static str| Box::new(move || text.to_owned());
        let controls = [
            live_button(
                "train-play",
                Box::new(move || if self.is_playing.get() { "Pause" } else { "Train" }.into()),
                Box::new(can_go_on),
                Box::new(play),
            ),
            live_button(
                "train-step",
                fixed("One step"),
                Box::new(can_go_on),
                Box::new(move || self.stop_and(Wish::Step)),
            ),
            button("train-reset", "Start again", move || self.stop_and(Wish::Reset)),
            live_button(
                "train-explore",
                fixed("Explore this model"),
                Box::new(has_learned),
                Box::new(move || self.wish(Wish::Explore)),
            ),
            live_button(
                "model.safetensors",
                fixed("Download it"),
                Box::new(has_learned),
                Box::new(move || self.wish(Wish::Download)),
            ),
        ];
        let draw: Drawing = Arc::new(move |width| Some(curves(&self.training.get().unwrap_or_default(), width)));
        vec![
            row(scenes),
            about.into_any(),
            self.templates(),
            row(controls),
            live_text("training-problem", "problem", Box::new(move || self.problem.get())),
            canvas(self.state, "view", draw.clone()),
            row([live_text("progress", "faint", Box::new(move || self.progress())), savers(self.state, "train", draw)]),
        ]
    }

    fn templates(self) -> AnyView {
        let (exercise, picked) = (self.state.exercise, RwSignal::new(Roles::default()));
        let template = move |(index, roles): (usize, &Vec<String>)| {
            let badges = Vec::from_iter(
                roles.iter().map(|role| badge(ROLES.iter().position(|it| it == role).unwrap_or(ROLES.len()), role)),
            );
            let remove = move |_| exercise.update(|it| drop(it.1.remove(index)));
            view! { <button class="template" on:click=remove><span class="unseen">{format!("Remove {}", roles.join(" + "))}</span>{badges} " ×"</button> }.into_any()
        };
        let chosen =
            move || row([faint("Templates:")].into_iter().chain(exercise.read().1.iter().enumerate().map(template)));
        let role = |role: usize| {
            chip(
                &format!("pick-{}", ROLES[role]),
                ROLES[role],
                move || picked.get().contains(role),
                move || picked.update(|it| it.0 ^= 1 << role),
            )
        };
        let is_new = move || picked.get().len() >= 2 && !exercise.read().1.contains(&names(picked.get()));
        let add = move || {
            exercise.update(|it| it.1.push(names(picked.get_untracked())));
            picked.set(Roles::default());
        };
        let add = live_button("add-template", Box::new(|| "Add".into()), Box::new(is_new), Box::new(add));
        vec![chosen.into_any(), row([faint("Join roles:")].into_iter().chain((0..ROLES.len()).map(role)).chain([add]))]
            .into_any()
    }

    fn progress(self) -> String {
        match (self.training.get(), self.is_playing.get()) {
            (None, true) => "Getting the clips ready…".into(),
            (None, false) if self.state.exercise.read().0 == Scenes::Own => {
                format!("{} files are open.", self.own_clips.get())
            }
            (None, false) => "The same code as the command line's, on a small network.".into(),
            (Some(Training { description, steps_taken, epochs, history, .. }), _) => {
                let accuracy = history
                    .last()
                    .and_then(|epoch| epoch.1)
                    .map(|it| format!(" Held-out accuracy {:.0}%.", 100.0 * it));
                format!(
                    "{description} Step {steps_taken}, epoch {} of {epochs}.{}",
                    history.len(),
                    accuracy.unwrap_or_default()
                )
            }
        }
    }
}

fn curves(training: &Training, width: f32) -> Figure {
    let line = |name, value: fn(&(f64, Option<f64>)) -> Option<f64>| Line {
        name,
        points: (1..).zip(&training.history).filter_map(|(epoch, it)| Some([f64::from(epoch), value(it)?])).collect(),
    };
    let (epochs, chance) = (training.epochs.max(10) as f64, 100.0 / training.classes as f64);
    let plot =
        |lines, top| Plot { x_name: "epoch".into(), lines, frame: vec![[0.0; 2], [epochs, top]], ..Plot::default() };
    let chance = Line {
        name: "chance",
        points: [[0.0, chance], [epochs, chance]].into_iter().filter(|_| training.classes > 0).collect(),
    };
    let accuracy = line("held-out accuracy, %", |it| it.1.map(|it| 100.0 * it));
    plots(
        "Training",
        &[plot(vec![line("training loss", |it| Some(it.0))], 1.0), plot(vec![accuracy, chance], 100.0)],
        Some(width),
    )
}
