//! Tracks in the forms that annotation tools read, so that they can be corrected there.

use std::fmt::Write;

use hypergrasp_tracks::markup::escape;
use hypergrasp_tracks::silhouette::Silhouette;
use hypergrasp_tracks::{Recording, Rect, Segment};

/// Neither format has a place for these, so only our importers read them.
fn observed(recording: &Recording) -> String {
    Vec::from_iter(recording.observed.iter().flatten().map(u32::to_string)).join(" ")
}

/// CVAT's runs go row by row within the mask's own box, and start with background.
fn cvat_mask(mask: &Silhouette) -> String {
    let [left, top, right, bottom] = <[f32; 4]>::from(mask.rect()).map(|side| side as usize);
    let mut pixels = vec![false; (right - left) * (bottom - top)];
    for span in mask.spans() {
        (span.top..span.bottom)
            .for_each(|y| pixels[(y as usize - top) * (right - left) + span.x as usize - left] = true);
    }
    let runs = pixels[0].then_some(0).into_iter().chain(pixels.chunk_by(|a, b| a == b).map(<[_]>::len));
    let runs = Vec::from_iter(runs.map(|run| run.to_string())).join(", ");
    format!(r#"rle="{runs}" left="{left}" top="{top}" width="{}" height="{}""#, right - left, bottom - top)
}

/// "CVAT for video 1.1". A track has one kind of shape there, so it is masks only if it has one in every frame.
pub fn cvat(recording: &Recording) -> String {
    let Recording { width, height, length, fps, tracks, .. } = recording;
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<annotations>\n<version>1.1</version>\n<meta><task><size>{length}</size><mode>interpolation</mode>\
         <start_frame>0</start_frame><stop_frame>{}</stop_frame><original_size><width>{width}</width><height>{height}</height></original_size></task>\
         <fps>{fps}</fps><observed>{}</observed><source>{}</source></meta>\n",
        length - 1,
        observed(recording),
        escape(recording.video.as_deref().unwrap_or_default())
    );
    for (number, track) in tracks.iter().enumerate() {
        let masks =
            (0..track.frames.len()).map(|index| Some(cvat_mask(&track.silhouette(index)?))).collect::<Option<Vec<_>>>();
        let named = [("id", Some(&track.id)), ("role", track.role.as_ref())];
        let attributes: String = named
            .iter()
            .filter_map(|(name, value)| Some(format!(r#"<attribute name="{name}">{}</attribute>"#, escape((*value)?))))
            .collect();
        let _ = writeln!(xml, r#"<track id="{number}" label="{}" source="manual">"#, escape(&track.category));
        for (index, (&frame, Rect { left, top, right, bottom })) in track.frames.iter().zip(&track.boxes).enumerate() {
            let (tag, place) = masks
                .as_ref()
                .map_or(("box", format!(r#"xtl="{left}" ytl="{top}" xbr="{right}" ybr="{bottom}""#)), |it| {
                    ("mask", it[index].clone())
                });
            let next = recording.observed_before(frame + 1);
            let gone = (next < recording.observed_count())
                .then(|| recording.frame_at(next))
                .filter(|next| track.frames.get(index + 1) != Some(next));
            for (frame, outside) in [(frame, 0)].into_iter().chain(gone.map(|frame| (frame, 1))) {
                let _ = writeln!(
                    xml,
                    r#"<{tag} frame="{frame}" keyframe="1" outside="{outside}" occluded="0" {place} z_order="0">{attributes}</{tag}>"#
                );
            }
        }
        xml += "</track>\n";
    }
    xml + "</annotations>\n"
}

/// The files of a MOT sequence, by their names. It has boxes only, and numbers for ids.
pub fn mot(recording: &Recording) -> [(&'static str, String); 3] {
    let Recording { width, height, length, fps, tracks, .. } = recording;
    let labels = Vec::from_iter(
        tracks.iter().map(|it| it.category.replace(char::is_control, " ")).collect::<std::collections::BTreeSet<_>>(),
    );
    let mut rows = Vec::new();
    for (id, track) in (1..).zip(tracks) {
        let class = 1 + labels.partition_point(|label| *label < track.category.replace(char::is_control, " "));
        for (&frame, rect) in track.frames.iter().zip(&track.boxes) {
            let [across, down] = rect.size();
            rows.push((frame, format!("{},{id},{},{},{across},{down},1,{class},1\n", frame + 1, rect.left, rect.top)));
        }
    }
    rows.sort_by_key(|row| row.0);
    let info = format!(
        "[Sequence]\nframeRate={fps}\nseqLength={length}\nimWidth={width}\nimHeight={height}\nobserved={}\n",
        observed(recording)
    );
    [
        ("gt/gt.txt", rows.into_iter().map(|row| row.1).collect()),
        ("gt/labels.txt", labels.join("\n") + "\n"),
        ("seqinfo.ini", info),
    ]
}

/// Neither format holds segments, so they go in a file for `--labels`.
pub fn label_rows(name: &str, recording: &Recording) -> Vec<[String; 6]> {
    let (group, split) = (recording.group.clone(), recording.split.map(|it| format!("{it:?}").to_lowercase()));
    let row = |it: &Segment| {
        Some([
            Some(name.into()),
            Some(it.start.to_string()),
            Some(it.end.to_string()),
            Some(it.label.clone()?),
            group.clone(),
            split.clone(),
        ])
    };
    recording.segments.iter().filter_map(row).map(|row| row.map(Option::unwrap_or_default)).collect()
}

pub const LABEL_COLUMNS: [&str; 6] = ["recording", "start", "end", "label", "group", "split"];
