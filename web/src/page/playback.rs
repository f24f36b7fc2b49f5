//! Keeps the time cursor and the video together.

use gloo::timers::callback::Interval;
use hypergrasp_tracks::Recording;
use leptos::html::Video;
use leptos::prelude::*;

use crate::state::State;

const TICK_MS: u32 = 33;

/// While playing forwards, the video's clock moves the cursor. Otherwise the cursor moves the video.
pub fn keep_time(state: State, video: NodeRef<Video>) {
    let playable = move || {
        video.get_untracked().filter(|video| state.video_url.read_untracked().is_some() && video.error().is_none())
    };
    let is_reversed = Memo::new(move |_| state.edits.read().is_reversed);
    Effect::new(move |_: Option<Option<Interval>>| {
        state.video_url.track();
        let opened = state.opened.get().filter(|opened| !opened.ordinals().is_empty())?;
        let (recording, ordinals) = (opened.recording.clone(), opened.ordinals());
        // Half a frame in, so that rounding cannot show the frame before.
        let half_frame = 0.5 / recording.fps;
        let seek = move |time: f64| playable().into_iter().for_each(|video| video.set_current_time(time + half_frame));
        let _ = playable().map(|video| video.pause());
        if !state.playing.get() {
            seek(recording.time_of_frame(state.frame.get()));
            return None;
        }
        let [first, last] = [ordinals.start, ordinals.end - 1].map(|ordinal| recording.time_at(ordinal));
        let (is_reversed, mut time) =
            (is_reversed.get(), recording.time_of_frame(state.frame.get_untracked()).clamp(first, last));
        let leader = move || playable().filter(|_| !is_reversed);
        seek(time);
        let _ = leader().map(|video| video.play());
        let mut then = js_sys::Date::now();
        // The effect holds its last value, so the timer stops when it next runs.
        Some(Interval::new(TICK_MS, move || {
            let now = js_sys::Date::now();
            let elapsed = (now - std::mem::replace(&mut then, now)) / if is_reversed { -1e3 } else { 1e3 };
            time = leader().map_or(time + elapsed, |video| video.current_time() - half_frame);
            if is_reversed {
                time = if time < first { last } else { time };
                seek(time);
            } else if time > last + half_frame || leader().is_some_and(|video| video.ended()) {
                time = first;
                seek(time);
                let _ = leader().map(|video| video.play());
            }
            let frame = recording.frame_at(recording.ordinal_nearest(time).clamp(ordinals.start, ordinals.end - 1));
            if frame != state.frame.get_untracked() {
                state.go_to_frame(frame);
            }
        }))
    });
}

pub fn check_video(state: State, video: NodeRef<Video>) {
    let (Some(video), Some(opened)) = (video.get_untracked(), state.opened.get_untracked()) else { return };
    let (width, height, &Recording { width: expected_width, height: expected_height, .. }) =
        (video.video_width(), video.video_height(), &*opened.recording);
    if video.error().is_some() || width == 0 {
        state.video_url.set(None);
        state.problem.set(
            "This browser cannot play that video; convert it to H.264 MP4. The prediction does not need it.".into(),
        );
    } else if expected_width > 0
        && (f64::from(width) / f64::from(height) / f64::from(expected_width) * f64::from(expected_height)).ln().abs()
            > 0.02
    {
        state.problem.set(format!(
            "The video is {width}x{height} but the tracks are for {expected_width}x{expected_height}, so they will not line up."
        ));
    }
}
