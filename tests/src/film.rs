//! Drawn videos, whose masks are known: a red square slides over grey for three seconds, and a blue one stays.

use hypergrasp_tracks::silhouette::Silhouette;
use hypergrasp_tracks::{Recording, Rect, Track};

use crate::Scratch;

const SCENE: &str = "color=gray:320x240:r=10:d=3,drawbox=200:160:60:60:blue:fill[ground];color=red:60x60:r=10[square];\
                     [ground][square]overlay=20+80*t:40:shortest=1";
pub const BLUE: [f32; 4] = [200.0, 160.0, 260.0, 220.0];

pub fn red_at(secs: f64) -> Rect {
    Rect::from([20.0, 40.0, 80.0, 100.0]).moved([80.0 * secs as f32, 0.0])
}

/// As a phone's portrait video is displayed: a quarter turn clockwise.
pub fn turned(rect: Rect) -> Rect {
    [240.0 - rect.bottom, rect.left, 240.0 - rect.top, rect.right].into()
}

/// Intersection over union, frame by frame. It is zero where only one of the two is in view.
pub fn mask_overlaps(a: &Track, b: &Track) -> Vec<f32> {
    let mask = |track: &Track, frame| track.silhouette(track.index_of(frame)?);
    let overlap = |(a, b): (Silhouette, Silhouette)| a.shared_area(&b) / (a.area() + b.area() - a.shared_area(&b));
    let frames = std::collections::BTreeSet::from_iter(a.frames.iter().chain(&b.frames));
    frames.into_iter().map(|&frame| mask(a, frame).zip(mask(b, frame)).map_or(0.0, overlap)).collect()
}

impl Scratch {
    /// `options` are ffmpeg's, split at spaces, and end with the file's name.
    pub fn film(&self, options: &str) {
        let mut ffmpeg = std::process::Command::new("ffmpeg");
        ffmpeg.args(["-v", "error", "-f", "lavfi", "-i", SCENE]).args(options.split(' ')).current_dir(self.path(""));
        assert!(ffmpeg.status().unwrap().success());
    }

    /// Stored on its side, with a third of its frames left out.
    pub fn film_as_a_phone(&self, name: &str) {
        self.film(&format!(r"-vf select=lt(n\,10)+not(mod(n\,2)) -fps_mode vfr {name}"));
        let mut bytes = self.read(name);
        let matrix = bytes.windows(4).rposition(|it| it == b"tkhd").unwrap() + 44;
        let quarter_turn = [0, 1 << 16, 0, -1 << 16, 0].map(i32::to_be_bytes).concat();
        bytes[matrix..][..quarter_turn.len()].copy_from_slice(&quarter_turn);
        self.write(name, bytes);
    }

    pub fn recording(&self, name: &str) -> Recording {
        Recording::parse(&String::from_utf8(self.read(name)).unwrap()).unwrap()
    }
}
