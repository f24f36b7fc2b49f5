use hypergrasp_model::device;
use hypergrasp_web::VISION_JOBS;
use hypergrasp_web::worker::{predictor, vision};

/// One download serves all that may need WebGPU, whose runtime is most of its size.
fn main() {
    let job = js_sys::Reflect::get(&js_sys::global(), &"job".into()).ok().and_then(|job| job.as_string());
    match VISION_JOBS.iter().position(|it| job.as_deref() == Some(it)) {
        Some(0) => vision::serve(async { Ok(device::cpu()) }),
        Some(_) => vision::serve(device::wgpu()),
        None => predictor::serve(device::wgpu()),
    }
}
