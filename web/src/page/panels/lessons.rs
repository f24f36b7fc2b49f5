use leptos::prelude::*;

use crate::address::Address;
use crate::controls::{button, card, chip, focus_on, live_text, row};
use crate::course::fetch_text;
use crate::lesson::{Choice, Lesson, Part};
use crate::state::{Command, State};

pub fn opener(state: State) -> AnyView {
    let toggle = move || if state.lesson.get_untracked().is_some() { state.lesson.set(None) } else { start(state, 1) };
    (move || {
        (!state.course.read().lessons.is_empty())
            .then(|| chip("lessons", "Lessons", move || state.lesson.get().is_some(), toggle))
    })
    .into_any()
}

async fn fetch(state: State, number: usize) -> Result<Lesson, String> {
    let address = state
        .course
        .read_untracked()
        .lessons
        .get(number - 1)
        .cloned()
        .ok_or(format!("There is no lesson {number}."))?;
    Lesson::parse(&fetch_text(&address).await?).map_err(|problem| format!("{address}: {problem}"))
}

/// Also sets the page up as the lesson asks.
fn start(state: State, number: usize) {
    state.pending.update(|pending| *pending += 1);
    wasm_bindgen_futures::spawn_local(async move {
        match fetch(state, number).await {
            Ok(lesson) => {
                state.send(Command::Go(Box::new(Address { lesson: Some(number), ..Address::parse(&lesson.start) })))
            }
            Err(_) => state.lesson.set(Some(number)),
        }
        state.pending.update(|pending| *pending -= 1);
    });
}

pub fn lessons(state: State) -> AnyView {
    let (number, lesson) = (Memo::new(move |_| state.lesson.get()), RwSignal::new(None));
    Effect::new(move || {
        let Some(asked) = number.get() else { return lesson.set(None) };
        wasm_bindgen_futures::spawn_local(async move {
            let fetched = fetch(state, asked).await;
            if number.get_untracked() == Some(asked) {
                lesson.set(Some(fetched));
            }
        });
    });
    let title = move || lesson.get().and_then(Result::ok).map_or("Lessons".into(), |lesson: Lesson| lesson.title);
    let body = move || match lesson.get()? {
        Ok(Lesson { parts, .. }) => {
            let section =
                |parts: &[Part]| view! { <section>{Vec::from_iter(parts.iter().cloned().map(part))}</section> };
            let sections = Vec::from_iter(parts.chunk_by(|_, next| !matches!(next, Part::Heading(_))).map(section));
            Some(view! { <div class="sections">{sections}</div> }.into_any())
        }
        Err(problem) => Some(live_text("", "problem", Box::new(move || problem.clone()))),
    };
    let is_open = Memo::new(move |_| number.get().is_some());
    let panel = move || {
        let choice = |it: usize| {
            chip(&format!("lesson-{it}"), it.to_string(), move || number.get() == Some(it), move || start(state, it))
        };
        let (choices, close) = (
            (1..=state.course.read().lessons.len()).map(choice),
            button("close-lesson", "Close", move || {
                state.lesson.set(None);
                focus_on("lessons");
            }),
        );
        let top =
            row([view! { <h2 id="lesson-title">{title}</h2> }.into_any()].into_iter().chain(choices).chain([close]));
        is_open.get().then(|| card("lesson", "Lesson", vec![top, body.into_any()]))
    };
    panel.into_any()
}

fn part(part: Part) -> AnyView {
    match part {
        Part::Heading(text) => view! { <h3>{text}</h3> }.into_any(),
        Part::Paragraph(text) => {
            let run = |(index, run): (usize, &str)| {
                if index % 2 == 1 { view! { <b>{run.to_owned()}</b> }.into_any() } else { run.to_owned().into_any() }
            };
            view! { <p>{Vec::from_iter(text.split("**").enumerate().map(run))}</p> }.into_any()
        }
        Part::Question(choices) => question(choices),
    }
}

fn question(choices: Vec<Choice>) -> AnyView {
    let chosen = RwSignal::new(None);
    let answer = |(index, choice): (usize, &Choice)| {
        chip(
            &format!("answer-{}", index + 1),
            choice.text.clone(),
            move || chosen.get() == Some(index),
            move || chosen.set(Some(index)),
        )
    };
    let answers: Vec<_> = choices.iter().enumerate().map(answer).collect();
    let reply = move || {
        let Choice { is_right, reply, .. } = &choices[chosen.get()?];
        Some(
            view! { <b class:right=*is_right>{if *is_right { "✓ Right. " } else { "✗ Not quite. " }}</b> {reply.clone()} },
        )
    };
    view! { <div class="question">{answers} <p class="reply" role="status">{reply}</p></div> }.into_any()
}
