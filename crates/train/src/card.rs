//! What a checkpoint says of itself, from the clips that it is to learn.

use std::collections::{BTreeMap, BTreeSet};

use hypergrasp_model::composition::Phrases;
use hypergrasp_model::{Card, Design, Kind, TrainingData};
use hypergrasp_tracks::poses::Posing;
use hypergrasp_tracks::recording::Parts;
use hypergrasp_tracks::{Encoder, Features, Target};

use crate::data::{Example, class_counts};
use crate::{Error, Settings};

/// `encoder` is the one that read `training`. `inherited` is that of the starting weights, if they are not fresh.
pub fn card_for(
    settings: &Settings,
    encoder: Encoder,
    inherited: Option<&Encoder>,
    training: &[Example],
    recordings: usize,
) -> Result<Card, Error> {
    let unseen = settings.composition.iter().flat_map(|it| &it.unseen).map(String::as_str);
    let classes = Vec::from_iter(
        class_counts(training).into_keys().chain(unseen).collect::<BTreeSet<_>>().into_iter().map(String::from),
    );
    let (schema, clips) = (&encoder.schema, training.iter().map(|example| &example.clip));
    if classes.len() < 2 {
        return Err(Error::Data(format!(
            "training needs labelled segments of two or more classes, and found {classes:?}"
        )));
    }
    // A misspelt swap would teach the mirror image under the wrong label.
    if let Some(name) = schema.mirror.swaps.iter().flatten().find(|name| !classes.contains(name)) {
        return Err(Error::Data(format!(
            "the schema's `mirror.swaps` names {name:?}, but no training clip has that label"
        )));
    }
    if !clips.clone().any(|clip| clip.shows_anything(settings.input.sampling.inside())) {
        return Err(Error::Data("no track fills a role in any training clip; `hypergrasp check` shows why".into()));
    }

    let description = Some(schema.description.trim()).filter(|text| !text.is_empty());
    let description = description.unwrap_or("Recordings without a description.").into();
    let last_step = settings.input.sampling.inside().end - 1;
    let mut durations: Vec<_> = clips.clone().filter_map(|clip| Some(clip.steps[last_step]?.time_secs)).collect();
    durations.sort_by(f32::total_cmp);
    let median_clip_secs = durations[durations.len() / 2].max(1e-3);

    let is_mirrored = schema.mirror.keeps_labels && settings.augment.mirror > 0.0;
    let mut encoder = encoder.fitted_to(clips, is_mirrored);
    encoder.seen.positions &= settings.model != Kind::Hypergraph || settings.input.features == Features::Relative;
    if let Some(earlier) = inherited {
        encoder.seen.inherit(&earlier.seen);
        if encoder.posing.zip(earlier.posing).is_some_and(|(now, then)| now.people > then.people) {
            return Err(Error::Data(
                "the checkpoint reads one person, and these clips have two; train without --init".into(),
            ));
        }
        // Which way is up is a fact of the data, and the rest is in the weights.
        encoder.posing = earlier.posing.map(|it| Posing { up: encoder.posing.and_then(|it| it.up), ..it });
        // Its graph is in the shapes of its weights.
        if settings.model == Kind::Composition {
            encoder.seen.roles.clone_from(&earlier.seen.roles);
        }
    }
    let parts_of = |class: &String| {
        let given = || {
            training
                .iter()
                .filter(|it| it.label == *class && settings.target == Target::Label)
                .find_map(|it| it.segment.parts.clone())
        };
        encoder.schema.parts.get(class).cloned().or_else(given).unwrap_or_else(|| Parts::of_label(class))
    };
    let design = match (settings.model, settings.skeleton) {
        (Kind::Composition, _) => {
            Design::Composition(Phrases::new(&Vec::from_iter(classes.iter().map(parts_of)), &encoder.graph()))
        }
        (_, Some(shape)) => Design::Skeleton(shape),
        _ => Design::Hypergraph,
    };
    let parts = Target::PARTS.into_iter().filter(|_| settings.target == Target::Label);
    Ok(Card {
        design,
        target: settings.target,
        parts: parts
            .filter_map(|part| Some((part, part_by_class(part, training).filter(|it| it.len() == classes.len())?)))
            .collect(),
        training_data: TrainingData { description, recordings, clips: training.len(), median_clip_secs },
        ..Card::new(settings.preset, settings.architecture, encoder, classes)
    })
}

/// `None` unless the label decides this part, and the part is not the same throughout.
fn part_by_class(part: Target, training: &[Example]) -> Option<Vec<String>> {
    let mut values = BTreeMap::new();
    for example in training {
        let value = part.of(&example.segment)?;
        if *values.entry(&example.label).or_insert_with(|| value.clone()) != value {
            return None;
        }
    }
    Some(Vec::from_iter(values.into_values())).filter(|values| values.iter().any(|value| *value != values[0]))
}
