//! What things look like. Lengths are in hands, y points down, and a prop stands on its origin.

use fastrand::Rng;
use hypergrasp_tracks::geometry::Point;

use crate::between;
use crate::shape::{Polygon, ellipse, stroke, trapezium};

#[derive(Clone)]
pub struct Prop {
    pub category: &'static str,
    pub polygons: Vec<Polygon>,
    pub height: f32,
    /// Where a hand that comes from the left holds it.
    pub grip: Point,
}

pub const FOODS: &[&str] = &["tomato", "loaf", "apple"];
pub const VESSELS: &[&str] = &["mug", "bowl", "pot", "jar"];
pub const PORTABLE: &[&str] = &["mug", "bowl", "jar", "apple", "tomato", "loaf", "bottle"];
pub const TOOLS: &[&str] = &["knife", "spoon", "sponge", "kettle"];

/// One of `categories`, in a random size.
pub fn pick(categories: &[&'static str], rng: &mut Rng) -> Prop {
    let category = categories[rng.usize(..categories.len())];
    let (polygons, grip) = match category {
        "tomato" => (vec![ellipse([0.0, -0.38], [0.46, 0.38])], [-0.4, -0.45]),
        "apple" => (vec![ellipse([0.0, -0.4], [0.42, 0.4]), stroke([0.0, -0.75], [0.08, -0.95], 0.04)], [-0.38, -0.45]),
        "loaf" => (vec![stroke([-0.55, -0.36], [0.55, -0.36], 0.36)], [-0.8, -0.45]),
        "mug" => (
            vec![
                trapezium([-1.0, 0.45], [0.0, 0.4]),
                stroke([-0.62, -0.7], [-0.62, -0.35], 0.07),
                stroke([-0.62, -0.75], [-0.4, -0.8], 0.06),
                stroke([-0.62, -0.3], [-0.4, -0.22], 0.06),
            ],
            [-0.6, -0.55],
        ),
        "bowl" => (vec![trapezium([-0.75, 0.95], [-0.3, 0.78]), trapezium([-0.3, 0.78], [0.0, 0.42])], [-0.85, -0.55]),
        "pot" => {
            (vec![trapezium([-1.1, 0.85], [0.0, 0.8]), stroke([-1.05, -0.85], [1.05, -0.85], 0.07)], [-1.0, -0.85])
        }
        "jar" => (vec![trapezium([-1.05, 0.5], [0.0, 0.5]), trapezium([-1.3, 0.36], [-1.05, 0.5])], [-0.48, -0.6]),
        "bottle" => (
            vec![
                trapezium([-1.2, 0.33], [0.0, 0.33]),
                trapezium([-1.6, 0.12], [-1.2, 0.33]),
                trapezium([-1.9, 0.12], [-1.6, 0.12]),
            ],
            [-0.32, -0.8],
        ),
        "plate" => (vec![trapezium([-0.22, 1.3], [0.0, 0.8])], [-1.25, -0.3]),
        "lid" => (vec![trapezium([-0.18, 0.45], [0.0, 0.65]), ellipse([0.0, -0.28], [0.14, 0.12])], [-0.15, -0.42]),
        "knife" => (
            vec![
                stroke([-1.2, -0.24], [-0.5, -0.24], 0.09),
                vec![[-0.5, -0.34], [1.0, -0.3], [0.6, -0.04], [-0.5, 0.0]],
            ],
            [-0.9, -0.3],
        ),
        "spoon" => (vec![stroke([-1.1, -0.14], [0.6, -0.14], 0.05), ellipse([0.75, -0.16], [0.3, 0.16])], [-0.9, -0.2]),
        "sponge" => (vec![trapezium([-0.36, 0.46], [0.0, 0.5])], [-0.1, -0.55]),
        "kettle" => (
            vec![
                trapezium([-1.3, 0.45], [0.0, 0.7]),
                ellipse([0.0, -1.3], [0.4, 0.16]),
                stroke([0.55, -0.55], [1.15, -1.2], 0.1),
                stroke([-0.4, -1.2], [-0.95, -1.05], 0.08),
                stroke([-0.95, -1.05], [-0.95, -0.45], 0.08),
            ],
            [-0.95, -0.8],
        ),
        other => unreachable!("no prop is called {other}"),
    };
    let [wider, taller] = [(); 2].map(|()| between(rng, 0.85, 1.2));
    let resize = |[x, y]: Point| [x * wider, y * taller];
    let polygons: Vec<Polygon> = polygons.into_iter().map(|it| it.into_iter().map(resize).collect()).collect();
    let height = polygons.iter().flatten().map(|corner| -corner[1]).fold(0.0, f32::max);
    Prop { category, polygons, height, grip: resize(grip) }
}

/// Its origin is between the fingers, and its wrist is towards `side`: -1 for the left, 1 for the right.
pub fn hand(side: f32) -> Prop {
    let fingers = (0..4).map(|finger| finger as f32 * 0.17 - 0.3);
    let polygons = (fingers.map(|y| stroke([0.35, y * 0.8 - 0.05], [-0.22 + 0.4 * y.abs(), y * 1.15 + 0.05], 0.075)))
        .chain([ellipse([0.42, -0.08], [0.34, 0.3]), stroke([0.5, -0.25], [0.12, -0.55], 0.085)])
        .chain([stroke([0.55, -0.1], [0.85, -0.2], 0.2)])
        .map(|polygon| polygon.into_iter().map(|[x, y]| [x * side, y]).collect());
    // The camera names the hands, since it may flip the scene.
    Prop { category: "hand", polygons: polygons.collect(), height: 1.0, grip: [0.0; 2] }
}

pub fn surface(rng: &mut Rng) -> Prop {
    let (half, depth) = (between(rng, 4.2, 5.0), between(rng, 0.4, 0.9));
    let category = ["table", "counter", "workbench"][rng.usize(..3)];
    Prop { category, polygons: vec![trapezium([0.0, half], [depth, half + 0.2])], height: 0.0, grip: [0.0; 2] }
}
