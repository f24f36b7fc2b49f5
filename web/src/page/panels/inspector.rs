//! The tabs under the clip.

use std::sync::Arc;

use hypergrasp_figures::Figure;
use hypergrasp_figures::views::{Quantity, Views};
use leptos::prelude::*;

use super::{actions, compare, training};
use crate::canvas::{Drawing, canvas, savers};
use crate::controls::{card, chip, faint, row};
use crate::state::{State, Tab};

pub fn inspector(state: State) -> AnyView {
    let titles = ["Pipeline", "One layer", "One number", "Matrix", "Weights", "Compare", "Find actions", "Train"];
    // The other networks have one view of their inside, which stands for all of these.
    let is_on = move |tab| {
        state.tab.get() == tab
            || tab == Tab::Pipeline
                && (state.tab.get() as usize) < Tab::Actions as usize
                && state.network() != "hypergraph"
    };
    let tab = |tab: Tab| chip(tab.name(), titles[tab as usize], move || is_on(tab), move || state.show_tab(tab));
    let tabs = view! { <nav class="tabs" aria-label="Views">{Vec::from(Tab::ALL.map(tab))}</nav> }.into_any();
    // Training goes on while another tab is shown.
    let (classroom, shown) = (training::Classroom::new(state), Memo::new(move |_| state.tab.get()));
    let figure = move |hint: &str, controls: Vec<AnyView>, draw: fn(State, Views) -> Option<Figure>| {
        let draw: Drawing = Arc::new(move |width| state.with_views(width, |views| draw(state, views))?);
        let foot = row([faint(hint), savers(state, shown.get_untracked().name(), draw.clone())]);
        vec![row(controls), canvas(state, "view", draw), foot]
    };
    let is_hypergraph = Memo::new(move |_| state.network() == "hypergraph");
    let content = move || match shown.get() {
        tab if !is_hypergraph.get() && ![Tab::Actions, Tab::Train].contains(&tab) => {
            figure("", vec![layers(state)], |state, views| {
                views.anatomy(&state.opened.get()?.recording, state.frame.get())
            })
        }
        Tab::Pipeline => figure("Choose a stage to look inside it.", Vec::new(), |state, views| {
            Some(views.pipeline(&state.opened.get()?.recording))
        }),
        Tab::Layer => figure("Choose a hyperedge, or a number to see its formula.", vec![layers(state)], |_, views| {
            Some(views.layer())
        }),
        Tab::Number => {
            let quantity = |it: Quantity| {
                chip(
                    &format!("number-{}", it.name()),
                    it.name(),
                    move || state.quantity.get() == it,
                    move || state.quantity.set(it),
                )
            };
            figure(
                "It follows the step and the hyperedge that you choose.",
                Quantity::ALL.map(quantity).into(),
                |state, views| Some(views.number(state.quantity.get())),
            )
        }
        Tab::Matrix => figure("Choose a number to see its formula.", Vec::new(), |_, views| Some(views.matrix())),
        Tab::Weights => {
            figure("Importance is where the model looks. Effect is what it would lose.", Vec::new(), |_, views| {
                Some(views.weights())
            })
        }
        Tab::Compare => compare::compare(state),
        Tab::Actions => actions::actions(state),
        Tab::Train => classroom.view(),
    };
    card("inspector", "Inside the model", vec![tabs, content.into_any()])
}

fn layers(state: State) -> AnyView {
    let count =
        Memo::new(move |_| state.with_views(0.0, |views| views.layers()).filter(|&count| count > 1).unwrap_or(0));
    let layer = move |layer: usize| {
        let is_shown = move || state.focus.get().layer.min(count.get().saturating_sub(1)) == layer;
        chip(&format!("layer-{}", layer + 1), format!("Layer {}", layer + 1), is_shown, move || {
            state.focus.update(|it| it.layer = layer)
        })
    };
    (move || Vec::from_iter((0..count.get()).map(layer))).into_any()
}
