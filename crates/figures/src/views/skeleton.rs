//! Skeletons, and the hyperedges over their joints.

use hypergrasp_tracks::anatomy::Family;
use hypergrasp_tracks::geometry::Point;
use hypergrasp_tracks::layout::Layout;
use hypergrasp_tracks::{Recording, Rect, Track};

use super::clip::GROUND;
use crate::outline::soft_hull;
use crate::roles::role_colour;
use crate::svg::{BOLD, END, FAINT, Figure, INK, number, shortened};

/// The extent of a long recording is taken from about this many of each track's frames.
const FRAMES_MEASURED: usize = 200;
/// Where a family has a hyperedge for every joint.
const HYPEREDGES_DRAWN: usize = 5;

/// A recording as seen from its camera.
pub(super) struct View<'a> {
    recording: &'a Recording,
    layout: Layout,
    is_3d: bool,
}

impl<'a> View<'a> {
    pub fn of(recording: &'a Recording) -> Option<Self> {
        recording.body().map(|body| Self { recording, layout: body.layout, is_3d: body.is_3d })
    }

    /// In space y goes up, and in a picture down.
    fn joints(&self, track: &Track, entry: usize) -> Vec<Option<Point>> {
        (0..self.layout.joints.len())
            .map(|joint| track.joint(entry, joint).map(|[x, y, _]| [x, if self.is_3d { -y } else { y }]))
            .collect()
    }

    /// The same joints in the order of another layout, which names none that this one lacks.
    fn as_in(&self, layout: &Layout, joints: &[Option<Point>]) -> Vec<Option<Point>> {
        layout.joints.iter().map(|name| joints[self.layout.index_of(name)?]).collect()
    }

    /// Everyone in that frame. `anatomy` is the model's layout, and the hyperedges to draw.
    pub fn draw(&self, figure: &mut Figure, frame: u32, anatomy: Option<(&Layout, &Family)>) {
        let (size, Recording { width, tracks, .. }) = ([figure.width, figure.height], self.recording);
        let sampled = |track: &'a Track| {
            (0..track.frames.len())
                .step_by(track.frames.len() / FRAMES_MEASURED + 1)
                .flat_map(|entry| self.joints(track, entry))
        };
        // Joints in a picture of known size lie over its video.
        let scale = size[0] / *width as f32;
        let fit = (self.is_3d || *width == 0).then(|| fitting(tracks.iter().flat_map(sampled).flatten(), size));
        for (track, entry) in tracks.iter().filter_map(|track| Some((track, track.index_of(frame)?))) {
            let place = |it: Option<Point>| {
                Some(fit.as_ref().map_or(it?.map(|it| it * scale), |fit| fit(it.unwrap_or_default())))
            };
            let joints = Vec::from_iter(self.joints(track, entry).into_iter().map(place));
            if let Some((layout, family)) = anatomy {
                let joints = self.as_in(layout, &joints);
                family
                    .hyperedges
                    .iter()
                    .enumerate()
                    .for_each(|(index, members)| hull(figure, &joints, members, index, [size[1] / 30.0, 0.25]));
            }
            stick_figure(figure, &self.layout, &joints, "#fff");
        }
    }

    /// A panel for each hypergraph, on that person's pose in that frame.
    pub fn families(
        &self,
        layout: &Layout,
        families: &[Family],
        person: &Track,
        [frame, block]: [usize; 2],
        width: f32,
    ) -> Figure {
        let entry = person.frames.partition_point(|&it| (it as usize) < frame).min(person.frames.len() - 1);
        let (joints, each) = (
            self.as_in(layout, &self.joints(person, entry)),
            if width < 480.0 { width } else { (width - 24.0) / 3.0 }.floor(),
        );
        let fit = fitting(joints.iter().flatten().copied(), [each, 250.0]);
        let joints = Vec::from_iter(joints.iter().map(|it| it.map(&fit).map(|[x, y]| [x, y + 22.0])));
        let panel = |Family { name, hyperedges, weights }: &Family| {
            let (mut figure, weights) = (
                Figure::new(name, [each, 286.0 + 18.0 * HYPEREDGES_DRAWN as f32]),
                &weights[block.min(weights.len() - 1)],
            );
            figure.text([0.0, 14.0], &[BOLD], &format!("{name}: {} hyperedges", hyperedges.len()));
            figure.rect([0.0, 22.0], [each, 250.0], GROUND, 1.0, r#"rx="6""#);
            let mut order = Vec::from_iter(0..hyperedges.len());
            order.sort_by(|&a, &b| weights[b].abs().total_cmp(&weights[a].abs()));
            for (rank, &index) in order.iter().take(HYPEREDGES_DRAWN).enumerate() {
                let (colour, y) =
                    (if hyperedges.len() <= HYPEREDGES_DRAWN { index } else { rank }, 290.0 + 18.0 * rank as f32);
                hull(
                    &mut figure,
                    &joints,
                    &hyperedges[index],
                    colour,
                    [8.0, 0.08 + 0.4 * (weights[index] / weights[order[0]]).abs().min(1.0)],
                );
                let names =
                    Vec::from_iter(hyperedges[index].iter().map(|&joint| layout.joints[joint].as_str())).join(", ");
                figure.dot([5.0, y - 4.0], 5.0, role_colour(colour), "");
                figure.text([14.0, y], &[FAINT], &shortened(&names, each - 52.0));
                figure.text(
                    [each - 2.0, y],
                    &[END, r#"class="weight""#, &format!(r#"fill="{INK}""#)],
                    &number(weights[index]),
                );
            }
            stick_figure(&mut figure, layout, &joints, "#fff");
            figure
        };
        let mut figure =
            Figure::row("The skeleton's three hypergraphs", &Vec::from_iter(families.iter().map(panel)), width);
        let key = "A weight is how much a joint takes from all the members of that hyperedge, as the first stream has learned it. The strongest are drawn.";
        figure.height = figure.paragraph([0.0, figure.height + 12.0], width, &[FAINT], key) - 8.0;
        figure
    }
}

/// Brings these points into a picture of that size, with a margin.
fn fitting<Points: Iterator<Item = Point>>(points: Points, size: Point) -> impl Fn(Point) -> Point + use<Points> {
    let extent = points
        .map(|point| Rect::around(point, [0.0; 2]))
        .reduce(|all, next| all.union(&next))
        .unwrap_or([0.0; 4].into());
    let scale = 0.86 * (size[0] / extent.size()[0].max(1e-6)).min(size[1] / extent.size()[1].max(1e-6));
    move |point| [0, 1].map(|axis| size[axis] / 2.0 + scale * (point[axis] - extent.centre()[axis]))
}

fn hull(figure: &mut Figure, joints: &[Option<Point>], members: &[usize], colour: usize, [radius, opacity]: [f32; 2]) {
    let (centres, colour) = (Vec::from_iter(members.iter().filter_map(|&joint| joints[joint])), role_colour(colour));
    if !centres.is_empty() {
        figure.add(format_args!(
            r#"<path class="hyperedge" d="{}" fill="{colour}" fill-opacity="{opacity:.2}" stroke="{colour}"/>"#,
            soft_hull(&centres, radius)
        ));
    }
}

fn stick_figure(figure: &mut Figure, layout: &Layout, joints: &[Option<Point>], colour: &str) {
    for (from, to) in layout.bones.iter().filter_map(|&[child, parent]| joints[child].zip(joints[parent])) {
        figure.line(from, to, colour, [2.0, 0.85], r#"class="bone""#);
    }
    joints.iter().flatten().for_each(|&joint| figure.dot(joint, 2.8, colour, ""));
}
