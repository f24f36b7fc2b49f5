//! The page's state as a link. Nothing of a user's own clip or checkpoint goes into it.

use gloo::timers::callback::Timeout;
use hypergrasp_figures::views::Quantity;
use hypergrasp_tracks::Edits;
use hypergrasp_tracks::prediction::Score;
use hypergrasp_web::{Scenes, Span};
use leptos::prelude::*;
use serde_json::Value;
use web_sys::UrlSearchParams;

use crate::course::Shipped;
use crate::panels::training::usual_exercise;
use crate::state::{Command, State, Tab};

/// Safari refuses more than a hundred changes of address in half a minute.
const REST_MS: u32 = 350;

/// What a link leaves out, or gets wrong, stays at its default.
pub struct Address {
    pub clip: Option<String>,
    pub model: Option<Shipped>,
    pub span: Span,
    pub edits: Edits,
    pub step: Option<isize>,
    pub hyperedge: Vec<String>,
    pub tab: Tab,
    pub quantity: Quantity,
    pub score: Score,
    pub layer: usize,
    pub lesson: Option<usize>,
    /// A link that names none leaves the training as it is.
    pub exercise: Option<(Scenes, Vec<Vec<String>>)>,
    pub is_in_studio: bool,
}

const SCENES: [(&str, Scenes); 2] = [("actions", Scenes::Actions), ("planted", Scenes::Planted)];

impl Address {
    pub fn parse(fragment: &str) -> Self {
        let parameters = UrlSearchParams::new_with_str(fragment.trim_start_matches('#')).expect("any text will do");
        let get = |name| parameters.get(name);
        let is = |name, value: &str| get(name).is_some_and(|given| given == value);
        let number = |name| get(name)?.parse::<usize>().ok();
        let roles = |list: &str| list.split('.').map(String::from).collect::<Vec<_>>();
        let frames = get("frames")
            .and_then(|it| it.split_once('-').and_then(|(start, end)| Some([start.parse().ok()?, end.parse().ok()?])));
        let (usual_scenes, usual_templates) = usual_exercise();
        Self {
            clip: get("clip"),
            model: Shipped::ALL.into_iter().find(|it| is("model", it.name())),
            span: frames.map_or(Span::Given(number("segment").unwrap_or(1).saturating_sub(1)), Span::Frames),
            edits: get("edits").and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default(),
            step: get("step").and_then(|step| step.parse().ok()),
            hyperedge: get("hyperedge").as_deref().map(roles).unwrap_or_default(),
            tab: Tab::ALL.into_iter().find(|it| is("view", it.name())).unwrap_or(Tab::Pipeline),
            quantity: Quantity::ALL.into_iter().find(|it| is("number", it.name())).unwrap_or(Quantity::Contact),
            score: Score::ALL.into_iter().find(|it| is("score", it.name())).unwrap_or(Score::Effect),
            layer: number("layer").unwrap_or(1).saturating_sub(1),
            lesson: number("lesson").filter(|&lesson| lesson > 0),
            is_in_studio: is("open", "studio"),
            exercise: get("scenes").or(get("templates")).map(|_| {
                (
                    SCENES.into_iter().find(|it| is("scenes", it.0)).map_or(usual_scenes, |it| it.1),
                    get("templates").map_or(usual_templates, |list| {
                        list.split('*').filter(|it| !it.is_empty()).map(roles).collect()
                    }),
                )
            }),
        }
    }
}

fn fragment(state: State) -> Option<String> {
    let (opened, parameters) = (state.opened.get()?, UrlSearchParams::new().expect("it takes nothing"));
    let (focus, tab, (scenes, templates)) = (state.focus.get(), state.tab.get(), state.exercise.get());
    let set = |name, value: Option<String>| value.into_iter().for_each(|value| parameters.set(name, &value));
    if let Some(example) = &opened.example {
        parameters.set("clip", example);
        set("model", opened.shipped.map(|it| it.name().into()));
        match opened.span {
            Span::Given(index) => set("segment", (index > 0).then(|| (index + 1).to_string())),
            Span::Frames([start, end]) => parameters.set("frames", &format!("{start}-{end}")),
        }
        set("step", state.with_views(0.0, |it| Some(it.step()?.number.to_string())).flatten());
        let members = focus.members.filter(|_| opened.shipped.is_some());
        set("hyperedge", state.with_views(0.0, |it| Some(it.explanation.role_names(members?).join("."))).flatten());
        set("edits", changes(&state.edits.read()));
    }
    parameters.set("view", tab.name());
    set("number", (tab == Tab::Number).then(|| state.quantity.get().name().into()));
    set("score", (focus.score != Score::Effect).then(|| focus.score.name().into()));
    set("layer", (focus.layer > 0).then(|| (focus.layer + 1).to_string()));
    if tab == Tab::Train {
        set("scenes", SCENES.into_iter().find(|it| it.1 == scenes).map(|it| it.0.into()));
        parameters.set("templates", &Vec::from_iter(templates.iter().map(|roles| roles.join("."))).join("*"));
    }
    set("open", state.is_in_studio.get().then(|| "studio".into()));
    set("lesson", state.lesson.get().map(|lesson| lesson.to_string()));
    Some(format!("#{}", parameters.to_string()))
}

/// As JSON, without the fields that are untouched.
fn changes(edits: &Edits) -> Option<String> {
    let [Value::Object(mut fields), untouched] = [edits, &Edits::default()].map(|it| serde_json::json!(it)) else {
        return None;
    };
    fields.retain(|name, value| untouched[name] != *value);
    (!fields.is_empty()).then(|| Value::Object(fields).to_string())
}

/// Goes where the address says, and from then on keeps it up to date.
pub fn follow(state: State) {
    let go = move || state.send(Command::Go(Box::new(Address::parse(&window().location().hash().unwrap_or_default()))));
    go();
    window_event_listener(leptos::ev::hashchange, move |_| go());
    // The effect holds its last value, so each change calls off the timer before it.
    Effect::new(move |_: Option<Option<Timeout>>| {
        let fragment = fragment(state).filter(|_| state.pending.get() == 0)?;
        Some(Timeout::new(REST_MS, move || {
            let _ = window()
                .history()
                .and_then(|history| history.replace_state_with_url(&Default::default(), "", Some(&fragment)));
        }))
    });
}
