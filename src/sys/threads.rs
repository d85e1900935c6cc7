//! Ways to use a second core. A thread costs more than it saves on small inputs, so the caller
//! says whether one is worth it.

use std::io;
use std::ops::ControlFlow;
use std::panic::resume_unwind;
use std::sync::mpsc;
use std::thread::{self, Builder};

/// Runs `here` on this thread and `beside` on a second one, or both in turn if a thread is not
/// worth it.
pub fn run_in_parallel<A, B: Send>(
    is_worth_a_thread: bool,
    here: impl FnOnce() -> A,
    beside: impl FnOnce() -> B + Send,
) -> io::Result<(A, B)> {
    if !is_worth_a_thread {
        return Ok((here(), beside()));
    }
    thread::scope(|scope| {
        let other = Builder::new().spawn_scoped(scope, beside)?;
        let ours = here();
        match other.join() {
            Ok(theirs) => Ok((ours, theirs)),
            Err(panic) => resume_unwind(panic),
        }
    })
}

/// Frees a large value without making the caller, or the end of the process, wait for it.
pub fn free_in_background<T: Send + 'static>(value: T) {
    // If no thread can be started, the value is freed here.
    let _ = Builder::new().spawn(move || drop(value));
}

/// Passes each item from `produce` to `consume`, in order, while `produce` runs slightly ahead on a
/// second thread.
pub fn pipeline<T: Send>(
    is_worth_a_thread: bool,
    produce: impl FnOnce(&mut dyn FnMut(T) -> ControlFlow<()>) -> io::Result<()> + Send,
    mut consume: impl FnMut(T) -> ControlFlow<()>,
) -> io::Result<()> {
    if !is_worth_a_thread {
        return produce(&mut consume);
    }
    let (sender, receiver) = mpsc::sync_channel(1);
    // Sending fails once `consume` has stopped and dropped the receiver.
    let mut send = move |item| match sender.send(item) {
        Ok(()) => ControlFlow::Continue(()),
        Err(_) => ControlFlow::Break(()),
    };
    let consume_all = move || {
        for item in receiver {
            if consume(item).is_break() {
                break;
            }
        }
    };
    let ((), produced) = run_in_parallel(true, consume_all, move || produce(&mut send))?;
    produced
}
