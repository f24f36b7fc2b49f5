//! The clip with its entities and hyperedges, and the controls that move through it.

use gloo::timers::callback::Interval;
use hypergrasp_tracks::Recording;
use leptos::html::Video;
use leptos::prelude::*;

use crate::state::{Command, Shown, State};

const TICK_MS: u32 = 33;

#[component]
pub fn Stage(state: State) -> impl IntoView {
    let video = NodeRef::<Video>::new();
    let of_shown = move |read: fn(&Shown) -> String| move || state.shown.get().map(|shown| read(&shown));
    let picture = move || {
        let (shown, (frame, step)) = (state.shown.get()?, state.cursor.get());
        let explained = shown.prediction().map(|prediction| (&shown.model.schema, prediction, step));
        Some(hypergrasp_figures::scene(&shown.recording, frame, explained))
    };
    let aspect = move || state.shown.get().map_or(16.0 / 9.0, |shown| aspect(&shown.recording)).to_string();
    keep_time(state, video);

    view! {
        <section class="card" id="clip">
            <div class="row">
                <h2 id="clip-name">{of_shown(|shown| shown.clip_name.clone())}</h2>
                {state.view(move |shown| segment_menu(state, &shown))}
            </div>
            <div class="stage">
                <div class="picture" style=("--aspect", aspect)>
                    <video
                        node_ref=video
                        src=state.video_url
                        hidden=move || state.video_url.read().is_none()
                        prop:muted=true
                        playsinline
                        on:loadedmetadata=move |_| check_video(state, video)
                        on:error=move |_| check_video(state, video)
                    />
                    <div id="scene" inner_html=picture />
                </div>
            </div>
            <div class="transport">
                <button id="play" on:click=move |_| state.playing.update(|playing| *playing = !*playing)>
                    {move || if state.playing.get() { "Pause" } else { "Play" }}
                </button>
                {state.view(move |shown| scrubber(state, shown))}
                <output id="frame" class="faint" aria-live="off">"frame " {move || state.cursor.get().0}</output>
            </div>
        </section>
    }
}

fn aspect(recording: &Recording) -> f64 {
    f64::from(recording.width) / f64::from(recording.height)
}

fn segment_menu(state: State, shown: &Shown) -> Option<impl IntoView + use<>> {
    let option = |(index, segment): (usize, &hypergrasp_tracks::Segment)| {
        let label = segment.label.as_ref().map(|label| format!(", labelled {label}")).unwrap_or_default();
        view! { <option value=index selected={index == shown.segment}>{format!("frames {} to {}{label}", segment.start, segment.end)}</option> }
    };
    let options = (shown.segments.len() > 1).then(|| shown.segments.iter().enumerate().map(option).collect_view())?;
    let (choose, index) =
        (move |event| state.send(Command::Segment(event_target_value(&event).parse().unwrap_or(0))), shown.segment);
    Some(
        view! { <select id="segment" aria-label="Segment" on:change=choose prop:selectedIndex=index>{options}</select> },
    )
}

fn scrubber(state: State, shown: std::sync::Arc<Shown>) -> impl IntoView {
    let (ordinals, recording) = (shown.ordinals(), shown.recording.clone());
    let scrub = move |event| {
        state.playing.set(false);
        state.move_to_frame(recording.frame_at(event_target_value(&event).parse().unwrap_or(0)));
    };
    view! {
        <input
            type="range"
            id="scrubber"
            aria-label="Frame"
            min=ordinals.start
            max=ordinals.end.saturating_sub(1)
            disabled=ordinals.is_empty()
            prop:value=move || shown.recording.observed_before(state.cursor.get().0)
            on:input=scrub
        />
    }
}

/// While playing, the video's clock (or ours, without one) moves the cursor. While paused, the cursor moves the video.
fn keep_time(state: State, video: NodeRef<Video>) {
    let playable = move || {
        video.get_untracked().filter(|video| state.video_url.read_untracked().is_some() && video.error().is_none())
    };
    Effect::new(move |_: Option<Option<Interval>>| {
        state.video_url.track();
        let shown = state.shown.get().filter(|shown| !shown.ordinals().is_empty())?;
        let (recording, ordinals) = (shown.recording.clone(), shown.ordinals());
        // Half a frame in, so that rounding cannot show the frame before.
        let half_frame = 0.5 / recording.fps;
        let time_of = |frame| recording.time_at(recording.observed_before(frame).min(ordinals.end - 1));
        if !state.playing.get() {
            let time = time_of(state.cursor.get().0);
            if let Some(video) = playable() {
                let _ = video.pause();
                video.set_current_time(time + half_frame);
            }
            return None;
        }
        let [first, last] = [ordinals.start, ordinals.end - 1].map(|ordinal| recording.time_at(ordinal));
        let mut started_at = js_sys::Date::now() / 1e3 - time_of(state.cursor.get_untracked().0);
        let _ = playable().map(|video| video.play());
        // The effect holds its last value, so the timer stops when it next runs.
        Some(Interval::new(TICK_MS, move || {
            let now = js_sys::Date::now() / 1e3;
            let mut time = playable().map_or(now - started_at, |video| video.current_time() - half_frame);
            if time > last + half_frame || playable().is_some_and(|video| video.ended()) {
                (time, started_at) = (first, now - first);
                if let Some(video) = playable() {
                    video.set_current_time(first + half_frame);
                    let _ = video.play();
                }
            }
            let frame = recording.frame_at(recording.ordinal_nearest(time).clamp(ordinals.start, ordinals.end - 1));
            if frame != state.cursor.get_untracked().0 {
                state.move_to_frame(frame);
            }
        }))
    });
}

fn check_video(state: State, video: NodeRef<Video>) {
    let (Some(video), Some(shown)) = (video.get_untracked(), state.shown.get_untracked()) else { return };
    let (width, height, Recording { width: expected_width, height: expected_height, .. }) =
        (video.video_width(), video.video_height(), &*shown.recording);
    if video.error().is_some() || width == 0 {
        state.video_url.set(None);
        state.problem.set(
            "This browser cannot play that video; convert it to H.264 MP4. The prediction does not need it.".into(),
        );
    } else if (f64::from(width) / f64::from(height) / aspect(&shown.recording)).ln().abs() > 0.02 {
        state.problem.set(format!(
            "The video is {width}x{height} but the tracks are for {expected_width}x{expected_height}, so they will not line up."
        ));
    }
}
