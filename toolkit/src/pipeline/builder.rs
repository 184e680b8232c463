//! Putting a pipeline together, so that parts that do not fit do not compile.

use std::marker::PhantomData;

use super::driver::{Assembled, Driver};
use super::stack::Staged;
use super::{Codec, Handler, Layer, Stack, Stage};
use crate::support::opaque_debug;

/// Everything that one channel runs, ending in a handler of type `H`.
///
/// Start with [`Pipeline::codec`], add any layers and stages, and end with
/// [`handler`](PipelineBuilder::handler). Each part must speak the protocol of the one below it:
///
/// ```
/// # use eddyline::{Context, Handler, Pipeline, Result, Text, codec::{Lines, Utf8}};
/// # struct Greeter;
/// # impl Handler for Greeter {
/// #     type Protocol = Text;
/// #     fn read(&mut self, _: &mut Context<Self>, _: &str) -> Result { Ok(()) }
/// # }
/// let pipeline = Pipeline::codec(Lines::new()).stage(Utf8).handler(Greeter);
/// ```
///
/// Without the stage, the codec gives bytes where the handler wants text:
///
/// ```compile_fail,E0271
/// # use eddyline::{Context, Handler, Pipeline, Result, Text, codec::{Lines, Utf8}};
/// # struct Greeter;
/// # impl Handler for Greeter {
/// #     type Protocol = Text;
/// #     fn read(&mut self, _: &mut Context<Self>, _: &str) -> Result { Ok(()) }
/// # }
/// let pipeline = Pipeline::codec(Lines::new()).handler(Greeter);
/// ```
#[must_use]
pub struct Pipeline<H = ()> {
    pub(super) driver: Box<dyn Driver>,
    pub(super) layers: Vec<Box<dyn Layer>>,
    /// Input that the pipeline before it has already seen, and that comes before what is held.
    pub(crate) replay: Vec<u8>,
    handler: PhantomData<fn() -> H>,
}

opaque_debug!(Pipeline<H> where H);

impl Pipeline {
    /// Begins a pipeline.
    pub fn codec<C: Codec>(codec: C) -> PipelineBuilder<C> {
        PipelineBuilder { stack: codec, layers: Vec::new() }
    }
}

impl<H> Pipeline<H> {
    /// Puts `layer` under all of this pipeline's own layers.
    pub fn over(self, layer: impl Layer) -> Self {
        self.over_boxed(Box::new(layer))
    }

    pub(crate) fn over_boxed(mut self, layer: Box<dyn Layer>) -> Self {
        self.layers.insert(0, layer);
        self
    }

    /// Forgets the handler's type, so that one factory can return different pipelines.
    pub fn erase(self) -> Pipeline {
        Pipeline { driver: self.driver, layers: self.layers, replay: self.replay, handler: PhantomData }
    }
}

/// A pipeline that has no handler yet.
#[must_use]
pub struct PipelineBuilder<S> {
    stack: S,
    layers: Vec<Box<dyn Layer>>,
}

opaque_debug!(PipelineBuilder<S> where S);

impl<S: Stack> PipelineBuilder<S> {
    /// Adds a byte layer under the codec. The first one added is nearest the socket.
    pub fn layer(mut self, layer: impl Layer) -> Self {
        self.layers.push(Box::new(layer));
        self
    }

    /// Adds a stage on top of the codec and the earlier stages.
    pub fn stage<T: Stage<Lower = S::Protocol>>(self, stage: T) -> PipelineBuilder<impl Stack<Protocol = T::Upper>> {
        PipelineBuilder { stack: Staged { lower: self.stack, stage }, layers: self.layers }
    }

    /// Ends the pipeline.
    pub fn handler<H: Handler<Protocol = S::Protocol>>(self, handler: H) -> Pipeline<H> {
        let driver = Box::new(Assembled { stack: self.stack, handler });
        Pipeline { driver, layers: self.layers, replay: Vec::new(), handler: PhantomData }
    }
}
