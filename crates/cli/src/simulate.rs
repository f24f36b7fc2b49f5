use std::path::PathBuf;

use hypergrasp_simulate::{Action, SCHEMA, scene};
use hypergrasp_tracks::{Recording, Split};

use crate::files::write_data;

/// Writes simulated scenes of nine actions, a fifth of them for testing
#[derive(clap::Args)]
pub struct Simulate {
    /// A new or empty folder
    #[arg(long, value_name = "DATA")]
    out: PathBuf,
    /// Scenes of each action
    #[arg(long, value_name = "N", default_value_t = 40, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    per_action: u32,
    #[arg(long, value_name = "N", default_value_t = 13)]
    seed: u32,
}

impl Simulate {
    pub fn run(self) -> anyhow::Result<String> {
        let scenes: Vec<_> =
            (1..=self.per_action).flat_map(|number| Action::ALL.map(|action| (action, number))).collect();
        let count = write_data(&self.out, SCHEMA, &scenes, |&(action, number)| {
            let split = Some(if number % 5 == 0 { Split::Test } else { Split::Train });
            let name = format!("simulated-{}-{number:03}", action.label().replace(' ', "-"));
            Ok((name, Recording { split, ..scene(action, u64::from(self.seed) << 32 | u64::from(number)) }))
        })?;
        Ok(format!("Wrote {count} simulated scenes to {}.", self.out.display()))
    }
}
