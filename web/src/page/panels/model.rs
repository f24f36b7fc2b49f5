use leptos::prelude::*;

use crate::controls::{card, live_text, menu, setting};
use crate::course::Shipped;
use crate::engine::Backend;
use crate::state::{Command, State};

const BACKENDS: [(&str, Option<Backend>); 3] =
    [("Automatic", None), ("CPU", Some(Backend::Cpu)), ("WebGPU", Some(Backend::WebGpu))];

pub fn model(state: State) -> AnyView {
    let details = state.view(move |opened| {
        let offered = Vec::from_iter(Shipped::ALL.into_iter().filter(|&it| state.course.read().offers(it)));
        let names = offered.iter().map(|it| it.title().to_owned()).chain(opened.own_model_name.clone()).collect();
        let chosen = offered.iter().position(|&it| Some(it) == opened.shipped).unwrap_or(offered.len());
        let models = menu(
            "model",
            "Model".into(),
            names,
            chosen.into(),
            Box::new(move |index| state.send(Command::Model(offered.get(index).copied()))),
        );
        let chosen = BACKENDS.iter().position(|(_, backend)| *backend == opened.backend_choice).unwrap_or(0);
        let names = BACKENDS.map(|(name, _)| name.to_owned()).into();
        let backends = menu(
            "backend",
            "Run on".into(),
            names,
            chosen.into(),
            Box::new(move |index| state.send(Command::Backend(BACKENDS[index].1))),
        );

        let model = &opened.model;
        let about = format!(
            "{} parameters, trained on {} clips. {} It knows only: {}.",
            model.parameters,
            model.training_clips,
            model.training_data,
            model.classes.join(", ")
        );
        let ran_on = move || {
            let times = state.explained.get().map(|it| {
                format!(": {:.1} ms for the label, and {:.1} ms to explain it", it.milliseconds[0], it.milliseconds[1])
            });
            format!("Ran on {}{}.", opened.backend_name, times.unwrap_or_default())
        };
        let about = live_text("card", "faint", Box::new(move || about.clone()));
        vec![
            setting("Model", models),
            about,
            setting("Run on", backends),
            live_text("ran-on", "faint", Box::new(ran_on)),
        ]
        .into_any()
    });
    card("model", "The model", vec![details, live_text("fallback", "problem", Box::new(move || state.fallback.get()))])
}
