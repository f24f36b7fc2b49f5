//! Late fusion: a weighted mean of several models' logits.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hypergrasp_import::scores::{self, ClassScores};
use hypergrasp_model::Model;
use hypergrasp_tracks::Segment;

use crate::files::{TracksFile, look_up, read_checkpoint};

#[derive(clap::Args)]
pub struct FusionFlags {
    /// Fuse with another checkpoint, or with a CSV of any model's scores; may be repeated
    #[arg(long, value_name = "CHECKPOINT|CSV")]
    with: Vec<PathBuf>,
    /// One for each model, the first checkpoint included [default: all the same]
    #[arg(long, value_name = "W,...", value_delimiter = ',', requires = "with")]
    weights: Vec<f32>,
}

enum Partner {
    Model(Box<Model>),
    Scores(ClassScores),
}

pub struct Fusion {
    partners: Vec<(PathBuf, Partner)>,
    /// They sum to one.
    weights: Vec<f32>,
}

impl FusionFlags {
    /// `None` when nothing is to be fused with `first`.
    pub fn open(&self, first: &Model) -> Result<Option<Fusion>> {
        let weights = if self.weights.is_empty() { vec![1.0; 1 + self.with.len()] } else { self.weights.clone() };
        let total: f32 = weights.iter().sum();
        let is_sound = weights.len() == 1 + self.with.len() && weights.iter().all(|&it| it >= 0.0) && total.is_normal();
        ensure!(is_sound, "--weights: expected {} numbers, none below 0 and not all 0", 1 + self.with.len());
        let partner = |path: &PathBuf| {
            if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("csv")) {
                return Ok((path.clone(), Partner::Scores(scores::read(path, &first.card.classes)?)));
            }
            let model = Model::new(read_checkpoint(path)?, &first.device)?;
            ensure!(
                model.card.classes == first.card.classes,
                "{} has other classes than the first checkpoint",
                path.display()
            );
            Ok((path.clone(), Partner::Model(model.into())))
        };
        let partners = self.with.iter().map(partner).collect::<Result<Vec<_>>>()?;
        Ok((!partners.is_empty()).then(|| Fusion { partners, weights: weights.iter().map(|it| it / total).collect() }))
    }
}

impl Fusion {
    /// Mixes the partners' logits for these segments of a tracks file into the first model's.
    pub fn apply(&self, [tracks, data]: [&Path; 2], segments: &[Segment], logits: &mut [Vec<f32>]) -> Result<()> {
        logits.iter_mut().flatten().for_each(|logit| *logit *= self.weights[0]);
        for ((path, partner), weight) in self.partners.iter().zip(&self.weights[1..]) {
            let more = partner
                .logits([tracks, data], segments)
                .with_context(|| format!("{}, on {}", path.display(), tracks.display()))?;
            logits.iter_mut().flatten().zip(more.iter().flatten()).for_each(|(logit, more)| *logit += weight * more);
        }
        Ok(())
    }
}

impl Partner {
    fn logits(&self, [tracks, data]: [&Path; 2], segments: &[Segment]) -> Result<Vec<Vec<f32>>> {
        match self {
            Self::Model(model) => {
                let encoder = &model.card.encoder;
                let recording = TracksFile::read(tracks, encoder.seen.appearance_width > 0)?.recording;
                encoder.check_fit(&recording)?;
                let clips = Vec::from_iter(segments.iter().map(|segment| encoder.clip(&recording, segment).0));
                Ok(pollster::block_on(model.classify(&Vec::from_iter(&clips)))?)
            }
            Self::Scores(scores) => {
                let rows = look_up(scores, tracks, data).context("it has no row for this recording")?;
                let of = |&Segment { start, end, .. }: &Segment| {
                    let fits = |[from, to]: [Option<u32>; 2]| {
                        from.map_or(segments.len() == 1, |it| it == start) && to.is_none_or(|it| it == end)
                    };
                    let mut found = rows.iter().filter(|row| fits(row.0));
                    let row = found.next().filter(|row| found.all(|other| other == *row));
                    Ok(row
                        .with_context(|| format!("expected one row whose `start` and `end` are {start} and {end}"))?
                        .1
                        .clone())
                };
                segments.iter().map(of).collect()
            }
        }
    }
}
