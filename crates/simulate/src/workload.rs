//! Random boxes and features for benchmarks, as in `random_batch` of `scripts/hypergraph_torch.py`.

use fastrand::Rng;
use hypergrasp_tracks::appearance::Source;
use hypergrasp_tracks::{Recording, Rect, Segment, Track};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

const FRAMES: u32 = 16;
/// The chance that a role is in view in a frame.
const PRESENCE: f32 = 0.85;

/// One clip with the paper's five roles, and the content of the appearance file that is attached to it.
pub fn recording(appearance_width: usize, seed: u64) -> (Recording, Vec<u8>) {
    let mut rng = Rng::with_seed(seed).fork();
    let tracks = ["left hand", "right hand", "object", "tool", "surface"].map(|role| {
        let frames: Vec<_> = (0..FRAMES).filter(|_| rng.f32() < PRESENCE).collect();
        let boxes = frames.iter().map(|_| Rect::around([640.0 * rng.f32(), 480.0 * rng.f32()], [60.0; 2])).collect();
        Track { id: role.into(), category: role.into(), frames, boxes, ..Track::default() }
    });
    let segments = vec![Segment { end: FRAMES, ..Segment::default() }];
    let mut recording = Recording {
        width: 640,
        height: 480,
        fps: 8.0,
        length: FRAMES,
        segments,
        tracks: tracks.into(),
        ..Recording::default()
    };
    let features = random_appearance(&recording, appearance_width, &mut rng);
    if appearance_width > 0 {
        recording.attach_appearance(Source::Memory(features.as_slice().into())).expect("made to fit");
    }
    (recording, features)
}

/// The content of an appearance file for the recording.
pub fn random_appearance(recording: &Recording, width: usize, rng: &mut Rng) -> Vec<u8> {
    let mut random_bytes =
        |track: &Track| (0..track.frames.len() * width).flat_map(|_| rng.f32().to_le_bytes()).collect();
    let bytes: Vec<Vec<u8>> = recording.tracks.iter().map(&mut random_bytes).collect();
    let tensors = recording.tracks.iter().zip(&bytes).map(|(track, bytes)| {
        (&track.id, TensorView::new(Dtype::F32, vec![track.frames.len(), width], bytes).expect("made to fit"))
    });
    safetensors::serialize(tensors, None).expect("valid tensors")
}
