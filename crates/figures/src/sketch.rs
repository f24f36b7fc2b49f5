//! What a user has marked in one frame of a video, to lie over it.

use hypergrasp_tracks::geometry::Point;
use hypergrasp_tracks::prompts::Prompt;
use hypergrasp_tracks::silhouette::Silhouette;
use hypergrasp_tracks::{Mask, Rect};

use crate::outline;
use crate::roles::role_colour;
use crate::svg::{BOLD, Figure, HALO, MIDDLE, shortened};

pub struct Marked<'a> {
    pub name: &'a str,
    pub rect: Option<Rect>,
    pub mask: Option<&'a Mask>,
    /// What the user gave in this very frame. A box without one is interpolated, and is dashed.
    pub prompt: Option<&'a Prompt>,
    pub is_chosen: bool,
}

/// `size` is the video's. The entities take the roles' colours in turn.
pub fn sketch(entities: &[Marked], size: [u32; 2], width: f32) -> Figure {
    let scale = width / size[0] as f32;
    let on_screen = |point: Point| point.map(|it| it * scale);
    let mut figure = Figure::new("What is marked in this frame", [width, size[1] as f32 * scale]);
    for (index, &Marked { name, rect, mask, prompt, is_chosen }) in entities.iter().enumerate() {
        let (colour, silhouette) = (role_colour(index), mask.and_then(Silhouette::of));
        if let Some(path) = silhouette.as_ref().map(outline::silhouette) {
            figure.add(format_args!(
                r#"<path class="mask" d="{path}" transform="scale({scale})" fill="{colour}" fill-opacity=".55"/>"#
            ));
        }
        if let Some(rect) = rect {
            let (line, dashes) = (if is_chosen { 3 } else { 2 }, if prompt.is_some() { "none" } else { "6 4" });
            let more =
                format!(r#"class="box" rx="3" stroke="{colour}" stroke-width="{line}" stroke-dasharray="{dashes}""#);
            figure.rect(
                on_screen([rect.left, rect.top]),
                on_screen(rect.size()),
                colour,
                if is_chosen { 0.25 } else { 0.08 },
                &more,
            );
        }
        if let Some(rect) = rect.or(silhouette.map(|it| it.rect())) {
            let [x, y] = on_screen([rect.left, rect.top]);
            figure.text([x.max(0.0) + 4.0, y.max(0.0) + 14.0], &[BOLD, HALO], &shortened(name, 150.0));
        }
        for (sign, clicks) in prompt.into_iter().flat_map(|it| [("+", &it.inside), ("−", &it.outside)]) {
            for [x, y] in clicks.iter().copied().map(on_screen) {
                figure.dot([x, y], 8.0, colour, r##"stroke="#10151d""##);
                figure.text([x, y + 4.0], &[MIDDLE, BOLD, r##"fill="#10151d""##], sign);
            }
        }
    }
    figure
}
