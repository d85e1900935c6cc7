pub mod codex;
pub mod dialogue;
mod fakes;
pub mod invariants;
pub mod mock_api;
pub mod postgres;
pub mod power_cut;
pub mod released;
mod sessions;
mod stored;
mod world;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

pub use dialogue::*;
pub use serde_json::{Value, json};
pub use world::World;

pub const MINUTE: Duration = Duration::from_secs(60);
pub const DAY: Duration = Duration::from_secs(86_400);

/// The number in a variable that makes a longer or another run of a test.
pub fn number_from(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |value| value.parse().unwrap())
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(name)
}

/// A missing file fails the test, so that no claim about its text can hold by accident.
#[track_caller]
pub fn read(path: impl AsRef<Path>) -> String {
    match fs::read(&path) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(error) => panic!("cannot read {}: {error}", path.as_ref().display()),
    }
}

pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn append(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    std::io::Write::write_all(&mut open_append(path), content.as_ref()).unwrap();
}

pub fn open_append(path: impl AsRef<Path>) -> fs::File {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::OpenOptions::new()
        .append(true)
        .create(true)
        .open(path)
        .unwrap()
}

/// A line that is not JSON, such as a torn row, fails the test.
#[track_caller]
pub fn json_lines(path: impl AsRef<Path>) -> Vec<Value> {
    let mut values = Vec::new();
    for line in read(path).lines() {
        match serde_json::from_str(line) {
            Ok(value) => values.push(value),
            Err(error) => panic!("{line:?} is not JSON: {error}"),
        }
    }
    values
}

pub fn backdate(path: impl AsRef<Path>, age: Duration) {
    fs::File::open(path)
        .unwrap()
        .set_modified(SystemTime::now() - age)
        .unwrap();
}

/// Every file under `folder` with its content. A missing folder fails the test.
#[track_caller]
pub fn tree(folder: impl AsRef<Path>) -> std::collections::BTreeMap<PathBuf, String> {
    assert!(
        folder.as_ref().is_dir(),
        "no folder {}",
        folder.as_ref().display()
    );
    let files = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|file| file.file_type().is_file());
    files
        .map(|file| (file.path().to_owned(), read(file.path())))
        .collect()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + 2 * MINUTE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in parts {
        assert!(
            squeezed(text).contains(&squeezed(part)),
            "no {part:?} in:\n{text}"
        );
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    assert!(
        !text.trim().is_empty(),
        "there is no text to look for {parts:?} in"
    );
    for part in parts {
        assert!(!text.contains(part), "{part:?} is in:\n{text}");
    }
}

/// A process of the test's own, which ends with it.
pub struct Owned(pub std::process::Child);

impl Owned {
    pub fn sleeper() -> Self {
        Self(
            std::process::Command::new("sleep")
                .arg("600")
                .spawn()
                .unwrap(),
        )
    }

    pub fn signal(&self, signal: nix::sys::signal::Signal) {
        nix::sys::signal::kill(
            nix::unistd::Pid::from_raw(self.0.id().cast_signed()),
            signal,
        )
        .unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.0.try_wait().unwrap().is_some()
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
