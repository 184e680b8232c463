//! One spell of load: threads that each play a role until the time is up.

use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use integration::KIB;

use crate::dialects::Dialect;
use crate::target::Target;

pub(crate) struct Role {
    /// What one step is, in the plural.
    pub(crate) counts: &'static str,
    /// The longest rest after a step, which keeps the load well under a core.
    pub(crate) rest_ms: u64,
    /// Plays the role, with a name that no other has, for as long as [`Player::goes_on`].
    pub(crate) play: fn(&mut Player),
}

pub(crate) struct Run<'a> {
    pub(crate) target: &'a Target,
    pub(crate) dialects: &'a [Dialect],
    /// Written while the server can open nothing. `None` if it needs no descriptor to answer.
    pub(crate) famine: Option<RwLock<()>>,
}

pub(crate) struct Player<'a> {
    pub(crate) run: &'a Run<'a>,
    pub(crate) name: String,
    pub(crate) random: Rng,
    role: &'a Role,
    steps: &'a AtomicUsize,
    until: Instant,
    failed: &'a AtomicBool,
}

impl Run<'_> {
    /// Returns how many steps each role took.
    pub(crate) fn play(&self, roles: &[Role], duration: Duration) -> Vec<usize> {
        let (until, failed) = (Instant::now() + duration, &AtomicBool::new(false));
        let steps: Vec<_> = roles.iter().map(|_| AtomicUsize::new(0)).collect();
        thread::scope(|scope| {
            for (index, (role, steps)) in roles.iter().zip(&steps).enumerate() {
                let (name, random) = (format!("player{index}"), Rng::new());
                let mut player = Player { run: self, name, random, role, steps, until, failed };
                let thread = thread::Builder::new().name(role.counts.to_owned());
                thread.spawn_scoped(scope, move || (role.play)(&mut player)).unwrap();
            }
        });
        steps.into_iter().map(AtomicUsize::into_inner).collect()
    }
}

impl<'a> Player<'a> {
    /// Rests, and says whether to take another step.
    pub(crate) fn goes_on(&mut self) -> bool {
        self.nap(self.role.rest_ms);
        let goes_on = Instant::now() < self.until && !self.failed.load(Ordering::Relaxed);
        self.steps.fetch_add(goes_on.into(), Ordering::Relaxed);
        goes_on
    }

    /// The pace is the input here, so this is a plain sleep.
    pub(crate) fn nap(&mut self, most_ms: u64) {
        thread::sleep(Duration::from_micros(self.random.u64(..=1000 * most_ms)));
    }

    pub(crate) fn dialect(&mut self) -> &'a Dialect {
        self.random.choice(self.run.dialects).unwrap()
    }

    /// Mostly small, and now and then near the longest line.
    pub(crate) fn size(&mut self) -> usize {
        let most = if self.random.u8(..16) == 0 { 60 * KIB } else { 300 };
        self.random.usize(1..most)
    }

    /// Does what must succeed. A server that needs a descriptor for it cannot do it in a famine.
    pub(crate) fn checked<T>(&mut self, act: impl FnOnce(&mut Self) -> T) -> T {
        let _no_famine = self.run.famine.as_ref().map(|famine| famine.read());
        act(self)
    }
}

impl Drop for Player<'_> {
    fn drop(&mut self) {
        self.failed.fetch_or(thread::panicking(), Ordering::Relaxed);
    }
}
