//! Not in the paper: learns which sets of roles matter, in place of written templates.
//!
//! A scout network is trained on clips that each show only a few sets, drawn from all there are. So it learns what
//! any few can tell. Twice on the way, the sets that tell least are dropped, and the rest get the more practice.
//! Sets are then chosen one at a time, by how far each lowers the scout's loss on the validation clips.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use burn::tensor::Device;
use hypergrasp_model::{Card, Checkpoint, Model};
use hypergrasp_tracks::{Hypergraphs, Roles, Structure};
use serde::{Deserialize, Serialize};

use crate::data::Example;
use crate::{Epoch, Error, Settings, Trainer};

/// Shares of the scout's training, after each of which half of the sets go.
const CUTS: [f32; 2] = [0.25, 0.5];
const FEWEST_RIVALS: usize = 8;
const MOST_CHOICES: usize = 6;
/// In nats of loss, for each member. Of two sets that tell the same, the smaller wins.
const PRICE_OF_A_MEMBER: f64 = 0.005;
const MOST_CLIPS_JUDGED: usize = 200;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// A set of roles, and its mirror image where training mirrors.
    pub templates: Vec<Vec<String>>,
    /// The scout's loss with this and the earlier choices.
    pub loss: f64,
}

/// The templates of one [`Choice`], as indices.
type Rival = Vec<usize>;

struct Judge<'a> {
    card: &'a Card,
    device: &'a Device,
    clips: Vec<Example>,
    graphs: Vec<Hypergraphs>,
}

/// In the order chosen. `None` if `listen`, which hears the share of the training that is done, breaks it off.
pub fn discover(
    settings: &Settings,
    card: &Card,
    examples: &[Vec<Example>; 2],
    device: &Device,
    mut listen: impl FnMut(f32) -> ControlFlow<()>,
) -> Result<Option<Vec<Choice>>, Error> {
    let mut card = card.clone();
    (card.encoder.settings.structure, card.architecture.keep) = (Structure::Subsets, usize::MAX);
    card.encoder.check()?;
    let clips = examples.iter().rev().find(|clips| !clips.is_empty()).expect("there are training clips");
    let clips: Vec<_> = clips.iter().step_by(clips.len().div_ceil(MOST_CLIPS_JUDGED)).cloned().collect();
    let judge = Judge {
        graphs: clips.iter().map(|it| card.encoder.hypergraphs(&it.clip)).collect(),
        clips,
        card: &card,
        device,
    };
    let mut rivals = judge.rivals(card.encoder.schema.mirror.keeps_labels && settings.augment.mirror > 0.0);
    if rivals.is_empty() {
        return Err(Error::Data("no two roles are ever in view together, so there is no template to discover".into()));
    }

    let settings = Settings { sparsity: 0.0, calibrate: false, ..settings.clone() };
    let mut trainer = Trainer::new(settings, card.clone(), [examples[0].clone(), Vec::new()], None, device)?;
    let (steps, mut cuts) = (trainer.epochs() * trainer.steps_per_epoch(), CUTS.into_iter().peekable());
    loop {
        trainer.lessons.on_trial = rivals.concat();
        let (ended, done) = (trainer.step()?, trainer.steps_taken() as f32 / steps as f32);
        if listen(done).is_break() {
            return Ok(None);
        }
        let Some(scout) = ended else { continue };
        if trainer.steps_taken() == steps {
            return judge.choose(&scout, rivals).map(Some);
        }
        if cuts.next_if(|&cut| done >= cut).is_some() {
            let kept = FEWEST_RIVALS.max(rivals.len() / 2);
            rivals = judge.rank(&scout, &[], rivals)?.into_iter().take(kept).map(|(.., rival)| rival).collect();
        }
    }
}

impl Judge<'_> {
    /// Each set that forms in any clip.
    fn rivals(&self, with_images: bool) -> Vec<Rival> {
        let (all, schema) = (self.card.encoder.templates(), &self.card.encoder.schema);
        let rival = |index: usize| {
            let image: Roles = all[index]
                .roles
                .iter()
                .map(|role| if with_images { schema.mirror_image(role) } else { role })
                .collect();
            Vec::from_iter((0..all.len()).filter(|&other| other == index || all[other].roles == image))
        };
        let formed: BTreeSet<_> = self.graphs.iter().flat_map(|it| &it.candidates).map(|it| it.template).collect();
        Vec::from_iter(formed.into_iter().map(rival).collect::<BTreeSet<_>>())
    }

    /// Each rival beside those chosen, the best first: the loss with its price, and without.
    fn rank(&self, scout: &Checkpoint, chosen: &[usize], rivals: Vec<Rival>) -> Result<Vec<(f64, f64, Rival)>, Error> {
        let (scout, all, mut ranked) =
            (Model::new(scout.clone(), self.device)?, self.card.encoder.templates(), Vec::new());
        for rival in rivals {
            let shown = [chosen, &rival].concat();
            let logits = pollster::block_on(scout.logits(&self.graphs, |graphs| graphs.with_only(&shown)))?;
            let loss = Epoch::new(0, 0.0, self.card, &self.clips, &logits).0.validation_loss.unwrap_or(0.0);
            ranked.push((loss + PRICE_OF_A_MEMBER * all[rival[0]].size() as f64, loss, rival));
        }
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(ranked)
    }

    fn choose(&self, scout: &Checkpoint, mut rivals: Vec<Rival>) -> Result<Vec<Choice>, Error> {
        let (encoder, all) = (&self.card.encoder, self.card.encoder.templates());
        let (mut chosen, mut choices) = (Vec::new(), Vec::<Choice>::new());
        while choices.len() < MOST_CHOICES {
            let mut ranked = self.rank(scout, &chosen, rivals)?.into_iter();
            let repays = |(cost, ..): &(f64, _, _)| choices.last().is_none_or(|last| *cost < last.loss);
            let Some((_, loss, best)) = ranked.next().filter(repays) else { break };
            let names = |&index: &usize| encoder.template_roles(all[index]).into_iter().map(String::from).collect();
            choices.push(Choice { templates: best.iter().map(names).collect(), loss });
            chosen.extend(best);
            rivals = ranked.map(|(.., rival)| rival).collect();
        }
        Ok(choices)
    }
}
