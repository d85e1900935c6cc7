//! Records a home folder at every sync, and works out what a power cut then could have left of it.
//!
//! The disk promises no more than POSIX does. Syncing a file saves its content but not its name, and
//! syncing a folder saves its names but not their content. Any other change may be lost, whatever
//! came before or after it, and a lost write may be torn. Only a rename is all or nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{World, read};

type Inode = u64;

/// A folder with all that is in it.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Disk {
    names: BTreeMap<PathBuf, Inode>,
    /// The content of each file. An inode that has none is a folder.
    contents: BTreeMap<Inode, Vec<u8>>,
}

/// What several power cuts have left, each with its description.
pub type Cuts = Vec<(String, Disk)>;

/// Something that a power cut may undo.
#[derive(Clone, Debug, PartialEq)]
enum Change {
    Name(PathBuf),
    /// The content of a file. The name is only for messages.
    Content(Inode, PathBuf),
}

/// The moment just before a sync, or the end of the recording.
pub struct Moment {
    /// The file or folder that is about to be synced, within the home folder.
    pub synced: Option<PathBuf>,
    pub disk: Disk,
    /// What the fake writer had been asked and had answered.
    pub writer_history: String,
    pub writer_calls: usize,
    /// How many of the recorded commands had ended.
    pub commands_ended: usize,
}

pub struct Recording {
    home: PathBuf,
    start: Disk,
    pub moments: Vec<Moment>,
    commands_ended: usize,
    /// Every file that was seen. Keeping it open keeps its inode from being used again.
    open: BTreeMap<Inode, File>,
}

impl Recording {
    /// Starts to record the world's home, all of which counts as being on the disk.
    pub fn start(world: &World) -> Self {
        let mut recording = Self {
            home: world.home.clone(),
            start: Disk::default(),
            moments: Vec::new(),
            commands_ended: 0,
            open: BTreeMap::new(),
        };
        recording.start = recording.snapshot();
        recording
    }

    fn snapshot(&mut self) -> Disk {
        let mut disk = Disk::default();
        for entry in walkdir::WalkDir::new(&self.home) {
            let entry = entry.unwrap();
            let file = File::open(entry.path()).unwrap();
            let inode = file.metadata().unwrap().ino();
            self.open.entry(inode).or_insert(file);
            let name = entry.path().strip_prefix(&self.home).unwrap();
            disk.names.insert(name.to_owned(), inode);
            if entry.file_type().is_file() {
                disk.contents.insert(inode, fs::read(entry.path()).unwrap());
            }
        }
        disk
    }

    fn add_moment(&mut self, world: &World, synced: Option<Inode>) {
        let disk = self.snapshot();
        self.moments.push(Moment {
            synced: synced.map(|inode| disk.name_of(inode).unwrap().clone()),
            disk,
            writer_history: read(world.fake_file("history")),
            writer_calls: world.calls(),
            commands_ended: self.commands_ended,
        });
    }

    /// Runs a command, and records a moment before each of its syncs and one after its end.
    pub fn record(&mut self, world: &World, mut command: Command, stdin: &str) {
        let socket = world.root.join("syncs");
        let listener = UnixListener::bind(&socket).unwrap();
        command.env("FAULT_SYNC_SOCKET", &socket);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let output = World::pipe(command, stdin);
                let mut end = UnixStream::connect(&socket).unwrap();
                end.write_all(&Inode::MAX.to_le_bytes()).unwrap();
                assert!(output.status.success(), "{output:?}");
            });
            loop {
                let (mut waiting, _) = listener.accept().unwrap();
                let mut inode = [0; 8];
                waiting.read_exact(&mut inode).unwrap();
                match Inode::from_le_bytes(inode) {
                    Inode::MAX => break,
                    inode => self.add_moment(world, Some(inode)),
                }
            }
        });
        fs::remove_file(socket).unwrap();
        self.commands_ended += 1;
        self.add_moment(world, None);
    }

    /// What is certain to be on the disk at a moment, had the sync at `left_out` not been made.
    fn certain(&self, moment: usize, left_out: Option<usize>) -> Disk {
        let mut certain = self.start.clone();
        for (number, earlier) in self.moments[..moment].iter().enumerate() {
            let Some(synced) = earlier.synced.as_ref().filter(|_| left_out != Some(number)) else {
                continue;
            };
            for change in changes(&certain, &earlier.disk) {
                let is_saved = match &change {
                    Change::Name(name) => {
                        name.parent() == Some(synced) && !earlier.disk.has_moved(name)
                    }
                    Change::Content(inode, _) => *inode == earlier.disk.names[synced],
                };
                if is_saved {
                    certain.adopt(&change, &earlier.disk);
                }
            }
        }
        // A file that was never synced is empty.
        for earlier in &self.moments[..=moment] {
            for inode in earlier.disk.contents.keys() {
                certain.contents.entry(*inode).or_default();
            }
        }
        certain
    }

    pub fn plain_cuts(&self, moment: usize) -> Cuts {
        plain_cuts(&self.certain(moment, None), &self.moments[moment].disk)
    }

    /// The cuts that undo one change only, or every name but one.
    pub fn single_cuts(&self, moment: usize) -> Cuts {
        let (certain, now) = (self.certain(moment, None), &self.moments[moment].disk);
        let mut cuts = Vec::new();
        for change in changes(&certain, now) {
            cuts.push((
                format!("only {change:?} is lost"),
                certain.without(&change, now),
            ));
            if let Change::Name(_) = change {
                let is_kept = |it: &Change| *it == change || matches!(it, Change::Content(..));
                cuts.push((
                    format!("of the names only {change:?} is kept"),
                    certain.with_changes(now, is_kept),
                ));
            }
        }
        cuts
    }

    /// The cuts that could happen at a moment only if the sync at `left_out` had not been made.
    pub fn cuts_without(&self, left_out: usize, moment: usize) -> Vec<Disk> {
        let (certain, now) = (
            self.certain(moment, Some(left_out)),
            &self.moments[moment].disk,
        );
        let always_at_risk = changes(&self.certain(moment, None), now);
        let mut at_risk = changes(&certain, now);
        at_risk.retain(|change| !always_at_risk.contains(change));
        let mut cuts = Vec::from_iter(at_risk.iter().map(|change| certain.without(change, now)));
        if !at_risk.is_empty() {
            cuts.push(certain.with_changes(now, |change| !at_risk.contains(change)));
            cuts.extend(plain_cuts(&certain, now).into_iter().map(|(_, disk)| disk));
        }
        cuts
    }
}

/// The four cuts that treat all changes alike.
fn plain_cuts(certain: &Disk, now: &Disk) -> Cuts {
    let keeping = |is_kept: fn(&Change) -> bool| certain.with_changes(now, is_kept);
    let with_names = keeping(|change| matches!(change, Change::Name(_)));
    let mut torn = with_names.clone();
    for (inode, new) in &now.contents {
        tear(torn.contents.get_mut(inode).unwrap(), new);
    }
    vec![
        ("all is lost".into(), keeping(|_| false)),
        ("contents are lost".into(), with_names),
        (
            "names are lost".into(),
            keeping(|change| matches!(change, Change::Content(..))),
        ),
        ("writes are torn".into(), torn),
    ]
}

/// Writes the first half of the bytes by which `new` differs from `old`.
fn tear(old: &mut Vec<u8>, new: &[u8]) {
    let same = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let written = usize::midpoint(same, new.len());
    old.splice(..written.min(old.len()), new[..written].iter().copied());
}

fn changes(old: &Disk, new: &Disk) -> Vec<Change> {
    let mut changes = Vec::new();
    for name in BTreeSet::from_iter(old.names.keys().chain(new.names.keys())) {
        if old.names.get(name) != new.names.get(name) {
            changes.push(Change::Name(name.clone()));
        }
    }
    for (name, inode) in &new.names {
        if old.contents.get(inode) != new.contents.get(inode) {
            changes.push(Change::Content(*inode, name.clone()));
        }
    }
    changes
}

impl Disk {
    fn name_of(&self, inode: Inode) -> Option<&PathBuf> {
        let found = self.names.iter().find(|(_, its)| **its == inode);
        found.map(|(name, _)| name)
    }

    /// Whether the file of this name is now in another folder, which alone can make that durable.
    fn has_moved(&self, name: &Path) -> bool {
        let mut others = self.names.keys().filter(|it| it.parent() != name.parent());
        !self.names.contains_key(name)
            && others.any(|it| before_renames(it) == before_renames(name))
    }

    fn with_changes(&self, now: &Self, is_kept: impl Fn(&Change) -> bool) -> Self {
        let mut disk = self.clone();
        for change in changes(self, now).iter().filter(|it| is_kept(it)) {
            disk.adopt(change, now);
        }
        disk
    }

    /// Makes every change that leads to `now`, but one.
    fn without(&self, change: &Change, now: &Self) -> Self {
        let mut disk = self.with_changes(now, |_| true);
        disk.adopt(change, self);
        disk
    }

    /// Makes one name, or one file's content, what it is in `other`.
    fn adopt(&mut self, change: &Change, other: &Self) {
        match change {
            Change::Content(inode, _) => {
                self.contents.insert(*inode, other.contents[inode].clone());
            }
            Change::Name(name) => {
                // A name that comes or goes may be one end of a rename.
                let mut names = vec![name.clone()];
                if self.names.contains_key(name) != other.names.contains_key(name) {
                    let both = self.names.keys().chain(other.names.keys());
                    names.extend(
                        both.filter(|it| before_renames(it) == before_renames(name))
                            .cloned(),
                    );
                }
                for name in names {
                    match other.names.get(&name) {
                        Some(inode) => self.names.insert(name, *inode),
                        None => self.names.remove(&name),
                    };
                }
            }
        }
    }

    /// The names whose folders all have a name too.
    fn reachable(&self) -> impl Iterator<Item = (&PathBuf, &Inode)> {
        let has_folders = |name: &Path| name.ancestors().all(|it| self.names.contains_key(it));
        self.names.iter().filter(move |(name, _)| has_folders(name))
    }

    /// Replaces the world's home with this disk.
    pub fn restore(&self, world: &World) {
        fs::remove_dir_all(&world.home).unwrap();
        let mut written = BTreeMap::new();
        for (name, inode) in self.reachable() {
            let path = world.home.join(name);
            match (
                self.contents.get(inode),
                written.insert(inode, path.clone()),
            ) {
                (None, _) => fs::create_dir(path).unwrap(),
                (Some(_), Some(first)) => fs::hard_link(first, path).unwrap(),
                (Some(content), None) => fs::write(path, content).unwrap(),
            }
        }
    }
}

/// What a file's names have in common: a note keeps its name in another folder, and a replaced queue
/// changes only the offset in its name.
fn before_renames(name: &Path) -> String {
    let text = name.to_str().unwrap();
    if name.starts_with(".learnings") && name.extension().is_some() {
        return name.file_name().unwrap().to_str().unwrap().to_owned();
    }
    text.split('@').next().unwrap().to_owned()
}
