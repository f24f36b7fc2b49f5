use std::fmt::Display;

/// What is wrong with a user's file, and where in it. The caller adds the file's name.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub(crate) fn at(place: impl Display, problem: impl Display) -> Self {
        Self(format!("{place}: {problem}"))
    }

    pub(crate) fn whole(problem: impl Display) -> Self {
        Self(problem.to_string())
    }
}

/// Returns an [`Error`] at `place` unless the condition holds.
macro_rules! require {
    ($condition:expr, $place:expr, $($problem:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::at($place, format_args!($($problem)+)));
        }
    };
}
pub(crate) use require;
