//! Shapes as unions of convex polygons, and their masks.

use hypergrasp_tracks::geometry::Point;
use hypergrasp_tracks::silhouette::Span;
use hypergrasp_tracks::{Mask, Rect};

pub type Polygon = Vec<Point>;

pub fn ellipse([x, y]: Point, [across, down]: Point) -> Polygon {
    let angles = (0..28).map(|corner| corner as f32 / 28.0 * std::f32::consts::TAU);
    angles.map(|angle| [x + across * angle.cos(), y + down * angle.sin()]).collect()
}

/// Upright about x = 0; each end is its y and its half width.
pub fn trapezium([top, top_half]: Point, [bottom, bottom_half]: Point) -> Polygon {
    vec![[-top_half, top], [top_half, top], [bottom_half, bottom], [-bottom_half, bottom]]
}

/// A stroke with round ends.
pub fn stroke(from: Point, to: Point, radius: f32) -> Polygon {
    let heading = (to[1] - from[1]).atan2(to[0] - from[0]);
    let cap = |[x, y]: Point, facing: f32| {
        let angles = (-4..=4).map(move |step| facing + step as f32 * std::f32::consts::FRAC_PI_8);
        angles.map(move |angle| [x + radius * angle.cos(), y + radius * angle.sin()])
    };
    cap(to, heading).chain(cap(from, heading + std::f32::consts::PI)).collect()
}

/// The pixels whose centres the polygons cover, and their box; `None` if that is none of the picture.
pub fn rasterise(polygons: &[Polygon], width: u32, height: u32) -> Option<(Mask, Rect)> {
    let mut spans = Vec::new();
    for polygon in polygons {
        let (left, right) = extent(polygon.iter().map(|corner| corner[0]));
        for x in left.round() as u32..(right.round() as u32).min(width) {
            let centre = x as f32 + 0.5;
            let edges = polygon.iter().zip(polygon.iter().cycle().skip(1));
            let crossings = edges.filter(|(a, b)| (a[0] <= centre) != (b[0] <= centre));
            let (top, bottom) = extent(crossings.map(|(a, b)| a[1] + (b[1] - a[1]) * (centre - a[0]) / (b[0] - a[0])));
            let (top, bottom) = (top.round() as u32, (bottom.round() as u32).min(height));
            if top < bottom {
                spans.push(Span { x, top, bottom });
            }
        }
    }
    let boxes = spans.iter().map(|it| Rect::from([it.x, it.top, it.x + 1, it.bottom].map(|side| side as f32)));
    let rect = boxes.reduce(|all, next| all.union(&next))?;
    Some((Mask::from_spans(width, height, spans), rect))
}

fn extent(values: impl Iterator<Item = f32>) -> (f32, f32) {
    values.fold((f32::MAX, f32::MIN), |(low, high), value| (low.min(value), high.max(value)))
}
