fn main() {
    hypergrasp_web::worker::predictor::serve(hypergrasp_model::device::wgpu());
}
