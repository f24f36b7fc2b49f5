use std::path::PathBuf;

use clap::Parser;
use xtask::course::Course;
use xtask::setup::Project;
use xtask::{checks, server, site};

/// Each task first sets up whatever it needs and finds missing.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Builds the site and serves it on localhost
    Demo {
        #[arg(long, default_value_t = 8080)]
        port: u16,
        #[command(flatten)]
        course: Course,
    },
    /// Runs every check, or the named ones
    Test { only: Vec<checks::Stage> },
    /// Writes the static site, for any host and any sub-path, to dist/
    Site(Course),
}

fn main() {
    if let Err(error) = run(Task::parse()) {
        eprintln!("error: {error:#}");
        std::process::exit(1);
    }
}

fn run(task: Task) -> anyhow::Result<()> {
    let project = Project::find()?;
    let dist: PathBuf = project.root.join("dist");
    match task {
        Task::Demo { port, course } => {
            site::build(&project, &course)?;
            let server = server::Server::start(dist, port, "/")?;
            println!("Open {} (Ctrl-C stops the server).", server.url);
            loop {
                std::thread::park();
            }
        }
        Task::Test { only } => checks::run(&project, &only),
        Task::Site(course) => site::build(&project, &course).map(|()| println!("The site is in {}.", dist.display())),
    }
}
