//! A user's video, once the browser has shown that it can play it. The browser applies any rotation.

use std::rc::Rc;

use futures::StreamExt;
use gloo::events::EventListener;
use gloo::file::futures::read_as_bytes;
use gloo::file::{Blob, ObjectUrl};
use gloo::timers::callback::Timeout;
use hypergrasp_tracks::Recording;
use hypergrasp_tracks::prompts::working_size;
use leptos::prelude::document;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement, HtmlVideoElement};

const PATIENCE_MS: u32 = 30_000;
/// A container names its codec near its start or its end.
const BYTES_SEARCHED: u64 = 4_000_000;
const CODECS: [(&str, &[&str]); 8] = [
    ("HEVC (H.265)", &["hvcC", "V_MPEGH/ISO/HEVC"]),
    ("AV1", &["av1C", "V_AV1"]),
    ("H.264", &["avcC", "V_MPEG4/ISO/AVC", "vidsH264"]),
    ("VP9", &["vpcC", "V_VP9"]),
    ("ProRes", &["icpf"]),
    ("MPEG-4 Part 2", &["mp4v", "FMP4", "XVID", "xvid", "DIVX"]),
    ("Motion JPEG", &["MJPG"]),
    ("Windows Media", &["WMV2", "WMV3"]),
];

#[derive(Clone)]
pub struct Video {
    pub name: String,
    pub blob: Blob,
    pub url: ObjectUrl,
    pub size: [u32; 2],
    pub secs: f64,
    /// Never shown, so that its pictures can be read while the user scrubs another.
    reader: Rc<HtmlVideoElement>,
}

/// Whether the event came, and no error before it.
async fn until(video: &HtmlVideoElement, event: &'static str) -> bool {
    let (sender, mut outcomes) = futures::channel::mpsc::unbounded();
    let _listeners = [(event, true), ("error", false)].map(|(event, outcome)| {
        let sender = sender.clone();
        EventListener::new(video, event, move |_| drop(sender.unbounded_send(outcome)))
    });
    let _timer = Timeout::new(PATIENCE_MS, move || drop(sender.unbounded_send(false)));
    outcomes.next().await == Some(true)
}

async fn seek(video: &HtmlVideoElement, secs: f64) -> bool {
    video.set_current_time(secs);
    until(video, "seeked").await
}

async fn why_unplayable(blob: &Blob) -> String {
    let mut text = String::new();
    for start in [0, blob.size().saturating_sub(BYTES_SEARCHED)] {
        text += &String::from_utf8_lossy(
            &read_as_bytes(&blob.slice(start, start + BYTES_SEARCHED)).await.unwrap_or_default(),
        );
    }
    let cause = match CODECS.iter().find(|(_, marks)| marks.iter().any(|mark| text.contains(mark))) {
        Some((codec, _)) => format!("this browser cannot play this {codec} video"),
        None => "this browser cannot play it; it may be damaged".into(),
    };
    format!(
        "{cause}. Try another browser, or convert it: ffmpeg -i VIDEO -pix_fmt yuv420p out.mp4. \
         On an iPhone, film with Settings, Camera, Formats at Most Compatible."
    )
}

impl Video {
    pub async fn open(name: String, blob: Blob) -> Result<Self, String> {
        let reader: HtmlVideoElement = document().create_element("video").expect("a valid name").unchecked_into();
        let url = ObjectUrl::from(blob.clone());
        reader.set_muted(true);
        reader.set_preload("auto");
        reader.set_src(&url);
        // With sound that it knows and a picture that it does not, a browser reports no error but a width of zero.
        let mut plays = until(&reader, "loadedmetadata").await && reader.video_width() > 0;
        // A browser's own recording does not say how long it is, until its end is asked for.
        if plays && !reader.duration().is_finite() {
            plays = seek(&reader, 1e9).await;
        }
        if !(plays && reader.duration().is_finite() && seek(&reader, 0.0).await) {
            return Err(format!("{name}: {}", why_unplayable(&blob).await));
        }
        let (size, secs) = ([reader.video_width(), reader.video_height()], reader.duration());
        Ok(Self { name, blob, url, size, secs, reader: Rc::new(reader) })
    }

    pub fn is_named_by(&self, recording: &Recording) -> bool {
        recording.video.as_ref() == Some(&self.name)
    }

    pub fn fits(&self, recording: &Recording) -> bool {
        self.size == [recording.width, recording.height]
            && (self.secs - recording.time_of_frame(recording.length)).abs() < 0.5
    }

    /// RGBA, at the video's [`working_size`].
    pub async fn picture(&self, secs: f64) -> Result<Vec<u8>, String> {
        let draw = || -> Result<_, JsValue> {
            let ([width, height], canvas) =
                (working_size(self.size), document().create_element("canvas")?.unchecked_into::<HtmlCanvasElement>());
            canvas.set_width(width);
            canvas.set_height(height);
            let context: CanvasRenderingContext2d = canvas.get_context("2d")?.ok_or(JsValue::NULL)?.unchecked_into();
            context.draw_image_with_html_video_element_and_dw_and_dh(
                &self.reader,
                0.0,
                0.0,
                width.into(),
                height.into(),
            )?;
            Ok(context.get_image_data(0.0, 0.0, width.into(), height.into())?.data().0)
        };
        let picture = seek(&self.reader, secs).await.then(draw).and_then(Result::ok);
        picture.ok_or(format!("The browser could not read {} at {secs:.1} s.", self.name))
    }
}
