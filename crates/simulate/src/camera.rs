//! Films a scene with a random camera and a tracker that sometimes loses a thing.

use fastrand::Rng;
use hypergrasp_tracks::{Recording, Track};

use crate::between;
use crate::choreography::{Performer, place};
use crate::shape::{Polygon, rasterise};

const MISS_CHANCE: f32 = 0.01;

pub fn film(performers: &[Performer], [width, height]: [u32; 2], rng: &mut Rng) -> Recording {
    let fps = [12.0, 15.0][rng.usize(..2)];
    let length = (fps * between(rng, 1.6, 3.2)) as u32;
    let pixels_per_hand = width as f32 / between(rng, 9.0, 11.5);
    let origin = [width as f32 * between(rng, 0.46, 0.54), height as f32 * between(rng, 0.78, 0.86)];
    let (roll, flipped) = (between(rng, -0.04, 0.04), rng.bool());
    let scale = [if flipped { -pixels_per_hand } else { pixels_per_hand }, pixels_per_hand];
    // Which hand leads is a matter of the person; where it appears, of the camera's side.
    let hand_names = if rng.bool() { ["left hand", "right hand"] } else { ["right hand", "left hand"] };

    let follow = |(index, Performer { prop, path }): (usize, &Performer)| {
        let category = hand_names.get(index).unwrap_or(&prop.category).to_string();
        let (mut frames, mut boxes, mut masks) = (Vec::new(), Vec::new(), Vec::new());
        for frame in 0..length {
            let pose = path(frame as f32 / (length - 1) as f32);
            let camera = [origin[0] + between(rng, -0.4, 0.4), origin[1] + between(rng, -0.4, 0.4), roll];
            let project = |&corner| {
                let [x, y] = place(pose, corner);
                place(camera, [x * scale[0], y * scale[1]])
            };
            let polygons: Vec<Polygon> = prop.polygons.iter().map(|it| it.iter().map(project).collect()).collect();
            if let Some((mask, rect)) = rasterise(&polygons, width, height).filter(|_| rng.f32() >= MISS_CHANCE) {
                frames.push(frame);
                boxes.push(rect);
                masks.push(Some(mask));
            }
        }
        Track { id: category.clone(), category, frames, boxes, masks: Some(masks), ..Track::default() }
    };
    let tracks = performers.iter().enumerate().map(follow).collect();
    Recording {
        width,
        height,
        fps: fps.into(),
        length,
        tracks,
        group: Some(crate::GROUP.into()),
        ..Recording::default()
    }
}
