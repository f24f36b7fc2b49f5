//! Robustness, faithfulness, timelines and contacts, for `eval --analyse` and `study`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hypergrasp_import::contacts::{self, Contacts};
use hypergrasp_model::Model;
use hypergrasp_tracks::contacts::{Agreement, Interval};
use hypergrasp_tracks::prediction::Score;
use hypergrasp_tracks::schema::canonical;
use hypergrasp_tracks::{Recording, Schema};
use hypergrasp_train::analysis::{Analysis, Disturbance, ORDERS, Request, TOP_FIFTH};
use hypergrasp_train::calibration::calibration_error;

use crate::files::{TracksFile, names_of};
use crate::table::{Table, fraction, points};
use crate::terminal::progress;

pub const CONTACTS_FILE: &str = "contacts.csv";
/// Removals are measured on about this many of a test set's clips at most.
const CLIPS_FOR_REMOVALS: usize = 400;
const TEMPLATES_SHOWN: usize = 12;

/// Those of `file`, or else of the data folder's own, if it has any. Each name must be that of one of `paths`.
pub fn read_contacts(file: Option<&Path>, data: &Path, paths: &[PathBuf]) -> Result<Contacts> {
    let Some(file) = file.map(Path::to_owned).or(Some(data.join(CONTACTS_FILE)).filter(|path| path.exists())) else {
        return Ok(Contacts::new());
    };
    let contacts = contacts::read(&file)?;
    ensure!(
        paths.len() == 1 || !contacts.contains_key(&None),
        "{}: with several recordings it needs a `recording` column",
        file.display()
    );
    let names: BTreeSet<_> = paths.iter().flat_map(|path| names_of(path, data)).collect();
    match contacts.keys().flatten().find(|name| !names.contains(*name)) {
        Some(name) => bail!("{} lists {name:?}, but no labelled recording has that name", file.display()),
        None => Ok(contacts),
    }
}

pub fn contacts_of<'a>(contacts: &'a Contacts, path: &Path, data: &Path) -> &'a [Interval] {
    names_of(path, data).map(Some).chain([None]).find_map(|name| contacts.get(&name)).map_or(&[], Vec::as_slice)
}

/// A misspelt member would leave every hyperedge outside its interval.
pub fn check_members(intervals: &[Interval], schema: &Schema, recording: &Recording) -> Result<()> {
    let is_role = |name: &str| schema.roles.iter().any(|role| canonical(&role.name) == canonical(name));
    let is_known = |name: &&String| is_role(name) || recording.tracks.iter().any(|track| track.id == **name);
    match intervals.iter().flat_map(|interval| &interval.members).find(|name| !is_known(name)) {
        Some(name) => bail!("the contacts name {name:?}, which is neither a role nor a track's id"),
        None => Ok(()),
    }
}

/// `paths` hold `clips` labelled clips.
pub fn analyse(model: &Model, data: &Path, paths: &[PathBuf], clips: usize, contacts: &Contacts) -> Result<Analysis> {
    let (bar, stride) = (progress("analysing", paths.len()), clips.div_ceil(CLIPS_FOR_REMOVALS).max(1));
    let mut parts = Vec::new();
    for path in bar.wrap_iter(paths.iter()) {
        let file = TracksFile::read(path, model.card.encoder.seen.appearance_width > 0)?;
        let request = Request { contacts: contacts_of(contacts, path, data), stride, seed: file.checksum };
        check_members(request.contacts, &model.card.encoder.schema, &file.recording)
            .with_context(|| path.display().to_string())?;
        parts.push(Analysis::new(model, &file.recording, request)?);
    }
    Ok(Analysis::sum(&parts))
}

// Each table takes one analysis for each seed.

pub fn robustness(seeds: &[Analysis]) -> Table {
    let seeds: Vec<_> = seeds.iter().map(Analysis::robustness).collect();
    let row = |disturbance: &Disturbance| {
        let [accuracy, f1] = [0, 1].map(|metric| points(seeds.iter().map(|it| it[disturbance][metric])));
        let change = points(seeds.iter().map(|it| it[disturbance][1] - it[&Disturbance::None][1]));
        vec![disturbance.title().into(), accuracy, f1, change]
    };
    let method = "The test recordings are changed before roles are chosen. Jitter is Gaussian on each side of each box. \
         They are mirrored only where the schema has `mirror.keeps_labels`.";
    Table::new("Robustness", method, &["Test recordings", "Accuracy", "Macro-F1", "Change"], seeds[0].keys().map(row))
}

pub fn faithfulness(seeds: &[Analysis]) -> Table {
    let seeds = || seeds.iter().map(|it| &it.faithfulness).filter(|it| it.clips > 0);
    let row = |(order, name): (usize, &&str)| {
        let at = |curve: usize, share: usize| fraction(seeds().map(|it| it.curves()[curve][order][share]));
        vec![
            (*name).into(),
            at(0, 0),
            at(0, TOP_FIFTH),
            fraction(seeds().map(|it| it.lead_over_random(order))),
            at(1, TOP_FIFTH),
        ]
    };
    let method = format!(
        "The mean probability of the predicted class, on {} test clips with hyperedges. Effect is what removing one hyperedge \
         does to that probability; importance is the paper's attention. Context steps count too, and have no importance.",
        seeds().next().map_or(0, |it| it.clips)
    );
    let header = ["Order", "With all", "Without its top fifth", "Fall beyond random", "With its top fifth only"];
    Table::new("Faithfulness", &method, &header, ORDERS.iter().enumerate().map(row))
}

pub fn templates(seeds: &[Analysis]) -> Table {
    let (all, seeds) = (Analysis::sum(seeds), Vec::from_iter(seeds.iter().map(|it| it.faithfulness.templates())));
    let row = |&(name, _): &(&str, f64)| {
        vec![name.into(), fraction(seeds.iter().flatten().filter(|it| it.0 == name).map(|it| it.1))]
    };
    let method = "How far the predicted class's probability falls when the template is removed at every step.";
    Table::new(
        "The templates that it rests on",
        method,
        &["Template", "Fall in probability"],
        all.faithfulness.templates().iter().take(TEMPLATES_SHOWN).map(row),
    )
}

pub fn timeline(seeds: &[Analysis]) -> Table {
    let seeds = || seeds.iter().map(|it| &it.timeline);
    let mut row = Vec::from([0, 1, 2].map(|overlap| points(seeds().map(|it| it.f1()[overlap]))));
    row.extend([
        points(seeds().map(|it| it.unsure_share())),
        fraction(seeds().map(|it| calibration_error(&it.reliability()))),
    ]);
    let method = "Each test recording is labelled whole, without its segments. An action is found if one with its label overlaps \
                  it by that percentage of their union; an unsure one claims nothing.";
    Table::new("Timeline", method, &["F1@10", "F1@25", "F1@50", "Unsure, %", "Calibration error"], [row])
}

pub fn agreement(seeds: &[Analysis]) -> Table {
    agreement_table(|score| seeds.iter().filter_map(|it| Agreement::mean(it.agreement.get(&score)?)).collect())
}

pub fn agreement_table(of: impl Fn(Score) -> Vec<Agreement>) -> Table {
    let row = |score: Score| {
        let all = of(score);
        let fields: [fn(&Agreement) -> f64; 3] = [|it| it.rank, |it| it.overlap, |it| it.chance];
        let cells = fields.map(|field| fraction(all.iter().map(field)));
        (!all.is_empty()).then(|| [score.name().into()].into_iter().chain(cells).collect())
    };
    let method = "Means over the clips that lie partly in an interval. Rank agreement is the chance that a step (or a hyperedge, \
                  where the intervals name roles) inside scores above one outside; 0.5 is chance. Overlap is the score's share inside.";
    let header = ["Score", "Rank agreement", "Overlap", "Overlap by chance"];
    Table::new("Agreement with the contact intervals", method, &header, Score::ALL.into_iter().filter_map(row))
}
