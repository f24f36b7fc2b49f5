use std::sync::Arc;

use hypergrasp_figures::views::comparison;
use leptos::prelude::*;

use crate::canvas::{Drawing, canvas, savers};
use crate::controls::{faint, row};
use crate::state::State;

const MODELS: [&str; 3] = ["Pairwise graph", "Static hypergraph", "Dynamic hypergraph"];

pub fn compare(state: State) -> Vec<AnyView> {
    let draw: Drawing = Arc::new(move |width| {
        let (compared, opened) = (state.compared.get(), state.opened.get()?);
        Some(comparison(
            &Vec::from_iter(MODELS.into_iter().zip(compared.iter())),
            &opened.recording,
            state.focus.get(),
            width,
        ))
    });
    let about = "Three shipped models with one recipe and the same data, on this clip and your changes. The first has only pairs. \
                 The second rates each template once for the whole clip, and the third at every step. One clip proves nothing about which is better.";
    vec![canvas(state, "view", draw.clone()), row([faint(about), savers(state, "compare", draw)])]
}
