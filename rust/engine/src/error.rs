//! The two ways a call can be refused.

use std::fmt;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// A model file, or the settings for one, cannot be used.
    Model(String),
    /// A picture or an option cannot be used.
    Input(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Model(message) | Self::Input(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for Error {}

/// Returns the named kind of [`Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::$kind(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
