//! Carries out commands one at a time. A command that fails leaves what was shown as it was.

use std::rc::Rc;
use std::sync::Arc;

use futures::StreamExt;
use futures::channel::mpsc::UnboundedReceiver;
use leptos::prelude::*;

use crate::engine::{Backend, Engine, Failure, find_adapter};
use crate::inputs::{Checkpoint, Clip, Dropped, Shipped, Video};
use crate::state::{Command, Shown, State};

/// The CPU runs a smaller checkpoint in a few milliseconds, which is less than a round trip to a GPU.
const LARGE_CHECKPOINT_BYTES: usize = 8_000_000;

#[derive(Clone)]
struct Selection {
    clip: Rc<Clip>,
    segment: usize,
    checkpoint: Rc<Checkpoint>,
}

struct Session {
    state: State,
    engine: Engine,
    backend_choice: Option<Backend>,
    /// Until the user asks for WebGPU again.
    gpu_has_failed: bool,
    selection: Option<Selection>,
    shipped: [Option<Rc<Checkpoint>>; 2],
    own_checkpoint: Option<Rc<Checkpoint>>,
    video: Option<Video>,
    /// A video that came before its tracks.
    waiting_video: Option<Video>,
}

pub async fn run(state: State, mut commands: UnboundedReceiver<Command>) {
    let mut session = Session {
        state,
        engine: Engine::start(Backend::Cpu),
        backend_choice: None,
        gpu_has_failed: false,
        selection: None,
        shipped: [None, None],
        own_checkpoint: None,
        video: None,
        waiting_video: None,
    };
    while let Some(command) = commands.next().await {
        state.problem.set(String::new());
        if let Err(problem) = session.carry_out(command).await {
            state.problem.set(problem);
            // Puts the menus back to what is shown.
            state.shown.notify();
        }
        state.pending.update(|pending| *pending -= 1);
    }
}

impl Session {
    async fn carry_out(&mut self, command: Command) -> Result<(), String> {
        let current = self.selection.clone().ok_or_else(|| "Open a tracks file or an example first.".to_owned());
        match command {
            Command::Example(example) => {
                self.open(Dropped { clip: Some(Clip::of_example(example).await?), checkpoint: None, video: None }).await
            }
            Command::Files(files) => self.open(Dropped::read(files).await?).await,
            Command::Segment(segment) => {
                let current = current?;
                // The menu may belong to the clip before this one.
                let segment = segment.min(current.clip.recording.segments.len().saturating_sub(1));
                self.show(Selection { segment, ..current }).await
            }
            Command::Model(shipped) => {
                let checkpoint = match shipped {
                    Some(shipped) => self.shipped(shipped).await?,
                    None => self.own_checkpoint.clone().expect("offered only when there is one"),
                };
                self.show(Selection { checkpoint, ..current? }).await
            }
            Command::Backend(choice) => {
                (self.backend_choice, self.gpu_has_failed) = (choice, false);
                self.state.fallback.set(String::new());
                self.show(current?).await
            }
        }
    }

    async fn open(&mut self, Dropped { clip, checkpoint, video }: Dropped) -> Result<(), String> {
        let (current, is_new_clip) = (self.selection.clone(), clip.is_some());
        let clip =
            clip.or_else(|| Some(current.as_ref()?.clip.clone())).ok_or("Open a tracks file or an example first.")?;
        let kept = current.as_ref().map(|it| it.checkpoint.clone()).filter(|it| it.shipped.is_none() || !is_new_clip);
        let checkpoint = match checkpoint.or(kept) {
            Some(checkpoint) => checkpoint,
            None => self.shipped(Shipped::suited_to(&clip.recording)).await?,
        };
        let segment = current.filter(|_| !is_new_clip).map_or(0, |it| it.segment);
        self.show(Selection { clip: clip.clone(), segment, checkpoint }).await?;

        let is_named = |video: &Video| clip.recording.video.as_ref() == Some(&video.name);
        let may_belong = |video: &Video| is_named(video) || clip.example.is_none() && clip.recording.video.is_none();
        match video {
            Some(video) if is_new_clip || may_belong(&video) => self.video = Some(video),
            Some(video) => {
                let problem =
                    format!("The model reads tracks, not pixels. Now open the tracks file of {}.", video.name);
                self.waiting_video = Some(video);
                return Err(problem);
            }
            None if is_new_clip => {
                self.video = self.waiting_video.take_if(|it| may_belong(it)).or(self.video.take().filter(is_named))
            }
            None => {}
        }
        self.state.video_url.set(self.video.as_ref().map(|video| video.url.to_string()));
        Ok(())
    }

    async fn shipped(&mut self, shipped: Shipped) -> Result<Rc<Checkpoint>, String> {
        match &mut self.shipped[shipped as usize] {
            Some(checkpoint) => Ok(checkpoint.clone()),
            empty => Ok(empty.insert(shipped.fetch().await?).clone()),
        }
    }

    async fn backend_for(&mut self, checkpoint: &Checkpoint) -> Backend {
        let wants_gpu =
            self.backend_choice.map_or(checkpoint.bytes.len() > LARGE_CHECKPOINT_BYTES, |it| it == Backend::WebGpu);
        if !wants_gpu || self.gpu_has_failed {
            return Backend::Cpu;
        }
        match (find_adapter().await, self.backend_choice) {
            (Some(adapter), choice) if choice.is_some() || !adapter.is_software => Backend::WebGpu,
            (None, Some(_)) => {
                self.state.fallback.set("This browser offers no WebGPU adapter, so the CPU is used.".into());
                Backend::Cpu
            }
            _ => Backend::Cpu,
        }
    }

    async fn show(&mut self, selection: Selection) -> Result<(), String> {
        let backend = self.backend_for(&selection.checkpoint).await;
        if backend != self.engine.backend {
            self.engine = Engine::start(backend);
        }
        loop {
            let reason = match self.compute(&selection).await {
                Ok(shown) => {
                    self.publish(shown, selection);
                    return Ok(());
                }
                Err(Failure::Refused(reason)) => return Err(format!("{}: {reason}", selection.checkpoint.name)),
                Err(Failure::Broken(reason)) => reason,
            };
            if std::mem::replace(&mut self.engine, Engine::start(Backend::Cpu)).backend == Backend::Cpu {
                return Err(format!("The model could not run: {reason}"));
            }
            self.gpu_has_failed = true;
            let reason: String = reason.lines().next().unwrap_or_default().chars().take(160).collect();
            self.state.fallback.set(format!("WebGPU failed, so the CPU is used. ({reason})"));
        }
    }

    async fn compute(&mut self, Selection { clip, segment, checkpoint }: &Selection) -> Result<Shown, Failure> {
        let model = self.engine.load(checkpoint).await?;
        let prediction = match self.engine.predict(clip, *segment).await {
            // Both files are sound, and the user may well replace the other one next.
            Err(Failure::Refused(reason)) => {
                self.state.problem.set(format!("{}: {reason}", clip.name));
                None
            }
            other => Some(other?),
        };
        if checkpoint.shipped.is_none() {
            self.own_checkpoint = Some(checkpoint.clone());
        }
        Ok(Shown {
            clip_name: clip.name.clone(),
            example: clip.example,
            recording: clip.recording.clone(),
            segments: clip.recording.segments_or_whole(),
            segment: *segment,
            shipped: checkpoint.shipped,
            own_model_name: self.own_checkpoint.as_ref().map(|checkpoint| checkpoint.name.clone()),
            model,
            backend_choice: self.backend_choice,
            backend_name: self.engine.name(),
            prediction,
        })
    }

    fn publish(&mut self, shown: Shown, selection: Selection) {
        let is_same_clip = |old: &Selection| Rc::ptr_eq(&old.clip, &selection.clip) && old.segment == selection.segment;
        let frame = match self.selection.as_ref().is_some_and(is_same_clip) {
            true => self.state.cursor.get_untracked().0,
            false => {
                self.state.playing.set(false);
                let most_important = shown.prediction().and_then(|prediction| prediction.hyperedges.first());
                most_important.map_or(shown.segments[shown.segment].start, |edge| edge.frame)
            }
        };
        self.state.shown.set(Some(Arc::new(shown)));
        self.state.move_to_frame(frame);
        self.selection = Some(selection);
    }
}
