//! One frame: its entities, and the hyperedges that join them.

use hypergrasp_tracks::anatomy::Anatomy;
use hypergrasp_tracks::geometry::Point;
use hypergrasp_tracks::{Edits, Recording, Rect, Track};

use super::Views;
use super::skeleton::View;
use crate::outline;
use crate::roles::{BADGE, role_colour};
use crate::svg::{BOLD, Figure, HALO, LETTER_WIDTH, MIDDLE, shortened};

/// More than this many overlap into a blur.
pub const DRAWN_HYPEREDGES: usize = 3;
pub(super) const GROUND: &str = "#10151d";
const NO_ROLE: &str = "#8b95a3";
const IN_FOCUS: &str = "#c4a8ff";

pub struct Stage<'a> {
    pub recording: &'a Recording,
    pub frame: u32,
    /// While something is dragged they are ahead of the explanation's.
    pub edits: &'a Edits,
    /// The track whose path is drawn, with handles.
    pub followed: Option<&'a str>,
    /// Without a ground it can lie over a video.
    pub has_ground: bool,
}

impl Stage<'_> {
    pub fn aspect(&self) -> f32 {
        self.recording.aspect()
    }

    fn rect_at(&self, track: &Track, frame: u32) -> Option<Rect> {
        Some(track.boxes[track.index_of(frame)?].moved(self.edits.offset(&track.id, frame)))
    }

    /// With no model: each track outlined and named.
    pub fn named(&self, width: f32) -> Figure {
        let (mut figure, scale) = (self.draw(None, width), width / self.recording.width as f32);
        let mut taken = Vec::new();
        for (number, track) in self.recording.tracks.iter().enumerate().filter(|_| !self.recording.is_skeleton()) {
            let Some(rect) = self.rect_at(track, self.frame) else { continue };
            let (corner, name) = ([rect.left * scale, rect.top * scale], shortened(&track.category, width / 2.0));
            let outline = format!(r#"stroke="{}" stroke-width="2""#, role_colour(number));
            figure.rect(corner, rect.size().map(|it| it * scale), GROUND, 0.0, &outline);
            figure.text(
                free_place(rect.centre().map(|it| it * scale), &name, width, &mut taken),
                &[MIDDLE, BOLD, HALO],
                &name,
            );
        }
        figure
    }

    pub fn draw(&self, views: Option<&Views>, width: f32) -> Figure {
        let scale = width / self.recording.width as f32;
        let mut figure =
            Figure::new(&format!("Entities and hyperedges at frame {}", self.frame), [width, width / self.aspect()]);
        if self.has_ground {
            figure.rect([0.0; 2], [figure.width, figure.height], GROUND, 1.0, r#"rx="6""#);
        }
        if let Some(view) = View::of(self.recording).filter(|_| self.recording.is_skeleton()) {
            let anatomy = match views.and_then(|it| it.explanation.anatomy.as_ref()) {
                Some(Anatomy::Skeleton { layout, families }) => Some((layout, &families[0])),
                _ => None,
            };
            view.draw(&mut figure, self.frame, anatomy);
            return figure;
        }
        let shown =
            self.recording.tracks.iter().enumerate().filter(|(_, track)| !self.edits.hidden.contains(&track.id));
        let mut shown: Vec<_> =
            shown.filter_map(|(number, track)| Some((number, track, self.rect_at(track, self.frame)?))).collect();
        // Small things go on top.
        shown.sort_by(|a, b| b.2.area().total_cmp(&a.2.area()));
        let role_of = |track: &Track| views?.explanation.role_of(&track.id);
        let on_screen = |rect: Rect| rect.centre().map(|it| it * scale);

        for &(number, track, rect) in &shown {
            let (colour, data) =
                (role_of(track).map_or(NO_ROLE, role_colour), format!(r#"class="entity" data-track="{number}""#));
            match track.index_of(self.frame).and_then(|index| track.silhouette(index)) {
                Some(mask) => {
                    let [x, y] = self.edits.offset(&track.id, self.frame);
                    let path = outline::silhouette(&mask);
                    figure.add(format_args!(r#"<path {data} d="{path}" transform="scale({scale}) translate({x} {y})" fill="{colour}" fill-opacity=".62"/>"#));
                }
                None => {
                    let more = format!(r#"{data} rx="3" stroke="{colour}" stroke-width="1.5""#);
                    figure.rect(
                        [rect.left * scale, rect.top * scale],
                        rect.size().map(|it| it * scale),
                        colour,
                        0.3,
                        &more,
                    );
                }
            }
        }
        let Some(views) = views else { return figure };
        let centre_of = |role: usize| shown.iter().find(|it| role_of(it.1) == Some(role)).map(|it| on_screen(it.2));
        figure.add(format_args!(r#"<g pointer-events="none">"#));
        draw_hulls(&mut figure, views, centre_of);
        figure.add(format_args!("</g>"));

        if let Some(&(number, track, _)) = shown.iter().find(|it| Some(it.1.id.as_str()) == self.followed) {
            let frames = views.explanation.steps.iter().map(|step| step.frame);
            let path: Vec<_> =
                frames.filter_map(|frame| Some((frame, on_screen(self.rect_at(track, frame)?)))).collect();
            path.array_windows().for_each(|[from, to]| figure.line(from.1, to.1, "#fff", [1.5, 0.8], ""));
            for (frame, place) in path {
                // The clear stroke makes it large enough for a finger.
                let more = r##"stroke="#fff" stroke-opacity="0" stroke-width="14""##;
                figure.dot(
                    place,
                    3.5,
                    "#fff",
                    &format!(r#"class="handle" data-grip="" data-track="{number}" data-frame="{frame}" {more}"#),
                );
            }
        }
        let badges = shown.iter().filter(|it| role_of(it.1).is_some()).map(|it| on_screen(it.2));
        let mut taken = Vec::from_iter(badges.map(|[x, y]| ([x, y + 4.0], BADGE / 2.0)));
        for (number, track, rect, role) in
            shown.iter().filter_map(|&(number, track, rect)| Some((number, track, rect, role_of(track)?)))
        {
            figure.add(format_args!(r#"<g class="node" data-grip="" data-track="{number}">"#));
            figure.badge(on_screen(rect), views.explanation, role);
            if width > 280.0 {
                let name = shortened(&track.category, 150.0);
                figure.text(free_place(on_screen(rect), &name, width, &mut taken), &[MIDDLE, BOLD, HALO], &name);
            }
            figure.add(format_args!("</g>"));
        }
        figure
    }
}

fn draw_hulls(figure: &mut Figure, views: &Views, centre_of: impl Fn(usize) -> Option<Point>) {
    let (strength, in_focus) = (views.strength(), views.hyperedge().map(|(_, edge)| edge.members));
    let mut edges: Vec<_> =
        views.step().into_iter().flat_map(|step| &step.hyperedges).filter(|it| it.weights.is_some()).collect();
    edges.sort_by(|a, b| {
        (Some(b.members) == in_focus).cmp(&(Some(a.members) == in_focus)).then(strength(b).total_cmp(&strength(a)))
    });
    let unit = (figure.width / 100.0).clamp(4.0, 7.0);
    for (rank, edge) in edges.into_iter().take(DRAWN_HYPEREDGES).enumerate().rev() {
        // Between steps a member may be out of view.
        let Some(centres) = edge.members.iter().map(&centre_of).collect::<Option<Vec<_>>>() else { continue };
        let (weight, colour) = (strength(edge), if Some(edge.members) == in_focus { IN_FOCUS } else { "#fff" });
        figure.add(format_args!(
            r#"<path class="hyperedge" d="{}" fill="{colour}" fill-opacity="{:.2}" stroke="{colour}" stroke-opacity="{:.2}" stroke-width="{:.1}"/>"#,
            outline::soft_hull(&centres, (3.5 + rank as f32) * unit),
            if rank == 0 { 0.16 + 0.16 * weight } else { 0.02 + 0.06 * weight },
            if rank == 0 { 1.0 } else { 0.35 + 0.45 * weight },
            if rank == 0 { 2.0 + weight } else { 1.0 + 1.5 * weight },
        ));
    }
}

/// Above the node, or else further down, inside the picture and clear of the earlier labels.
fn free_place([x, y]: Point, text: &str, width: f32, taken: &mut Vec<(Point, f32)>) -> Point {
    let half = LETTER_WIDTH * (text.chars().count() + 1) as f32 / 2.0;
    let x = x.max(half + 2.0).min(width - half - 2.0);
    let is_free = |y: &f32| {
        *y > 12.0
            && taken.iter().all(|(other, reach)| (other[0] - x).abs() > half + reach || (other[1] - y).abs() > 13.0)
    };
    let y = [-14.0, 23.0, 37.0, -28.0].into_iter().map(|down| y + down).find(is_free).unwrap_or(y + 23.0);
    taken.push(([x, y], half));
    [x, y]
}
