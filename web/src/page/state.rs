//! What the views show, and what they can ask for.

use std::sync::Arc;

use futures::channel::mpsc::UnboundedSender;
use hypergrasp_figures::views::{Focus, Quantity, Views};
use hypergrasp_tracks::prediction::Score;
use hypergrasp_tracks::timeline::Action;
use hypergrasp_tracks::{Edits, Explanation, Recording, Segment};
use hypergrasp_web::{Explained, ModelSummary, Scenes, Span};
use leptos::prelude::*;

use crate::address::Address;
use crate::course::{Course, Shipped};
use crate::engine::Backend;
use crate::inputs::Dropped;
use crate::video::Video;

pub enum Command {
    Go(Box<Address>),
    /// `None` for the user's own clip.
    Example(Option<String>),
    Files(Vec<gloo::file::File>),
    /// A clip from the studio.
    Made(Dropped),
    /// The studio has been erased.
    Forget,
    /// `None` for the user's own checkpoint.
    Model(Option<Shipped>),
    /// A checkpoint that was trained in the page, and an example that suits it.
    Trained(Vec<u8>, Option<String>),
    Span(Span),
    /// `None` for automatic.
    Backend(Option<Backend>),
    /// The edits or the view have changed.
    Refresh,
    FindActions,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tab {
    Pipeline,
    Layer,
    Number,
    Matrix,
    Weights,
    Compare,
    Actions,
    Train,
}

impl Tab {
    pub const ALL: [Self; 8] = [
        Self::Pipeline,
        Self::Layer,
        Self::Number,
        Self::Matrix,
        Self::Weights,
        Self::Compare,
        Self::Actions,
        Self::Train,
    ];

    pub fn name(self) -> &'static str {
        ["pipeline", "layer", "number", "matrix", "weights", "compare", "actions", "train"][self as usize]
    }
}

/// One clip under one model.
pub struct Opened {
    pub title: String,
    /// Its name, unless it is the user's own.
    pub example: Option<String>,
    pub own_clip_name: Option<String>,
    pub recording: Arc<Recording>,
    pub span: Span,
    pub segment: Segment,
    pub shipped: Option<Shipped>,
    pub own_model_name: Option<String>,
    pub model: Arc<ModelSummary>,
    pub backend_choice: Option<Backend>,
    pub backend_name: &'static str,
}

impl Opened {
    /// How many frames on either side follow a dot of a path.
    pub fn bend_reach(&self) -> u32 {
        (self.segment.end - self.segment.start) / 3
    }

    /// The segment's observed frames, as ordinals.
    pub fn ordinals(&self) -> std::ops::Range<usize> {
        self.recording.observed_before(self.segment.start)..self.recording.observed_before(self.segment.end)
    }
}

#[derive(Clone, Copy)]
pub struct State {
    pub course: RwSignal<Arc<Course>>,
    /// An edit leaves this as it is, so the controls keep their place and their focus.
    pub opened: RwSignal<Option<Arc<Opened>>>,
    /// `None` when the model cannot read the clip.
    pub explained: RwSignal<Option<Arc<Explained>>>,
    /// The label and its probability before any edit.
    pub unedited: RwSignal<Option<(String, f32)>>,
    /// The pairwise, static and dynamic models' answers, while they are compared.
    pub compared: RwSignal<Arc<Vec<Explanation>>>,
    pub actions: RwSignal<Option<Arc<Vec<Action>>>>,
    /// The share of the recording that has been searched for them.
    pub searched: RwSignal<Option<f32>>,
    pub video_url: RwSignal<Option<String>>,
    pub is_in_studio: RwSignal<bool>,
    /// A video without tracks, for the studio to take up.
    pub lone_video: RwSignal<Option<Video>, LocalStorage>,

    /// The time cursor. The focus is on the step that is nearest to it.
    pub frame: RwSignal<u32>,
    pub playing: RwSignal<bool>,
    pub focus: RwSignal<Focus>,
    pub tab: RwSignal<Tab>,
    pub quantity: RwSignal<Quantity>,
    /// The track whose path is shown.
    pub followed: RwSignal<Option<String>>,
    /// From 1.
    pub lesson: RwSignal<Option<usize>>,
    /// What to train on, and with which templates.
    pub exercise: RwSignal<(Scenes, Vec<Vec<String>>)>,

    pub edits: RwSignal<Edits>,
    pub history: RwSignal<Vec<Edits>>,
    is_in_gesture: StoredValue<bool>,

    pub problem: RwSignal<String>,
    /// Why the model is not on the back end that was asked for.
    pub fallback: RwSignal<String>,
    /// Commands not yet carried out.
    pub pending: RwSignal<usize>,
    pub is_refresh_pending: StoredValue<bool>,
    commands: StoredValue<UnboundedSender<Command>, LocalStorage>,
}

impl State {
    pub fn new(commands: UnboundedSender<Command>) -> Self {
        Self {
            course: RwSignal::default(),
            opened: RwSignal::default(),
            explained: RwSignal::default(),
            unedited: RwSignal::default(),
            compared: RwSignal::default(),
            actions: RwSignal::default(),
            searched: RwSignal::default(),
            video_url: RwSignal::default(),
            is_in_studio: RwSignal::default(),
            lone_video: RwSignal::new_local(None),
            frame: RwSignal::default(),
            playing: RwSignal::default(),
            focus: RwSignal::new(Focus { step: 0, members: None, score: Score::Effect, layer: 0 }),
            tab: RwSignal::new(Tab::Pipeline),
            quantity: RwSignal::new(Quantity::Contact),
            followed: RwSignal::default(),
            lesson: RwSignal::default(),
            exercise: RwSignal::new(crate::panels::training::usual_exercise()),
            edits: RwSignal::default(),
            history: RwSignal::default(),
            is_in_gesture: StoredValue::default(),
            problem: RwSignal::default(),
            fallback: RwSignal::default(),
            pending: RwSignal::default(),
            is_refresh_pending: StoredValue::default(),
            commands: StoredValue::new_local(commands),
        }
    }

    pub fn send(self, command: Command) {
        self.pending.update(|pending| *pending += 1);
        self.commands.with_value(|commands| commands.unbounded_send(command)).expect("the session never ends");
    }

    /// However fast edits come, one refresh at most waits.
    fn refresh(self) {
        if !self.is_refresh_pending.get_value() {
            self.is_refresh_pending.set_value(true);
            self.send(Command::Refresh);
        }
    }

    pub fn open_files(self, files: Option<web_sys::FileList>) {
        if let Some(files) = files.filter(|files| files.length() > 0) {
            self.send(Command::Files(gloo::file::FileList::from(files).to_vec()));
        }
    }

    pub fn show_tab(self, tab: Tab) {
        self.tab.set(tab);
        if tab == Tab::Compare {
            self.refresh();
        }
    }

    pub fn edit(self, change: impl FnOnce(&mut Edits)) {
        self.edit_in_gesture(change);
        self.end_gesture();
    }

    /// Until the gesture ends, all such changes are undone as one.
    pub fn edit_in_gesture(self, change: impl FnOnce(&mut Edits)) {
        if !self.is_in_gesture.get_value() {
            self.history.update(|history| history.push(self.edits.get_untracked()));
            self.is_in_gesture.set_value(true);
        }
        self.edits.update(change);
        self.refresh();
    }

    pub fn end_gesture(self) {
        self.is_in_gesture.set_value(false);
    }

    pub fn undo(self) {
        if let Some(edits) = self.history.try_update(Vec::pop).flatten() {
            self.edits.set(edits);
            self.refresh();
        }
    }

    pub fn go_to_frame(self, frame: u32) {
        let explained = self.explained.get_untracked();
        let steps = explained.as_ref().map_or(&[][..], |it| &it.explanation.steps);
        let step = (0..steps.len()).min_by_key(|&step| steps[step].frame.abs_diff(frame)).unwrap_or(0);
        self.frame.set(frame);
        if self.focus.get_untracked().step != step {
            self.focus.update(|focus| focus.step = step);
        }
    }

    /// To the nearest that there is.
    pub fn go_to_step(self, step: usize) {
        let Some(explained) = self.explained.get_untracked() else { return };
        let step = step.min(explained.explanation.steps.len().saturating_sub(1));
        if let Some(frame) = explained.explanation.steps.get(step).map(|step| step.frame) {
            self.playing.set(false);
            self.frame.set(frame);
            self.focus.update(|focus| focus.step = step);
        }
    }

    /// Reads the explanation under the focus, and follows both.
    pub fn with_views<T>(self, width: f32, read: impl FnOnce(Views) -> T) -> Option<T> {
        let explained = self.explained.get()?;
        Some(read(Views { explanation: &explained.explanation, focus: self.focus.get(), width }))
    }

    /// The kind of model on show.
    pub fn network(self) -> String {
        self.opened.get().map_or("hypergraph".into(), |opened| opened.model.network.clone())
    }

    /// A view of whatever is open, once something is.
    pub fn view(self, view: impl Fn(Arc<Opened>) -> AnyView + Send + 'static) -> AnyView {
        (move || self.opened.get().map(&view)).into_any()
    }
}
