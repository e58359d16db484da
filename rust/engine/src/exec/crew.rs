//! The process's helper threads.
//!
//! A detection has a dozen short parallel steps, and waking a thread can take as long as one. So a
//! caller posts its work and starts on it at once, never waits for a helper that has not begun, and
//! helpers stay awake for a moment to see the next post.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::Thread;
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// How long a thread that has nothing to do waits before it sleeps.
const PATIENCE: Duration = Duration::from_micros(250);

type Work<'a> = &'a (dyn Fn() + Sync);

struct Job {
    work: Work<'static>,
    caller: Thread,
    /// The helpers that are in `work`.
    inside: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

#[derive(Default)]
struct Board {
    /// A job stands here once for each helper that it still wants.
    seats: Vec<Arc<Job>>,
    /// The helpers that are called or awake, and have no job.
    idle: usize,
}

pub struct Crew {
    process: u32,
    pool: ThreadPool,
    board: Mutex<Board>,
    /// The number of seats, to watch without the lock.
    open: AtomicUsize,
}

impl Crew {
    /// This process's crew, made on first use; `None` if the system refuses to start threads.
    ///
    /// A forked child inherits the pointer but not the threads, so the crew is tagged with its
    /// process and a child makes its own. It touches no lock that may have been held at the fork.
    pub fn get() -> Option<&'static Self> {
        static CURRENT: AtomicPtr<Crew> = AtomicPtr::new(std::ptr::null_mut());
        let process = std::process::id();
        loop {
            let seen = CURRENT.load(Ordering::Acquire);
            // SAFETY: a pointer in `CURRENT` is null or a leaked box that is never freed.
            if let Some(crew) = unsafe { seen.as_ref() }.filter(|crew| crew.process == process) {
                return Some(crew);
            }
            let pool =
                ThreadPoolBuilder::new().thread_name(|i| format!("facefast-{i}")).build().ok()?;
            let fresh = Self { process, pool, board: Mutex::default(), open: AtomicUsize::new(0) };
            let fresh = Box::into_raw(Box::new(fresh));
            if CURRENT.compare_exchange(seen, fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
                // SAFETY: another thread published its crew first, so nobody else has seen this one.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }

    /// The threads that can work at once.
    pub fn size(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Calls `work` here, and on as many of `helpers` threads as come before that call returns.
    pub fn share(&'static self, helpers: usize, work: Work) {
        let job = Arc::new(Job {
            // SAFETY: a helper is counted as inside before its seat's lock is released. This function
            // neither returns nor unwinds until the seats are gone and nobody is inside.
            work: unsafe { std::mem::transmute::<Work, Work<'static>>(work) },
            caller: std::thread::current(),
            inside: AtomicUsize::new(0),
            panic: Mutex::default(),
        });
        let missing = self.with_board(|board| {
            board.seats.extend(std::iter::repeat_n(&job, helpers).cloned());
            let missing = board.seats.len().min(self.size()).saturating_sub(board.idle);
            board.idle += missing;
            missing
        });
        job.run(&|| {
            (0..missing).for_each(|_| self.pool.spawn(|| self.help()));
            work();
        });
        self.with_board(|board| board.seats.retain(|seat| !Arc::ptr_eq(seat, &job)));
        let done = || job.inside.load(Ordering::Acquire) == 0;
        if !soon(done) {
            while !done() {
                std::thread::park();
            }
        }
        if let Some(panic) = locked(&job.panic).take() {
            resume_unwind(panic);
        }
    }

    fn help(&self) {
        loop {
            let called = soon(|| self.open.load(Ordering::Relaxed) > 0);
            let job = self.with_board(|board| {
                let job = board.seats.pop();
                board.idle -= usize::from(job.is_some() || !called);
                job.inspect(|job| _ = job.inside.fetch_add(1, Ordering::Relaxed))
            });
            match job {
                Some(job) => {
                    job.run(job.work);
                    self.with_board(|board| board.idle += 1);
                    job.inside.fetch_sub(1, Ordering::Release);
                    job.caller.unpark();
                }
                None if called => {}
                None => return,
            }
        }
    }

    fn with_board<R>(&self, change: impl FnOnce(&mut Board) -> R) -> R {
        let mut board = locked(&self.board);
        let result = change(&mut board);
        self.open.store(board.seats.len(), Ordering::Relaxed);
        result
    }
}

impl Job {
    /// Keeps a panic for the caller.
    fn run(&self, work: Work) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(work)) {
            *locked(&self.panic) = Some(panic);
        }
    }
}

/// These locks are held for a few instructions, so trying again is far quicker than sleeping.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    let mut guard = None;
    soon(|| {
        guard = mutex.try_lock().ok();
        guard.is_some()
    });
    guard.unwrap_or_else(|| mutex.lock().expect("nothing panics under these locks"))
}

/// Whether something comes true within [`PATIENCE`]. Other threads may have the core meanwhile.
fn soon(mut ready: impl FnMut() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..32 {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            return false;
        }
        std::thread::yield_now();
    }
}
