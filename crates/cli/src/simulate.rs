use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use hypergrasp_figures::export::csv;
use hypergrasp_simulate::{Action, SCHEMA, phrases, planted, scene, skeletons};
use hypergrasp_tracks::schema::canonical;
use hypergrasp_tracks::{Recording, Split};

use crate::analysis::CONTACTS_FILE;
use crate::files::{SCHEMA_FILE, write_data};

/// Writes simulated scenes of nine actions, a fifth of them for testing
#[derive(clap::Args)]
pub struct Simulate {
    /// A new or empty folder
    #[arg(long, value_name = "DATA")]
    out: PathBuf,
    /// Scenes of each action [default: 40, or 500 with --planted]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    per_action: Option<u32>,
    #[arg(long, value_name = "N", default_value_t = 13)]
    seed: u32,
    /// In their place, two classes that only these three roles together tell apart
    #[arg(long, value_name = "ROLE,ROLE,ROLE", value_delimiter = ',')]
    planted: Vec<String>,
    /// In their place, stick figures for the skeleton network
    #[arg(long, conflicts_with = "planted")]
    skeletons: bool,
    /// In their place, three verbs with three prepositions, for the composition network
    #[arg(long, conflicts_with_all = ["planted", "skeletons"])]
    phrases: bool,
}

impl Simulate {
    pub fn run(self) -> Result<String> {
        let count = match self {
            Self { skeletons: true, .. } => self.write(skeletons::SCHEMA, &skeletons::LABELS, skeletons::scene)?,
            Self { phrases: true, .. } => self.write(phrases::SCHEMA, &phrases::LABELS, phrases::scene)?,
            _ if !self.planted.is_empty() => self.write_planted()?,
            _ => self.write(SCHEMA, &Action::ALL.map(Action::label), |class, seed| scene(Action::ALL[class], seed))?,
        };
        Ok(format!("Wrote {count} simulated scenes to {}.", self.out.display()))
    }

    /// Each scene's name, class, seed and split.
    fn scenes(&self, labels: &[&str], usual_count: u32) -> Vec<(String, usize, u64, Option<Split>)> {
        let scene = |number: u32, class: usize| {
            let name = format!("simulated-{}-{number:03}", labels[class].replace(' ', "-"));
            let split = if number.is_multiple_of(5) { Split::Test } else { Split::Train };
            (name, class, u64::from(self.seed) << 32 | u64::from(number), Some(split))
        };
        (1..=self.per_action.unwrap_or(usual_count))
            .flat_map(|number| (0..labels.len()).map(move |class| scene(number, class)))
            .collect()
    }

    fn write(&self, schema: &str, labels: &[&str], scene: fn(usize, u64) -> Recording) -> Result<usize> {
        write_data(&self.out, &[(SCHEMA_FILE, schema)], &self.scenes(labels, 40), |&(ref name, class, seed, split)| {
            Ok((name.clone(), Recording { split, ..scene(class, seed) }))
        })
    }

    fn write_planted(&self) -> Result<usize> {
        let expected = || format!("--planted: expected three different roles of {:?}", planted::ROLES);
        let roles = self.planted.iter().map(|name| planted::ROLES.iter().position(|role| *role == canonical(name)));
        let roles: [usize; 3] =
            roles.collect::<Option<Vec<_>>>().and_then(|it| it.try_into().ok()).with_context(expected)?;
        ensure!((0..3).all(|index| roles[index] != roles[(index + 1) % 3]), expected());

        let scenes = self.scenes(&planted::LABELS, 500);
        let contacts = scenes.iter().map(|&(ref name, class, seed, _)| {
            let (_, frames) = planted::scene(roles, class, seed);
            [
                name.clone(),
                frames.start.to_string(),
                frames.end.to_string(),
                roles.map(|it| planted::ROLES[it]).join(" + "),
            ]
        });
        let contacts = csv(&["recording", "start", "end", "roles"], contacts);
        write_data(
            &self.out,
            &[(SCHEMA_FILE, planted::SCHEMA), (CONTACTS_FILE, &contacts)],
            &scenes,
            |&(ref name, class, seed, split)| {
                Ok((name.clone(), Recording { split, ..planted::scene(roles, class, seed).0 }))
            },
        )
    }
}
