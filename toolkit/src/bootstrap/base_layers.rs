//! The layers that a bootstrap puts under each of its pipelines.

use std::sync::Arc;

use super::{ClientBootstrap, ServerBootstrap};
use crate::pipeline::{Layer, Pipeline};
use crate::support::opaque_debug;

type Factory = dyn Fn() -> Box<dyn Layer> + Send + Sync;

/// The socket's end first.
#[derive(Clone, Default)]
pub(super) struct BaseLayers(Vec<Arc<Factory>>);

opaque_debug!(BaseLayers);

impl BaseLayers {
    fn push<L: Layer>(&mut self, factory: impl Fn() -> L + Send + Sync + 'static) {
        self.0.push(Arc::new(move || Box::new(factory())));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn put_under<H>(&self, pipeline: Pipeline<H>) -> Pipeline<H> {
        self.0.iter().rev().fold(pipeline, |pipeline, factory| pipeline.over_boxed(factory()))
    }
}

impl ServerBootstrap {
    /// Puts a layer from `factory` under the pipeline of every connection. The first one added is nearest
    /// the socket.
    pub fn layer<L: Layer>(mut self, factory: impl Fn() -> L + Send + Sync + 'static) -> Self {
        self.layers.push(factory);
        self
    }
}

impl ClientBootstrap {
    /// As [for a server](ServerBootstrap::layer).
    pub fn layer<L: Layer>(mut self, factory: impl Fn() -> L + Send + Sync + 'static) -> Self {
        self.layers.push(factory);
        self
    }
}
