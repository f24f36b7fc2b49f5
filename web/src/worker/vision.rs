//! Runs SAM 2 and ResNet-50 on the pictures that the page sends.

use hypergrasp_model::device;
use hypergrasp_vision::sam::{Frame, Sam, Settings};
use hypergrasp_vision::{Error, ResNet, RgbImage, Tracking};

use crate::{Found, Reply, Task};

const OUT_OF_TURN: &str = "the page asks for things in order";

pub fn serve(device: impl Future<Output = Result<device::Found, hypergrasp_model::Error>> + 'static) {
    let mut held = Held::default();
    super::serve(device, async move |found: &device::Found, task, files| {
        match held.carry_out(found, task, files).await {
            Ok((found, file)) => (Reply::Done(found), file),
            Err(Error::Model(error)) => (Reply::Broken(error.to_string()), None),
            Err(error) => (Reply::Refused(error.to_string()), None),
        }
    });
}

#[derive(Default)]
struct Held {
    sam: Option<Sam>,
    resnet: Option<ResNet>,
    /// Encoded once for all the clicks on it.
    frame: Option<Frame>,
    tracking: Option<Tracking>,
}

fn without_alpha(rgba: &[u8], [width, height]: [u32; 2]) -> RgbImage {
    let values = rgba.as_chunks().0.iter().flat_map(|&[red, green, blue, _]| [red, green, blue]).collect();
    RgbImage::from_raw(width, height, values).expect("it is of that size")
}

impl Held {
    async fn carry_out(
        &mut self,
        found: &device::Found,
        task: Task,
        files: Vec<Vec<u8>>,
    ) -> Result<(Found, Option<Vec<u8>>), Error> {
        let sam = || self.sam.as_ref().expect(OUT_OF_TURN);
        match task {
            Task::LoadSam { resolution } => {
                self.sam = None;
                self.sam =
                    Some(Sam::new([&files[0], &files[1]], Settings { resolution, ..Settings::USUAL }, &found.device)?);
            }
            Task::LoadResnet => self.resnet = Some(ResNet::new(&files[0], &found.device)?),
            Task::Segment { prompt, picture, size } => {
                if let Some(rgba) = files.first() {
                    self.frame = Some(sam().encode(&without_alpha(rgba, picture), size));
                }
                let mask = sam().segment(self.frame.as_ref().expect(OUT_OF_TURN), &prompt).await?;
                return Ok((mask.map_or(Found::Nothing, Found::Mask), None));
            }
            Task::Begin { entities, observed, size } => {
                let tracking = self.tracking.insert(Tracking::new(entities, &observed, size));
                return Ok((Found::Visits(tracking.remaining().into()), None));
            }
            Task::Visit { picture } => {
                self.tracking.as_mut().expect(OUT_OF_TURN).visit(sam(), &without_alpha(&files[0], picture)).await?;
            }
            Task::Collect => return Ok((Found::Tracks(self.tracking.take().expect(OUT_OF_TURN).tracks()), None)),
            Task::Describe { boxes, picture, size } => {
                let (resnet, picture, mut bytes) =
                    (self.resnet.as_ref().expect(OUT_OF_TURN), without_alpha(&files[0], picture), Vec::new());
                for rect in boxes {
                    let features = resnet.describe(&picture, rect, size.map(|side| side as f32)).await?;
                    bytes.extend(features.iter().flat_map(|it| it.to_le_bytes()));
                }
                return Ok((Found::Nothing, Some(bytes)));
            }
        }
        Ok((Found::Nothing, None))
    }
}
