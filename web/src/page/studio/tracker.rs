//! Drives the worker that runs SAM 2 and ResNet-50, one job at a time.

use std::collections::VecDeque;
use std::sync::Arc;

use futures::future::{AbortHandle, abortable};
use hypergrasp_tracks::appearance::Layout;
use hypergrasp_tracks::prompts::{RESNET_FEATURES, WEIGHTS, working_size};
use hypergrasp_web::{Found, Task, VISION_JOBS};
use leptos::prelude::*;

use super::Studio;
use super::project::{Project, Tracked, secs_of};
use super::shelf::Shelf;
use super::weights::{Network, RESNET, SAM};
use crate::engine::{Backend, find_adapter};
use crate::inputs::MAX_MEGABYTES;
use crate::link::{Failure, Link};
use crate::video::Video;

#[derive(Clone, PartialEq)]
enum Job {
    Load(Network),
    /// An entity's id, and a frame.
    Preview(String, u32),
    Track,
    Describe,
}

#[derive(Clone, Copy, Default)]
pub struct Tracker {
    /// The networks that the user has agreed to download.
    pub agreed: RwSignal<Vec<Network>>,
    /// What is being done, and the share of it that is.
    pub progress: RwSignal<Option<(String, f32)>>,
    pub device: RwSignal<String>,
    features: RwSignal<Option<Features>>,
    waiting: StoredValue<VecDeque<Job>>,
    running: StoredValue<Option<AbortHandle>>,
    /// While no job has it.
    idle: StoredValue<Option<Worker>, LocalStorage>,
    gpu_has_failed: StoredValue<bool>,
}

/// An appearance file, with the project's key and the boxes that it is for.
type Features = (String, Layout, Arc<[u8]>);

struct Worker {
    link: Link<Found>,
    is_on_gpu: bool,
    /// What it holds: SAM 2 at a resolution, ResNet-50, and a project's frame.
    resolution: Option<usize>,
    has_resnet: bool,
    frame: Option<(String, u32)>,
}

impl Tracker {
    pub async fn recall_consent(self) {
        for network in [SAM, RESNET] {
            if network.is_begun().await {
                self.agreed.update(|agreed| agreed.push(network));
            }
        }
    }

    /// The job's worker goes with it, so it stops at once.
    pub fn cancel(self) {
        self.waiting.update_value(VecDeque::clear);
        self.running.read_value().iter().for_each(AbortHandle::abort);
    }
}

impl Studio {
    pub(super) fn agree(self, network: Network) {
        self.tracker.agreed.update(|agreed| agreed.push(network));
        self.queue(Job::Load(network));
        let frame = self.frame.get_untracked();
        self.project.get_untracked().entities.into_iter().for_each(|entity| self.preview(entity.id, frame));
    }

    pub(super) fn preview(self, id: String, frame: u32) {
        if self.project.read_untracked().uses_sam && self.tracker.agreed.read_untracked().contains(&SAM) {
            self.queue(Job::Preview(id, frame));
        }
    }

    pub(super) fn track(self) {
        self.queue(Job::Track);
    }

    pub(super) fn describe(self) {
        self.queue(Job::Describe);
    }

    /// The appearance file, unless the tracks have changed since it was made.
    pub(super) fn appearance(self) -> Option<Arc<[u8]>> {
        let (features, project) = (self.tracker.features.read(), self.project.read());
        let (key, layout, file) = features.as_ref()?;
        (*key == project.key && *layout == Layout::new(&project.recording().ok()?.tracks, RESNET_FEATURES))
            .then(|| file.clone())
    }

    fn queue(self, job: Job) {
        let tracker = self.tracker;
        tracker.waiting.update_value(|waiting| waiting.extend((!waiting.contains(&job)).then_some(job)));
        if tracker.running.read_value().is_some() {
            return;
        }
        self.problem.set(String::new());
        let (work, handle) = abortable(self.work_through());
        tracker.running.set_value(Some(handle));
        wasm_bindgen_futures::spawn_local(async move {
            if let Ok(Err(problem)) = work.await {
                self.problem.set(problem);
            }
            tracker.waiting.update_value(VecDeque::clear);
            tracker.running.set_value(None);
            tracker.progress.set(None);
        });
    }

    async fn work_through(self) -> Result<(), String> {
        let tracker = self.tracker;
        while let Some(job) = tracker.waiting.try_update_value(VecDeque::pop_front).flatten() {
            let mut worker = match tracker.idle.try_update_value(Option::take).flatten() {
                Some(worker) => worker,
                None => self.start_worker().await,
            };
            match self.carry_out(&mut worker, job.clone()).await {
                Ok(()) => tracker.idle.set_value(Some(worker)),
                Err(Failure::Refused(reason)) => return Err(reason),
                Err(Failure::Broken(_)) if worker.is_on_gpu => {
                    tracker.gpu_has_failed.set_value(true);
                    tracker.waiting.update_value(|waiting| waiting.push_front(job));
                }
                Err(Failure::Broken(reason)) => {
                    return Err(format!("It could not run ({reason}). Try less detail, or draw boxes."));
                }
            }
        }
        Ok(())
    }

    /// A software adapter is slower than the CPU, so it is used only when WebGPU has been asked for.
    async fn start_worker(self) -> Worker {
        let (choice, has_failed) = (
            self.state.opened.get_untracked().and_then(|it| it.backend_choice),
            self.tracker.gpu_has_failed.get_value(),
        );
        let suits = |is_software: bool| !has_failed && choice.map_or(!is_software, |it| it == Backend::WebGpu);
        let is_on_gpu = find_adapter().await.is_some_and(|adapter| suits(adapter.is_software));
        let device = match (is_on_gpu, has_failed) {
            (true, _) => "It runs on WebGPU.",
            (false, true) => "WebGPU failed, so it runs on the CPU: seconds for each frame.",
            (false, false) => "It runs on the CPU: seconds for each frame.",
        };
        self.tracker.device.set(device.into());
        Worker {
            link: Link::start_as("gpu-worker", VISION_JOBS[usize::from(is_on_gpu)]),
            is_on_gpu,
            resolution: None,
            has_resnet: false,
            frame: None,
        }
    }

    fn report(self, what: impl Into<String>, done: f32) {
        self.tracker.progress.set(Some((what.into(), done)));
    }

    async fn load(self, worker: &mut Worker, network: Network) -> Result<(), Failure> {
        let resolution = self.project.read_untracked().resolution;
        let (task, names) = match network == SAM {
            true if worker.resolution != Some(resolution) => {
                (Task::LoadSam { resolution }, &["config.json", WEIGHTS][..])
            }
            false if !worker.has_resnet => (Task::LoadResnet, &[WEIGHTS][..]),
            _ => return Ok(()),
        };
        let (report, mut files) = (|done| self.report(format!("Loading {}", network.title), done), Vec::new());
        report(0.0);
        for name in names {
            let is_on_site = self.state.course.read_untracked().has_weights;
            files.push(network.fetch(name, is_on_site, &report).await.map_err(Failure::Refused)?);
        }
        match worker.link.ask(&task, &Vec::from_iter(files.iter().map(Vec::as_slice)), &|_| ()).await {
            Err(Failure::Refused(reason)) => {
                Shelf::Weights.clear().await;
                return Err(Failure::Refused(format!(
                    "{}: {reason}. Try again, and it is downloaded afresh.",
                    network.title
                )));
            }
            other => other?,
        };
        if network == SAM {
            (worker.resolution, worker.frame) = (Some(resolution), None)
        } else {
            worker.has_resnet = true
        }
        Ok(())
    }

    async fn carry_out(self, worker: &mut Worker, job: Job) -> Result<(), Failure> {
        let network = if let Job::Load(network) = job {
            network
        } else if job == Job::Describe {
            RESNET
        } else {
            SAM
        };
        self.load(worker, network).await?;
        let (Some(video), project) = (self.video.get_untracked(), self.project.get_untracked()) else { return Ok(()) };
        match job {
            Job::Load(_) => Ok(()),
            Job::Preview(id, frame) => self.find_mask(worker, &video, &project, id, frame).await,
            Job::Track => self.follow(worker, &video, &project).await,
            Job::Describe => self.find_features(worker, &video, &project).await,
        }
    }

    async fn find_mask(
        self,
        worker: &mut Worker,
        video: &Video,
        project: &Project,
        id: String,
        frame: u32,
    ) -> Result<(), Failure> {
        let prompt_in = |project: &Project| project.entity(&id)?.prompts.get(&frame).filter(|it| it.begins()).cloned();
        let Some(prompt) = prompt_in(project) else { return Ok(()) };
        self.report("Finding its mask", 0.0);
        let (shown, size) = (Some((project.key.clone(), frame)), project.size);
        let task = Task::Segment { prompt: prompt.clone(), picture: working_size(size), size };
        let (found, _) = worker.ask(&task, (worker.frame != shown).then_some((video, frame))).await?;
        worker.frame = shown;
        match found {
            _ if prompt_in(&self.project.read_untracked()) != Some(prompt) => {}
            Found::Mask(mask) => self.change(|it| drop(it.previews.entry(id.clone()).or_default().insert(frame, mask))),
            _ => self.problem.set("SAM 2 finds nothing there. Add a click, or draw a box.".into()),
        }
        Ok(())
    }

    /// Entities do not affect each other, so only those whose prompts have changed are tracked again.
    async fn follow(self, worker: &mut Worker, video: &Video, project: &Project) -> Result<(), Failure> {
        let (entities, recipes): (Vec<_>, Vec<_>) = project.untracked().into_iter().unzip();
        let begin = Task::Begin { entities, observed: project.stops(), size: project.size };
        let (Found::Visits(visits), _) = worker.ask(&begin, None).await? else { unreachable!() };
        for (done, &frame) in visits.iter().enumerate() {
            self.report(format!("Frame {} of {}", done + 1, visits.len()), done as f32 / visits.len() as f32);
            worker.ask(&Task::Visit { picture: working_size(project.size) }, Some((video, frame))).await?;
        }
        let (Found::Tracks(tracks), _) = worker.ask(&Task::Collect, None).await? else { unreachable!() };
        self.change(|it| {
            it.tracked.extend(
                tracks.into_iter().zip(recipes).map(|(track, from)| (track.id.clone(), Tracked { from, track })),
            )
        });
        Ok(())
    }

    async fn find_features(self, worker: &mut Worker, video: &Video, project: &Project) -> Result<(), Failure> {
        let recording = project.recording().map_err(|obstacle| Failure::Refused(obstacle.into()))?;
        let boxes: usize = recording.tracks.iter().map(|track| track.frames.len()).sum();
        if 4 * (boxes * RESNET_FEATURES) as u64 > MAX_MEGABYTES * 1_000_000 {
            return Err(Failure::Refused(format!(
                "The features would be over {MAX_MEGABYTES} MB; trim the video, or use the command line."
            )));
        }
        let layout = Layout::new(&recording.tracks, RESNET_FEATURES);
        let (mut file, rows) = (layout.header.clone(), &layout.rows);
        file.resize(layout.bytes as usize, 0);
        for (done, (&frame, places)) in rows.iter().enumerate() {
            self.report(format!("Frame {} of {}", done + 1, rows.len()), done as f32 / rows.len() as f32);
            let task = Task::Describe {
                boxes: places.iter().map(|it| it.0).collect(),
                picture: working_size(project.size),
                size: project.size,
            };
            let (_, found) = worker.ask(&task, Some((video, frame))).await?;
            for (row, &(_, start)) in found[0].chunks(4 * RESNET_FEATURES).zip(places) {
                file[start as usize..][..row.len()].copy_from_slice(row);
            }
        }
        self.tracker.features.set(Some((project.key.clone(), layout, file.into())));
        Ok(())
    }
}

impl Worker {
    async fn ask(&mut self, task: &Task, frame: Option<(&Video, u32)>) -> Result<(Found, Vec<Vec<u8>>), Failure> {
        let picture = match frame {
            Some((video, frame)) => Some(video.picture(secs_of(frame)).await.map_err(Failure::Refused)?),
            None => None,
        };
        self.link.ask(task, picture.as_deref().as_slice(), &|_| ()).await
    }
}
