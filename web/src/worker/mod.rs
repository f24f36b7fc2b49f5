//! Runs the model off the page's thread.

use futures::StreamExt;
use hypergrasp_model::device::Found;
use hypergrasp_model::{Checkpoint, Error, Model};
use hypergrasp_tracks::{Recording, Segment};
use wasm_bindgen::prelude::*;
use web_sys::{DedicatedWorkerGlobalScope, MessageEvent};

use crate::{ModelSummary, Reply, Request};

fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

fn send(reply: &Reply) {
    scope().post_message(&serde_wasm_bindgen::to_value(reply).expect("plain data")).expect("plain data");
}

pub fn serve(device: impl Future<Output = Result<Found, Error>> + 'static) {
    // The page would otherwise wait for ever.
    std::panic::set_hook(Box::new(|panic| {
        console_error_panic_hook::hook(panic);
        send(&Reply::Broken(panic.payload_as_str().unwrap_or("it crashed").into()));
    }));
    let (sender, mut messages) = futures::channel::mpsc::unbounded();
    let receive =
        Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| drop(sender.unbounded_send(event.data())));
    scope().set_onmessage(Some(receive.into_js_value().unchecked_ref()));

    wasm_bindgen_futures::spawn_local(async move {
        let found = match device.await {
            Ok(found) => found,
            Err(error) => return send(&Reply::Broken(error.to_string())),
        };
        send(&Reply::Ready { is_software: found.is_software });
        let mut state = State { found, model: None, recording: None };
        while let Some(message) = messages.next().await {
            send(&match state.answer(serde_wasm_bindgen::from_value(message).expect("a request")).await {
                Ok(reply) => reply,
                Err(Error::Device(problem)) => Reply::Broken(problem),
                Err(error) => Reply::Refused(error.to_string()),
            });
        }
    });
}

struct State {
    found: Found,
    model: Option<Model>,
    recording: Option<(Recording, Vec<Segment>)>,
}

impl State {
    async fn answer(&mut self, request: Request) -> Result<Reply, Error> {
        match request {
            Request::Load(bytes) => {
                let checkpoint = Checkpoint::from_bytes(&bytes)?;
                let parameters = checkpoint.parameter_count();
                let card = self.model.insert(Model::new(checkpoint, &self.found.device)?).card.clone();
                Ok(Reply::Loaded(Box::new(ModelSummary {
                    schema: card.encoder.schema,
                    classes: card.classes,
                    training_data: card.training_data.description,
                    training_clips: card.training_data.clips,
                    parameters,
                })))
            }
            Request::Open(files) => {
                let recording = files.parse()?;
                let segments = recording.segments_or_whole();
                self.recording = Some((recording, segments));
                Ok(Reply::Opened)
            }
            Request::Predict(index) => {
                let (model, (recording, segments)) =
                    self.model.as_ref().zip(self.recording.as_ref()).expect("sent first");
                let clock = scope().performance().expect("every worker has one");
                let start = clock.now();
                let mut prediction = model.predict(recording, &segments[index..=index]).await?.remove(0);
                let milliseconds = clock.now() - start;
                prediction.notes.extend(model.card.encoder.warnings(recording));
                Ok(Reply::Predicted { prediction, milliseconds })
            }
        }
    }
}
