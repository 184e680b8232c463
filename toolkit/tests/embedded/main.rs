//! The pipeline's promises, checked through the public API on memory and a manual clock.

mod backpressure;
mod blocking;
mod changes;
mod closing;
mod deferring;
mod failures;
mod files;
mod groups;
mod probe;
mod stages;
mod timers;
