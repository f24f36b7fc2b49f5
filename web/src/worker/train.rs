use hypergrasp_web::IMPORT_JOB;
use hypergrasp_web::worker::{importer, job, trainer};

/// Neither job is needed for the first prediction, so they share a download.
fn main() {
    if job() == IMPORT_JOB { importer::serve() } else { trainer::serve() }
}
