fn main() {
    hypergrasp_web::worker::serve(hypergrasp_model::device::wgpu());
}
