//! How one call runs: its instruction set, and its share of the process's threads.

mod pool;
mod share;

use std::sync::Mutex;

use crate::simd::Isa;
use pool::pool;
use share::share;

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

    /// The best instruction set, on every core that is worth waking.
    pub fn parallel() -> Self {
        Self { threads: usize::MAX, ..Self::serial() }
    }

    /// The same on no more threads than are `useful`, nor than the machine has.
    pub fn at_most(self, useful: usize) -> Self {
        let wanted = self.threads.min(useful);
        let pool = (wanted > 1).then(pool).flatten();
        Self { threads: pool.map_or(1, |pool| wanted.min(pool.current_num_threads())), ..self }
    }

    /// Cuts items into batches of at most `most`. With several threads the batches get smaller and
    /// smaller, so that all threads finish together even if one is slower.
    pub fn batches<T>(self, mut items: &mut [T], most: usize) -> Vec<&mut [T]> {
        let (threads, mut batches) = (self.at_most(items.len()).threads, Vec::new());
        while !items.is_empty() {
            let count = items.len().div_ceil(most).max(if threads > 1 { 2 * threads } else { 1 });
            batches.extend(items.split_off_mut(..items.len().div_ceil(count)));
        }
        batches
    }

    /// Applies `work` to every item and returns the results in the items' order.
    pub fn map<T: Send, R: Send>(self, items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
        self.map_with(items, || (), |(), item| work(item))
    }

    /// The same with tools that each thread makes once, when it takes its first item.
    pub fn map_with<T: Send, R: Send, S>(
        self,
        items: Vec<T>,
        tools: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, T) -> R + Sync,
    ) -> Vec<R> {
        self.deal(items, false, tools, work)
    }

    /// The same for small items that lie side by side in memory. The caller takes them from the
    /// front and its helpers from the back, so that each thread mostly reads what it wrote in the
    /// step before. Another core's cache is far slower to read than one's own.
    pub fn map_bands<T: Send, R: Send, S>(
        self,
        items: Vec<T>,
        tools: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, T) -> R + Sync,
    ) -> Vec<R> {
        self.deal(items, true, tools, work)
    }

    fn deal<T: Send, R: Send, S>(
        self,
        items: Vec<T>,
        from_both_ends: bool,
        tools: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, T) -> R + Sync,
    ) -> Vec<R> {
        let work = |own: &mut Option<S>, item| work(own.get_or_insert_with(&tools), item);
        let helpers = self.at_most(items.len()).threads - 1;
        let Some(pool) = (helpers > 0).then(pool).flatten() else {
            let mut own = None;
            return items.into_iter().map(|item| work(&mut own, item)).collect();
        };
        let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
        let queue = Mutex::new(items.into_iter().zip(&mut results));
        let next = |helping: bool| {
            let mut queue = queue.lock().expect("nothing panics under this lock");
            if helping && from_both_ends { queue.next_back() } else { queue.next() }
        };
        share(pool, helpers, &|helping| {
            let mut own = None;
            while let Some((item, result)) = next(helping) {
                *result = Some(work(&mut own, item));
            }
        });
        drop(queue);
        results.into_iter().flatten().collect()
    }
}
