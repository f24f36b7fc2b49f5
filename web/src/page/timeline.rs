//! Importance over time: a row for each kind of hyperedge, a column for each step.

use std::collections::BTreeMap;

use hypergrasp_figures::role_colour;
use hypergrasp_tracks::{Prediction, Schema};
use leptos::prelude::*;

use crate::state::State;

#[component]
pub fn Timeline(state: State) -> impl IntoView {
    view! {
        <section class="card">
            <h2>"Importance over time"</h2>
            {state.view(move |shown| shown.prediction().map(|prediction| grid(state, &shown.model.schema, prediction)))}
            <p class="faint">
                "A stronger colour is more of the model's attention. That is the same for every class, and no proof of cause."
            </p>
        </section>
    }
}

pub fn role_dot(schema: &Schema, role: &str) -> impl IntoView + use<> {
    view! { <span class="dot" style=("--colour", role_colour(schema, role)) /> }
}

fn grid(state: State, schema: &Schema, prediction: &Prediction) -> impl IntoView + use<> {
    let steps = prediction.frames.len();
    let (mut rows, mut totals) = (BTreeMap::<_, Vec<Option<f32>>>::new(), vec![0.0; steps]);
    for edge in &prediction.hyperedges {
        let row = rows.entry((edge.roles.len(), &edge.roles)).or_insert_with(|| vec![None; steps]);
        row[edge.step] = Some(edge.importance);
        totals[edge.step] += edge.importance;
    }
    let go_to = |step: usize| {
        let frame = prediction.frames[step];
        move |_| {
            state.playing.set(false);
            state.cursor.set((frame, step));
        }
    };
    let highest_total = totals.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    let bar = |step: usize| {
        let name = format!("Frame {}: {:.0}% of the importance", prediction.frames[step], 100.0 * totals[step]);
        view! {
            <button
                title=name.clone()
                aria-label=name
                aria-current=move || (state.cursor.get().1 == step).to_string()
                style=("--weight", (totals[step] / highest_total).to_string())
                on:click=go_to(step)
            />
        }
    };
    let cell = |(step, importance): (usize, Option<f32>)| {
        let weight = importance.map_or(0.0, |importance| importance / prediction.hyperedges[0].importance);
        view! { <div class="cell" class:absent=importance.is_none() style=("--weight", weight.to_string()) on:click=go_to(step) /> }
    };
    let row = |((_, roles), cells): ((usize, &Vec<String>), Vec<Option<f32>>)| {
        view! {
            <div class="name">{roles.iter().map(|role| role_dot(schema, role)).collect_view()} {roles.join(" + ")}</div>
            {cells.into_iter().enumerate().map(cell).collect_view()}
        }
    };
    view! {
        <div class="timeline" id="timeline" style=("--steps", steps.max(1).to_string())>
            <div class="name">"all hyperedges"</div>
            {(0..steps).map(bar).collect_view()}
            {rows.into_iter().map(row).collect_view()}
        </div>
    }
}
