fn main() {
    hypergrasp_web::worker::trainer::serve();
}
