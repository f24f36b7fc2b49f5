//! A decoded mask, and exact distances between masks without visiting their pixels.

use crate::{Mask, Rect};

/// The pixels `top..bottom` of column `x`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Span {
    pub x: u32,
    pub top: u32,
    pub bottom: u32,
}

impl Span {
    /// The box through the span's pixel centres, so that a gap between boxes is a distance between pixels.
    fn pixel_centres(&self) -> Rect {
        [self.x, self.top, self.x, self.bottom - 1].map(|value| value as f32).into()
    }
}

const BRANCHING: usize = 4;

#[derive(Debug, Clone)]
pub struct Silhouette {
    spans: Vec<Span>,
    /// Level 0 bounds each span; each later level bounds `BRANCHING` neighbours of the one before; the last is one box.
    bounds: Vec<Vec<Rect>>,
}

/// A level, and an index in it.
type Branch = (usize, usize);

impl Silhouette {
    /// `None` for a mask with no pixel.
    pub fn of(mask: &Mask) -> Option<Self> {
        let height = mask.height();
        let mut spans = Vec::new();
        let mut pixel = 0;
        for (index, run) in mask.runs().into_iter().enumerate() {
            let end = pixel + run;
            while index % 2 == 1 && pixel < end {
                let (x, top) = (pixel / height, pixel % height);
                let bottom = height.min(top + end - pixel);
                spans.push(Span { x, top, bottom });
                pixel += bottom - top;
            }
            pixel = end;
        }
        let mut bounds = vec![spans.iter().map(Span::pixel_centres).collect::<Vec<_>>()];
        while let Some(level) = bounds.last().filter(|level| level.len() > 1) {
            let enclose = |group: &[Rect]| group.iter().fold(group[0], |all, rect| all.union(rect));
            bounds.push(level.chunks(BRANCHING).map(enclose).collect());
        }
        (!spans.is_empty()).then_some(Self { spans, bounds })
    }

    /// Its box and its distances move; its spans stay where the mask has them.
    pub(crate) fn moved(mut self, pixels: [f32; 2]) -> Self {
        if pixels != [0.0; 2] {
            self.bounds.iter_mut().flatten().for_each(|rect| *rect = rect.moved(pixels));
        }
        self
    }

    /// By column, then from the top.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// The tight box around its pixels.
    pub fn rect(&self) -> Rect {
        let centres = self.bounds[self.bounds.len() - 1][0];
        Rect { right: centres.right + 1.0, bottom: centres.bottom + 1.0, ..centres }
    }

    pub fn area(&self) -> f32 {
        self.spans.iter().map(|span| span.bottom - span.top).sum::<u32>() as f32
    }

    pub fn shared_area(&self, other: &Self) -> f32 {
        let (mut mine, mut theirs, mut shared) = (0, 0, 0);
        while let (Some(a), Some(b)) = (self.spans.get(mine), other.spans.get(theirs)) {
            if a.x == b.x {
                shared += a.bottom.min(b.bottom).saturating_sub(a.top.max(b.top));
            }
            *(if (a.x, a.bottom) < (b.x, b.bottom) { &mut mine } else { &mut theirs }) += 1;
        }
        shared as f32
    }

    /// The least distance from a pixel of one mask to a pixel of the other (δ of section 3.3, in pixels).
    pub fn distance(&self, other: &Self) -> f32 {
        self.search((self.bounds.len() - 1, 0), other, (other.bounds.len() - 1, 0), f32::INFINITY)
    }

    /// Branch and bound: opens the larger branch, nearest part first, and skips what cannot beat `best`.
    fn search(&self, mine: Branch, other: &Self, theirs: Branch, mut best: f32) -> f32 {
        if mine.0 < theirs.0 {
            return other.search(theirs, self, mine, best);
        }
        let target = &other.bounds[theirs.0][theirs.1];
        let Some(level) = mine.0.checked_sub(1) else {
            return best.min(self.bounds[0][mine.1].gap(target));
        };
        let mut parts: [_; BRANCHING] = std::array::from_fn(|offset| {
            let index = mine.1 * BRANCHING + offset;
            (self.bounds[level].get(index).map_or(f32::INFINITY, |rect| rect.gap(target)), index)
        });
        parts.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        for (gap, index) in parts {
            if gap < best {
                best = self.search((level, index), other, theirs, best);
            }
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WIDTH: u32 = 31;
    const HEIGHT: u32 = 17;

    fn random_mask(rng: &mut fastrand::Rng) -> (Silhouette, Vec<(i32, i32)>) {
        let (mut runs, mut pixels, mut next) = (Vec::new(), Vec::new(), 0);
        while next < WIDTH * HEIGHT {
            let filled = runs.len() % 2 == 1;
            let longest = if filled { [2, 25][rng.usize(..2)] } else { 200 };
            let run = rng.u32(1..=longest).min(WIDTH * HEIGHT - next);
            pixels.extend((next..next + run).filter(|_| filled).map(|k| ((k / HEIGHT) as i32, (k % HEIGHT) as i32)));
            runs.push(run);
            next += run;
        }
        (Silhouette::of(&Mask::from_runs(WIDTH, HEIGHT, &runs)).unwrap(), pixels)
    }

    #[test]
    fn agrees_with_visiting_every_pixel() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let ((a, a_pixels), (b, b_pixels)) = (random_mask(&mut rng), random_mask(&mut rng));
            let squares =
                a_pixels.iter().flat_map(|p| b_pixels.iter().map(|q| (p.0 - q.0).pow(2) + (p.1 - q.1).pow(2)));
            assert_eq!(a.distance(&b), (squares.clone().min().unwrap() as f32).sqrt());
            assert_eq!(a.shared_area(&b), squares.filter(|&square| square == 0).count() as f32);
            assert_eq!(a.area(), a_pixels.len() as f32);
        }
    }

    #[test]
    fn an_empty_mask_has_no_silhouette() {
        assert!(Silhouette::of(&Mask::from_runs(4, 3, &[12])).is_none());
    }
}
