//! One frame: its entities, and the hyperedges that join them.

use hypergrasp_tracks::geometry::{Point, norm};
use hypergrasp_tracks::{Prediction, Recording, Schema, Track};

use crate::outline;
use crate::svg::{PALETTE, escape, shortened, text};

/// More than this many overlap into a blur.
pub const DRAWN_HYPEREDGES: usize = 3;
const NO_ROLE: &str = "#8b95a3";

pub fn role_colour(schema: &Schema, role: &str) -> &'static str {
    schema.role_index(role).map_or(NO_ROLE, |index| PALETTE[index % PALETTE.len()])
}

/// By rank within a step. They are meant for the dark ground that [`scene`] is drawn on.
pub fn hyperedge_colour(rank: usize) -> &'static str {
    ["#ffffff", "#ffe08a", "#c3b4ff"][rank % DRAWN_HYPEREDGES]
}

/// The tracks at `frame`, with the most important hyperedges of `step`. It has no background, so it can lie over a video.
pub fn scene(recording: &Recording, frame: u32, explained: Option<(&Schema, &Prediction, usize)>) -> String {
    let unit = norm(recording.size()) / 100.0;
    let mut visible: Vec<_> = recording.tracks.iter().filter_map(|it| Some((it, it.index_of(frame)?))).collect();
    // Small things go on top.
    visible.sort_by(|a, b| b.0.boxes[b.1].area().total_cmp(&a.0.boxes[a.1].area()));
    let role_of = |track: &Track| {
        let (schema, prediction, _) = explained?;
        let role = &prediction.cast.iter().find(|casting| casting.track == track.id)?.role;
        Some((role, role_colour(schema, role)))
    };

    let (mut shapes, mut hulls, mut nodes, mut label_places) =
        (String::new(), String::new(), String::new(), Vec::new());
    for &(track, index) in &visible {
        let (rect, colour) = (track.boxes[index], role_of(track).map_or(NO_ROLE, |(_, colour)| colour));
        shapes += &match track.silhouette(index) {
            Some(mask) => format!(
                r#"<path class="entity" d="{}" fill="{colour}" fill-opacity=".62"/>"#,
                outline::silhouette(&mask)
            ),
            None => format!(
                r#"<rect class="entity" x="{}" y="{}" width="{}" height="{}" fill="{colour}" fill-opacity=".3" stroke="{colour}" stroke-width="{:.2}"/>"#,
                rect.left,
                rect.top,
                rect.size()[0],
                rect.size()[1],
                0.25 * unit
            ),
        };
        if role_of(track).is_some() {
            let [x, y] = rect.centre();
            nodes += &format!(r#"<circle cx="{x}" cy="{y}" r="{:.2}" fill="{colour}"/>"#, 0.8 * unit);
            let place = free_place([x, y - 1.5 * unit], unit, &mut label_places);
            nodes += &text(place, "middle", r##"fill="#fff""##, &shortened(&track.category, 24));
        }
    }
    if let Some((_, prediction, step)) = explained {
        let centre_of =
            |id: &String| visible.iter().find(|it| it.0.id == *id).map(|(track, index)| track.boxes[*index].centre());
        let here = prediction.hyperedges.iter().filter(|edge| edge.step == step);
        for (rank, edge) in here.take(DRAWN_HYPEREDGES).enumerate() {
            // Between steps a member may be out of view.
            let Some(centres) = edge.tracks.iter().map(centre_of).collect::<Option<Vec<_>>>() else { continue };
            // As in section 3.5, importance is shown relative to the clip's highest.
            let weight = edge.importance / prediction.hyperedges[0].importance;
            hulls += &format!(
                r#"<path class="hyperedge" d="{}" fill="{colour}" fill-opacity="{:.2}" stroke="{colour}" stroke-opacity="{:.2}" stroke-width="{:.2}"><title>{}</title></path>"#,
                outline::soft_hull(&centres, (2.0 + 1.0 * rank as f32) * unit),
                0.03 + 0.11 * weight,
                0.7 + 0.3 * weight,
                (0.16 + 0.22 * weight) * unit,
                escape(&edge.roles.join(" + ")),
                colour = hyperedge_colour(rank),
            );
        }
    }
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} {}" role="img" aria-label="Entities and hyperedges at frame {frame}">{shapes}{hulls}<g font-size="{:.1}" font-weight="600" stroke="#10151d" stroke-width="{:.2}" stroke-linejoin="round" paint-order="stroke">{nodes}</g></svg>"##,
        recording.width,
        recording.height,
        1.8 * unit,
        0.4 * unit,
    )
}

/// Moves a label down until it is inside the picture and clear of the earlier ones.
fn free_place([x, y]: Point, unit: f32, taken: &mut Vec<Point>) -> Point {
    let mut place = [x, y.max(2.0 * unit)];
    while taken.iter().any(|other| (other[0] - x).abs() < 8.0 * unit && (other[1] - place[1]).abs() < 2.0 * unit) {
        place[1] += 2.1 * unit;
    }
    taken.push(place);
    place
}
