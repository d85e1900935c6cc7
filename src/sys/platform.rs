//! Operating system helpers: the home folder, paths, programs and processes.

use std::os::unix::process::CommandExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use anyhow::{Result, ensure};
use nix::unistd::{ForkResult, fork, setsid};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::clock::Time;

pub const IS_MACOS: bool = cfg!(target_os = "macos");

pub fn home() -> PathBuf {
    env::home_dir().unwrap_or_else(|| PathBuf::from("/"))
}

/// Returns the folder that the environment variable names, or else `default` under the home folder.
pub fn folder_from(variable: &str, default: &str) -> PathBuf {
    match env::var_os(variable) {
        Some(value) if !value.is_empty() => absolute(value.as_ref()),
        _ => absolute(&home().join(default)),
    }
}

/// Replaces a leading `~` or `$HOME` by the home folder.
pub fn expand_home(path: &str) -> PathBuf {
    for spelling in ["~", "$HOME", "${HOME}"] {
        if let Ok(rest) = Path::new(path).strip_prefix(spelling) {
            return home().join(rest);
        }
    }
    PathBuf::from(path)
}

pub fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// Resolves each `..` lexically, since the file may not exist.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

/// Makes a path that the user typed absolute, expanding a `~` that the shell left in it.
pub fn resolve_user_path(path: &Path) -> PathBuf {
    absolute(&path.to_str().map_or(path.to_owned(), expand_home))
}

/// Resolves a path that the user typed, and fails unless it is a folder.
pub fn resolve_user_folder(folder: &Path) -> Result<PathBuf> {
    let path = resolve_user_path(folder);
    ensure!(path.is_dir(), "{} is not a folder", folder.display());
    Ok(path)
}

/// Formats a path for display, with the home folder as `~`.
pub fn tilde(path: impl AsRef<Path>) -> String {
    match path.as_ref().strip_prefix(home()) {
        Ok(rest) if home().parent().is_some() => Path::new("~").join(rest).display().to_string(),
        _ => path.as_ref().display().to_string(),
    }
}

/// Formats and quotes a path for a shell command that the user will paste.
pub fn for_shell(path: &Path) -> String {
    let shown = tilde(path);
    // A quoted `~` would not be expanded.
    match shown.strip_prefix("~/") {
        Some(rest) => format!("~/{}", shlex::try_quote(rest).unwrap_or_default()),
        None => shlex::try_quote(&shown).unwrap_or_default().into_owned(),
    }
}

/// Replaces the home folder with `~` in every path in `text`.
pub fn without_home(text: &str) -> String {
    let home = home();
    if home.parent().is_none() {
        text.to_owned()
    } else {
        text.replace(
            &format!("{}/", home.display().to_string().trim_end_matches('/')),
            "~/",
        )
    }
}

/// Returns PATH without its relative folders, through which a cloned repository could supply a
/// program.
pub fn search_path() -> String {
    let path = env::var("PATH").unwrap_or_default();
    path.split(':')
        .filter(|folder| folder.starts_with('/'))
        .collect::<Vec<_>>()
        .join(":")
}

/// Finds the executable for `program`, which is a path or a name to look up in `search_path`.
pub fn find_program(program: &str, search_path: &str) -> Option<PathBuf> {
    let program = if program.contains('/') {
        absolute(&expand_home(program))
    } else {
        program.into()
    };
    which::which_in(program, Some(search_path), "/").ok()
}

/// Returns a process's start time, to the second, or `None` if it is not running.
pub fn process_start(pid: u32) -> Option<Time> {
    let pid = Pid::from_u32(pid);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        false,
        ProcessRefreshKind::nothing(),
    );
    let process = system.process(pid)?;
    if process.status() == ProcessStatus::Zombie {
        return None;
    }
    Time::from_timestamp(process.start_time().try_into().ok()?, 0)
}

/// Returns the command line of the nearest ancestor of this process that is not a shell.
pub fn callers_command_line() -> Vec<String> {
    let Ok(mut system) = System::new() else {
        return Vec::new();
    };
    let mut next = Some(Pid::from_u32(std::os::unix::process::parent_id()));
    while let Some(pid) = next {
        let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
        let Some(process) = system.process(pid) else {
            break;
        };
        let words = Vec::from_iter(
            process
                .cmd()
                .iter()
                .map(|word| word.to_string_lossy().into_owned()),
        );
        if !words.first().is_some_and(|program| program.ends_with("sh")) {
            return words;
        }
        next = process.parent();
    }
    Vec::new()
}

/// Starts `command` by a double fork. A harness that times a hook out kills the hook's children,
/// even those in a new session, but cannot find a grandchild whose parent has gone.
pub fn spawn_detached(mut command: Command) -> io::Result<()> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .current_dir("/");
    // SAFETY: between fork and exec the closure calls only setsid, fork and _exit, which are
    // async-signal-safe.
    unsafe {
        command.pre_exec(|| {
            setsid()?;
            match fork()? {
                ForkResult::Parent { .. } => nix::libc::_exit(0),
                ForkResult::Child => Ok(()),
            }
        });
    }
    command.spawn()?.wait()?;
    Ok(())
}
