//! Runs the model on a selection, on a back end that works, and publishes what comes out.

use std::rc::Rc;
use std::sync::Arc;

use hypergrasp_figures::views::Focus;
use hypergrasp_tracks::Edits;
use hypergrasp_web::{Explained, ModelSummary};
use leptos::prelude::*;

use super::{Selection, Session};
use crate::course::Shipped;
use crate::engine::{Backend, Engine, find_adapter};
use crate::inputs::Checkpoint;
use crate::link::Failure;
use crate::state::{Opened, Tab};

/// The CPU runs a smaller checkpoint in a few milliseconds, which is less than a round trip to a GPU.
const LARGE_CHECKPOINT_BYTES: usize = 8_000_000;
/// The endings of the files of the pairwise, the static and the dynamic model.
const COMPARED: [&str; 3] = ["-pairwise", "-static", ""];

/// The explanation is `None` when the model cannot read the clip.
type Computed = (Arc<ModelSummary>, Option<Arc<Explained>>);

impl Session {
    /// With `edits` it starts afresh; without, those that were made stay.
    pub(super) async fn show(&mut self, selection: Selection, edits: Option<Edits>) -> Result<(), String> {
        let (state, is_fresh) = (self.state, edits.is_some());
        let backend = self.backend_for(&selection.checkpoint).await;
        if backend != self.engine.backend {
            self.engine = Engine::start(backend);
        }
        let edits = edits.unwrap_or(state.edits.get_untracked());
        let (model, unedited) = self.compute(&selection, &Edits::default()).await?;
        let explained =
            if edits == Edits::default() { unedited.clone() } else { self.compute(&selection, &edits).await?.1 };

        let Selection { clip, span, checkpoint } = &selection;
        if checkpoint.shipped.is_none() {
            self.own_checkpoint = Some(checkpoint.clone());
        }
        if clip.example.is_none() {
            self.own_clip = Some(clip.clone());
        }
        if !self
            .selection
            .as_ref()
            .is_some_and(|old| Rc::ptr_eq(&old.clip, clip) && Rc::ptr_eq(&old.checkpoint, checkpoint))
        {
            state.actions.set(None);
        }
        let prediction = unedited.as_ref().map(|it| &it.explanation.prediction);
        state
            .unedited
            .set(prediction.and_then(|it| it.label.as_ref().map(|label| (label.clone(), it.probabilities[label]))));
        state.explained.set(explained.clone());
        self.publish_opened(&selection, model);
        state.compared.set(Arc::default());
        // Another model may number its roles otherwise.
        state.focus.update(|focus| focus.members = None);
        if is_fresh {
            state.edits.set(edits);
            state.history.set(Vec::new());
            state.followed.set(None);
            state.playing.set(false);
            state.frame.set(span.of(&clip.recording).start);
            explained.inspect(|it| state.go_to_step(Focus::on_the_strongest(&it.explanation).step));
        } else {
            state.go_to_frame(state.frame.get_untracked());
        }
        self.selection = Some(selection.clone());
        self.compare(&selection).await
    }

    fn publish_opened(&self, Selection { clip, span, checkpoint }: &Selection, model: Arc<ModelSummary>) {
        self.state.opened.set(Some(Arc::new(Opened {
            title: clip.title.clone(),
            example: clip.example.clone(),
            own_clip_name: self.own_clip.as_ref().map(|clip| clip.title.clone()),
            recording: clip.recording.clone(),
            span: *span,
            segment: span.of(&clip.recording),
            shipped: checkpoint.shipped,
            own_model_name: self.own_checkpoint.as_ref().map(|checkpoint| checkpoint.name.clone()),
            model,
            backend_choice: self.backend_choice,
            backend_name: self.engine.name(),
        })));
    }

    /// The same clip and model, under the edits as they are now.
    pub(super) async fn refresh(&mut self, selection: Selection) -> Result<(), String> {
        let (state, backend) = (self.state, self.engine.backend);
        let (edits, shown) = (state.edits.get_untracked(), state.explained.get_untracked());
        if shown.as_ref().is_none_or(|it| it.explanation.edits != edits) {
            let (model, explained) = self.compute(&selection, &edits).await?;
            state.explained.set(explained);
            if shown.is_none_or(|it| it.explanation.edits.is_reversed != edits.is_reversed) {
                state.go_to_frame(state.frame.get_untracked());
            }
            if backend != self.engine.backend {
                self.publish_opened(&selection, model);
            }
        }
        self.compare(&selection).await
    }

    async fn compare(&mut self, Selection { clip, span, checkpoint }: &Selection) -> Result<(), String> {
        if self.state.tab.get_untracked() != Tab::Compare || untrack(|| self.state.network()) != "hypergraph" {
            return Ok(());
        }
        let shown = self.state.explained.get_untracked();
        let edits = shown.as_ref().map_or(self.state.edits.get_untracked(), |it| it.explanation.edits.clone());
        let family =
            checkpoint.shipped.filter(|&it| it != Shipped::Course).unwrap_or(Shipped::suited_to(&clip.recording));
        let family = if family == Shipped::Composition { Shipped::Simulated } else { family };
        let mut explanations = Vec::new();
        for (slot, baseline) in (1..).zip(COMPARED) {
            let rival = self.shipped(family, baseline).await?;
            if let Some(shown) = shown.as_ref().filter(|_| Rc::ptr_eq(&rival, checkpoint)) {
                explanations.push(shown.explanation.clone());
                continue;
            }
            let explain = async {
                self.engine.load(slot, &rival).await?;
                self.engine.explain(slot, clip, *span, &edits).await
            };
            explanations.push(explain.await.map_err(|failure| self.give_up(failure))?.explanation);
        }
        self.state.compared.set(Arc::new(explanations));
        Ok(())
    }

    pub(super) async fn find_actions(&mut self, Selection { clip, checkpoint, .. }: Selection) -> Result<(), String> {
        let state = self.state;
        state.searched.set(Some(0.0));
        let find = async {
            self.engine.load(0, &checkpoint).await?;
            self.engine.find_actions(&clip, &|done| state.searched.set(Some(done))).await
        };
        let found = find.await;
        state.searched.set(None);
        state.actions.set(Some(Arc::new(found.map_err(|failure| self.give_up(failure))?)));
        Ok(())
    }

    /// A broken worker is replaced, so that the next command may fare better.
    fn give_up(&mut self, failure: Failure) -> String {
        match failure {
            Failure::Refused(reason) => reason,
            Failure::Broken(reason) => {
                self.gpu_has_failed |=
                    std::mem::replace(&mut self.engine, Engine::start(Backend::Cpu)).backend == Backend::WebGpu;
                format!("The model could not run: {reason}")
            }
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

    async fn compute(&mut self, selection: &Selection, edits: &Edits) -> Result<Computed, String> {
        loop {
            match self.attempt(selection, edits).await {
                Ok(computed) => return Ok(computed),
                Err(Failure::Refused(reason)) => return Err(format!("{}: {reason}", selection.checkpoint.name)),
                Err(Failure::Broken(reason)) if self.engine.backend == Backend::WebGpu => {
                    let brief: String = reason.lines().next().unwrap_or_default().chars().take(160).collect();
                    self.state.fallback.set(format!("WebGPU failed, so the CPU is used. ({brief})"));
                    self.give_up(Failure::Broken(reason));
                }
                Err(failure) => return Err(self.give_up(failure)),
            }
        }
    }

    async fn attempt(
        &mut self,
        Selection { clip, span, checkpoint }: &Selection,
        edits: &Edits,
    ) -> Result<Computed, Failure> {
        let model = self.engine.load(0, checkpoint).await?;
        match self.engine.explain(0, clip, *span, edits).await {
            // Both files are sound, and the user may well replace the other one next.
            Err(Failure::Refused(reason)) => {
                self.state.problem.set(format!("{}: {reason}", clip.title));
                Ok((model, None))
            }
            other => Ok((model, Some(Arc::new(other?)))),
        }
    }
}
