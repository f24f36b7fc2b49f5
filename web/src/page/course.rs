//! What the site itself offers: examples, checkpoints and lessons. `course.json` lists what a teacher can change.

use std::rc::Rc;

use hypergrasp_simulate::{Action, GROUP, phrases, planted, skeletons};
use hypergrasp_tracks::Recording;
use hypergrasp_web::PLANTED;
use serde::Deserialize;

use crate::inputs::{Checkpoint, Clip, decoded};

/// Scenes for training count from 1, so no checkpoint has seen this one.
const EXAMPLE_SEED: u64 = 0;

#[derive(Default, Deserialize)]
pub struct Course {
    /// The page opens on the first.
    pub examples: Vec<Example>,
    /// The course's own.
    pub checkpoint: Option<String>,
    pub lessons: Vec<String>,
    /// Whether the site has the weights of SAM 2 and ResNet-50 itself.
    pub has_weights: bool,
}

#[derive(Deserialize)]
pub struct Example {
    pub name: String,
    title: Option<String>,
    tracks: String,
    pub video: Option<String>,
    /// In place of the one that its kind of clip gets.
    model: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shipped {
    Cad120,
    Simulated,
    Planted,
    Composition,
    Skeleton,
    Course,
}

impl Shipped {
    pub const ALL: [Self; 6] =
        [Self::Cad120, Self::Simulated, Self::Planted, Self::Composition, Self::Skeleton, Self::Course];

    pub fn name(self) -> &'static str {
        ["cad120", "simulated", "planted", "composition", "skeleton", "course"][self as usize]
    }

    pub fn title(self) -> &'static str {
        [
            "CAD-120, for real clips",
            "Simulated actions",
            "Simulated, planted interaction",
            "Composition, on simulated phrases",
            "Skeleton, on NW-UCLA",
            "This course's",
        ][self as usize]
    }

    /// Of those that every site has.
    pub fn suited_to(recording: &Recording) -> Self {
        let is_among = |labels: &[&str]| {
            recording.segments.iter().flat_map(|it| &it.label).any(|it| labels.contains(&it.as_str()))
        };
        match recording.group.as_deref() {
            _ if recording.is_skeleton() => Self::Skeleton,
            Some(GROUP) if is_among(&planted::LABELS) => Self::Planted,
            Some(GROUP) if is_among(&phrases::LABELS) => Self::Composition,
            Some(GROUP) => Self::Simulated,
            _ => Self::Cad120,
        }
    }
}

impl Course {
    pub async fn fetch() -> Result<Self, String> {
        serde_json::from_str(&fetch_text("course.json").await?).map_err(|error| format!("course.json: {error}"))
    }

    pub fn listed(&self, name: Option<&String>) -> Option<&Example> {
        self.examples.iter().find(|example| Some(&example.name) == name)
    }

    pub fn offers(&self, shipped: Shipped) -> bool {
        shipped != Shipped::Course || self.checkpoint.is_some()
    }

    pub fn model_for(&self, clip: &Clip) -> Shipped {
        let listed = self.listed(clip.example.as_ref());
        let named = Shipped::ALL
            .into_iter()
            .find(|it| listed.is_some_and(|example| example.model.as_deref() == Some(it.name())));
        let is_built_in = clip.example.is_some() && listed.is_none();
        named
            .or((!is_built_in).then_some(Shipped::Course))
            .filter(|&it| self.offers(it))
            .unwrap_or(Shipped::suited_to(&clip.recording))
    }

    /// `baseline` is empty, or the ending of a baseline's file, such as `-static`.
    pub fn address_of(&self, shipped: Shipped, baseline: &str) -> String {
        let own = self.checkpoint.clone().filter(|_| shipped == Shipped::Course);
        own.unwrap_or(format!("checkpoints/{}{baseline}.safetensors", shipped.name()))
    }

    pub async fn clip(&self, name: String) -> Result<Rc<Clip>, String> {
        let simulated = || {
            let action = Action::ALL.into_iter().find(|action| action.label() == name);
            let among = |labels: &[&str]| labels.iter().position(|label| *label == name);
            action
                .map(|it| hypergrasp_simulate::scene(it, EXAMPLE_SEED))
                .or(among(&planted::LABELS).map(|it| planted::scene(PLANTED, it, EXAMPLE_SEED).0))
                .or(among(&phrases::LABELS).map(|it| phrases::scene(it, EXAMPLE_SEED)))
                .or(among(&skeletons::LABELS).map(|it| skeletons::scene(it, EXAMPLE_SEED)))
        };
        let (title, tracks) = match self.listed(Some(&name)) {
            Some(example) => (example.title.clone().unwrap_or(name.clone()), fetch_text(&example.tracks).await?),
            None => (
                format!("Simulated scene: {name}"),
                simulated().ok_or(format!("This site has no example called {name}."))?.to_json(),
            ),
        };
        Clip::new(title, Some(name), tracks, None)
    }
}

pub async fn fetch_checkpoint(address: &str, shipped: Shipped) -> Result<Rc<Checkpoint>, String> {
    Ok(Rc::new(Checkpoint { name: address.into(), shipped: Some(shipped), bytes: fetch(address).await? }))
}

pub async fn fetch_text(address: &str) -> Result<String, String> {
    decoded(address, &gloo::file::Blob::new(&fetch(address).await?[..])).await
}

pub async fn fetch(address: &str) -> Result<Vec<u8>, String> {
    let failed = |reason: String| format!("Could not load {address} ({reason}). Check the connection and try again.");
    let response = gloo::net::http::Request::get(address).send().await.map_err(|error| failed(error.to_string()))?;
    if !response.ok() {
        return Err(failed(format!("status {}", response.status())));
    }
    response.binary().await.map_err(|error| failed(error.to_string()))
}
