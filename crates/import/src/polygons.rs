//! Polygons to masks. A pixel is inside if its centre is.

use hypergrasp_tracks::Mask;
use hypergrasp_tracks::geometry::Point;
use hypergrasp_tracks::silhouette::Span;

/// All the rings together, by the even-odd rule: one within another is a hole.
pub(crate) fn spans(rings: &[Vec<Point>], [width, height]: [u32; 2]) -> Vec<Span> {
    let first_past = |edge: f32, side: u32| ((edge - 0.5).ceil() as u32).min(side);
    let mut crossings = Vec::new();
    for ring in rings.iter().filter(|ring| ring.len() >= 3 && ring.iter().flatten().all(|it| it.abs() < 1e9)) {
        for (&[x1, y1], &[x2, y2]) in ring.iter().zip(ring.iter().cycle().skip(1)) {
            let columns = first_past(x1.min(x2), width)..first_past(x1.max(x2), width);
            crossings
                .extend(columns.map(|x| (x, first_past(y1 + (y2 - y1) * (x as f32 + 0.5 - x1) / (x2 - x1), height))));
        }
    }
    crossings.sort_unstable();
    crossings
        .as_chunks()
        .0
        .iter()
        .filter(|[a, b]| a.1 < b.1)
        .map(|&[(x, top), (_, bottom)]| Span { x, top, bottom })
        .collect()
}

pub(crate) fn union(rings: &[Vec<Point>], size: [u32; 2]) -> Mask {
    Mask::from_spans(size[0], size[1], rings.chunks(1).flat_map(|ring| spans(ring, size)).collect())
}

/// The pixels that `is_set` accepts, within a box of left, top, right and bottom.
pub(crate) fn of_pixels(
    size: [u32; 2],
    [left, top, right, bottom]: [u32; 4],
    is_set: impl Fn(u32, u32) -> bool,
) -> Mask {
    let mut spans = Vec::<Span>::new();
    for (x, y) in (left..right.min(size[0]))
        .flat_map(|x| (top..bottom.min(size[1])).map(move |y| (x, y)))
        .filter(|&(x, y)| is_set(x, y))
    {
        match spans.last_mut() {
            Some(span) if (span.x, span.bottom) == (x, y) => span.bottom += 1,
            _ => spans.push(Span { x, top: y, bottom: y + 1 }),
        }
    }
    Mask::from_spans(size[0], size[1], spans)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Against a count of crossings along the row, where `spans` goes down the column.
    #[test]
    fn random_polygons_fill_the_pixels_that_a_ray_finds_inside() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let rings = Vec::from_iter(
                (0..2).map(|_| Vec::from_iter((0..5).map(|_| [30.0 * rng.f32() - 5.0, 20.0 * rng.f32() - 5.0]))),
            );
            let is_inside = |x: u32, y: u32| {
                let ([x, y], edges) = (
                    [x as f32 + 0.5, y as f32 + 0.5],
                    rings.iter().flat_map(|it| it.iter().zip(it.iter().cycle().skip(1))),
                );
                edges
                    .filter(|(a, b)| (a[1] > y) != (b[1] > y) && x < a[0] + (b[0] - a[0]) * (y - a[1]) / (b[1] - a[1]))
                    .count()
                    % 2
                    == 1
            };
            assert_eq!(
                Mask::from_spans(19, 13, spans(&rings, [19, 13])),
                of_pixels([19, 13], [0, 0, 19, 13], is_inside)
            );
        }
    }
}
