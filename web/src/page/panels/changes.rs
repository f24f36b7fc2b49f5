//! What a student can change. Each control only edits [`State::edits`].

use std::collections::BTreeSet;

use hypergrasp_tracks::edits::{Move, Removal};
use hypergrasp_tracks::{Edits, Roles, Track};
use leptos::prelude::*;

use crate::controls::{badge, card, chip, faint, heading, live_button, live_text, menu, row, setting};
use crate::state::{Opened, State};

/// A crowded clip lists its cast, and then others up to this many.
const ENTITIES_LISTED: usize = 16;
/// An arrow key moves an entity by this share of the picture's width.
const NUDGE: f32 = 0.02;

pub fn changes(state: State) -> AnyView {
    let undo = live_button(
        "undo",
        Box::new(|| "Undo".into()),
        Box::new(move || !state.history.read().is_empty()),
        Box::new(move || state.undo()),
    );
    let is_edited = Box::new(move || *state.edits.read() != Edits::default());
    let reset = live_button(
        "reset",
        Box::new(|| "Reset".into()),
        is_edited,
        Box::new(move || state.edit(|edits| *edits = Edits::default())),
    );
    let reverse = chip(
        "reverse",
        "Reverse time",
        move || state.edits.read().is_reversed,
        move || state.edit(|edits| edits.is_reversed ^= true),
    );
    let scale = |id, title, field: fn(&mut Edits) -> &mut Option<f32>| {
        let value = Signal::derive(move || field(&mut state.edits.get()).unwrap_or(1.0).log2());
        let set = move |edits: &mut Edits, value: f32| *field(edits) = (value != 0.0).then(|| value.exp2());
        slider(state, id, title, [-3.0, 3.0, 0.25], value, |value| format!("×{:.2}", value.exp2()), Box::new(set))
    };
    let parts = vec![
        row([heading("Change it"), undo, reset]),
        faint("Drag an entity, or a dot of its path."),
        state.view(move |opened| entities(state, &opened)),
        hyperedge(state),
        row([
            removal(state, "remove-here", "Remove here", false),
            removal(state, "remove-everywhere", "everywhere", true),
            reverse,
        ]),
        state.view(move |opened| {
            let (most, usual) = (opened.model.templates, opened.model.keep.min(opened.model.templates));
            let value = Signal::derive(move || state.edits.read().keep.unwrap_or(usual) as f32);
            let set =
                move |edits: &mut Edits, value: f32| edits.keep = Some(value as usize).filter(|&keep| keep != usual);
            slider(state, "keep", "Top K", [1.0, most as f32, 1.0], value, |value| value.to_string(), Box::new(set))
        }),
        scale("contact-scale", "Contact scale", |edits| &mut edits.contact_factor),
        scale("proximity-scale", "Proximity scale", |edits| &mut edits.proximity_factor),
    ];
    card("changes", "Change the clip", parts)
}

fn toggle<T: Ord>(set: &mut BTreeSet<T>, item: T) {
    if !set.remove(&item) {
        set.insert(item);
    }
}

type Setter = Box<dyn Fn(&mut Edits, f32)>;

fn slider(
    state: State,
    id: &'static str,
    title: &'static str,
    [min, max, step]: [f32; 3],
    value: Signal<f32>,
    show: fn(f32) -> String,
    set: Setter,
) -> AnyView {
    let slide =
        move |event| state.edit_in_gesture(|edits| set(edits, event_target_value(&event).parse().unwrap_or(min)));
    let control = view! {
        <input type="range" id=id min=min max=max step=step prop:value=value on:input=slide on:change=move |_| state.end_gesture() />
        <span class="number">{move || show(value.get())}</span>
    };
    setting(title, control.into_any())
}

fn entities(state: State, opened: &Opened) -> AnyView {
    let is_in_segment = |track: &&Track| {
        track
            .frames
            .get(track.frames.partition_point(|&it| it < opened.segment.start))
            .is_some_and(|&it| it < opened.segment.end)
    };
    let mut tracks: Vec<_> = opened.recording.tracks.iter().filter(is_in_segment).collect();
    if let Some(explained) = state.explained.get_untracked() {
        tracks.sort_by_key(|track| explained.explanation.role_of(&track.id).unwrap_or(usize::MAX));
    }
    let rows: Vec<_> =
        tracks.into_iter().take(ENTITIES_LISTED).map(|track| entity(state, opened, track.id.clone())).collect();
    view! { <ul id="cast">{rows}</ul> }.into_any()
}

fn entity(state: State, opened: &Opened, name: String) -> AnyView {
    let (id, roles, nudge) = (
        StoredValue::new(name.clone()),
        StoredValue::new(opened.model.roles.clone()),
        (NUDGE * opened.recording.width as f32).ceil(),
    );
    let role = Memo::new(move |_| {
        let explained = state.explained.get()?;
        let index = explained.explanation.role_of(&id.read_value())?;
        Some((index, explained.explanation.roles[index].clone()))
    });
    let is_followed = move || state.followed.read().as_ref() == Some(&*id.read_value());
    let reason = move || {
        let explained = state.explained.get().filter(|_| is_followed())?;
        let place = explained.explanation.prediction.cast.iter().position(|it| it.track == *id.read_value());
        let reason =
            place.map_or("It fills no role that this model knows.", |place| &explained.explanation.reasons[place]);
        Some(format!("{reason} The arrow keys move it; with Shift, only around this frame."))
    };
    let chosen = Signal::derive(move || {
        role.get().and_then(|(_, role)| roles.read_value().iter().position(|it| *it == role)).map_or(0, |it| it + 1)
    });
    let choose = move |index: usize| {
        state.edit(|edits| match index.checked_sub(1) {
            Some(index) => {
                edits.hidden.remove(&*id.read_value());
                edits.cast(roles.read_value()[index].clone(), id.get_value());
            }
            None => drop(edits.hidden.insert(id.get_value())),
        });
    };
    let names = ["no role".into()].into_iter().chain(roles.get_value()).collect();
    let hide = move || state.edit(|edits| toggle(&mut edits.hidden, id.get_value()));
    let reach = opened.bend_reach();
    let push = move |event: web_sys::KeyboardEvent| {
        let ways = [
            ("ArrowLeft", [-nudge, 0.0]),
            ("ArrowRight", [nudge, 0.0]),
            ("ArrowUp", [0.0, -nudge]),
            ("ArrowDown", [0.0, nudge]),
        ];
        let Some((_, [x, y])) = ways.into_iter().find(|(key, _)| *key == event.key()) else { return };
        event.prevent_default();
        let bend = event.shift_key().then(|| [state.frame.get_untracked(), reach]);
        state.edit(|edits| {
            let earlier = edits.moves.pop_if(|it| it.track == *id.read_value() && it.bend == bend);
            let [right, down] = earlier.map_or([0.0; 2], |it| it.pixels);
            edits.moves.push(Move { track: id.get_value(), pixels: [right + x, down + y], bend });
        });
    };
    let follow = move || state.followed.set((!untrack(is_followed)).then(|| id.get_value()));
    view! {
        <li>
            <span class="mark">{move || role.get().map(|(index, role)| badge(index, &role))}</span>
            <span class="name" on:keydown=push>{chip(&format!("follow-{name}"), name.clone(), is_followed, follow)}</span>
            {menu(&format!("role-{name}"), format!("The role of {name}"), names, chosen, Box::new(choose))}
            {chip(&format!("hide-{name}"), "Hide", move || state.edits.read().hidden.contains(&*id.read_value()), hide)}
            {live_text("", "faint reason", Box::new(move || reason().unwrap_or_default()))}
        </li>
    }
    .into_any()
}

fn hyperedge(state: State) -> AnyView {
    let offered = Memo::new(move |_| {
        let named = |views: hypergrasp_figures::views::Views| {
            let all = views.step().into_iter().flat_map(|step| &step.hyperedges);
            all.map(|edge| (edge.members, views.explanation.role_names(edge.members).join(" + "))).collect()
        };
        state.with_views(0.0, named).unwrap_or_default()
    });
    let chosen = Signal::derive(move || {
        state.with_views(0.0, |views| views.hyperedge().map(|(place, _)| place)).flatten().unwrap_or(0)
    });
    let list = move || {
        let (sets, names): (Vec<Roles>, Vec<String>) = Vec::<(Roles, String)>::into_iter(offered.get()).unzip();
        let names = if names.is_empty() { vec!["none at this step".into()] } else { names };
        let choose = move |index: usize| state.focus.update(|focus| focus.members = sets.get(index).copied());
        menu("hyperedge", "Hyperedge".into(), names, chosen, Box::new(choose))
    };
    setting("Hyperedge", list.into_any())
}

fn removal(state: State, id: &str, text: &str, is_everywhere: bool) -> AnyView {
    let target = move || {
        state.with_views(0.0, |views| {
            let (members, step) = (views.hyperedge()?.1.members, (!is_everywhere).then_some(views.step()?.number));
            Some((members, Removal { roles: views.explanation.role_names(members), step }))
        })?
    };
    let press = move || {
        let Some((members, removal)) = untrack(target) else { return };
        // It stays in focus, so that the same button brings it back.
        state.focus.update(|focus| focus.members = Some(members));
        state.edit(|edits| toggle(&mut edits.removed, removal));
    };
    chip(id, text, move || target().is_some_and(|(_, removal)| state.edits.read().removed.contains(&removal)), press)
}
