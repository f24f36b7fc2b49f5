//! Reads other tools' files, by the code of `import`.

use hypergrasp_import::job::{Job, Options};
use hypergrasp_import::tools::parser_for;
use hypergrasp_model::device;

use crate::{Foreign, Imported, Reply};

pub fn serve() {
    super::serve(async { Ok(device::cpu()) }, async |_: &_, file: Foreign, texts: Vec<Vec<u8>>| {
        match import(&file, &String::from_utf8_lossy(&texts[0])) {
            Ok(Some((imported, tracks))) => (Reply::Done(Some(imported)), Some(tracks.into_bytes())),
            Ok(None) => (Reply::Done(None), None),
            Err(problem) => (Reply::Refused(problem), None),
        }
    });
}

fn import(Foreign { name, video }: &Foreign, text: &str) -> Result<Option<(Imported, String)>, String> {
    let Some(parse) = parser_for(name, text) else { return Ok(None) };
    let options = Options { video: video.as_ref().map(|it| (it.1, it.2)), ..Options::default() };
    let job = Job::new(&options, &|_, _, _, _| Ok(()), &drop);
    let mut found = parse(text, &job)?;
    let is_of_video = |own: &str| video.as_ref().is_some_and(|it| it.0.rsplit_once('.').is_some_and(|it| it.0 == own));
    let (count, place) = (found.len(), found.iter().position(|it| is_of_video(&it.0)).unwrap_or(0));
    let (own, recording) = found.drain(place..).next().ok_or("it holds no recording")?;
    if count > 1 {
        job.note(format!("It holds {count} recordings, and this is {own:?}. To open another, drop its video with it."));
    }
    Ok(Some((Imported { remarks: job.remarks().join(" ") }, recording.to_json())))
}
