//! The clip with its entities and hyperedges, the controls that move through it, and the timeline.

use std::sync::Arc;

use hypergrasp_figures::Figure;
use hypergrasp_figures::views::Stage;
use hypergrasp_tracks::edits::Move;
use hypergrasp_tracks::geometry::{Point, minus, norm};
use hypergrasp_tracks::prediction::Score;
use hypergrasp_web::Span;
use leptos::html::{Div, Video};
use leptos::prelude::*;
use web_sys::PointerEvent;

use crate::canvas::{Drawing, canvas, datum, savers, width_of};
use crate::controls::{card, chip, faint, live_button, menu, row};
use crate::playback::{check_video, keep_time};
use crate::state::{Command, Opened, State};

/// In screen pixels. Less is a tap, which only shows the entity's path.
const LEAST_DRAG: f32 = 4.0;

fn draw(state: State, width: f32, has_ground: bool) -> Option<Figure> {
    let (opened, edits, followed) = (state.opened.get()?, state.edits.get(), state.followed.get());
    let stage = Stage {
        recording: &opened.recording,
        frame: state.frame.get(),
        edits: &edits,
        followed: followed.as_deref(),
        has_ground,
    };
    Some(state.with_views(width, |views| stage.draw(Some(&views), width)).unwrap_or_else(|| stage.draw(None, width)))
}

pub fn stage(state: State) -> AnyView {
    let title =
        view! { <h2 id="clip-name">{move || state.opened.get().map(|opened| opened.title.clone())}</h2> }.into_any();
    let timeline: Drawing = Arc::new(move |width| state.with_views(width, |views| views.timeline()));
    let score = |score: Score| {
        chip(
            score.name(),
            score.name(),
            move || state.focus.get().score == score,
            move || state.focus.update(|it| it.score = score),
        )
    };
    let parts = vec![
        row([
            title,
            state.view(move |opened| segment_menu(state, &opened)),
            savers(state, "clip", Arc::new(move |width| draw(state, width, true))),
        ]),
        picture(state),
        transport(state),
        canvas(state, "timeline", timeline.clone()),
        row([faint("Each line is a hyperedge: roles that act together. Weigh them by")]
            .into_iter()
            .chain(Score::ALL.map(score))
            .chain([savers(state, "timeline", timeline)])),
    ];
    card("clip", "The clip", parts)
}

struct Drag {
    from: Point,
    /// Without its pixels.
    what: Move,
    has_begun: bool,
}

fn picture(state: State) -> AnyView {
    let (video, scene, drag) = (NodeRef::<Video>::new(), NodeRef::<Div>::new(), StoredValue::new(None::<Drag>));
    let width = width_of(scene);
    keep_time(state, video);
    let place = |event: &PointerEvent| [event.client_x() as f32, event.client_y() as f32];
    let grab = move |event: PointerEvent| {
        let Some((opened, element)) = state.opened.get_untracked().zip(scene.get_untracked()) else { return };
        let track = datum::<usize>(&event, "track")
            .and_then(|number| opened.recording.tracks.get(number))
            .map(|track| track.id.clone());
        let bend = datum(&event, "frame").map(|frame| [frame, opened.bend_reach()]);
        // A finger drags only a badge or a dot, and elsewhere scrolls the page.
        let is_grip = event.pointer_type() != "touch" || datum::<String>(&event, "grip").is_some();
        state.followed.set(track.clone());
        if let Some(track) = track.filter(|_| is_grip && event.is_primary() && event.button() == 0) {
            // The picture is drawn anew as it changes, so the pointer is held by what stays.
            let _ = element.set_pointer_capture(event.pointer_id());
            state.playing.set(false);
            drag.set_value(Some(Drag {
                from: place(&event),
                what: Move { track, pixels: [0.0; 2], bend },
                has_begun: false,
            }));
        }
    };
    let pull = move |event: PointerEvent| {
        let Some((opened, element)) = state.opened.get_untracked().zip(scene.get_untracked()) else { return };
        drag.update_value(|drag| {
            let Some(drag) =
                drag.as_mut().filter(|it| it.has_begun || norm(minus(place(&event), it.from)) > LEAST_DRAG)
            else {
                return;
            };
            let scale = opened.recording.width as f32 / element.client_width() as f32;
            let moved =
                Move { pixels: minus(place(&event), drag.from).map(|it| (it * scale).round()), ..drag.what.clone() };
            state.edit_in_gesture(|edits| {
                edits.moves.pop_if(|_| drag.has_begun);
                edits.moves.push(moved);
            });
            drag.has_begun = true;
        });
    };
    let release = move |_| {
        drag.set_value(None);
        state.end_gesture();
    };
    let hold = move |event: web_sys::TouchEvent| drag.read_value().iter().for_each(|_| event.prevent_default());
    let aspect = move || state.opened.get().map_or(16.0 / 9.0, |it| it.recording.aspect()).to_string();
    let markup = move || {
        width.get().and_then(|width| draw(state, width, false)).map(|figure| figure.inline()).unwrap_or_default()
    };
    view! {
        <div class="stage">
            <div class="picture" style=("--aspect", aspect)>
                <video
                    node_ref=video
                    src=state.video_url
                    hidden=move || state.video_url.read().is_none()
                    muted
                    prop:muted=true
                    playsinline
                    on:loadedmetadata=move |_| check_video(state, video)
                    on:error=move |_| check_video(state, video)
                />
                <div id="scene" node_ref=scene inner_html=markup on:pointerdown=grab on:pointermove=pull on:pointerup=release on:pointercancel=release on:touchstart=hold on:touchmove=hold />
            </div>
        </div>
    }
    .into_any()
}

fn transport(state: State) -> AnyView {
    let stepper = |id, text: &'static str, by: isize| {
        let go = move |_| state.go_to_step(state.focus.get_untracked().step.saturating_add_signed(by));
        view! { <button data-id=id aria-label=format!("The {id} step") on:click=go>{text}</button> }
    };
    let play = Box::new(move || if state.playing.get() { "Pause" } else { "Play" }.into());
    view! {
        <div class="transport">
            {live_button("play", play, Box::new(|| true), Box::new(move || state.playing.update(|playing| *playing = !*playing)))}
            {stepper("previous", "‹", -1)}
            {stepper("next", "›", 1)}
            {state.view(move |opened| scrubber(state, opened))}
            <output id="frame" class="faint" aria-live="off">"frame " {state.frame}</output>
        </div>
    }
    .into_any()
}

fn segment_menu(state: State, opened: &Opened) -> AnyView {
    let name = |segment: &hypergrasp_tracks::Segment| {
        let label = segment.label.as_ref().map(|label| format!(", labelled {label}")).unwrap_or_default();
        format!("frames {} to {}{label}", segment.start, segment.end)
    };
    let mut names: Vec<_> = opened.recording.segments_or_whole().iter().map(name).collect();
    let chosen = match opened.span {
        Span::Given(index) => index.min(names.len() - 1),
        Span::Frames(_) => {
            names.push(name(&opened.segment));
            names.len() - 1
        }
    };
    let choose = Box::new(move |index| state.send(Command::Span(Span::Given(index))));
    (names.len() > 1).then(|| menu("segment", "Segment".into(), names, chosen.into(), choose)).into_any()
}

fn scrubber(state: State, opened: Arc<Opened>) -> AnyView {
    let (ordinals, recording) = (opened.ordinals(), opened.recording.clone());
    let scrub = move |event| {
        state.playing.set(false);
        state.go_to_frame(recording.frame_at(event_target_value(&event).parse().unwrap_or(0)));
    };
    view! {
        <input
            type="range"
            id="scrubber"
            aria-label="Frame"
            min=ordinals.start
            max=ordinals.end.saturating_sub(1)
            disabled=ordinals.is_empty()
            dir=move || if state.edits.read().is_reversed { "rtl" } else { "ltr" }
            prop:value=move || opened.recording.observed_before(state.frame.get())
            on:input=scrub
        />
    }
    .into_any()
}
