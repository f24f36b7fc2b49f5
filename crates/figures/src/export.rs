//! Results as files for other programs.

use hypergrasp_tracks::timeline::Action;

use crate::svg::escape;

/// Spreadsheets run a cell that starts like a formula, so such text gets an apostrophe in front.
pub fn csv<Row: IntoIterator<Item = String>>(header: &[&str], rows: impl IntoIterator<Item = Row>) -> String {
    let as_text = |cell: String| {
        let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err();
        if is_formula { format!("'{cell}") } else { cell }
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header).expect("memory");
    rows.into_iter().for_each(|row| writer.write_record(row.into_iter().map(as_text)).expect("as long as the header"));
    String::from_utf8(writer.into_inner().expect("memory")).expect("made of strings")
}

pub fn timeline_csv(timeline: &[Action]) -> String {
    let row = |it: &Action| {
        let [start_secs, end_secs, confidence] =
            [it.start_secs, it.end_secs, it.confidence.into()].map(|it| format!("{it:.3}"));
        [
            it.start.to_string(),
            it.end.to_string(),
            start_secs,
            end_secs,
            it.name().into(),
            confidence,
            it.best_guess.clone(),
        ]
    };
    csv(&["start", "end", "start_secs", "end_secs", "label", "confidence", "best_guess"], timeline.iter().map(row))
}

/// Subtitles, which any video player can show.
pub fn timeline_vtt(timeline: &[Action]) -> String {
    let clock = |secs: f64| {
        let ms = (secs * 1e3).round() as u64;
        format!("{:02}:{:02}:{:02}.{:03}", ms / 3_600_000, ms / 60_000 % 60, ms / 1000 % 60, ms % 1000)
    };
    let cue = |it: &Action| {
        let guess = if it.label.is_none() { format!("{} ", it.best_guess) } else { String::new() };
        let words = escape(&format!("{} ({guess}{:.0}%)", it.name(), 100.0 * it.confidence)).replace("&quot;", "\"");
        format!("\n{} --> {}\n{words}\n", clock(it.start_secs), clock(it.end_secs))
    };
    format!("WEBVTT\n{}", timeline.iter().map(cue).collect::<String>())
}

#[cfg(test)]
mod tests {
    use hypergrasp_tracks::Recording;

    use super::*;

    #[test]
    fn labels_stay_text() {
        let recording = Recording { fps: 10.0, length: 40_000, ..Recording::default() };
        let timeline = [
            Action::new(&recording, [0, 5], "=1+1, <b>\n\n-->".into(), 0.9),
            Action::new(&recording, [5, 36_615], "cut".into(), 0.4),
        ];
        let rows = "0,5,0.000,0.500,\"'=1+1, <b>\n\n-->\",0.900,\"'=1+1, <b>\n\n-->\"\n5,36615,0.500,3661.500,unsure,0.400,cut\n";
        assert_eq!(timeline_csv(&timeline).split_once('\n').unwrap().1, rows);
        let cues = "00:00:00.000 --> 00:00:00.500\n=1+1, &lt;b&gt;  --&gt; (90%)\n\n00:00:00.500 --> 01:01:01.500\nunsure (cut 40%)\n";
        assert_eq!(timeline_vtt(&timeline), format!("WEBVTT\n\n{cues}"));
    }
}
