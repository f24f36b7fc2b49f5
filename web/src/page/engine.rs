//! The page's end of a worker.

use std::rc::Rc;
use std::sync::Arc;

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, unbounded};
use futures::future::{Either, select};
use gloo::events::EventListener;
use gloo::file::{Blob, ObjectUrl};
use gloo::timers::future::TimeoutFuture;
use hypergrasp_tracks::Prediction;
use hypergrasp_web::{ModelSummary, Reply, Request};
use js_sys::{Function, Promise, Reflect};
use leptos::prelude::{document, window};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{ErrorEvent, MessageEvent, Worker};

use crate::inputs::{Checkpoint, Clip};

/// A GPU that hangs reports nothing. A software adapter may need most of this to compile its kernels.
const PATIENCE_MS: u32 = 180_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Backend {
    Cpu,
    WebGpu,
}

pub enum Failure {
    Refused(String),
    Broken(String),
}

pub struct Engine {
    pub backend: Backend,
    is_software: Option<bool>,
    worker: Worker,
    replies: UnboundedReceiver<Reply>,
    /// What the worker holds, so that it is sent once.
    model: Option<(Rc<Checkpoint>, Arc<ModelSummary>)>,
    clip: Option<Rc<Clip>>,
    _keep_alive: (ObjectUrl, [EventListener; 2]),
}

impl Engine {
    /// Returns at once; the first request waits for the worker.
    pub fn start(backend: Backend) -> Self {
        let name = if backend == Backend::Cpu { "cpu-worker" } else { "gpu-worker" };
        let base = document().base_uri().ok().flatten().unwrap_or_default();
        let [glue, module] = [".js", "_bg.wasm"].map(|ending| {
            let address = web_sys::Url::new_with_base(&format!("{name}{ending}"), &base).expect("a valid address");
            serde_json::Value::from(address.href())
        });
        // Trunk's own loader leaves a failed download unreported, and a worker from a blob inherits the page's policy.
        let loader = format!("importScripts({glue}); wasm_bindgen({{module_or_path: {module}}}).catch(reportError);");
        let loader = ObjectUrl::from(Blob::new_with_options(loader.as_str(), Some("text/javascript")));
        let worker = Worker::new(&loader).expect("the address is our own");

        let (sender, replies) = unbounded();
        let listen = |kind, read: fn(&web_sys::Event) -> Reply| {
            let sender = sender.clone();
            EventListener::new(&worker, kind, move |event| drop(sender.unbounded_send(read(event))))
        };
        let listeners = [
            listen("message", |event| {
                let reply = serde_wasm_bindgen::from_value(event.unchecked_ref::<MessageEvent>().data());
                reply.unwrap_or_else(|_| Reply::Broken("it is of another version; reload the page".into()))
            }),
            listen("error", |event| {
                Reply::Broken(event.dyn_ref().map_or("it did not load".into(), ErrorEvent::message))
            }),
        ];
        Self { backend, is_software: None, worker, replies, model: None, clip: None, _keep_alive: (loader, listeners) }
    }

    pub fn name(&self) -> &'static str {
        match (self.backend, self.is_software) {
            (Backend::Cpu, _) => "the CPU (wasm SIMD)",
            (Backend::WebGpu, Some(true)) => "WebGPU (software adapter)",
            (Backend::WebGpu, _) => "WebGPU",
        }
    }

    pub async fn load(&mut self, checkpoint: &Rc<Checkpoint>) -> Result<Arc<ModelSummary>, Failure> {
        if let Some((_, summary)) = self.model.as_ref().filter(|(held, _)| Rc::ptr_eq(held, checkpoint)) {
            return Ok(summary.clone());
        }
        let Reply::Loaded(summary) = self.ask(Request::Load(checkpoint.bytes.clone().into())).await? else {
            unreachable!()
        };
        Ok(self.model.insert((checkpoint.clone(), summary.into())).1.clone())
    }

    /// With the model that was loaded last.
    pub async fn predict(&mut self, clip: &Rc<Clip>, segment: usize) -> Result<(Prediction, f64), Failure> {
        if !self.clip.as_ref().is_some_and(|held| Rc::ptr_eq(held, clip)) {
            self.ask(Request::Open(clip.files.clone())).await?;
            self.clip = Some(clip.clone());
        }
        let Reply::Predicted { prediction, milliseconds } = self.ask(Request::Predict(segment)).await? else {
            unreachable!()
        };
        Ok((prediction, milliseconds))
    }

    async fn ask(&mut self, request: Request) -> Result<Reply, Failure> {
        if self.is_software.is_none() {
            let Reply::Ready { is_software } = self.receive().await? else { unreachable!() };
            self.is_software = Some(is_software);
        }
        self.worker.post_message(&serde_wasm_bindgen::to_value(&request).expect("plain data")).expect("plain data");
        self.receive().await
    }

    async fn receive(&mut self) -> Result<Reply, Failure> {
        match select(self.replies.next(), TimeoutFuture::new(PATIENCE_MS)).await {
            Either::Left((Some(Reply::Refused(reason)), _)) => Err(Failure::Refused(reason)),
            Either::Left((Some(Reply::Broken(reason)), _)) => Err(Failure::Broken(reason)),
            Either::Left((Some(reply), _)) => Ok(reply),
            _ => Err(Failure::Broken("it stopped answering".into())),
        }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.worker.terminate();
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
