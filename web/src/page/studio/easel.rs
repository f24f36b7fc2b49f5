//! The video, on which boxes are drawn and things are clicked, and the controls that move through it.

use hypergrasp_figures::{Marked, sketch};
use hypergrasp_tracks::Rect;
use hypergrasp_tracks::geometry::{Point, minus, norm};
use hypergrasp_tracks::prompts::Prompt;
use leptos::html::{self, Div};
use leptos::prelude::*;
use web_sys::{KeyboardEvent, PointerEvent};

use super::Studio;
use super::project::{FPS, Project, secs_of};
use crate::canvas::width_of;
use crate::controls::{button, live_text, row};
use crate::video::Video;

/// In screen pixels. Less is a tap.
const LEAST_DRAG: f32 = 6.0;
/// As a share of the picture's longer side.
const NUDGE: f32 = 0.02;

#[derive(Clone, Copy)]
struct Drag {
    from: Point,
    /// The box that is being moved, unless a new one is being drawn.
    held: Option<Rect>,
    now: Option<Rect>,
}

fn holds(rect: &Rect, point: Point) -> bool {
    rect.gap(&Rect::around(point, [0.0; 2])) == 0.0
}

impl Studio {
    /// Changes the chosen entity's prompt in this frame. A mark outside the trim widens it.
    pub(super) fn mark(self, change: impl FnOnce(&mut Prompt)) {
        let (id, frame) = (self.chosen.get_untracked(), self.frame.get_untracked());
        if self.project.read_untracked().entity(&id).is_none() {
            return self.problem.set("Add a hand or a thing first.".into());
        }
        self.change(|project| {
            project.prompt(&id, frame, change);
            project.trim = project.trim.start.min(frame)..project.trim.end.max(frame + 1);
        });
        self.preview(id, frame);
    }

    fn place_box(self, rect: Rect) {
        let rect = <[f32; 4]>::from(rect).map(f32::round).into();
        self.mark(|prompt| (prompt.rect, prompt.is_absent) = (Some(rect), false));
    }

    fn chosen_box(self) -> Option<Rect> {
        box_at(&self.project.read_untracked(), &self.chosen.read_untracked(), self.frame.get_untracked())
    }

    /// For SAM 2 it is a click. Otherwise it brings the chosen box here.
    fn tap(self, point: Point) {
        if self.project.read_untracked().uses_sam {
            self.mark(|prompt| {
                prompt.is_absent = false;
                if self.excludes.get_untracked() { &mut prompt.outside } else { &mut prompt.inside }.push(point);
            });
        } else if let Some(rect) = self.chosen_box() {
            self.place_box(Rect::around(point, rect.size()));
        }
    }

    fn nudge(self, event: KeyboardEvent) {
        let ways = [
            ("ArrowLeft", [-1.0, 0.0]),
            ("ArrowRight", [1.0, 0.0]),
            ("ArrowUp", [0.0, -1.0]),
            ("ArrowDown", [0.0, 1.0]),
        ];
        let Some((_, way)) = ways.into_iter().find(|(key, _)| *key == event.key()) else { return };
        event.prevent_default();
        let size = self.project.read_untracked().size.map(|side| side as f32);
        let step = NUDGE * size[0].max(size[1]);
        let rect = self.chosen_box().unwrap_or(Rect::around(size.map(|side| side / 2.0), [8.0 * step; 2]));
        self.place_box(match event.shift_key() {
            true => Rect::around(rect.centre(), [0, 1].map(|axis| (rect.size()[axis] + step * way[axis]).max(step))),
            false => Rect::around(
                [0, 1].map(|axis| (rect.centre()[axis] + step * way[axis]).clamp(0.0, size[axis])),
                rect.size(),
            ),
        });
    }
}

fn box_at(project: &Project, id: &str, frame: u32) -> Option<Rect> {
    let entity = project.entity(id)?;
    if project.uses_sam { entity.prompts.get(&frame).filter(|it| !it.is_absent)?.rect } else { entity.box_at(frame) }
}

pub fn easel(studio: Studio, video: &Video) -> Vec<AnyView> {
    let Studio { project, frame, .. } = studio;
    let trimmed = move || {
        let (trim, secs) = (project.read().trim.clone(), |frame: u32| f64::from(frame) / FPS);
        format!("Keeping {:.1} to {:.1} s.", secs(trim.start), secs(trim.end))
    };
    let trim = |id, text, cut: fn(&Project, u32) -> std::ops::Range<u32>| {
        button(id, text, move || studio.change(|project| project.trim = cut(project, frame.get_untracked())))
    };
    let trimmers = row([
        trim("trim-start", "Start here", |it, frame| frame..if frame < it.trim.end { it.trim.end } else { it.length }),
        trim("trim-end", "End here", |it, frame| (if frame < it.trim.start { 0 } else { it.trim.start })..frame + 1),
        live_text("trim", "faint", Box::new(trimmed)),
    ]);
    vec![picture(studio, video), transport(studio), trimmers]
}

fn picture(studio: Studio, video: &Video) -> AnyView {
    let Studio { project, frame, chosen, .. } = studio;
    let (player, layer, drag, size) =
        (NodeRef::<html::Video>::new(), NodeRef::<Div>::new(), RwSignal::new(None::<Drag>), video.size);
    let width = width_of(layer);
    Effect::new(move || player.get().into_iter().for_each(|player| player.set_current_time(secs_of(frame.get()))));
    // In the video's pixels, and how many of those a screen pixel is.
    let place = move |event: &PointerEvent| {
        let bounds = layer.get_untracked().expect("it got the event").get_bounding_client_rect();
        let (offset, scale) = (
            [f64::from(event.client_x()) - bounds.x(), f64::from(event.client_y()) - bounds.y()],
            size[0] as f32 / bounds.width() as f32,
        );
        ([0, 1].map(|axis| (offset[axis] as f32 * scale).round().clamp(0.0, size[axis] as f32)), scale)
    };
    let press = move |event: PointerEvent| {
        if event.is_primary() && event.button() == 0 {
            let _ = layer.get_untracked().map(|layer| layer.set_pointer_capture(event.pointer_id()));
            let from = place(&event).0;
            drag.set(Some(Drag { from, held: studio.chosen_box().filter(|it| holds(it, from)), now: None }));
        }
    };
    let pull = move |event: PointerEvent| {
        let (to, scale) = place(&event);
        if let Some(it) =
            drag.get_untracked().filter(|it| it.now.is_some() || norm(minus(to, it.from)) > LEAST_DRAG * scale)
        {
            let drawn = Rect::around(it.from, [2.0; 2]).union(&Rect::around(to, [2.0; 2]));
            drag.set(Some(Drag { now: Some(it.held.map_or(drawn, |held| held.moved(minus(to, it.from)))), ..it }));
        }
    };
    let release = move |_| match drag.try_update(Option::take).flatten() {
        Some(Drag { now: Some(rect), .. }) => studio.place_box(rect),
        Some(Drag { from, .. }) => studio.tap(from),
        None => {}
    };
    let markup = move || {
        let (project, frame, chosen, dragged) =
            (project.read(), frame.get(), chosen.get(), drag.get().and_then(|it| it.now));
        let marked = project.entities.iter().map(|entity| Marked {
            name: &entity.category,
            rect: dragged.filter(|_| entity.id == chosen).or(box_at(&project, &entity.id, frame)),
            mask: project.mask_at(entity, frame).filter(|_| project.uses_sam),
            prompt: entity.prompts.get(&frame),
            is_chosen: entity.id == chosen,
        });
        width.get().map(|width| sketch(&Vec::from_iter(marked), size, width).inline()).unwrap_or_default()
    };
    view! {
        <div class="stage">
            <div class="picture" style=("--aspect", (size[0] as f32 / size[1] as f32).to_string())>
                <video node_ref=player src=video.url.to_string() preload="auto" muted prop:muted=true playsinline />
                <div
                    id="sketch"
                    node_ref=layer
                    tabindex="0"
                    role="application"
                    aria-label="The picture. The arrow keys move the chosen box, and with Shift they size it."
                    inner_html=markup
                    on:pointerdown=press
                    on:pointermove=pull
                    on:pointerup=release
                    on:pointercancel=move |_| drag.set(None)
                    on:keydown=move |event| studio.nudge(event)
                />
            </div>
        </div>
    }
    .into_any()
}

fn transport(Studio { project, frame, .. }: Studio) -> AnyView {
    let step = move |is_forwards: bool| {
        let (mut stops, now) = (project.read_untracked().stops().into_iter(), frame.get_untracked());
        frame.set(if is_forwards { stops.find(|&it| it > now) } else { stops.rfind(|&it| it < now) }.unwrap_or(now));
    };
    // Masks exist only in the frames that were tracked.
    let snap = move |_| {
        let (project, now) = (project.read_untracked(), frame.get_untracked());
        if project.uses_sam && !project.tracked.is_empty() && project.trim.contains(&now) {
            frame.set(project.stops().into_iter().min_by_key(|stop| stop.abs_diff(now)).unwrap_or(now));
        }
    };
    view! {
        <div class="transport">
            {button("earlier", "‹ Earlier", move || step(false))}
            <input
                type="range"
                id="moment"
                aria-label="Time"
                max=project.read_untracked().length - 1
                prop:value=frame
                on:input=move |event| frame.set(event_target_value(&event).parse().unwrap_or(0))
                on:pointerup=snap
            />
            {button("later", "Later ›", move || step(true))}
            <output class="faint" aria-live="off">{move || format!("{:.1} s", f64::from(frame.get()) / FPS)}</output>
        </div>
    }
    .into_any()
}
