//! Runs checkpoints on a recording.

use std::collections::BTreeMap;

use hypergrasp_model::device::Found;
use hypergrasp_model::{Checkpoint, Error, Model};
use hypergrasp_tracks::Recording;

use super::{now_ms, tell};
use crate::{Answer, Explained, ModelSummary, Reply, Request, parse_recording};

pub fn serve(device: impl Future<Output = Result<Found, Error>> + 'static) {
    let mut held = Held::default();
    super::serve(device, async move |found: &Found, request, files| match held.answer(found, request, files).await {
        Ok(answer) => (Reply::Done(answer), None),
        Err(Error::Device(problem)) => (Reply::Broken(problem), None),
        Err(error) => (Reply::Refused(error.to_string()), None),
    });
}

#[derive(Default)]
struct Held {
    models: BTreeMap<usize, Model>,
    recording: Recording,
}

impl Held {
    async fn answer(&mut self, found: &Found, request: Request, files: Vec<Vec<u8>>) -> Result<Answer, Error> {
        match request {
            Request::Load { slot } => {
                let checkpoint = Checkpoint::from_bytes(&files[0])?;
                let (parameters, card) = (checkpoint.parameter_count(), checkpoint.card.clone());
                self.models.insert(slot, Model::new(checkpoint, &found.device)?);
                Ok(Answer::Loaded(ModelSummary {
                    network: card.design.kind().name().into(),
                    templates: card.encoder.templates().len(),
                    keep: card.architecture.keep,
                    roles: card.encoder.seen.roles,
                    classes: card.classes,
                    training_data: card.training_data.description,
                    training_clips: card.training_data.clips,
                    parameters,
                }))
            }
            Request::Open => {
                self.recording = parse_recording(&String::from_utf8_lossy(&files[0]), files.get(1).map(Vec::as_slice))?;
                Ok(Answer::Opened)
            }
            Request::Explain { slot, span, edits } => {
                let (model, start) = (&self.models[&slot], now_ms());
                let examination = model.examine(&self.recording, &span.of(&self.recording), &edits).await?;
                let labelled = now_ms();
                let mut explanation = examination.explain().await?;
                // Only the model on show is looked into, and these are most of a message.
                explanation.steps.iter_mut().filter(|_| slot > 0).for_each(|step| step.passes.clear());
                explanation.prediction.notes.extend(model.card.encoder.warnings(&self.recording));
                Ok(Answer::Explained(Box::new(Explained {
                    explanation,
                    milliseconds: [labelled - start, now_ms() - labelled],
                })))
            }
            Request::FindActions => {
                Ok(Answer::Found(self.models[&0].timeline(&self.recording, |done| tell(Reply::Progress(done))).await?))
            }
        }
    }
}
