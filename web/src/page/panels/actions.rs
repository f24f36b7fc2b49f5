//! A long recording as a timeline of actions.

use std::sync::Arc;

use hypergrasp_figures::export::{timeline_csv, timeline_vtt};
use hypergrasp_tracks::timeline::Action;
use hypergrasp_web::Span;
use leptos::prelude::*;

use crate::canvas::{Drawing, canvas, savers};
use crate::controls::{button, faint, live_button, menu, row};
use crate::save;
use crate::state::{Command, State};

pub fn actions(state: State) -> Vec<AnyView> {
    let chosen = move || state.opened.get().map_or([0; 2], |opened| [opened.segment.start, opened.segment.end]);
    let draw: Drawing = Arc::new(move |width| {
        Some(hypergrasp_figures::actions(&state.actions.get().filter(|it| !it.is_empty())?, chosen(), width))
    });
    let text = move || {
        state.searched.get().map_or("Find the actions".into(), |done| format!("Searching: {:.0}%", 100.0 * done))
    };
    let find = live_button(
        "find",
        Box::new(text),
        Box::new(move || state.searched.get().is_none()),
        Box::new(move || state.send(Command::FindActions)),
    );
    let figure = canvas(state, "view", draw.clone());
    let found = move || {
        let timeline = state.actions.get()?;
        if timeline.is_empty() {
            return Some(faint("Nothing is in view, so there is no action."));
        }
        let saver = |name: &'static str, text, write: fn(&[Action]) -> String| {
            let timeline = timeline.clone();
            button(name, text, move || save::file(name, write(&timeline).as_bytes()))
        };
        let name = |it: &Action| {
            format!("{:.1} to {:.1} s: {} {:.0}%", it.start_secs, it.end_secs, it.name(), 100.0 * it.confidence)
        };
        let names = ["Explain one…".into()].into_iter().chain(timeline.iter().map(name)).collect();
        let frames = StoredValue::new(Vec::from_iter(timeline.iter().map(|it| [it.start, it.end])));
        let shown = Signal::derive(move || {
            frames.read_value().iter().position(|&it| it == chosen()).map_or(0, |index| index + 1)
        });
        let choose = move |index: usize| {
            index
                .checked_sub(1)
                .into_iter()
                .for_each(|it| state.send(Command::Span(Span::Frames(frames.read_value()[it]))))
        };
        let files = [
            saver("actions.csv", "CSV", timeline_csv),
            saver("actions.vtt", "WebVTT", timeline_vtt),
            savers(state, "actions", draw.clone()),
        ];
        Some(row([menu("action", "Action".into(), names, shown, Box::new(choose))].into_iter().chain(files)))
    };
    let about =
        "It cuts the whole recording into actions, without its segments or your changes. Under 50% it says \"unsure\".";
    vec![row([find, faint(about)]), figure, found.into_any()]
}
