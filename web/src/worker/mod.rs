//! Work that is kept off the page's thread.

#[cfg(feature = "training")]
pub mod importer;
pub mod predictor;
#[cfg(feature = "training")]
pub mod trainer;
#[cfg(feature = "webgpu")]
pub mod vision;

use futures::StreamExt;
use hypergrasp_model::Error;
use hypergrasp_model::device::Found;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use web_sys::{DedicatedWorkerGlobalScope, MessageEvent};

use crate::{Reply, pack, unpack};

fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

/// What the page started this worker as.
pub fn job() -> String {
    js_sys::Reflect::get(&js_sys::global(), &"job".into()).ok().and_then(|job| job.as_string()).unwrap_or_default()
}

fn now_ms() -> f64 {
    scope().performance().expect("every worker has one").now()
}

fn send<Answer: Serialize>(reply: &Reply<Answer>, files: &[&[u8]]) {
    scope().post_message(&pack(reply, files)).expect("plain data");
}

fn tell(reply: Reply<()>) {
    send(&reply, &[]);
}

/// `answer` gets each request with its files, and may return one.
fn serve<Request: DeserializeOwned, Answer: Serialize>(
    device: impl Future<Output = Result<Found, Error>> + 'static,
    mut answer: impl AsyncFnMut(&Found, Request, Vec<Vec<u8>>) -> (Reply<Answer>, Option<Vec<u8>>) + 'static,
) {
    // The page would otherwise wait for ever.
    std::panic::set_hook(Box::new(|panic| {
        console_error_panic_hook::hook(panic);
        tell(Reply::Broken(panic.payload_as_str().unwrap_or("it crashed").into()));
    }));
    let (sender, mut messages) = futures::channel::mpsc::unbounded();
    let receive =
        Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| drop(sender.unbounded_send(event.data())));
    scope().set_onmessage(Some(receive.into_js_value().unchecked_ref()));

    wasm_bindgen_futures::spawn_local(async move {
        let found = match device.await {
            Ok(found) => found,
            Err(error) => return tell(Reply::Broken(error.to_string())),
        };
        tell(Reply::Ready { is_software: found.is_software });
        while let Some(message) = messages.next().await {
            let (request, files) = unpack(&message).expect("the page is of another version; reload it");
            let (reply, file) = answer(&found, request, files).await;
            send(&reply, file.as_deref().as_slice());
        }
    });
}
