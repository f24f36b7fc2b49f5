//! SVG paths around masks and points.

use std::fmt::Write;

use hypergrasp_tracks::geometry::{Point, minus};
use hypergrasp_tracks::silhouette::{Silhouette, Span};

/// Exactly the mask's pixels, as strips of spans that touch from column to column.
pub fn silhouette(silhouette: &Silhouette) -> String {
    let (mut open, mut closed) = (Vec::<Vec<Span>>::new(), Vec::new());
    for &span in silhouette.spans() {
        let last = |strip: &Vec<Span>| strip[strip.len() - 1];
        closed.extend(open.extract_if(.., |strip| last(strip).x + 1 < span.x));
        let continues = |it: Span| it.x + 1 == span.x && it.top < span.bottom && span.top < it.bottom;
        match open.iter_mut().find(|strip| continues(last(strip))) {
            Some(strip) => strip.push(span),
            None => open.push(vec![span]),
        }
    }
    let mut path = String::new();
    for strip in closed.iter().chain(&open) {
        let _ = write!(path, "M{} {}", strip[0].x, strip[0].top);
        for level in strip.chunk_by(|a, b| a.top == b.top) {
            let _ = write!(path, "V{}h{}", level[0].top, level.len());
        }
        for level in strip.chunk_by(|a, b| a.bottom == b.bottom).rev() {
            let _ = write!(path, "V{}h-{}", level[0].bottom, level.len());
        }
        path.push('z');
    }
    path
}

/// The convex hull of circles around the centres.
pub fn soft_hull(centres: &[Point], radius: f32) -> String {
    let angles = (0..32).map(|step| step as f32 / 32.0 * std::f32::consts::TAU);
    let around =
        |&[x, y]: &Point| angles.clone().map(move |angle| [x + radius * angle.cos(), y + radius * angle.sin()]);
    let mut points: Vec<_> = centres.iter().flat_map(around).collect();
    points.sort_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
    let corners = half_hull(points.iter()).into_iter().chain(half_hull(points.iter().rev()));
    format!("M{}z", corners.map(|[x, y]| format!("{x:.1} {y:.1} ")).collect::<String>())
}

/// Andrew's monotone chain, without its last corner.
fn half_hull<'a>(sorted: impl Iterator<Item = &'a Point>) -> Vec<Point> {
    let mut hull: Vec<Point> = Vec::new();
    for &point in sorted {
        while let [.., before, corner] = hull[..] {
            let (a, b) = (minus(corner, before), minus(point, before));
            if a[0] * b[1] > a[1] * b[0] {
                break;
            }
            hull.pop();
        }
        hull.push(point);
    }
    hull.pop();
    hull
}
