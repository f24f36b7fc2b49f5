//! Scores the kept checkpoint, as read back from its file, and writes the report and its pictures.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use hypergrasp_figures::{Line, Plot, confusion_matrix, plots};
use hypergrasp_train::Epoch;
use hypergrasp_train::metrics::{Scores, logits};
use serde_json::json;

use super::folder::{CONFUSION_FILE, CURVES_FILE, MODEL_FILE, REPORT_FILE};
use super::partition::read_examples;
use super::run::Run;
use crate::eval::{headline, score};
use crate::files::read_checkpoint;

/// Returns a summary for the terminal.
pub fn write(run: &Run, started: Instant) -> Result<String> {
    let Run { plan, partition, discovered, folder, trainer, found } = run;
    let (model, parameters) = (run.model()?, read_checkpoint(&folder.path)?.parameter_count());
    let score_all = |examples: Vec<_>| anyhow::Ok(score(&model, &examples, &logits(&model, &examples)?));
    let score_files =
        |paths: &[PathBuf]| (!paths.is_empty()).then(|| score_all(read_examples(&model.card, paths)?)).transpose();
    let (validation, test) = (score_files(&partition.validation_files)?, score_files(&partition.test_files)?);
    let kept_epoch = trainer.best_epoch().context("no epoch has run")?.number;

    let notes = [
        test.is_none().then_some("There is no test set. Validation figures flatter: those clips are of the same people, and tuned the checkpoint."),
        validation.is_none().then_some(
            "There is no validation set, so the last epoch is kept, and its probabilities are not calibrated.",
        ),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    let [training_clips, validation_clips, test_clips] = partition.clip_counts;
    let report = json!({
        "test": test,
        "validation": validation,
        "notes": notes,
        "kept_epoch": kept_epoch,
        "discovered": discovered,
        "history": trainer.history(),
        "data": {
            "description": model.card.training_data.description,
            "classes": model.card.classes,
            "clips": { "train": training_clips, "val": validation_clips, "test": test_clips },
            "test_groups": plan.holdout.test_groups,
            "validation_recordings": Vec::from_iter(partition.validation_files.iter().filter_map(|it| it.file_name()?.to_str())),
        },
        "settings": serde_json::from_str::<serde_json::Value>(&serde_json::to_string(&plan.settings)?)?,
        "design": model.card.design,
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
        folder.write(CONFUSION_FILE, confusion_matrix(&title, &names, confusion).standalone().as_bytes())?;
    }
    folder.write(REPORT_FILE, &serde_json::to_vec_pretty(&report)?)?;

    let mut lines = vec![format!("Data: {}", model.card.training_data.description)];
    if !discovered.is_empty() {
        lines.push(format!("Discovered, the best first: templates = {}", json!(model.card.encoder.schema.templates)));
    }
    lines.extend(scored.map(|(title, _)| title).chain(notes.into_iter().map(String::from)));
    lines.push(format!("Kept epoch {kept_epoch} in {}, beside {REPORT_FILE}.", folder.path.join(MODEL_FILE).display()));
    Ok(lines.join("\n"))
}

fn draw_curves(history: &[Epoch], kept_epoch: usize) -> String {
    let line = |name, value: fn(&Epoch) -> Option<f64>| Line {
        name,
        points: history.iter().filter_map(|epoch| Some([epoch.number as f64, value(epoch)?])).collect(),
    };
    let plot = |lines| Plot {
        x_name: format!("epoch (kept: {kept_epoch})"),
        lines,
        mark: Some(kept_epoch as f64),
        ..Plot::default()
    };
    let losses = vec![line("training loss", |it| Some(it.loss)), line("validation loss", |it| it.validation_loss)];
    let scores = vec![
        line("validation macro-F1", |it| it.validation_macro_f1),
        line("validation accuracy", |it| it.validation_accuracy),
    ];
    plots("Training", &[plot(losses), plot(scores)], None).standalone()
}
