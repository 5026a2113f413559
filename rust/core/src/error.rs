//! Why a kernel gave no result.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The caller asked to stop.
    #[error("cancelled")]
    Cancelled,
    /// The image's size or mask leaves no neighbourhood to describe.
    #[error("nothing to measure")]
    NothingToMeasure,
    /// A parameter is out of range; the text is for the user.
    #[error("{0}")]
    Invalid(String),
}

pub type Result<T> = std::result::Result<T, Error>;
