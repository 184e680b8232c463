//! Ready-made codecs. Each has a size limit by default, gives the same frames however its input is
//! split, and takes time in proportion to that input. None writes a frame that would read back as two.

mod delimited;
mod fixed_length;
#[cfg(feature = "http")]
pub mod http;
mod length_prefixed;
mod lines;
mod raw;
mod scanner;
mod utf8;
#[cfg(feature = "websocket")]
pub mod websocket;

pub use delimited::Delimited;
pub use fixed_length::FixedLength;
pub use length_prefixed::{ByteOrder, LengthPrefixed};
pub use lines::Lines;
pub use raw::Raw;
pub use utf8::Utf8;
