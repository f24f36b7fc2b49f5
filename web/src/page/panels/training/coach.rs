//! Drives the worker that trains. It is downloaded only when first needed.

use futures::channel::mpsc::UnboundedReceiver;
use futures::{FutureExt, StreamExt};
use hypergrasp_tracks::Recording;
use hypergrasp_web::{Order, Scenes, Training};
use leptos::prelude::*;

use super::{Classroom, Wish};
use crate::inputs::{MAX_MEGABYTES, text_of};
use crate::link::{Failure, Link};
use crate::save;
use crate::state::Command;

/// Between two looks at what the student wants.
const STINT_MS: f64 = 150.0;

struct Coach {
    room: Classroom,
    link: Option<Link<Training>>,
    own_clips: Vec<String>,
}

pub(super) async fn run(room: Classroom, mut wishes: UnboundedReceiver<Wish>) {
    let mut coach = Coach { room, link: None, own_clips: Vec::new() };
    loop {
        let wish =
            if room.is_playing.get_untracked() { wishes.next().now_or_never().flatten() } else { wishes.next().await };
        if wish.is_some() {
            room.problem.set(String::new());
        }
        if let Err(problem) = coach.grant(wish).await {
            room.is_playing.set(false);
            room.problem.set(problem);
        }
    }
}

impl Coach {
    /// With no wish it trains on.
    async fn grant(&mut self, wish: Option<Wish>) -> Result<(), String> {
        match wish {
            None => self.work(STINT_MS).await?,
            Some(Wish::Step) => self.work(0.0).await?,
            Some(Wish::Wake) => {}
            Some(Wish::Reset) => self.room.training.set(None),
            Some(Wish::Clips(files)) => self.take(files).await?,
            Some(Wish::Download) => save::file("model.safetensors", &self.checkpoint().await?),
            Some(Wish::Explore) => {
                let example = [Some("pour"), Some("lift"), None][self.room.state.exercise.read_untracked().0 as usize];
                self.room.state.send(Command::Trained(self.checkpoint().await?, example.map(String::from)));
            }
        }
        Ok(())
    }

    /// All or none of them.
    async fn take(&mut self, mut files: Vec<gloo::file::File>) -> Result<(), String> {
        // A data folder has a schema too, which people will choose with the rest.
        files.retain(|file| file.name() != "schema.toml");
        if files.iter().map(|file| file.size()).sum::<u64>() > MAX_MEGABYTES * 1_000_000 {
            return Err(format!("The page trains on up to {MAX_MEGABYTES} MB; use the command line."));
        }
        files.sort_by_key(|file| file.name());
        let mut texts = Vec::new();
        for file in &files {
            let text = text_of(file).await?;
            Recording::parse(&text).map_err(|error| format!("{}: {error}", file.name()))?;
            texts.push(text);
        }
        self.room.own_clips.set(texts.len());
        self.room.training.set(None);
        self.own_clips = texts;
        Ok(())
    }

    async fn work(&mut self, milliseconds: f64) -> Result<(), String> {
        if self.room.training.read_untracked().is_none() {
            let (scenes, templates) = self.room.state.exercise.get_untracked();
            if templates.is_empty() || scenes == Scenes::Own && self.own_clips.is_empty() {
                return Err(if templates.is_empty() {
                    "Add a template first."
                } else {
                    "Choose some tracks files first."
                }
                .into());
            }
            self.order(Order::Begin { scenes, templates }).await?;
        }
        self.order(Order::Work(milliseconds)).await.map(drop)
    }

    async fn checkpoint(&mut self) -> Result<Vec<u8>, String> {
        self.order(Order::Save).await?.pop().ok_or("No epoch has finished yet.".into())
    }

    async fn order(&mut self, order: Order) -> Result<Vec<Vec<u8>>, String> {
        let wants_clips = matches!(order, Order::Begin { scenes: Scenes::Own, .. });
        let files: Vec<_> = self.own_clips.iter().filter(|_| wants_clips).map(String::as_bytes).collect();
        let answer = self.link.get_or_insert_with(|| Link::start("train-worker")).ask(&order, &files, &|_| ()).await;
        self.room.training.set(answer.as_ref().ok().map(|(training, _)| training.clone()));
        match answer {
            Ok((training, files)) => {
                if training.history.len() == training.epochs {
                    self.room.is_playing.set(false);
                }
                Ok(files)
            }
            Err(Failure::Refused(reason)) => Err(format!("It cannot train: {reason}.")),
            Err(Failure::Broken(reason)) => {
                self.link = None;
                Err(format!("Training could not run: {reason}"))
            }
        }
    }
}
