//! How hands and props move in each action. Time runs from 0 to 1, and the leading hand comes from the left.

use std::f32::consts::TAU;
use std::rc::Rc;

use fastrand::Rng;
use hypergrasp_tracks::geometry::Point;

use crate::props::{self, FOODS, PORTABLE, Prop, TOOLS, VESSELS, pick};
use crate::{Action, between};

/// x and y of a prop's origin, and its clockwise turn in radians.
pub type Pose = [f32; 3];
type Path = Rc<dyn Fn(f32) -> Pose>;

pub struct Performer {
    pub prop: Prop,
    pub path: Path,
}

pub fn place([x, y, turn]: Pose, point: Point) -> Point {
    let (sin, cos) = turn.sin_cos();
    [x + point[0] * cos - point[1] * sin, y + point[0] * sin + point[1] * cos]
}

/// The leading hand, the other hand, the surface, and then the props.
pub fn stage(action: Action, rng: &mut Rng) -> Vec<Performer> {
    let (hands, mut things) = match action {
        Action::Cut | Action::Pour | Action::Stir | Action::Wipe => with_a_tool(action, rng),
        Action::Place | Action::Take => place_down(rng),
        Action::Open | Action::Close => put_the_lid_on(rng),
        Action::HandOver => hand_over(rng),
    };
    if !things.iter().any(|thing| TOOLS.contains(&thing.prop.category)) {
        // A tool lies about, so that its mere presence gives no label away.
        let side = if rng.bool() { 1.0 } else { -1.0 };
        things.push(Performer { prop: pick(TOOLS, rng), path: still([side * between(rng, 2.8, 3.2), 0.0, 0.0]) });
    }
    let hands = [-1.0, 1.0].into_iter().zip(hands).map(|(side, path)| Performer { prop: props::hand(side), path });
    let all = hands.chain([Performer { prop: props::surface(rng), path: still([0.0; 3]) }]).chain(things);
    // Taking and opening are placing and closing played backwards: only the order of the steps tells them apart.
    let backwards = matches!(action, Action::Take | Action::Open);
    all.map(|Performer { prop, path }| Performer {
        prop,
        path: if backwards { Rc::new(move |t| path(1.0 - t)) } else { path },
    })
    .collect()
}

type Scene = ([Path; 2], Vec<Performer>);

fn with_a_tool(action: Action, rng: &mut Rng) -> Scene {
    let (tool, object) = match action {
        Action::Cut => (pick(&["knife"], rng), pick(FOODS, rng)),
        Action::Pour => (pick(&["kettle", "bottle"], rng), pick(VESSELS, rng)),
        Action::Stir => (pick(&["spoon", "spoon", "knife"], rng), pick(VESSELS, rng)),
        _ => (pick(&["sponge"], rng), pick(&["plate"], rng)),
    };
    let (x, top) = (between(rng, -0.3, 1.0), -object.height);
    let (strokes, reach, phase) = (between(rng, 2.0, 4.0), between(rng, 0.7, 1.2), rng.f32() * TAU);
    let (arrival, start) = (between(rng, 0.15, 0.4), [x - between(rng, 2.0, 2.8), 0.0, 0.0]);
    let tipped = [x - 1.0 - tool.height * 0.25, top - 1.1, if tool.category == "bottle" { 1.7 } else { 0.8 }];
    let beat = move |t: f32| (t * strokes * TAU + phase).sin_cos();
    let path: Path = match action {
        Action::Cut => Rc::new(move |t| [x - 0.2 + 0.35 * reach * beat(t).0, top * (1.0 - 0.9 * t), 0.12 * beat(t).1]),
        Action::Pour => through(vec![(0.0, start), (arrival, [x - 1.9, top - 0.6, 0.15]), (arrival + 0.25, tipped)]),
        Action::Stir => Rc::new(move |t| {
            [x - 0.2 + 0.22 * reach * beat(t).0, top - 0.4 + 0.08 * beat(t).1, 1.35 + 0.12 * beat(t).0]
        }),
        _ => Rc::new(move |t| [x + 0.8 * reach * beat(t).0, top + 0.03 * beat(t).1, 0.0]),
    };
    let (tool, object) = (Performer { prop: tool, path }, Performer { prop: object, path: still([x, 0.0, 0.0]) });
    ([holding(&tool, -1.0), helping(&object, rng)], vec![object, tool])
}

fn place_down(rng: &mut Rng) -> Scene {
    let (x, landing) = (between(rng, -0.8, 1.0), between(rng, 0.5, 0.8));
    let path = through(vec![(0.0, in_the_air(x, rng)), (landing, [x, 0.0, 0.0])]);
    let object = Performer { prop: pick(PORTABLE, rng), path };
    ([letting_go(holding(&object, -1.0), landing, -1.0, rng), idling(rng)], vec![object])
}

fn put_the_lid_on(rng: &mut Rng) -> Scene {
    let (x, landing) = (between(rng, -0.5, 1.0), between(rng, 0.55, 0.85));
    let vessel = Performer { prop: pick(&["pot", "jar", "mug"], rng), path: still([x, 0.0, 0.0]) };
    let (top, start) = (-vessel.prop.height, in_the_air(x - 0.5, rng));
    let path = through(vec![(0.0, start), (landing * 0.65, [x - 0.2, top - 0.7, -0.2]), (landing, [x, top, 0.0])]);
    let lid = Performer { prop: pick(&["lid"], rng), path };
    ([letting_go(holding(&lid, -1.0), landing, -1.0, rng), helping(&vessel, rng)], vec![vessel, lid])
}

fn hand_over(rng: &mut Rng) -> Scene {
    let (meeting, x) = (between(rng, 0.35, 0.5), between(rng, -0.5, 0.5));
    let [from, at, to] =
        [x - between(rng, 1.3, 2.0), x, x + between(rng, 1.3, 2.0)].map(|x| [x, between(rng, -2.2, -1.2), 0.0]);
    let object = Performer {
        prop: pick(PORTABLE, rng),
        path: through(vec![(0.0, from), (meeting, at), (meeting + 0.15, at), (1.0, to)]),
    };
    // Taking hold is letting go, backwards in time.
    let taking = holding(&object, 1.0);
    let taking = letting_go(Rc::new(move |t| taking(1.0 - t)), 1.0 - meeting, 1.0, rng);
    ([letting_go(holding(&object, -1.0), meeting + 0.15, -1.0, rng), Rc::new(move |t| taking(1.0 - t))], vec![object])
}

fn in_the_air(x: f32, rng: &mut Rng) -> Pose {
    [x - between(rng, 0.2, 1.8), between(rng, -2.8, -1.8), between(rng, -0.3, 0.2)]
}

fn still(pose: Pose) -> Path {
    Rc::new(move |_| pose)
}

/// Eases from each pose to the next, and stays at the last.
fn through(keys: Vec<(f32, Pose)>) -> Path {
    Rc::new(move |t| match keys.windows(2).find(|pair| t < pair[1].0) {
        Some(&[(start, from), (end, to)]) => ease(from, to, (t - start) / (end - start)),
        _ => keys[keys.len() - 1].1,
    })
}

fn ease(from: Pose, to: Pose, progress: f32) -> Pose {
    let progress = progress.clamp(0.0, 1.0);
    std::array::from_fn(|axis| from[axis] + (to[axis] - from[axis]) * progress * progress * (3.0 - 2.0 * progress))
}

/// A hand on the prop, from the left (-1) or the right (1).
fn holding(thing: &Performer, side: f32) -> Path {
    let (path, [x, y]) = (thing.path.clone(), thing.prop.grip);
    Rc::new(move |t| {
        let [x, y] = place(path(t), [-side * x, y]);
        [x, y, path(t)[2] * 0.5]
    })
}

fn letting_go(path: Path, release: f32, side: f32, rng: &mut Rng) -> Path {
    let [x, y, _] = path(release);
    let away = [x + side * between(rng, 0.8, 1.8), y - between(rng, 0.0, 1.0), 0.0];
    Rc::new(move |t| ease(path(t.min(release)), away, (t - release) / (1.0 - release)))
}

/// The other hand steadies the prop, or does nothing.
fn helping(thing: &Performer, rng: &mut Rng) -> Path {
    if rng.f32() < 0.6 { holding(thing, 1.0) } else { idling(rng) }
}

fn idling(rng: &mut Rng) -> Path {
    let [from, to] = [(); 2].map(|()| [between(rng, 2.7, 3.3), between(rng, -2.4, -1.8), between(rng, -0.3, 0.3)]);
    through(vec![(0.0, from), (1.0, to)])
}
