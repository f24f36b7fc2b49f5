//! Ordinary controls. They take boxed closures, so that the download holds each of them once.

use hypergrasp_figures::{monogram, role_colour};
use leptos::prelude::*;

type Reading<T> = Box<dyn Fn() -> T + Send>;

pub fn button(id: &str, text: impl Into<String>, act: impl Fn() + 'static) -> AnyView {
    let text = text.into();
    live_button(id, Box::new(move || text.clone()), Box::new(|| true), Box::new(act))
}

pub fn live_button(id: &str, text: Reading<String>, is_enabled: Reading<bool>, act: Box<dyn Fn()>) -> AnyView {
    // A button that is truly disabled would drop the keyboard's focus.
    let is_off = Signal::derive_local(move || !is_enabled());
    let press = move |_| (!is_off.get_untracked()).then(&act).unwrap_or_default();
    view! { <button data-id=id.to_owned() aria-disabled=move || is_off.get().to_string() on:click=press>{text}</button> }.into_any()
}

/// A button that is down while `is_on`.
pub fn chip(
    id: &str,
    text: impl Into<String>,
    is_on: impl Fn() -> bool + Send + 'static,
    act: impl Fn() + 'static,
) -> AnyView {
    fn boxed(id: String, text: String, is_on: Reading<bool>, act: Box<dyn Fn()>) -> AnyView {
        view! { <button data-id=id aria-pressed=move || is_on().to_string() on:click=move |_| act()>{text}</button> }
            .into_any()
    }
    boxed(id.into(), text.into(), Box::new(is_on), Box::new(act))
}

/// It follows `chosen`, also after a choice that came to nothing.
pub fn menu(id: &str, title: String, names: Vec<String>, chosen: Signal<usize>, choose: Box<dyn Fn(usize)>) -> AnyView {
    let option = move |(index, name): (usize, String)| view! { <option value=index prop:selected=move || chosen.get() == index>{name}</option> };
    view! {
        <select data-id=id.to_owned() aria-label=title on:change=move |event| choose(event_target_value(&event).parse().unwrap_or(0))>
            {names.into_iter().enumerate().map(option).collect_view()}
        </select>
    }
    .into_any()
}

/// `change` hears every keystroke.
pub fn field(id: &str, title: &'static str, value: Reading<String>, change: Box<dyn Fn(String)>) -> AnyView {
    let input = move |event| change(event_target_value(&event));
    view! { <input type="text" data-id=id.to_owned() aria-label=title placeholder=title maxlength=100 prop:value=value on:input=input /> }.into_any()
}

/// For a button that goes away when it is pressed, and would leave the keyboard nowhere.
pub fn focus_on(id: &str) {
    if let Ok(Some(element)) = document().query_selector(&format!("[data-id='{id}']")) {
        let _ = wasm_bindgen::JsCast::unchecked_into::<web_sys::HtmlElement>(element).focus();
    }
}

pub fn setting(title: &'static str, control: AnyView) -> AnyView {
    view! { <label class="setting"><span>{title}</span>{control}</label> }.into_any()
}

pub fn row(parts: impl IntoIterator<Item = AnyView>) -> AnyView {
    let parts: Vec<_> = parts.into_iter().collect();
    view! { <div class="row">{parts}</div> }.into_any()
}

pub fn faint(text: impl Into<String>) -> AnyView {
    let text = text.into();
    live_text("", "faint", Box::new(move || text.clone()))
}

/// Hidden while it is empty.
pub fn live_text(id: &'static str, class: &'static str, text: Reading<String>) -> AnyView {
    let role = (class == "problem").then_some("alert");
    view! { <p id=(!id.is_empty()).then_some(id) class=class role=role>{move || Some(text()).filter(|text| !text.is_empty())}</p> }.into_any()
}

pub fn badge(index: usize, role: &str) -> AnyView {
    view! { <span class="badge" title=role.to_owned() style=("background", role_colour(index))>{monogram(role)}</span> }
        .into_any()
}

pub fn card(id: &'static str, title: &'static str, parts: Vec<AnyView>) -> AnyView {
    view! { <section class="card" id=id aria-label=title>{parts}</section> }.into_any()
}

pub fn heading(title: &'static str) -> AnyView {
    view! { <h2>{title}</h2> }.into_any()
}

/// A drop zone that is also a button.
pub fn file_chooser(
    id: &'static str,
    words: [&'static str; 2],
    take: Box<dyn Fn(Option<web_sys::FileList>)>,
) -> AnyView {
    let take = std::rc::Rc::<dyn Fn(_)>::from(take);
    let take_dropped = take.clone();
    let choose = move |event| {
        let input = event_target::<web_sys::HtmlInputElement>(&event);
        take(input.files());
        // Or choosing the same file again, once it is mended, would not be noticed.
        input.set_value("");
    };
    let drop = move |event: web_sys::DragEvent| {
        event.prevent_default();
        take_dropped(event.data_transfer().and_then(|transfer| transfer.files()));
    };
    view! { <label class="drop" on:drop=drop><b>{words[0]}</b>{words[1]}<input type="file" id=id multiple on:change=choose /></label> }.into_any()
}
