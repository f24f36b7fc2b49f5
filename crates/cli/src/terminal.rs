use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const WARNINGS_SHOWN: usize = 5;

/// Prints a command's result or its error.
pub fn finish(result: anyhow::Result<String>) -> ExitCode {
    let print = |text: String| match writeln!(std::io::stdout(), "{}", printable(text.trim_end())) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    };
    let Err(error) = result.and_then(print) else { return ExitCode::SUCCESS };
    if error.is::<Interrupted>() {
        note(error);
        return ExitCode::from(Interrupted::EXIT_CODE);
    }
    note(format_args!("error: {error:#}"));
    ExitCode::FAILURE
}

/// The user pressed Ctrl-C.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Interrupted(pub String);

impl Interrupted {
    /// What shells report for SIGINT.
    const EXIT_CODE: u8 = 130;
}

pub fn note(text: impl Display) {
    // Nothing is left to tell when stderr itself is closed.
    let _ = writeln!(std::io::stderr(), "{}", printable(&text.to_string()));
}

pub fn warn(warnings: &[String]) {
    warnings.iter().take(WARNINGS_SHOWN).for_each(|warning| note(format_args!("warning: {warning}")));
    if warnings.len() > WARNINGS_SHOWN {
        note(format_args!("There are {} more warnings.", warnings.len() - WARNINGS_SHOWN));
    }
}

/// Names from users' files must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', "\u{fffd}")
}

/// It shows only on a terminal, and not for work that runs beside other work.
pub fn progress(title: &'static str, length: usize) -> ProgressBar {
    if rayon::current_thread_index().is_some() {
        return ProgressBar::hidden();
    }
    let style =
        ProgressStyle::with_template("{prefix} {wide_bar} {percent}% {eta} left {msg}").expect("a valid template");
    ProgressBar::new(length as u64).with_style(style).with_prefix(title).with_finish(ProgressFinish::AndClear)
}

pub fn percent(share: impl Into<f64>) -> String {
    format!("{:.1}%", 100.0 * share.into())
}
