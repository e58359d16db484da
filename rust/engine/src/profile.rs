//! The time that each stage of a detection takes, for the benchmarks.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

pub type Times = BTreeMap<&'static str, Duration>;

thread_local! {
    static TIMES: RefCell<Option<Times>> = const { RefCell::new(None) };
}

/// Runs `work`, and counts its time under `name` if this thread is recording.
pub fn stage<R>(name: &'static str, work: impl FnOnce() -> R) -> R {
    let start = TIMES.with_borrow(Option::is_some).then(Instant::now);
    let result = work();
    if let Some(start) = start {
        TIMES.with_borrow_mut(|times| {
            *times.get_or_insert_default().entry(name).or_default() += start.elapsed();
        });
    }
    result
}

/// The stages that `work` runs on this thread.
pub fn record<R>(work: impl FnOnce() -> R) -> (R, Times) {
    TIMES.set(Some(Times::new()));
    let result = work();
    (result, TIMES.take().unwrap_or_default())
}
