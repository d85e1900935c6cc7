//! Opens a home that a release wrote, from `fixtures/release`, in a scratch folder.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use super::*;

/// The commit of each release, oldest first.
pub const RELEASES: [&str; 2] = ["0cba0dc", "babb0cf"];

/// Where `make-homes.sh` made every home.
pub const RECORDED_HOME: &str = "/home/dev";

/// How format 1 names a queue line by its bytes, and a cursor by its transcript's path.
fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..12])
}

/// A world whose home is the one that `release` wrote under `name`, ten minutes after it was recorded.
pub fn released_world(release: &str, name: &str) -> World {
    let mut world = World::new();
    world.set_clock("2026-03-01T12:10:00Z");
    world.binary = world.copy_program(&world.binary, "home/bin/reflect-drain");
    world.copy_program(&world.root.join("bin/claude"), "home/bin/claude");
    std::os::unix::fs::symlink(world.root.join("fake"), world.home.join("fake")).unwrap();

    let folder = fixture("release").join(release).join(name);
    let home = world.home.to_str().unwrap();
    let renames = renames(&tree(&folder), home);
    let relocate = |text: &str| {
        let mut text = text.to_owned();
        for (old, new) in &renames {
            text = text.replace(old, new);
        }
        text.replace(RECORDED_HOME, home)
    };
    for (path, text) in tree(&folder) {
        let relative = path
            .strip_prefix(&folder)
            .unwrap()
            .to_str()
            .unwrap()
            .replace("dot-", ".");
        // A cursor's fingerprint covers the transcript's bytes, and the notes' caches are binary.
        if relative.contains("/sessions/") || relative.contains(".reflect/notes.") {
            write(world.home.join(relative), std::fs::read(&path).unwrap());
        } else {
            write(world.home.join(relocate(&relative)), relocate(&text));
        }
    }
    world
}

/// The hashes and lengths that depend on the home's path, each with its value under `home`.
fn renames(files: &BTreeMap<PathBuf, String>, home: &str) -> Vec<(String, String)> {
    let mut renames = Vec::new();
    for (path, text) in files {
        let moved = |text: &str| text.replace(RECORDED_HOME, home);
        let name = path.file_name().unwrap().to_str().unwrap();
        if name.ends_with(".jsonl") {
            renames.extend(
                text.lines()
                    .map(|line| (digest(line), digest(&moved(line)))),
            );
            renames.push((
                format!("{name}\":{}", text.len()),
                format!("{name}\":{}", moved(text).len()),
            ));
        }
        if path.parent().unwrap().ends_with("cursors") {
            let cursor: Value = serde_json::from_str(text).unwrap();
            let transcript = cursor["transcript"].as_str().unwrap();
            renames.push((digest(transcript), digest(&moved(transcript))));
        }
    }
    renames
}
