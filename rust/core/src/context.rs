//! Where a kernel runs: its SIMD level, its threads, and the means to stop it.

use std::collections::{BTreeMap, btree_map::Entry};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use fearless_simd::Level;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Kernels go parallel only through [`Context::map`] and [`Context::accumulate`], never through
/// rayon's global pool, which hangs after `fork`.
pub struct Context<'a> {
    pub simd: Level,
    pool: Option<Arc<ThreadPool>>,
    interrupted: &'a (dyn Fn() -> bool + Sync),
    last_poll: Mutex<Instant>,
    cancelled: AtomicBool,
}

impl<'a> Context<'a> {
    /// `interrupted` is polled now and then, on the calling thread alone.
    pub fn new(
        simd: Level,
        threads: usize,
        interrupted: &'a (dyn Fn() -> bool + Sync),
    ) -> Result<Self> {
        Ok(Self {
            simd,
            pool: (threads > 1).then(|| pool(threads)).transpose()?,
            interrupted,
            last_poll: Mutex::new(Instant::now()),
            cancelled: AtomicBool::new(false),
        })
    }

    pub fn threads(&self) -> usize {
        self.pool.as_ref().map_or(1, |pool| pool.current_num_threads())
    }

    /// Fails once the caller has asked to stop. It runs before each job, so only a job that can
    /// last over a tenth of a second needs to call it too.
    pub fn check(&self) -> Result<()> {
        if !self.on_worker() {
            self.poll();
        }
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Does the jobs in parallel, and returns their results in order. Calls may nest.
    pub fn map<J: Send, R: Send>(
        &self,
        jobs: Vec<J>,
        work: impl Fn(J) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let checked = |job| self.check().and_then(|()| work(job));
        let Some(pool) = self.pool.as_ref().filter(|_| jobs.len() > 1) else {
            return jobs.into_iter().map(checked).collect();
        };
        let all = || jobs.into_par_iter().map(checked).collect();
        if self.on_worker() {
            return all();
        }
        let mut results = None;
        let (running, finished) = mpsc::channel::<()>();
        pool.in_place_scope(|scope| {
            scope.spawn(|_| {
                let _running = running;
                results = Some(all());
            });
            while finished.recv_timeout(POLL_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                self.poll();
            }
        });
        results.expect("the scope waits for its task")
    }

    /// Adds jobs `0..count` into at most one accumulator a thread, and returns those. Which job
    /// lands in which varies, so accumulate integers; for floats, use [`Context::map`].
    pub fn accumulate<A: Send>(
        &self,
        count: usize,
        empty: impl Fn() -> A + Sync,
        add: impl Fn(&mut A, usize) -> Result<()> + Sync,
    ) -> Result<Vec<A>> {
        let next = AtomicUsize::new(0);
        let totals = self.map(vec![(); self.threads().min(count)], |()| {
            let mut total = None;
            while let Some(job) = Some(next.fetch_add(1, Relaxed)).filter(|&job| job < count) {
                self.check()?;
                add(total.get_or_insert_with(&empty), job)?;
            }
            Ok(total)
        })?;
        Ok(totals.into_iter().flatten().collect())
    }

    fn on_worker(&self) -> bool {
        self.pool.as_ref().is_some_and(|pool| pool.current_thread_index().is_some())
    }

    fn poll(&self) {
        let mut last = self.last_poll.lock().unwrap_or_else(PoisonError::into_inner);
        if last.elapsed() >= POLL_INTERVAL {
            self.cancelled.fetch_or((self.interrupted)(), Relaxed);
            *last = Instant::now();
        }
    }
}

/// Pools are keyed by process, since a forked child inherits its parent's without their threads.
fn pool(threads: usize) -> Result<Arc<ThreadPool>> {
    static POOLS: Mutex<BTreeMap<(u32, usize), Arc<ThreadPool>>> = Mutex::new(BTreeMap::new());
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(match pools.entry((std::process::id(), threads)) {
        Entry::Occupied(entry) => entry.get().clone(),
        Entry::Vacant(entry) => {
            let pool = ThreadPoolBuilder::new().num_threads(threads).build();
            let refused =
                |cause| Error::Invalid(format!("cannot start {threads} threads: {cause}"));
            entry.insert(Arc::new(pool.map_err(refused)?)).clone()
        }
    })
}

/// The SIMD levels that this processor has, by name, the best last.
pub fn simd_levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let levels = [
        ("sse2", Some(Level::baseline())),
        ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("avx512", best.as_avx512().map(Level::Avx512)),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let levels = [("baseline", Some(best))];
    levels.into_iter().filter_map(|(name, level)| Some((name, level?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::contexts;

    #[test]
    fn nested_jobs_all_run_and_keep_their_order() {
        for context in contexts() {
            let sums = context.map((0..20).collect(), |count| {
                let add = |sum: &mut usize, job| {
                    *sum += job + 1;
                    Ok(())
                };
                Ok(context.accumulate(count, || 0, add)?.into_iter().sum::<usize>())
            });
            assert_eq!(sums, Ok((0..20).map(|count| count * (count + 1) / 2).collect()));
        }
    }

    #[test]
    fn an_interrupt_ends_endless_work() {
        for threads in [1, 3] {
            let context = Context::new(Level::new(), threads, &|| true).unwrap();
            assert_eq!(context.accumulate(usize::MAX, || (), |_, _| Ok(())), Err(Error::Cancelled));
        }
    }
}
