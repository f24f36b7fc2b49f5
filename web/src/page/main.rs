//! The page. Views send commands to the session, which talks to a worker and publishes what they show.

mod address;
mod canvas;
mod controls;
mod course;
mod engine;
mod inputs;
mod lesson;
mod link;
mod offline;
mod panels;
mod playback;
mod save;
mod session;
mod stage;
mod state;
mod studio;
mod video;

use leptos::prelude::*;

use crate::state::State;

fn main() {
    console_error_panic_hook::set_once();
    mount_to_body(app);
}

fn app() -> impl IntoView {
    let (sender, commands) = futures::channel::mpsc::unbounded();
    let state = State::new(sender);
    wasm_bindgen_futures::spawn_local(session::run(state, commands));
    address::follow(state);

    // The whole window takes drops: one that missed would make the browser leave the page for the file.
    let dragging = RwSignal::new(false);
    window_event_listener(leptos::ev::dragover, move |event| {
        event.prevent_default();
        dragging.set(true);
    });
    window_event_listener(leptos::ev::dragleave, move |_| dragging.set(false));
    window_event_listener(leptos::ev::drop, move |event| {
        dragging.set(false);
        // Unless a drop zone has taken it.
        if !event.default_prevented() {
            event.prevent_default();
            state.open_files(event.data_transfer().and_then(|transfer| transfer.files()));
        }
    });
    window_event_listener(leptos::ev::keydown, move |event| {
        if (event.ctrl_key() || event.meta_key()) && event.key() == "z" && !state.is_in_studio.get_untracked() {
            state.undo();
        }
    });

    view! {
        <header>
            <h1><img src="icon.svg" alt="" width="28" height="28" />"Hypergrasp"</h1>
            <p class="faint">"Recognises what hands do with objects in video, and shows why."</p>
            {offline::notice(state)}
            {studio::opener(state)}
            {panels::lessons::opener(state)}
        </header>
        <main data-network=move || state.network() class:dragging=dragging class:in-studio=state.is_in_studio aria-busy=move || (state.pending.get() > 0).to_string()>
            {panels::sources::sources(state)}
            {studio::studio(state)}
            {panels::lessons::lessons(state)}
            {stage::stage(state)}
            {panels::inspector::inspector(state)}
            <div class="side">
                {panels::verdict::verdict(state)}
                {panels::changes::changes(state)}
                {panels::model::model(state)}
            </div>
        </main>
        <footer>
            "Everything is computed in this browser by the real model, and nothing that you open leaves it. The coffee "
            "example has model-made masks of a video from the SAM 2 demo gallery. "
            <a href="checkpoints/NOTICE.txt">"Data and terms"</a>
        </footer>
    }
}
