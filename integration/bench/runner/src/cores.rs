//! Keeps the servers and the load off each other's core.

use std::fs;

use anyhow::{Result, bail};
use nix::errno::Errno;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

const THIS_THREAD: Pid = Pid::from_raw(0);

#[derive(Debug, Clone, Copy)]
pub struct Cores {
    pub all: CpuSet,
    pub server: CpuSet,
    pub load: CpuSet,
    pub all_but_load: CpuSet,
}

impl Cores {
    pub fn detect() -> Result<Self> {
        let all = sched_getaffinity(THIS_THREAD)?;
        let allowed: Vec<_> = (0..CpuSet::count()).filter(|&core| all.is_set(core) == Ok(true)).collect();
        let [server, .., load] = allowed[..] else {
            bail!("the benchmark needs two cores: one for the server and one for the load");
        };
        Ok(Self {
            all,
            server: set_of(&[server])?,
            load: set_of(&[load])?,
            all_but_load: set_of(&allowed[..allowed.len() - 1])?,
        })
    }

    /// Lets everything run anywhere.
    pub fn unpinned(self) -> Self {
        let Self { all, .. } = self;
        Self { all, server: all, load: all, all_but_load: all }
    }
}

/// Runs `start` on `cores`, so that a child which it starts inherits them.
pub fn on<T>(cores: &CpuSet, start: impl FnOnce() -> T) -> Result<T> {
    let before = sched_getaffinity(THIS_THREAD)?;
    sched_setaffinity(THIS_THREAD, cores)?;
    let started = start();
    sched_setaffinity(THIS_THREAD, &before)?;
    Ok(started)
}

/// Moves every thread of a running child to `cores`.
pub fn confine(child: Pid, cores: &CpuSet) -> Result<()> {
    for thread in threads(child)? {
        match sched_setaffinity(thread, cores) {
            // The thread has ended since it was listed.
            Err(Errno::ESRCH) => {}
            result => result?,
        }
    }
    Ok(())
}

/// The threads of a running child, oldest first.
pub fn threads(child: Pid) -> Result<Vec<Pid>> {
    let entries = fs::read_dir(format!("/proc/{child}/task"))?;
    entries.map(|entry| Ok(Pid::from_raw(entry?.file_name().to_string_lossy().parse()?))).collect()
}

fn set_of(cores: &[usize]) -> Result<CpuSet> {
    let mut set = CpuSet::new();
    cores.iter().try_for_each(|&core| set.set(core))?;
    Ok(set)
}
