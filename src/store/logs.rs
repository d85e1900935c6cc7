//! The text logs. `drain.log` is a tracing layer: any `info!` during a drain becomes a line.

use std::fmt::{self, Write};
use std::fs;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use tracing::field::{Field, Visit};
use tracing::subscriber::DefaultGuard;
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::scrub::Scrubber;
use crate::sys::clock::{self, Time};
use crate::sys::disk::{self, Durability};
use crate::sys::lines;

/// The tracing target for messages made only of our own text and numbers. They are not scrubbed, so
/// that a run with nothing to do never loads the secret rules.
pub const UNSCRUBBED_TARGET: &str = "own-words";

pub const DRAIN_START: &str = "──── drain start";

/// One log file, which is rotated when it exceeds its size limit.
pub struct Log {
    path: PathBuf,
    max_bytes: u64,
}

impl Log {
    /// Appends a line with a timestamp. Write errors are ignored.
    pub fn write(&self, line: &str) {
        if disk::length(&self.path) > self.max_bytes {
            let _ = fs::rename(&self.path, self.path.with_added_extension("1"));
        }
        let line = format!(
            "[{}] {}\n",
            clock::stamp(clock::now()),
            line.trim_end().replace('\n', " | ")
        );
        let _ = disk::append(&self.path, line.as_bytes(), Durability::Cached);
    }
}

struct DrainLayer {
    log: Log,
    scrubber: Arc<Scrubber>,
}

struct LogMessage(String);

impl Visit for LogMessage {
    fn record_debug(&mut self, _field: &Field, value: &dyn fmt::Debug) {
        let _ = write!(self.0, "{value:?}");
    }
}

impl<S: Subscriber> Layer<S> for DrainLayer {
    fn on_event(&self, event: &Event<'_>, _context: Context<'_, S>) {
        let target = event.metadata().target();
        // Ignore events from other crates, such as the database driver.
        if target != UNSCRUBBED_TARGET && !target.starts_with(env!("CARGO_CRATE_NAME")) {
            return;
        }
        let mut message = LogMessage(String::new());
        event.record(&mut message);
        if target != UNSCRUBBED_TARGET {
            message.0 = self.scrubber.clean(&message.0);
        }
        self.log.write(&message.0);
    }
}

pub struct Logs {
    pub(super) root: PathBuf,
}

impl Logs {
    fn drain_log(&self) -> PathBuf {
        self.root.join("drain.log")
    }

    pub fn has_drain_log(&self) -> bool {
        self.drain_log().exists()
    }

    /// Sends this thread's tracing events to `drain.log` until the returned value is dropped.
    pub fn capture_drain(&self, max_bytes: u64, scrubber: Arc<Scrubber>) -> DefaultGuard {
        let log = Log {
            path: self.drain_log(),
            max_bytes,
        };
        let layer = DrainLayer { log, scrubber };
        tracing::subscriber::set_default(tracing_subscriber::registry().with(layer))
    }

    pub fn sweep(&self, max_bytes: u64) -> Log {
        Log {
            path: self.root.join("idle.log"),
            max_bytes,
        }
    }

    pub fn watch(&self, max_bytes: u64) -> Log {
        Log {
            path: self.root.join("maintenance-watch.log"),
            max_bytes,
        }
    }

    pub fn hook(&self, hook: &'static str, max_bytes: u64) -> Log {
        Log {
            path: self.root.join(format!("logs/{hook}.log")),
            max_bytes,
        }
    }

    /// Visits the start times of drains, except dry runs, newest first, until `visit` breaks.
    /// reflect's drain records its starts only in the log, so ours are read from there too.
    pub fn drain_starts(&self, mut visit: impl FnMut(Time) -> ControlFlow<()>) -> Result<()> {
        let mut flow = ControlFlow::Continue(());
        for path in [self.drain_log(), self.drain_log().with_added_extension("1")] {
            let Some(file) = disk::open(&path)? else {
                continue;
            };
            lines::backwards(&file, 4096, |line| {
                if let Some(time) = start_time(&String::from_utf8_lossy(line)) {
                    flow = visit(time);
                }
                flow
            })?;
            if flow.is_break() {
                break;
            }
        }
        Ok(())
    }

    pub fn last_drain_start(&self) -> Option<Time> {
        let mut last = None;
        let _ = self.drain_starts(|time| {
            last = Some(time);
            ControlFlow::Break(())
        });
        last
    }
}

/// Returns the timestamp of a log line that marks the start of a drain other than a dry run.
fn start_time(line: &str) -> Option<Time> {
    let (stamp, text) = line.strip_prefix('[')?.split_once("] ")?;
    if !text.starts_with(DRAIN_START) || text.contains("dry_run=1") {
        return None;
    }
    clock::parse(stamp)
}
