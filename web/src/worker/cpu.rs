fn main() {
    hypergrasp_web::worker::serve(async { Ok(hypergrasp_model::device::cpu()) });
}
