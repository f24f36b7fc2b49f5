fn main() {
    hypergrasp_web::worker::predictor::serve(async { Ok(hypergrasp_model::device::cpu()) });
}
