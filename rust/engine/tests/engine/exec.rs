use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{RwLock, mpsc};
use std::thread;
use std::time::Duration;

use facefast_engine::exec::Exec;

fn on(threads: usize) -> Exec {
    Exec { threads, ..Exec::serial() }
}

#[test]
fn many_callers_and_nested_calls_each_get_their_own_results() {
    thread::scope(|scope| {
        for caller in 0..4 {
            scope.spawn(move || {
                for round in 0..300 {
                    let inner = |i: usize| on(3).map((0..i).collect(), |j| j + caller).iter().sum();
                    let sums: Vec<usize> = on(round % 5 + 1).map((0..round % 9).collect(), inner);
                    let expected =
                        (0..round % 9).map(|i| (0..i).map(|j| j + caller).sum::<usize>());
                    assert!(sums.into_iter().eq(expected));
                }
            });
        }
    });
}

#[test]
fn a_panic_reaches_the_caller_once_every_helper_has_left() {
    for failing in 0..4 {
        let inside = AtomicUsize::new(0);
        let work = |i: usize| {
            inside.fetch_add(1, Ordering::SeqCst);
            thread::sleep(Duration::from_millis(if i == failing { 2 } else { 10 }));
            inside.fetch_sub(1, Ordering::SeqCst);
            assert_ne!(i, failing);
        };
        assert!(std::panic::catch_unwind(|| on(2).map((0..4).collect(), work)).is_err());
        assert_eq!(inside.load(Ordering::SeqCst), 0);
    }
    assert_eq!(on(2).map(vec![1, 2, 3], |n| 2 * n), [2, 4, 6]);
}

#[test]
fn a_caller_does_not_wait_for_helpers_that_are_busy_elsewhere() {
    let size = Exec::parallel().at_most(usize::MAX).threads;
    let (gate, (arrive, arrivals)) = (RwLock::new(()), mpsc::channel());
    thread::scope(|scope| {
        let closed = gate.write().unwrap();
        let stall = |()| (arrive.send(()), gate.read().is_ok());
        // Two callers want more helpers than there are.
        for _ in 0..2 {
            scope.spawn(move || on(size).map(vec![(); size], stall));
        }
        arrivals.iter().take((size + 2).min(2 * size)).for_each(drop);
        let (finish, finished) = mpsc::channel();
        scope.spawn(move || finish.send(on(2).map(vec![1, 2], |n| 2 * n)));
        let result = finished.recv_timeout(Duration::from_secs(30));
        drop(closed);
        assert_eq!(result, Ok(vec![2, 4]));
    });
}

#[test]
fn no_more_threads_work_at_once_than_were_allowed() {
    for threads in 1..=3 {
        let (inside, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        on(threads).map(vec![(); 12], |()| {
            most.fetch_max(inside.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            thread::sleep(Duration::from_millis(1));
            inside.fetch_sub(1, Ordering::SeqCst);
        });
        assert!((1..=threads).contains(&most.into_inner()));
    }
}

#[test]
fn bands_and_batches_keep_their_order() {
    for (threads, count) in (1..=3).flat_map(|threads| (0..40).map(move |n| (threads, n))) {
        let mut items: Vec<usize> = on(threads).map_bands((0..count).collect(), || (), |(), i| i);
        let batches = on(threads).batches(&mut items, 6);
        assert!(batches.iter().all(|batch| (1..=6).contains(&batch.len())));
        assert!(threads > 1 || batches.len() == count.div_ceil(6));
        assert!(batches.concat().into_iter().eq(0..count));
    }
}
