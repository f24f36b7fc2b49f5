//! Points and boxes in pixels, with the origin at the picture's top left.

use serde::{Deserialize, Serialize};

pub type Point = [f32; 2];

pub fn minus<const N: usize>(a: [f32; N], b: [f32; N]) -> [f32; N] {
    std::array::from_fn(|axis| a[axis] - b[axis])
}

pub fn norm<const N: usize>(vector: [f32; N]) -> f32 {
    vector.iter().map(|part| part * part).sum::<f32>().sqrt()
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(from = "[f32; 4]", into = "[f32; 4]")]
pub struct Rect {
    pub left: f32,
    pub top: f32,
    pub right: f32,
    pub bottom: f32,
}

impl From<[f32; 4]> for Rect {
    fn from([left, top, right, bottom]: [f32; 4]) -> Self {
        Self { left, top, right, bottom }
    }
}

impl From<Rect> for [f32; 4] {
    fn from(rect: Rect) -> Self {
        [rect.left, rect.top, rect.right, rect.bottom]
    }
}

impl Rect {
    pub fn around([x, y]: Point, [width, height]: Point) -> Self {
        [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0].into()
    }

    pub fn size(&self) -> Point {
        [self.right - self.left, self.bottom - self.top]
    }

    pub fn area(&self) -> f32 {
        let [width, height] = self.size();
        width * height
    }

    pub fn centre(&self) -> Point {
        [(self.left + self.right) / 2.0, (self.top + self.bottom) / 2.0]
    }

    /// The shortest distance between the two boxes: zero when they touch or overlap.
    pub fn gap(&self, other: &Self) -> f32 {
        norm(self.separation(other).map(|apart| apart.max(0.0)))
    }

    pub fn shared_area(&self, other: &Self) -> f32 {
        self.separation(other).map(|apart| apart.min(0.0)).iter().product()
    }

    /// Intersection over union.
    pub fn overlap(&self, other: &Self) -> f32 {
        let shared = self.shared_area(other);
        shared / (self.area() + other.area() - shared).max(f32::MIN_POSITIVE)
    }

    /// The box that is `share` of the way from this one to the other.
    pub fn towards(&self, other: &Self, share: f32) -> Self {
        let [from, to] = [*self, *other].map(<[f32; 4]>::from);
        std::array::from_fn(|side| from[side] + (to[side] - from[side]) * share).into()
    }

    pub fn moved(&self, [x, y]: Point) -> Self {
        [self.left + x, self.top + y, self.right + x, self.bottom + y].into()
    }

    pub fn mirrored(&self, picture_width: f32) -> Self {
        Self { left: picture_width - self.right, right: picture_width - self.left, ..*self }
    }

    pub fn union(&self, other: &Self) -> Self {
        [self.left.min(other.left), self.top.min(other.top), self.right.max(other.right), self.bottom.max(other.bottom)]
            .into()
    }

    /// The space between the boxes along each axis; negative where they overlap.
    fn separation(&self, other: &Self) -> Point {
        [
            self.left.max(other.left) - self.right.min(other.right),
            self.top.max(other.top) - self.bottom.min(other.bottom),
        ]
    }
}
