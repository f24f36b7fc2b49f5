use hypergrasp_simulate::{Action, planted};
use leptos::prelude::*;

use crate::controls::{card, chip, faint, file_chooser, live_text, row};
use crate::state::{Command, State};

const OF_OTHER_NETWORKS: [&str; 4] = ["pushing towards", "carrying past", "sit down", "throw"];

pub fn sources(state: State) -> AnyView {
    let example = move |name: Option<String>, title: String| {
        let (id, shown) = (format!("clip-{}", name.as_deref().unwrap_or("own")), name.clone());
        let is_shown = move || state.opened.get().is_some_and(|opened| opened.example == shown);
        chip(&id, title, is_shown, move || state.send(Command::Example(name.clone())))
    };
    let named = move |name: &str| example(Some(name.into()), name.into());
    let own = Memo::new(move |_| state.opened.get()?.own_clip_name.clone());
    let clips = move || {
        let (course, own) = (state.course.get(), own.get().map(|name| example(None, name)));
        let listed = course.examples.iter().map(|example| named(&example.name));
        let simulated = Action::ALL
            .iter()
            .map(|action| action.label())
            .chain([planted::LABELS[0]])
            .filter(|&name| course.listed(Some(&name.into())).is_none());
        row(own
            .into_iter()
            .chain(listed)
            .chain([faint("Simulated:")])
            .chain(simulated.map(named))
            .chain([faint("Other networks:")])
            .chain(OF_OTHER_NETWORKS.map(named)))
    };
    let words = ["Open your own", ": a video, tracks or a checkpoint."];
    let chooser = file_chooser("files", words, Box::new(move |files| state.open_files(files)));
    card(
        "sources",
        "Choose a clip",
        vec![clips.into_any(), chooser, live_text("problem", "problem", Box::new(move || state.problem.get()))],
    )
}
