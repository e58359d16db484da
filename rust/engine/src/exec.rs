//! How one call runs: its instruction set, and its share of the process's thread pool.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

use crate::simd::Isa;

/// A detection has a dozen short parallel steps, and waking a thread can take as long as one. So a
/// thread that has nothing to do waits this long before it sleeps.
const PATIENCE: Duration = Duration::from_micros(250);

#[derive(Clone, Copy, Debug)]
pub struct Exec {
    pub isa: Isa,
    /// The most threads to use, the caller's among them.
    pub threads: usize,
}

impl Exec {
    /// The best instruction set, on the calling thread alone.
    pub fn serial() -> Self {
        Self { isa: Isa::best(), threads: 1 }
    }

    /// Applies `work` to every item and returns the results in the items' order.
    pub fn map<T: Send, R: Send>(self, items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
        let wanted = self.threads.min(items.len());
        let Some(pool) = (wanted > 1).then(pool).flatten() else {
            return items.into_iter().map(work).collect();
        };
        let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
        let queue = Mutex::new(items.into_iter().zip(&mut results));
        let next = || queue.lock().expect("taking an item cannot panic").next();
        let drain = || {
            while let Some((item, result)) = next() {
                *result = Some(work(item));
            }
        };
        let helpers = AtomicUsize::new(wanted.min(pool.current_num_threads()) - 1);
        pool.in_place_scope(|scope| {
            for _ in 0..helpers.load(Ordering::Relaxed) {
                scope.spawn(|_| {
                    drain();
                    linger();
                    helpers.fetch_sub(1, Ordering::Relaxed);
                });
            }
            drain();
            let start = Instant::now();
            while helpers.load(Ordering::Relaxed) > 0 && start.elapsed() < PATIENCE {
                std::thread::yield_now();
            }
        });
        drop(queue);
        results.into_iter().flatten().collect()
    }
}

/// Keeps this worker awake, and taking work, until it has had none for a while.
fn linger() {
    thread_local!(static LINGERING: Cell<bool> = const { Cell::new(false) });
    if LINGERING.get() {
        return;
    }
    rayon::spawn(|| {
        if LINGERING.replace(true) {
            return;
        }
        let mut busy = Instant::now();
        while busy.elapsed() < PATIENCE {
            if rayon::yield_now() == Some(Yield::Executed) {
                busy = Instant::now();
            } else {
                std::thread::yield_now();
            }
        }
        LINGERING.set(false);
    });
}

struct ProcessPool {
    owner: u32,
    pool: ThreadPool,
}

/// This process's pool, made on first use; `None` if the system refuses to start threads.
///
/// A forked child inherits the pointer but not the threads, so the pool is tagged with its process
/// and a child makes its own. No lock is involved, so none can be held across a fork.
fn pool() -> Option<&'static ThreadPool> {
    static CURRENT: AtomicPtr<ProcessPool> = AtomicPtr::new(std::ptr::null_mut());
    let owner = std::process::id();
    loop {
        let seen = CURRENT.load(Ordering::Acquire);
        // SAFETY: a pointer in `CURRENT` is null or a leaked box that is never freed.
        if let Some(current) = unsafe { seen.as_ref() }.filter(|p| p.owner == owner) {
            return Some(&current.pool);
        }
        let pool =
            ThreadPoolBuilder::new().thread_name(|i| format!("facefast-{i}")).build().ok()?;
        let fresh = Box::into_raw(Box::new(ProcessPool { owner, pool }));
        if CURRENT.compare_exchange(seen, fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
            // SAFETY: another thread published its pool first, so nobody else has seen this one.
            drop(unsafe { Box::from_raw(fresh) });
        }
    }
}
