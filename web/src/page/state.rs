//! What the views show, and what they can ask for.

use std::sync::Arc;

use futures::channel::mpsc::UnboundedSender;
use hypergrasp_tracks::{Prediction, Recording, Segment};
use hypergrasp_web::ModelSummary;
use leptos::prelude::*;

use crate::engine::Backend;
use crate::inputs::{Example, Shipped};

pub enum Command {
    Example(Example),
    Files(Vec<gloo::file::File>),
    /// `None` for the user's own checkpoint.
    Model(Option<Shipped>),
    Segment(usize),
    /// `None` for automatic.
    Backend(Option<Backend>),
}

/// One clip under one model. It is replaced whole, so the views never mix two.
pub struct Shown {
    pub clip_name: String,
    pub example: Option<Example>,
    pub recording: Arc<Recording>,
    pub segments: Vec<Segment>,
    pub segment: usize,
    pub shipped: Option<Shipped>,
    pub own_model_name: Option<String>,
    pub model: Arc<ModelSummary>,
    pub backend_choice: Option<Backend>,
    pub backend_name: &'static str,
    /// With the milliseconds that it took; `None` when the model cannot read this clip.
    pub prediction: Option<(Prediction, f64)>,
}

impl Shown {
    pub fn prediction(&self) -> Option<&Prediction> {
        self.prediction.as_ref().map(|(prediction, _)| prediction)
    }

    /// The segment's observed frames, as ordinals.
    pub fn ordinals(&self) -> std::ops::Range<usize> {
        let Segment { start, end, .. } = self.segments[self.segment];
        self.recording.observed_before(start)..self.recording.observed_before(end)
    }
}

#[derive(Clone, Copy)]
pub struct State {
    pub shown: RwSignal<Option<Arc<Shown>>>,
    pub video_url: RwSignal<Option<String>>,
    /// The time cursor: an observed frame, and the step that is nearest to it.
    pub cursor: RwSignal<(u32, usize)>,
    pub playing: RwSignal<bool>,
    pub problem: RwSignal<String>,
    /// Why the model is not on the back end that was asked for.
    pub fallback: RwSignal<String>,
    /// Commands not yet carried out.
    pub pending: RwSignal<usize>,
    commands: StoredValue<UnboundedSender<Command>, LocalStorage>,
}

impl State {
    pub fn new(commands: UnboundedSender<Command>) -> Self {
        Self {
            shown: RwSignal::default(),
            video_url: RwSignal::default(),
            cursor: RwSignal::default(),
            playing: RwSignal::default(),
            problem: RwSignal::default(),
            fallback: RwSignal::default(),
            pending: RwSignal::default(),
            commands: StoredValue::new_local(commands),
        }
    }

    pub fn send(self, command: Command) {
        self.pending.update(|pending| *pending += 1);
        self.commands.with_value(|commands| commands.unbounded_send(command)).expect("the session never ends");
    }

    pub fn open_files(self, files: Option<web_sys::FileList>) {
        if let Some(files) = files.filter(|files| files.length() > 0) {
            self.send(Command::Files(gloo::file::FileList::from(files).to_vec()));
        }
    }

    pub fn move_to_frame(self, frame: u32) {
        let shown = self.shown.get_untracked();
        let frames = shown.as_ref().and_then(|shown| shown.prediction()).map_or(&[][..], |it| &it.frames);
        self.cursor.set((frame, (0..frames.len()).min_by_key(|&step| frames[step].abs_diff(frame)).unwrap_or(0)));
    }

    /// A view of whatever is shown, once something is.
    pub fn view<V: IntoView + 'static>(self, view: impl Fn(Arc<Shown>) -> V + Send + 'static) -> impl IntoView {
        move || self.shown.get().map(&view)
    }
}
