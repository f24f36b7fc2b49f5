//! The binaries `hypergrasp` and `train`. A command returns its result as text; progress and notes go to stderr.

mod allocator;
mod analysis;
mod bench;
mod check;
mod contact_sheet;
mod device;
mod eval;
mod explain;
mod export;
mod extract;
mod files;
mod fusion;
mod holdout;
mod import;
mod predict;
mod simulate;
mod study;
mod table;
mod terminal;
mod timeline;
mod train;

pub use terminal::finish;
pub use train::Train;

/// Recognises what hands do with objects in video, and shows why.
#[derive(clap::Parser)]
#[command(name = "hypergrasp", version)]
pub enum Command {
    Train(Train),
    Import(import::Import),
    Export(export::Export),
    Extract(extract::Extract),
    Check(check::Check),
    Simulate(simulate::Simulate),
    Predict(predict::Predict),
    Explain(explain::Explain),
    Timeline(timeline::Timeline),
    Eval(eval::Eval),
    Study(study::Study),
    Bench(bench::Bench),
}

impl Command {
    pub fn run(self) -> anyhow::Result<String> {
        match self {
            Self::Train(command) => command.run(),
            Self::Import(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Extract(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Simulate(command) => command.run(),
            Self::Predict(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Timeline(command) => command.run(),
            Self::Study(command) => command.run(),
            Self::Eval(command) => command.run(),
            Self::Bench(command) => command.run(),
        }
    }
}
