//! The tutorial's program and its tests, exactly as the page has them.

include!(concat!(env!("OUT_DIR"), "/tutorial.rs"));

/// An empty program would pass without this.
const _: fn() -> Result = main;
