//! The page. Views send commands to the session, which talks to a worker and publishes what they show.

mod engine;
mod inputs;
mod panels;
mod session;
mod stage;
mod state;
mod timeline;

use leptos::prelude::*;

use crate::inputs::Example;
use crate::state::{Command, State};

fn main() {
    console_error_panic_hook::set_once();
    mount_to_body(App);
}

#[component]
fn App() -> impl IntoView {
    let (sender, commands) = futures::channel::mpsc::unbounded();
    let state = State::new(sender);
    wasm_bindgen_futures::spawn_local(session::run(state, commands));
    state.send(Command::Example(Example::Coffee));

    // The whole window takes drops: one that missed would make the browser leave the page for the file.
    let dragging = RwSignal::new(false);
    window_event_listener(leptos::ev::dragover, move |event| {
        event.prevent_default();
        dragging.set(true);
    });
    window_event_listener(leptos::ev::dragleave, move |_| dragging.set(false));
    window_event_listener(leptos::ev::drop, move |event| {
        event.prevent_default();
        dragging.set(false);
        state.open_files(event.data_transfer().and_then(|transfer| transfer.files()));
    });

    view! {
        <header>
            <h1><img src="icon.svg" alt="" width="28" height="28" />"Hypergrasp"</h1>
            <p class="faint">"Recognises what hands do with objects in video, and shows why."</p>
        </header>
        <main class:dragging=dragging aria-busy=move || (state.pending.get() > 0).to_string()>
            <div class="column">
                <stage::Stage state />
                <panels::Sources state />
                <timeline::Timeline state />
            </div>
            <div class="column">
                <panels::Verdict state />
                <panels::Hyperedges state />
                <panels::ModelPanel state />
            </div>
        </main>
        <footer>
            "Everything runs in this browser; nothing that you open leaves it. The coffee example has model-made masks "
            "of a video from the SAM 2 demo gallery. " <a href="checkpoints/NOTICE.txt">"Data and terms"</a>
        </footer>
    }
}
