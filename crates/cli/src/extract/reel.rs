//! One pass of ffmpeg through a video. A frame that is needed again, or out of turn, waits on disk.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::{Child, Stdio};

use anyhow::{Context, Result, anyhow};
use hypergrasp_vision::RgbImage;

use super::footage::{not_started, reading};

pub struct Reel {
    ffmpeg: Child,
    log: File,
    /// The last frame that ffmpeg gave, and how many it has given.
    picture: RgbImage,
    given: u32,
    /// By frame: its place in the spool.
    places: BTreeMap<u32, u64>,
    spool: File,
}

impl Reel {
    /// `frames` are those that will be taken, in that order.
    pub fn new(path: &Path, [width, height]: [u32; 2], frames: &[u32]) -> Result<Self> {
        let (picture, log, mut places, mut passed) =
            (RgbImage::new(width, height), tempfile::tempfile()?, BTreeMap::new(), 0);
        for &frame in frames {
            if frame < passed {
                let place = (places.len() * picture.len()) as u64;
                places.entry(frame).or_insert(place);
            }
            passed = passed.max(frame + 1);
        }
        // Timed anew at one a second, so that no frame is dropped or doubled where the rate varies.
        // The filter must last through a change of size, or that count would start again.
        let filter = format!("settb=1,setpts=N,scale={width}:{height}");
        let mut command = reading("ffmpeg", &["-reinit_filter", "0"], path);
        command.args(["-map", "0:V:0", "-vf", &filter, "-r", "1", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]);
        let ffmpeg = command.stdout(Stdio::piped()).stderr(log.try_clone()?).spawn().map_err(not_started)?;
        Ok(Self { ffmpeg, log, picture, given: 0, places, spool: tempfile::tempfile()? })
    }

    pub fn take(&mut self, frame: u32) -> Result<RgbImage> {
        if frame < self.given {
            self.spool.seek(SeekFrom::Start(self.places[&frame]))?;
            self.spool.read_exact(&mut self.picture)?;
        }
        while self.given <= frame {
            if self.ffmpeg.stdout.as_mut().expect("it is piped").read_exact(&mut self.picture).is_err() {
                self.log.rewind()?;
                let log = std::io::read_to_string(&self.log).unwrap_or_default();
                let complaint = log.lines().last().unwrap_or("it may be cut short");
                return Err(anyhow!(
                    "ffmpeg could not decode frame {} ({complaint}); try a copy from `ffmpeg -i VIDEO copy.mp4`",
                    self.given
                ));
            }
            if let Some(&place) = self.places.get(&self.given) {
                self.spool.seek(SeekFrom::Start(place))?;
                self.spool.write_all(&self.picture).context("cannot keep a frame in the temporary folder (TMPDIR)")?;
            }
            self.given += 1;
        }
        Ok(self.picture.clone())
    }
}

impl Drop for Reel {
    fn drop(&mut self) {
        let _ = self.ffmpeg.kill();
        let _ = self.ffmpeg.wait();
    }
}
