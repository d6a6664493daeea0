//! Ties together the requests of one run, so that the first outage ends them all.
//!
//! Readers pass over some side files that they cannot read. So a run cannot go by their errors, and asks its session
//! before it trusts a result.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use crate::error::{Error, Result};

/// For steps that only wait for a server.
const REQUESTS_AT_ONCE: usize = 32;

thread_local! {
    static CURRENT: RefCell<Option<Session>> = const { RefCell::new(None) };
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Session {
    outage: Arc<OnceLock<Error>>,
}

impl Session {
    /// Does a step. The requests that it makes on this thread report an outage to `self`, and fail after one.
    pub(crate) fn within<T>(&self, step: impl FnOnce() -> T) -> T {
        struct Restore(Option<Session>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self.clone())));
        step()
    }

    /// Fails once a request has met an outage.
    pub(crate) fn check(&self) -> Result<()> {
        self.outage.get().cloned().map_or(Ok(()), Err)
    }

    /// Outside any, a request has a session to itself.
    pub(super) fn current() -> Self {
        CURRENT.with_borrow(Clone::clone).unwrap_or_default()
    }

    /// Returns the first outage, so that all who meet one tell of the same.
    pub(super) fn end(&self, outage: Error) -> Error {
        self.outage.get_or_init(|| outage).clone()
    }
}

/// Maps items in order, with many requests in flight.
pub(crate) fn in_parallel<T: Sync, U: Send + Sync>(items: &[T], request: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let answers: Vec<OnceLock<U>> = items.iter().map(|_| OnceLock::new()).collect();
    let (session, next) = (Session::current(), AtomicUsize::new(0));
    let turns = || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&at| at < items.len());
    let work = || session.within(|| turns().for_each(|at| drop(answers[at].set(request(&items[at])))));
    std::thread::scope(|scope| {
        // This thread does what any that cannot start would have.
        (1..items.len().min(REQUESTS_AT_ONCE))
            .for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
        work();
    });
    answers.into_iter().filter_map(OnceLock::into_inner).collect()
}
