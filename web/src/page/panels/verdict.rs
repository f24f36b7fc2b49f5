use std::sync::Arc;

use hypergrasp_figures::views::numbers_csv;
use hypergrasp_tracks::{Edits, Explanation};
use leptos::prelude::*;

use crate::canvas::canvas;
use crate::controls::{button, live_text};
use crate::save;
use crate::state::State;

const CLASSES_SHOWN: usize = 3;

pub fn verdict(state: State) -> AnyView {
    let read = move |text: fn(&Explanation) -> Option<String>| move || text(&state.explained.get()?.explanation);
    let (label, is_loading) =
        (read(|it| it.prediction.label.clone()), move || state.opened.read().is_none() && state.pending.get() > 0);
    let label = Memo::new(move |_| label().unwrap_or(if is_loading() { "Loading…" } else { "No label" }.into()));
    let confidence =
        read(|it| Some(format!("{:.0}%", 100.0 * it.prediction.probabilities[it.prediction.label.as_ref()?])));
    let before = move || {
        let (label, probability) = state.unedited.get().filter(|_| *state.edits.read() != Edits::default())?;
        Some(format!("was {label} {:.0}%", 100.0 * probability))
    };
    let (sentence, notes) = (read(|it| Some(it.sentence())), read(|it| Some(it.prediction.notes.join(" "))));
    let own_model = move || {
        let opened = state.opened.get().filter(|opened| opened.shipped.is_none())?;
        Some(format!("The model is your own: {}. Links do not carry it.", opened.own_model_name.as_ref()?))
    };
    let saver = move |name: &'static str, text, write: fn(&Explanation) -> String| {
        button(name, text, move || {
            drop(state.explained.get_untracked().inspect(|it| save::file(name, write(&it.explanation).as_bytes())))
        })
    };
    view! {
        <section class="card" id="answer" aria-label="Prediction">
            <p id="label" aria-live="polite">{label}</p>
            <p id="confidence">{confidence}</p>
            <p id="before" class="faint">{before}</p>
        </section>
        <section class="card" id="reasons" aria-label="What it rests on">
            {live_text("sentence", "", Box::new(move || sentence().unwrap_or_default()))}
            {canvas(state, "classes", Arc::new(move |width| state.with_views(width, |views| views.probabilities(CLASSES_SHOWN))))}
            {live_text("notes", "faint", Box::new(move || notes().unwrap_or_default()))}
            {live_text("own-model", "faint", Box::new(move || own_model().unwrap_or_default()))}
            <div class="savers" role="group" aria-label="Save the numbers">
                "Save "
                {saver("prediction.json", "JSON", |it| serde_json::json!([it.prediction]).to_string())}
                {saver("hyperedges.csv", "CSV", numbers_csv)}
            </div>
        </section>
    }
    .into_any()
}
