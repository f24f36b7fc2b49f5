//! The page's end of a worker.

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, unbounded};
use futures::future::{Either, select};
use gloo::events::EventListener;
use gloo::file::{Blob, ObjectUrl};
use gloo::timers::future::TimeoutFuture;
use hypergrasp_web::{Reply, pack, unpack};
use leptos::prelude::document;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::JsCast;
use web_sys::{ErrorEvent, MessageEvent, Worker};

/// A GPU that hangs reports nothing. A software adapter may need most of this to compile its kernels.
const PATIENCE_MS: u32 = 180_000;

pub enum Failure {
    Refused(String),
    Broken(String),
}

type Received<Answer> = (Reply<Answer>, Vec<Vec<u8>>);

pub struct Link<Answer> {
    /// Known once the worker is ready.
    pub is_software: Option<bool>,
    worker: Worker,
    replies: UnboundedReceiver<Received<Answer>>,
    _keep_alive: (ObjectUrl, [EventListener; 2]),
}

impl<Answer: DeserializeOwned + 'static> Link<Answer> {
    /// Returns at once; the first request waits for the worker.
    pub fn start(name: &str) -> Self {
        Self::start_as(name, "")
    }

    /// For a worker that has several jobs.
    pub fn start_as(name: &str, job: &str) -> Self {
        let base = document().base_uri().ok().flatten().unwrap_or_default();
        let [glue, module] = [".js", "_bg.wasm"].map(|ending| {
            let address = web_sys::Url::new_with_base(&format!("{name}{ending}"), &base).expect("a valid address");
            serde_json::Value::from(address.href())
        });
        // Trunk's own loader leaves a failed download unreported, and a worker from a blob inherits the page's policy.
        let loader = format!(
            "self.job = '{job}'; importScripts({glue}); wasm_bindgen({{module_or_path: {module}}}).catch(reportError);"
        );
        let loader = ObjectUrl::from(Blob::new_with_options(loader.as_str(), Some("text/javascript")));
        let worker = Worker::new(&loader).expect("the address is our own");

        let (sender, replies) = unbounded();
        let listen = |kind, read: fn(&web_sys::Event) -> Result<Received<Answer>, String>| {
            let sender = sender.clone();
            let broken = |reason| (Reply::Broken(reason), Vec::new());
            EventListener::new(&worker, kind, move |event| {
                drop(sender.unbounded_send(read(event).unwrap_or_else(broken)))
            })
        };
        let listeners = [
            listen("message", |event| {
                unpack(&event.unchecked_ref::<MessageEvent>().data())
                    .ok_or("it is of another version; reload the page".into())
            }),
            listen("error", |event| Err(event.dyn_ref().map_or("it did not load".into(), ErrorEvent::message))),
        ];
        Self { is_software: None, worker, replies, _keep_alive: (loader, listeners) }
    }

    pub async fn ask(
        &mut self,
        request: &impl Serialize,
        files: &[&[u8]],
        on_progress: &dyn Fn(f32),
    ) -> Result<(Answer, Vec<Vec<u8>>), Failure> {
        let mut unsent = Some(pack(request, files));
        loop {
            if let Some(message) = unsent.take_if(|_| self.is_software.is_some()) {
                self.worker.post_message(&message).expect("plain data");
            }
            let Either::Left((Some((reply, files)), _)) =
                select(self.replies.next(), TimeoutFuture::new(PATIENCE_MS)).await
            else {
                return Err(Failure::Broken("it stopped answering".into()));
            };
            match reply {
                Reply::Ready { is_software } => self.is_software = Some(is_software),
                Reply::Progress(done) => on_progress(done),
                Reply::Done(answer) => return Ok((answer, files)),
                Reply::Refused(reason) => return Err(Failure::Refused(reason)),
                Reply::Broken(reason) => return Err(Failure::Broken(reason)),
            }
        }
    }
}

impl<Answer> Drop for Link<Answer> {
    fn drop(&mut self) {
        self.worker.terminate();
    }
}
