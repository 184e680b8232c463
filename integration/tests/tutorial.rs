//! The tutorial's program and its tests, exactly as the page has them.

/// An empty program would pass without this.
const _: fn() -> Result = main;

include!(concat!(env!("OUT_DIR"), "/tutorial.rs"));
