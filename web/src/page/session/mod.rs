//! Carries out commands one at a time. A command that fails leaves what was shown as it was.

mod showing;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use futures::StreamExt;
use futures::channel::mpsc::UnboundedReceiver;
use gloo::file::{Blob, ObjectUrl};
use hypergrasp_tracks::Edits;
use hypergrasp_web::Span;
use leptos::prelude::*;

use crate::address::Address;
use crate::course::{Course, Shipped, fetch, fetch_checkpoint};
use crate::engine::{Backend, Engine};
use crate::inputs::{Checkpoint, Clip, Dropped};
use crate::state::{Command, State};
use crate::video::Video;

const NOTHING_OPEN: &str = "Open a tracks file or an example first.";

#[derive(Clone)]
struct Selection {
    clip: Rc<Clip>,
    span: Span,
    checkpoint: Rc<Checkpoint>,
}

struct Session {
    state: State,
    course: Arc<Course>,
    engine: Engine,
    backend_choice: Option<Backend>,
    /// Until the user asks for WebGPU again.
    gpu_has_failed: bool,
    selection: Option<Selection>,
    /// By address.
    fetched: BTreeMap<String, Rc<Checkpoint>>,
    own_checkpoint: Option<Rc<Checkpoint>>,
    own_clip: Option<Rc<Clip>>,
    /// The last clip from the studio.
    made: Option<Rc<Clip>>,
    /// That of the user's own clip.
    video: Option<Video>,
    /// The last video that came without tracks. They may follow.
    lone_video: Option<Video>,
    example_video: Rc<Cell<Option<ObjectUrl>>>,
}

pub async fn run(state: State, mut commands: UnboundedReceiver<Command>) {
    let engine = Engine::start(Backend::Cpu);
    let (course, mut trouble) =
        Course::fetch().await.map_or_else(|problem| (Arc::default(), Some(problem)), |it| (Arc::new(it), None));
    state.course.set(course.clone());
    let mut session = Session {
        state,
        course,
        engine,
        backend_choice: None,
        gpu_has_failed: false,
        selection: None,
        fetched: BTreeMap::new(),
        own_checkpoint: None,
        own_clip: None,
        made: None,
        video: None,
        lone_video: None,
        example_video: Rc::default(),
    };
    while let Some(command) = commands.next().await {
        state.problem.set(trouble.take().unwrap_or_default());
        if let Err(problem) = session.carry_out(command).await {
            state.problem.set(problem);
            // Puts the menus back to what is shown.
            state.opened.notify();
        }
        state.pending.update(|pending| *pending -= 1);
    }
}

impl Session {
    async fn carry_out(&mut self, command: Command) -> Result<(), String> {
        let current = self.selection.clone().ok_or(NOTHING_OPEN);
        match command {
            Command::Go(address) => self.go(*address).await,
            // Pressing the clip that is open must not undo the changes to it.
            Command::Example(name) if current.as_ref().is_ok_and(|it| it.clip.example == name) => Ok(()),
            Command::Example(Some(name)) => {
                self.open(Dropped { clip: Some(self.course.clip(name).await?), ..Dropped::default() }).await
            }
            Command::Example(None) => {
                self.open(Dropped { clip: self.own_clip.clone(), checkpoint: None, video: self.video.clone() }).await
            }
            Command::Files(files) => {
                let (dropped, remarks) = Dropped::read(files).await?;
                self.take(dropped)
                    .await
                    .map(|()| self.state.problem.update(|said| *said = format!("{said} {remarks}").trim().into()))
            }
            Command::Made(dropped) => {
                self.made = dropped.clip.clone();
                self.open(dropped).await
            }
            Command::Forget => self.forget().await,
            Command::Trained(bytes, example) => {
                let checkpoint =
                    Some(Rc::new(Checkpoint { name: "Trained in this page".into(), shipped: None, bytes }));
                let clip = match example {
                    Some(name) => Some(self.course.clip(name).await?),
                    None => None,
                };
                self.open(Dropped { clip, checkpoint, video: None }).await
            }
            Command::Span(span) => self.show(Selection { span, ..current? }, Some(Edits::default())).await,
            Command::Model(shipped) => {
                let checkpoint = match shipped {
                    Some(shipped) => self.shipped(shipped, "").await?,
                    None => self.own_checkpoint.clone().expect("offered only when there is one"),
                };
                self.show(Selection { checkpoint, ..current? }, None).await
            }
            Command::Backend(choice) => {
                (self.backend_choice, self.gpu_has_failed) = (choice, false);
                self.state.fallback.set(String::new());
                self.show(current?, None).await
            }
            Command::Refresh => {
                self.state.is_refresh_pending.set_value(false);
                self.refresh(current?).await
            }
            Command::FindActions => self.find_actions(current?).await,
        }
    }

    async fn go(&mut self, address: Address) -> Result<(), String> {
        let state = self.state;
        state.tab.set(address.tab);
        state.quantity.set(address.quantity);
        state.lesson.set(address.lesson);
        state.focus.update(|focus| (focus.score, focus.layer) = (address.score, address.layer));
        state.is_in_studio.set(address.is_in_studio);
        if let Some(exercise) = address.exercise.filter(|it| *it != state.exercise.get_untracked()) {
            state.exercise.set(exercise);
        }
        if let (None, Some(current)) = (&address.clip, self.selection.clone()) {
            return self.refresh(current).await;
        }
        let first = self.course.examples.first().map_or("pour".into(), |example| example.name.clone());
        let (clip, result) = match self.course.clip(address.clip.unwrap_or(first.clone())).await {
            Ok(clip) => (clip, Ok(())),
            // A broken link still gives a working page.
            Err(problem) if self.selection.is_none() => (self.course.clip(first).await?, Err(problem)),
            Err(problem) => return Err(problem),
        };
        let shipped = address.model.filter(|&it| self.course.offers(it)).unwrap_or(self.course.model_for(&clip));
        let checkpoint = self.shipped(shipped, "").await?;
        self.show(Selection { clip, span: address.span, checkpoint }, Some(address.edits)).await?;
        self.show_video();

        if let Some(explanation) = state.explained.get_untracked().as_ref().map(|it| &it.explanation) {
            if let Some(number) = address.step {
                state.go_to_step(explanation.steps.partition_point(|step| step.number < number));
            }
            let members = explanation.kinds().into_iter().find(|&it| explanation.role_names(it) == address.hyperedge);
            state.focus.update(|focus| focus.members = members);
        }
        result
    }

    async fn open(&mut self, Dropped { clip, checkpoint, video }: Dropped) -> Result<(), String> {
        let (current, is_new_clip) = (self.selection.clone(), clip.is_some());
        let clip = clip.or_else(|| Some(current.as_ref()?.clip.clone())).ok_or(NOTHING_OPEN)?;
        let kept = current.as_ref().map(|it| it.checkpoint.clone()).filter(|it| it.shipped.is_none() || !is_new_clip);
        let checkpoint = match checkpoint.or(kept) {
            Some(checkpoint) => checkpoint,
            None => self.shipped(self.course.model_for(&clip), "").await?,
        };
        let span = current.filter(|_| !is_new_clip).map_or(Span::Given(0), |it| it.span);
        self.show(Selection { clip: clip.clone(), span, checkpoint }, is_new_clip.then(Edits::default)).await?;

        if video.is_some() || is_new_clip && clip.example.is_none() {
            let earlier = [self.lone_video.clone(), self.video.take()].into_iter().flatten();
            self.video = video.or(earlier.into_iter().find(|it| it.is_named_by(&clip.recording)));
        }
        self.state.is_in_studio.set(false);
        self.show_video();
        Ok(())
    }

    async fn forget(&mut self) -> Result<(), String> {
        self.lone_video = None;
        let Some(made) =
            self.made.take().filter(|made| self.own_clip.as_ref().is_some_and(|own| Rc::ptr_eq(own, made)))
        else {
            return Ok(());
        };
        (self.own_clip, self.video) = (None, None);
        match self.selection.take().filter(|it| !Rc::ptr_eq(&it.clip, &made)) {
            Some(current) => self.show(current, None).await,
            None => self.go(Address::parse("open=studio")).await,
        }
    }

    /// A video that is not of the tracks on show needs tracks of its own.
    async fn take(&mut self, dropped: Dropped) -> Result<(), String> {
        let is_of = |video: &Video, Clip { recording, example, .. }: &Clip| match example {
            Some(_) => video.is_named_by(recording) && video.fits(recording),
            None => video.is_named_by(recording) || recording.video.is_none() && video.fits(recording),
        };
        let shown = self.selection.as_ref().filter(|_| !self.state.is_in_studio.get_untracked());
        let is_lone = |video: &Video| dropped.clip.is_none() && !shown.is_some_and(|it| is_of(video, &it.clip));
        match dropped.video.clone().filter(is_lone) {
            Some(video) => {
                if dropped.checkpoint.is_some() {
                    self.open(Dropped { video: None, ..dropped }).await?;
                }
                self.lone_video = Some(video.clone());
                self.state.lone_video.set(Some(video));
                Ok(())
            }
            None => self.open(dropped).await,
        }
    }

    fn show_video(&self) {
        let (Some(Selection { clip, .. }), state) = (&self.selection, self.state) else { return };
        let own = self.video.as_ref().filter(|video| clip.example.is_none() || video.is_named_by(&clip.recording));
        let url = own.map(|video| video.url.to_string());
        if url != state.video_url.get_untracked() {
            state.video_url.set(url);
        }
        let listed = self.course.listed(clip.example.as_ref()).filter(|_| own.is_none());
        let Some(address) = listed.and_then(|example| example.video.clone()) else { return };
        // Fetched whole: a browser can seek in a video only if its host serves ranges, or it is in memory.
        let (example, holder) = (clip.example.clone(), self.example_video.clone());
        wasm_bindgen_futures::spawn_local(async move {
            let fetched = fetch(&address).await.map_err(|problem| state.problem.set(problem));
            if let Ok(bytes) = fetched
                && state.opened.get_untracked().is_some_and(|opened| opened.example == example)
            {
                let url = ObjectUrl::from(Blob::new(&bytes[..]));
                state.video_url.set(Some(url.to_string()));
                holder.set(Some(url));
            }
        });
    }

    async fn shipped(&mut self, shipped: Shipped, baseline: &str) -> Result<Rc<Checkpoint>, String> {
        let address = self.course.address_of(shipped, baseline);
        if !self.fetched.contains_key(&address) {
            self.fetched.insert(address.clone(), fetch_checkpoint(&address, shipped).await?);
        }
        Ok(self.fetched[&address].clone())
    }
}
