//! The cards around the clip.

use gloo::file::{Blob, ObjectUrl};
use hypergrasp_figures::{DRAWN_HYPEREDGES, hyperedge_colour};
use hypergrasp_simulate::Action;
use hypergrasp_tracks::prediction::{Casting, RankedHyperedge};
use leptos::prelude::*;

use crate::engine::Backend;
use crate::inputs::{Example, Shipped};
use crate::state::{Command, State};
use crate::timeline::role_dot;

fn percent(share: f32) -> String {
    format!("{:.1}%", 100.0 * share)
}

#[component]
pub fn Sources(state: State) -> impl IntoView {
    let button = move |example: Example, name: &'static str| {
        let is_shown = move || state.shown.get().is_some_and(|shown| shown.example == Some(example)).to_string();
        view! { <button data-example=name aria-pressed=is_shown on:click=move |_| state.send(Command::Example(example))>{name}</button> }
    };
    let choose = move |event| {
        let input = event_target::<web_sys::HtmlInputElement>(&event);
        state.open_files(input.files());
        // Or choosing the same file again, once it is mended, would not be noticed.
        input.set_value("");
    };
    view! {
        <section class="card" aria-label="Choose a clip">
            <div class="row">
                <span class="faint">"Real"</span>
                {button(Example::Coffee, "coffee")}
                <span class="faint">"Simulated"</span>
                {Action::ALL.map(|action| button(Example::Simulated(action), action.label())).to_vec()}
            </div>
            <label class="drop">
                <b>"Choose files"</b>" or drop them here: a tracks file, with or without its video, or a checkpoint."
                <input type="file" id="files" multiple on:change=choose />
            </label>
            <p id="problem" role="alert">{move || Some(state.problem.get()).filter(|text| !text.is_empty())}</p>
        </section>
    }
}

#[component]
pub fn Verdict(state: State) -> impl IntoView {
    let download = StoredValue::new_local(None);
    let class = |(name, probability): (&str, f32)| {
        view! {
            <li>
                <span>{name.to_owned()}</span>
                <span class="bar" style=("--weight", probability.to_string()) />
                <span class="number">{percent(probability)}</span>
            </li>
        }
    };
    let details = state.view(move |shown| {
        let prediction = shown.prediction()?;
        let json = serde_json::to_string(&[prediction]).expect("plain data");
        let url = ObjectUrl::from(Blob::new_with_options(json.as_str(), Some("application/json")));
        download.set_value(Some(url.clone()));
        let classes = prediction.label.as_ref().map(|_| prediction.ranked_classes().into_iter().map(class).collect_view());
        Some(view! {
            <ol id="classes">{classes}</ol>
            <ul id="notes" class="notes faint">{prediction.notes.iter().map(|note| view! { <li>{note.clone()}</li> }).collect_view()}</ul>
            <a id="download" class="faint" href=url.to_string() download="prediction.json">"Download as JSON"</a>
        })
    });
    let label = move || match state.shown.get() {
        Some(shown) => shown.prediction().and_then(|it| it.label.clone()).unwrap_or("No label".into()),
        None => if state.pending.get() > 0 { "Loading…" } else { "No label" }.into(),
    };
    view! {
        <section class="card" id="prediction">
            <h2>"Prediction"</h2>
            <p id="label" aria-live="polite">{label}</p>
            {details}
        </section>
    }
}

#[component]
pub fn Hyperedges(state: State) -> impl IntoView {
    let item = |(rank, edge): (usize, &RankedHyperedge)| {
        view! {
            <li>
                <span class="ring" style=("--colour", hyperedge_colour(rank)) />
                {edge.tracks.join(" + ")}
                <span class="number" title="Its share of the clip's importance">{percent(edge.importance)}</span>
            </li>
        }
    };
    let hyperedges = state.view(move |shown| {
        let step = state.cursor.get().1;
        let here = shown.prediction()?.hyperedges.iter().filter(|edge| edge.step == step);
        Some(here.take(DRAWN_HYPEREDGES).enumerate().map(item).collect_view())
    });
    let cast = state.view(|shown| {
        let item = |Casting { role, track }: &Casting| {
            view! { <li>{role_dot(&shown.model.schema, role)} {role.clone()} <span class="faint">": " {track.clone()}</span></li> }
        };
        Some(shown.prediction()?.cast.iter().map(item).collect_view())
    });
    view! {
        <section class="card">
            <h2>"Strongest hyperedges here"</h2>
            <p class="faint">"A hyperedge joins entities that act together."</p>
            <ol id="hyperedges">{hyperedges}</ol>
            <h2>"Roles"</h2>
            <ul id="cast">{cast}</ul>
        </section>
    }
}

const BACKENDS: [(&str, Option<Backend>); 3] =
    [("Automatic", None), ("CPU", Some(Backend::Cpu)), ("WebGPU", Some(Backend::WebGpu))];

/// A menu that follows `chosen`, also after a choice that came to nothing.
fn menu(
    id: &'static str,
    title: &'static str,
    names: Vec<String>,
    chosen: usize,
    choose: impl Fn(usize) + 'static,
) -> impl IntoView {
    let option = |(index, name)| view! { <option value=index prop:selected={index == chosen}>{name}</option> };
    view! {
        <label class="setting">
            {title}
            <select id=id on:change=move |event| choose(event_target_value(&event).parse().unwrap_or(0))>
                {names.into_iter().enumerate().map(option).collect_view()}
            </select>
        </label>
    }
}

#[component]
pub fn ModelPanel(state: State) -> impl IntoView {
    let details = state.view(move |shown| {
        let models = Shipped::ALL.map(|shipped| shipped.title().to_owned()).into_iter().chain(shown.own_model_name.clone());
        let model_index = shown.shipped.map_or(Shipped::ALL.len(), |shipped| shipped as usize);
        let backend_index = BACKENDS.iter().position(|(_, backend)| *backend == shown.backend_choice).unwrap_or(0);
        let time = shown.prediction.as_ref().map(|(_, milliseconds)| format!(" in {milliseconds:.1} ms"));
        let model = &shown.model;
        view! {
            {menu("model", "Model", models.collect(), model_index, move |index| state.send(Command::Model(Shipped::ALL.get(index).copied())))}
            <p id="card" class="faint">
                {format!("{} parameters, trained on {} clips. {} ", model.parameters, model.training_clips, model.training_data)}
                {format!("It knows only: {}.", model.classes.join(", "))}
            </p>
            {menu("backend", "Run on", BACKENDS.map(|(name, _)| name.to_owned()).into(), backend_index, move |index| state.send(Command::Backend(BACKENDS[index].1)))}
            <p id="ran-on" class="faint">"Ran on " {shown.backend_name} {time} "."</p>
        }
    });
    view! {
        <section class="card" aria-label="Model">
            {details}
            <p id="fallback" role="status">{move || Some(state.fallback.get()).filter(|text| !text.is_empty())}</p>
        </section>
    }
}
