//! Scores the kept checkpoint, as read back from its file, and writes the report and its pictures.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use hypergrasp_figures::{Series, confusion_matrix, curves};
use hypergrasp_model::Model;
use hypergrasp_model::device::Found;
use hypergrasp_train::metrics::Scores;
use hypergrasp_train::{Epoch, Trainer};
use serde_json::json;

use super::folder::{CONFUSION_FILE, CURVES_FILE, MODEL_FILE, REPORT_FILE, RunFolder};
use super::partition::{Partition, read_examples};
use super::plan::Plan;
use crate::eval::{headline, score};
use crate::files::read_checkpoint;

/// Returns a summary for the terminal.
pub fn write(
    folder: &RunFolder,
    plan: &Plan,
    partition: &Partition,
    trainer: &Trainer,
    found: &Found,
    started: Instant,
) -> Result<String> {
    let checkpoint = read_checkpoint(&folder.path)?;
    let parameters = checkpoint.parameter_count();
    let model = Model::new(checkpoint, &found.device)?;
    let score_files = |paths: &[PathBuf]| {
        (!paths.is_empty()).then(|| score(&model, &read_examples(&model.card.encoder, paths)?)).transpose()
    };
    let (validation, test) = (score_files(&partition.validation_files)?, score_files(&partition.test_files)?);
    let kept_epoch = trainer.best_epoch().context("no epoch has run")?.number;

    let notes = [
        test.is_none().then_some("There is no test set. Validation figures flatter, since they chose the checkpoint."),
        validation.is_none().then_some("There is no validation set, so the last epoch is kept."),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    let [training_clips, validation_clips, test_clips] = partition.clip_counts;
    let report = json!({
        "test": test,
        "validation": validation,
        "notes": notes,
        "kept_epoch": kept_epoch,
        "history": trainer.history(),
        "data": {
            "description": model.card.training_data.description,
            "classes": model.card.classes,
            "clips": { "train": training_clips, "val": validation_clips, "test": test_clips },
            "test_group": plan.holdout.test_group,
            "validation_recordings": Vec::from_iter(partition.validation_files.iter().filter_map(|it| it.file_name()?.to_str())),
        },
        "settings": serde_json::from_str::<serde_json::Value>(&serde_json::to_string(&plan.settings)?)?,
        "parameters": parameters,
        "device": found.name,
        "seconds": started.elapsed().as_secs_f64(),
    });

    folder.write(CURVES_FILE, draw_curves(trainer.history(), kept_epoch).as_bytes())?;
    let scored = [("Test", &test), ("Validation", &validation)];
    let scored = scored
        .iter()
        .filter_map(|(name, scores)| Some((format!("{name}: {}", headline(scores.as_ref()?)), scores.as_ref()?)));
    if let Some((title, Scores { classes, confusion, .. })) = scored.clone().next() {
        let names: Vec<_> = classes.iter().map(|class| class.name.as_str()).collect();
        folder.write(CONFUSION_FILE, confusion_matrix(&title, &names, confusion).as_bytes())?;
    }
    folder.write(REPORT_FILE, &serde_json::to_vec_pretty(&report)?)?;

    let mut lines = vec![format!("Data: {}", model.card.training_data.description)];
    lines.extend(scored.map(|(title, _)| title).chain(notes.into_iter().map(String::from)));
    lines.push(format!("Kept epoch {kept_epoch} in {}, beside {REPORT_FILE}.", folder.path.join(MODEL_FILE).display()));
    Ok(lines.join("\n"))
}

fn draw_curves(history: &[Epoch], kept_epoch: usize) -> String {
    let series =
        |name, value: fn(&Epoch) -> Option<f64>| Series { name, values: history.iter().filter_map(value).collect() };
    let validation = [
        series("validation macro-F1", |epoch| epoch.validation_macro_f1),
        series("validation accuracy", |epoch| epoch.validation_accuracy),
    ];
    curves("Training", &[&[series("training loss", |epoch| Some(epoch.loss))], &validation], kept_epoch)
}
