//! The thread that parses shell lines. The parser recurses, backtracks and may panic, so it runs apart
//! from its caller and under a time limit.

use std::collections::VecDeque;
use std::sync::Once;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{panic, thread};

use super::{ShellParseError, SimpleCommand, walk};
use crate::config::commands::CommandLists;

const THREAD_NAME: &str = "shell parser";
/// The stack grows with the line's length, enough for the deepest possible nesting and no more, since
/// a process's address space may be limited.
const BASE_STACK_BYTES: usize = 8 << 20;
const STACK_BYTES_PER_LINE_BYTE: usize = 4 << 10;
const USUAL_LINE_BYTES: usize = 1 << 10;
const TIME_LIMIT: Duration = Duration::from_secs(1);

type Parsed = Result<Vec<SimpleCommand>, ShellParseError>;

pub struct Worker {
    longest_line: usize,
    /// The lines whose results have not been fetched yet, oldest first.
    pending: VecDeque<String>,
    lines: Sender<String>,
    results: Receiver<Parsed>,
}

impl Worker {
    /// Starts a thread whose stack is large enough for this line. It ends when the worker is dropped.
    pub fn start(line: &str, users_lists: CommandLists) -> Result<Self, ShellParseError> {
        static QUIET: Once = Once::new();
        QUIET.call_once(|| {
            let report = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                if thread::current().name() != Some(THREAD_NAME) {
                    report(panic);
                }
            }));
        });
        let longest_line = line.len().max(USUAL_LINE_BYTES);
        let (lines, incoming) = mpsc::channel::<String>();
        let (outgoing, results) = mpsc::channel();
        let work = move || {
            let lists = users_lists.with_built_in();
            for line in incoming {
                // Once the worker is dropped, nobody waits for the remaining lines.
                if outgoing.send(walk::commands(&line, &lists)).is_err() {
                    break;
                }
            }
        };
        thread::Builder::new()
            .name(THREAD_NAME.into())
            .stack_size(BASE_STACK_BYTES + longest_line * STACK_BYTES_PER_LINE_BYTE)
            .spawn(work)
            .or(Err(ShellParseError::NoMemory))?;
        Ok(Self {
            longest_line,
            pending: VecDeque::new(),
            lines,
            results,
        })
    }

    /// Whether the thread has no lines left, and its stack is large enough for this one.
    pub fn is_free_for(&self, line: &str) -> bool {
        self.pending.is_empty() && line.len() <= self.longest_line
    }

    /// Whether the next result will be this line's.
    pub fn is_next(&self, line: &str) -> bool {
        self.pending.front().is_some_and(|it| it == line)
    }

    pub fn send(&mut self, line: &str) {
        self.pending.push_back(line.to_owned());
        let _ = self.lines.send(line.to_owned());
    }

    /// Returns the oldest line's result. The outer error means that the thread has panicked or is still
    /// busy, so this worker is of no more use.
    pub fn wait(&mut self) -> Result<Parsed, ShellParseError> {
        self.pending.pop_front();
        match self.results.recv_timeout(TIME_LIMIT) {
            Ok(parsed) => Ok(parsed),
            Err(RecvTimeoutError::Timeout) => Err(ShellParseError::TooSlow),
            Err(RecvTimeoutError::Disconnected) => Err(ShellParseError::Unparsed),
        }
    }
}
