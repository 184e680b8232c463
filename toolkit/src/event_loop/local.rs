//! State that the channels of one loop share.

use std::any::Any;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use super::LoopContext;
use crate::support::opaque_debug;

/// A value of which every loop has its own. It is built on that loop's thread when first asked for,
/// never leaves it, and so may be `!Send`.
///
/// It is shared by *all* the channels of a loop; one channel's state belongs in its handler's fields.
/// Another thread reaches it by posting a task.
///
/// ```
/// use std::cell::Cell;
/// use eddyline::{EventLoopGroup, LoopLocal};
///
/// let visits = LoopLocal::new(|_| Cell::new(0));
/// let group = EventLoopGroup::builder().threads(2).build()?;
/// let visit = move |cx: &mut _| visits.get(cx).replace(1);
///
/// assert_eq!(group.loops()[0].submit(visit.clone()).wait()?, 0);
/// assert_eq!(group.loops()[0].submit(visit.clone()).wait()?, 1);
/// assert_eq!(group.loops()[1].submit(visit).wait()?, 0);
/// # eddyline::Result::<()>::Ok(())
/// ```
pub struct LoopLocal<T> {
    build: Arc<Build<T>>,
}

type Build<T> = Box<dyn Fn(&mut LoopContext) -> T + Send + Sync>;

opaque_debug!(LoopLocal<T> where T);

/// A loop's values, each with the `LoopLocal` that it belongs to.
pub(super) type Locals = Vec<(Weak<dyn Any>, Rc<dyn Any>)>;

impl<T: 'static> LoopLocal<T> {
    /// Declares a value that `build` makes once for each loop.
    pub fn new(build: impl Fn(&mut LoopContext) -> T + Send + Sync + 'static) -> Self {
        Self { build: Arc::new(Box::new(build)) }
    }

    /// The value of the loop that `cx` belongs to.
    pub fn get(&self, cx: &mut LoopContext) -> Rc<T> {
        let mut mine = cx.locals.iter().filter(|(key, _)| std::ptr::addr_eq(key.as_ptr(), Arc::as_ptr(&self.build)));
        if let Some(value) = mine.find_map(|(_, value)| value.clone().downcast().ok()) {
            return value;
        }
        let value = Rc::new((self.build)(cx));
        cx.locals.retain(|(key, _)| key.strong_count() > 0);
        cx.locals.push((Arc::downgrade(&self.build) as _, value.clone()));
        value
    }
}

impl<T> Clone for LoopLocal<T> {
    fn clone(&self) -> Self {
        Self { build: self.build.clone() }
    }
}
