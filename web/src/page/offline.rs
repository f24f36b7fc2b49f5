//! Starts the service worker, which keeps the site for offline use, and offers a new version once it has one.

use gloo::events::EventListener;
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{ServiceWorker, ServiceWorkerRegistration};

use crate::controls::button;
use crate::state::State;

pub fn notice(state: State) -> AnyView {
    let (waiting, is_started) = (RwSignal::new_local(None), StoredValue::new(false));
    // Its downloads must not slow the first prediction.
    Effect::new(move || {
        if state.opened.read().is_some() && !is_started.get_value() {
            is_started.set_value(true);
            wasm_bindgen_futures::spawn_local(async move { waiting.set(newer_version().await) });
        }
    });
    let offer = move || {
        let worker: ServiceWorker = waiting.get()?;
        Some(button("update", "A new version is ready: reload", move || {
            let reload = |_: &_| drop(window().location().reload());
            EventListener::once(&window().navigator().service_worker(), "controllerchange", reload).forget();
            let _ = worker.post_message(&"take over".into());
        }))
    };
    offer.into_any()
}

/// `None` where there is no service worker: browsers allow one only on HTTPS and localhost.
async fn newer_version() -> Option<ServiceWorker> {
    js_sys::Reflect::get(&window().navigator(), &"serviceWorker".into()).ok().filter(|it| it.is_truthy())?;
    let container = window().navigator().service_worker();
    let registration: ServiceWorkerRegistration =
        JsFuture::from(container.register("offline.js")).await.ok()?.unchecked_into();
    container.controller()?;
    let _ = registration
        .update()
        .map(|promise| wasm_bindgen_futures::spawn_local(async { drop(JsFuture::from(promise).await) }));
    loop {
        match registration.waiting() {
            Some(worker) => return Some(worker),
            None => TimeoutFuture::new(1000).await,
        }
    }
}
