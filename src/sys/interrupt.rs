//! Turns TERM, INT and HUP into a flag, so that a drain can record its attempt before it ends.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static IS_URGENT: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// The handlers are registered only once, although `hub work` starts many runs.
static IS_CAUGHT: AtomicBool = AtomicBool::new(false);

/// The exit code of a program that INT has ended.
const INTERRUPTED: i32 = 130;

pub fn catch_signals() -> std::io::Result<()> {
    if IS_CAUGHT.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    for signal in [SIGTERM, SIGINT, SIGHUP] {
        catch_as_urgent(signal)?;
    }
    Ok(())
}

/// Like [`catch_signals`], but a first Ctrl-C lets a running child finish, and a second exits at once.
pub fn catch_signals_patiently() -> std::io::Result<()> {
    IS_CAUGHT.store(true, Ordering::Relaxed);
    flag::register_conditional_shutdown(SIGINT, INTERRUPTED, Arc::clone(&REQUESTED))?;
    flag::register(SIGINT, Arc::clone(&REQUESTED))?;
    catch_as_urgent(SIGTERM)?;
    catch_as_urgent(SIGHUP)
}

fn catch_as_urgent(signal: i32) -> std::io::Result<()> {
    flag::register(signal, Arc::clone(&REQUESTED))?;
    flag::register(signal, Arc::clone(&IS_URGENT))?;
    Ok(())
}

/// Whether no further work may begin.
pub fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}

/// Whether a running child must be ended too.
pub fn is_urgent() -> bool {
    IS_URGENT.load(Ordering::Relaxed)
}
