//! How one call runs: its instruction set, and its share of the process's thread pool.

use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::simd::Isa;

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
        pool.in_place_scope(|scope| {
            for _ in 1..wanted.min(pool.current_num_threads()) {
                scope.spawn(|_| drain());
            }
            drain();
        });
        drop(queue);
        results.into_iter().flatten().collect()
    }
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
