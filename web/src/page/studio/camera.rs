//! Films with the device's camera, without sound.

use futures::StreamExt;
use gloo::events::EventListener;
use gloo::file::Blob;
use leptos::html;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{BlobEvent, MediaRecorder, MediaStreamTrack};

use super::Studio;
use crate::controls::{button, live_button, row};
use crate::video::Video;

/// The camera is on for as long as this lives.
pub struct Camera(MediaRecorder);

impl Drop for Camera {
    fn drop(&mut self) {
        let _ = self.0.stop();
        self.0.stream().get_tracks().iter().for_each(|track| track.unchecked_into::<MediaStreamTrack>().stop());
    }
}

pub async fn switch_on() -> Result<Camera, String> {
    if !window().is_secure_context() {
        return Err("Browsers offer the camera only on HTTPS. Film with the camera app, and open that video.".into());
    }
    let ask = async || {
        let wish = js_sys::JSON::parse(r#"{"video": {"facingMode": "environment", "width": 1280}}"#)?;
        JsFuture::from(window().navigator().media_devices()?.get_user_media_with_constraints(wish.unchecked_ref())?)
            .await
    };
    let stream =
        ask().await.map_err(|_| "There is no camera, or the page may not use it; see the browser's permissions.")?;
    Ok(Camera(MediaRecorder::new_with_media_stream(stream.unchecked_ref()).map_err(|_| "This browser cannot record.")?))
}

/// Until the camera is switched off.
async fn film(recorder: MediaRecorder) -> Result<Video, String> {
    let (sender, mut films) = futures::channel::mpsc::unbounded();
    let _listener = EventListener::new(&recorder, "dataavailable", move |event| {
        drop(sender.unbounded_send(event.unchecked_ref::<BlobEvent>().data()))
    });
    recorder.start().map_err(|_| "This browser cannot record.")?;
    let blob = Blob::from(
        films.next().await.flatten().filter(|it| it.size() > 0.0).ok_or("Nothing was recorded; film for longer.")?,
    );
    let time = String::from(js_sys::Date::new_0().to_iso_string())[..19].replace(':', "");
    Video::open(format!("camera-{time}.{}", if blob.raw_mime_type().contains("mp4") { "mp4" } else { "webm" }), blob)
        .await
}

pub fn viewfinder(studio: Studio) -> Option<AnyView> {
    let recorder = studio.camera.read().as_ref()?.0.clone();
    let (element, is_filming, shown) = (NodeRef::<html::Video>::new(), RwSignal::new(false), recorder.stream());
    element.on_load(move |video| video.set_src_object(Some(&shown)));
    let press = move || {
        if is_filming.get_untracked() {
            return studio.camera.set(None);
        }
        is_filming.set(true);
        let filming = film(recorder.clone());
        spawn_local(async move {
            let filmed = filming.await;
            studio.attempt(async move { studio.take_up(filmed?).await });
        });
    };
    let text = move || if is_filming.get() { "Stop" } else { "Start filming" }.into();
    let cancel = move || (!is_filming.get()).then(|| button("camera-off", "Cancel", move || studio.camera.set(None)));
    let controls = row([live_button("film", Box::new(text), Box::new(|| true), Box::new(press)), cancel.into_any()]);
    Some(view! { <video id="camera" node_ref=element autoplay muted playsinline /> {controls} }.into_any())
}
