//! Offers work to a pool, and takes the offer back.
//!
//! Rayon's scopes wait for every task to start. A detection has a dozen short parallel steps, so
//! with other programs on the cores it would wait for the system's scheduler a dozen times, and
//! take several times as long as on one thread.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use rayon::ThreadPool;

/// How long the caller waits awake for the last helper. Being woken can take as long.
const PATIENCE: Duration = Duration::from_micros(100);

/// It is told whether it runs on a helper.
type Work<'a> = &'a (dyn Fn(bool) + Sync);

/// Calls `work` here, and on as many of `helpers` threads as come before that call returns.
pub fn share(pool: &ThreadPool, helpers: usize, work: Work) {
    let panic = Mutex::new(None);
    let guarded = |helping| {
        if let Err(own) = catch_unwind(AssertUnwindSafe(|| work(helping))) {
            panic.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(own);
        }
    };
    // SAFETY: a helper uses the reference only under the read lock, and `Offer` removes it under
    // the write lock when it is dropped, which is before `guarded` is.
    let lent = unsafe { std::mem::transmute::<Work, Work<'static>>(&guarded) };
    let offer = Offer(Arc::new(RwLock::new(Some(lent))));
    for seat in std::iter::repeat_n(Arc::clone(&offer.0), helpers) {
        pool.spawn(move || {
            if let Ok(Some(work)) = seat.try_read().as_deref() {
                work(true);
            }
        });
    }
    work(false);
    drop(offer);
    if let Some(panic) = panic.into_inner().unwrap_or_else(PoisonError::into_inner) {
        resume_unwind(panic);
    }
}

struct Offer(Arc<RwLock<Option<Work<'static>>>>);

impl Drop for Offer {
    fn drop(&mut self) {
        let start = Instant::now();
        while self.0.try_write().is_err() && start.elapsed() < PATIENCE {
            std::hint::spin_loop();
        }
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}
