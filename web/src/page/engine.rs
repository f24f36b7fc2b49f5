//! The worker that runs models, and what it holds.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use hypergrasp_tracks::Edits;
use hypergrasp_tracks::timeline::Action;
use hypergrasp_web::{Answer, Explained, ModelSummary, Request, Span};
use js_sys::{Function, Promise, Reflect};
use leptos::prelude::window;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;

use crate::inputs::{Checkpoint, Clip};
use crate::link::{Failure, Link};

#[derive(Clone, Copy, PartialEq)]
pub enum Backend {
    Cpu,
    WebGpu,
}

pub struct Engine {
    pub backend: Backend,
    link: Link<Answer>,
    /// What the worker has, so that it is sent once.
    models: BTreeMap<usize, (Rc<Checkpoint>, Arc<ModelSummary>)>,
    clip: Option<Rc<Clip>>,
}

impl Engine {
    pub fn start(backend: Backend) -> Self {
        let link = Link::start(if backend == Backend::Cpu { "cpu-worker" } else { "gpu-worker" });
        Self { backend, link, models: BTreeMap::new(), clip: None }
    }

    pub fn name(&self) -> &'static str {
        match (self.backend, self.link.is_software) {
            (Backend::Cpu, _) => "the CPU (wasm SIMD)",
            (Backend::WebGpu, Some(true)) => "WebGPU (software adapter)",
            (Backend::WebGpu, _) => "WebGPU",
        }
    }

    pub async fn load(&mut self, slot: usize, checkpoint: &Rc<Checkpoint>) -> Result<Arc<ModelSummary>, Failure> {
        if let Some((_, summary)) = self.models.get(&slot).filter(|(held, _)| Rc::ptr_eq(held, checkpoint)) {
            return Ok(summary.clone());
        }
        let Answer::Loaded(summary) = self.ask(Request::Load { slot }, &[&checkpoint.bytes], &|_| ()).await? else {
            unreachable!()
        };
        let summary = Arc::new(summary);
        self.models.insert(slot, (checkpoint.clone(), summary.clone()));
        Ok(summary)
    }

    async fn open(&mut self, clip: &Rc<Clip>) -> Result<(), Failure> {
        if !self.clip.as_ref().is_some_and(|held| Rc::ptr_eq(held, clip)) {
            let files: Vec<_> = [clip.tracks.as_bytes()].into_iter().chain(clip.appearance.as_deref()).collect();
            self.ask(Request::Open, &files, &|_| ()).await?;
            self.clip = Some(clip.clone());
        }
        Ok(())
    }

    pub async fn explain(
        &mut self,
        slot: usize,
        clip: &Rc<Clip>,
        span: Span,
        edits: &Edits,
    ) -> Result<Explained, Failure> {
        self.open(clip).await?;
        let request = Request::Explain { slot, span, edits: edits.clone() };
        let Answer::Explained(explained) = self.ask(request, &[], &|_| ()).await? else { unreachable!() };
        Ok(*explained)
    }

    /// With the model in the first slot.
    pub async fn find_actions(&mut self, clip: &Rc<Clip>, on_progress: &dyn Fn(f32)) -> Result<Vec<Action>, Failure> {
        self.open(clip).await?;
        let Answer::Found(actions) = self.ask(Request::FindActions, &[], on_progress).await? else { unreachable!() };
        Ok(actions)
    }

    async fn ask(&mut self, request: Request, files: &[&[u8]], on_progress: &dyn Fn(f32)) -> Result<Answer, Failure> {
        Ok(self.link.ask(&request, files, on_progress).await?.0)
    }
}

pub struct Adapter {
    pub is_software: bool,
}

/// Asked before the GPU worker is downloaded. `navigator.gpu` may be missing, or be there and give nothing.
pub async fn find_adapter() -> Option<Adapter> {
    let get = |object: &wasm_bindgen::JsValue, name: &str| {
        Reflect::get(object, &name.into()).ok().filter(|it| it.is_truthy())
    };
    let gpu = get(&window().navigator(), "gpu")?;
    let request = get(&gpu, "requestAdapter")?.unchecked_into::<Function>().call0(&gpu).ok()?;
    let adapter = JsFuture::from(request.unchecked_into::<Promise>()).await.ok().filter(|it| it.is_truthy())?;
    let is_fallback = |object| get(&object, "isFallbackAdapter").is_some();
    Some(Adapter { is_software: get(&adapter, "info").is_some_and(is_fallback) || is_fallback(adapter) })
}
