//! A figure in the page: drawn for the width that it has, clickable, and ready to be saved.

use std::str::FromStr;
use std::sync::Arc;

use hypergrasp_figures::Figure;
use hypergrasp_figures::views::Quantity;
use hypergrasp_tracks::Roles;
use hypergrasp_web::Span;
use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{Element, ResizeObserver};

use crate::controls::button;
use crate::save;
use crate::state::{Command, State, Tab};

/// From a width. Signals that it reads redraw it.
pub type Drawing = Arc<dyn Fn(f32) -> Option<Figure> + Send + Sync>;
const SAVED_WIDTH: f32 = 880.0;

/// The element's width, in the figures' pixels: those grow with the page's text, as on a projector.
pub fn width_of(element: NodeRef<Div>) -> Memo<Option<f32>> {
    let width = RwSignal::new(None);
    element.on_load(move |element| {
        let observed = element.clone();
        let measure = Closure::<dyn Fn()>::new(move || {
            let style = window()
                .get_computed_style(&observed)
                .ok()
                .flatten()
                .and_then(|it| it.get_property_value("font-size").ok());
            let text = style.and_then(|size| size.trim_end_matches("px").parse().ok()).unwrap_or(15.0_f32);
            let _ = width
                .try_set(Some((observed.client_width() as f32 * 15.0 / text).floor()).filter(|&width| width > 40.0));
        });
        ResizeObserver::new(measure.into_js_value().unchecked_ref()).expect("every browser has it").observe(&element);
    });
    Memo::new(move |_| width.get())
}

/// The `data-` attribute of the event's target, or of the nearest element around it.
pub fn datum<T: FromStr>(event: &web_sys::Event, name: &str) -> Option<T> {
    let element = event.target()?.dyn_into::<Element>().ok()?.closest(&format!("[data-{name}]")).ok()??;
    element.get_attribute(&format!("data-{name}"))?.parse().ok()
}

pub fn canvas(state: State, id: &'static str, draw: Drawing) -> AnyView {
    let element = NodeRef::<Div>::new();
    let width = width_of(element);
    let click = move |event: web_sys::MouseEvent| {
        let named = |name| datum::<String>(&event, name);
        datum(&event, "step").into_iter().for_each(|step| state.go_to_step(step));
        if let Some(members) = datum(&event, "members") {
            state.focus.update(|focus| focus.members = Some(Roles(members)));
        }
        if let Some(quantity) = Quantity::ALL.into_iter().find(|it| named("quantity").as_deref() == Some(it.name())) {
            state.quantity.set(quantity);
            state.show_tab(Tab::Number);
        }
        Tab::ALL
            .into_iter()
            .filter(|it| named("view").as_deref() == Some(it.name()))
            .for_each(|tab| state.show_tab(tab));
        if let Some(frames) = datum(&event, "start").zip(datum(&event, "end")) {
            state.send(Command::Span(Span::Frames(frames.into())));
        }
    };
    let markup = move || width.get().and_then(|width| draw(width)).map(|figure| figure.inline()).unwrap_or_default();
    view! { <div class="figure" id=id node_ref=element inner_html=markup on:click=click /> }.into_any()
}

pub fn savers(state: State, name: &'static str, draw: Drawing) -> AnyView {
    let saver = move |kind: &'static str| {
        let draw = draw.clone();
        button(&format!("{name}.{kind}"), kind.to_uppercase(), move || {
            let Some(svg) = untrack(|| draw(SAVED_WIDTH)).map(|figure| figure.standalone()) else { return };
            match kind {
                "svg" => save::file(&format!("{name}.svg"), svg.as_bytes()),
                _ => wasm_bindgen_futures::spawn_local(async move {
                    if save::png(&format!("{name}.png"), &svg).await.is_err() {
                        state.problem.set("This browser could not make the PNG; save the SVG instead.".into());
                    }
                }),
            }
        })
    };
    view! { <div class="savers" role="group" aria-label=format!("Save the {name}")>"Save " {["svg", "png"].map(saver).into_iter().collect_view()}</div> }.into_any()
}
