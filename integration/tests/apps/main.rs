//! The example servers, end to end.

mod command_line;
mod echo;
mod kernel;
mod line;
