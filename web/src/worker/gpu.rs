use hypergrasp_model::device;
use hypergrasp_web::VISION_JOBS;
use hypergrasp_web::worker::{job, predictor, vision};

/// One download serves all that may need WebGPU, whose runtime is most of its size.
fn main() {
    match VISION_JOBS.iter().position(|it| job() == *it) {
        Some(0) => vision::serve(async { Ok(device::cpu()) }),
        Some(_) => vision::serve(device::wgpu()),
        None => predictor::serve(device::wgpu()),
    }
}
