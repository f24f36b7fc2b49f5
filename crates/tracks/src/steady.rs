//! Not in the paper: reads a box from the frames around it, since detectors shake and blink.

use crate::{Rect, Track};

/// A gap of up to this many times the reach is a missed detection. A longer one is absence, and stays so.
const LONGEST_GAP: f32 = 2.5;

impl Track {
    /// The entry nearest to `frame`, and the box there by a straight line through the entries within `reach` frames.
    ///
    /// A line, unlike a mean, does not lag where the entries lie mostly on one side.
    pub(crate) fn steadied(&self, frame: u32, reach: f32) -> Option<(usize, Rect)> {
        let away = |index: usize| (i64::from(self.frames[index]) - i64::from(frame)) as f32;
        let (nearest, reach) = match self.frames.binary_search(&frame) {
            Ok(index) if reach <= 1.0 => return Some((index, self.boxes[index])),
            Ok(index) => (index, reach),
            Err(next) if next == 0 || next == self.frames.len() => return None,
            Err(next) => {
                let (before, after) = (-away(next - 1), away(next));
                if before + after > LONGEST_GAP * reach {
                    return None;
                }
                (if before < after { next - 1 } else { next }, reach.max(before.max(after) + 1.0))
            }
        };
        let is_near = |index: &usize| away(*index).abs() < reach;
        let near = (0..nearest).rev().take_while(is_near).chain((nearest..self.frames.len()).take_while(is_near));
        let weighted = near.map(|index| (index, 1.0 - away(index).abs() / reach));
        let moment = |power| weighted.clone().map(|(index, weight)| weight * away(index).powi(power)).sum::<f32>();
        let [total, first, second] = [0, 1, 2].map(moment);
        if second == 0.0 {
            return Some((nearest, self.boxes[nearest]));
        }
        let mut sides = [0.0; 4];
        for (index, weight) in weighted {
            let share = weight * (second - first * away(index)) / (total * second - first * first);
            sides = std::array::from_fn(|side| sides[side] + share * <[f32; 4]>::from(self.boxes[index])[side]);
        }
        let rect = Rect::from(sides);
        Some((nearest, Rect::around(rect.centre(), rect.size().map(|side| side.max(0.0)))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn track(frames: &[u32], left: impl Fn(u32) -> f32) -> Track {
        let boxes = frames.iter().map(|&frame| [left(frame), 0.0, left(frame) + 10.0, 10.0].into()).collect();
        Track { frames: frames.into(), boxes, ..Track::default() }
    }

    #[test]
    fn steady_motion_is_kept_across_a_blink_but_not_across_an_absence() {
        let track = track(&[2, 3, 4, 8, 9, 30], |frame| 7.0 * frame as f32);
        for frame in [2, 3, 5, 7, 9, 30] {
            assert!((track.steadied(frame, 3.0).unwrap().1.left - 7.0 * frame as f32).abs() < 1e-3, "{frame}");
        }
        assert_eq!([1, 10, 29, 31].map(|frame| track.steadied(frame, 3.0)), [None; 4]);
        assert_eq!(track.steadied(5, 0.0), None);
    }

    #[test]
    fn a_shake_is_damped() {
        // The weights are 1, 2, 3, 2, 1 ninths.
        let track = track(&[0, 1, 2, 3, 4], |frame| if frame == 2 { 9.0 } else { 0.0 });
        assert!((track.steadied(2, 3.0).unwrap().1.left - 3.0).abs() < 1e-5);
    }
}
