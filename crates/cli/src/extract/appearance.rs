//! Adds ResNet-50's features to a tracks file, in a file beside it.

use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use hypergrasp_import::read_text;
use hypergrasp_tracks::Recording;
use hypergrasp_tracks::appearance::Layout;
use hypergrasp_tracks::prompts::RESNET_FEATURES;
use hypergrasp_vision::ResNet;
use serde_json::Value;

use super::footage::Footage;
use crate::files::{recording_name, write_result, write_result_by};
use crate::terminal::progress;

/// The video's frame for one of the recording's. Tracks from the page count thirtieths of a second, so those go by time.
fn frame_in(footage: &Footage, recording: &Recording, frame: u32) -> u32 {
    let middle = recording.time_of_frame(frame) + 0.5 / recording.fps;
    if footage.length() == recording.length {
        frame
    } else {
        footage.times.partition_point(|&it| it <= middle).saturating_sub(1) as u32
    }
}

pub fn add(resnet: &ResNet, footage: &Footage, tracks: &Path) -> Result<()> {
    let text = read_text(tracks)?;
    let recording = Recording::parse_unlinked(&text).with_context(|| tracks.display().to_string())?;
    let ([width, height], secs) = (footage.size, footage.times[footage.times.len() - 1] + 1.0 / footage.fps);
    let stated_secs = recording.time_of_frame(recording.length);
    let is_same_shape = (width as f32 / height as f32 * recording.size()[1] / recording.size()[0]).ln().abs() < 0.02;
    ensure!(
        is_same_shape && (footage.length() == recording.length || (secs - stated_secs).abs() < 0.5),
        "the video is {width}x{height} and {secs:.1} s, but {} is for {}x{} and {stated_secs:.1} s",
        tracks.display(),
        recording.width,
        recording.height
    );

    let Layout { header, rows, .. } = Layout::new(&recording.tracks, RESNET_FEATURES);
    let frames = Vec::from_iter(rows.keys().map(|&frame| frame_in(footage, &recording, frame)));
    let name = format!("{}.appearance.safetensors", recording_name(tracks, tracks));
    write_result_by(&tracks.with_file_name(&name), |file| {
        file.write_all(&header)?;
        for (picture, places) in
            progress("describing", frames.len()).wrap_iter(footage.read(&frames)?).zip(rows.values())
        {
            let picture = picture?;
            for &(rect, place) in places {
                let features = pollster::block_on(resnet.describe(&picture, rect, recording.size()))?;
                file.seek(SeekFrom::Start(place))?;
                file.write_all(&Vec::from_iter(features.iter().flat_map(|it| it.to_le_bytes())))?;
            }
        }
        Ok(())
    })?;
    // Edited as JSON, so that fields which we do not know stay.
    let mut json: Value = serde_json::from_str(&text)?;
    json["appearance"] = name.into();
    write_result(tracks, &json.to_string())
}
