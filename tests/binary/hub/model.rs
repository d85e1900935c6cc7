//! Random histories of three machines and their hub. The machines must end up with the same notes,
//! and no wording may be lost. `HUB_HISTORIES` and `SOAK_SEED` change the run.
//!
//! Each wording has a word of its own, such as `W17X`. The model only keeps the words that are owed: a
//! word stops being owed when a person writes over it, or destroys its last copy anywhere. It is owed
//! in use or in review, unless a person has retired it or deleted its file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use super::restores::Backup;
use super::*;

const STEPS: usize = 45;
const FOLDERS: [&str; 3] = ["documents", "documents/web", "documents/api"];
const KILL_POINTS: [&str; 5] = [
    "sidecar-moved",
    "hub-notes-copied",
    "hub-notes-written",
    "hub-sync",
    "hub-notes-put",
];

type Words = BTreeSet<String>;

fn words_in(text: &str) -> Words {
    let is_one = |word: &&str| word.starts_with('W') && word.ends_with('X');
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .filter(is_one)
        .map(str::to_owned)
        .collect()
}

struct Machine {
    world: World,
    /// The words of each file when the machine last synced.
    synced: BTreeMap<PathBuf, Words>,
}

impl Machine {
    fn files(&self) -> BTreeMap<PathBuf, Words> {
        let mut files = BTreeMap::new();
        for entry in walkdir::WalkDir::new(self.world.learnings(""))
            .follow_links(true)
            .into_iter()
            .flatten()
        {
            if entry.path().extension().is_some_and(|end| end == "md") {
                files.insert(entry.path().to_owned(), words_in(&read(entry.path())));
            }
        }
        files
    }

    fn words(&self) -> Words {
        self.files().into_values().flatten().collect()
    }

    /// The word of each retired file, by the file.
    fn retired(&self) -> BTreeSet<(PathBuf, Words)> {
        let is_retired = |file: &PathBuf| {
            file.starts_with(self.world.learnings("archived"))
                || read(file).contains("status: archived")
        };
        self.files()
            .into_iter()
            .filter(|(file, _)| is_retired(file))
            .collect()
    }

    /// Its own clone of the team's rules.
    fn checkout(&self) -> PathBuf {
        self.world.home.join("team")
    }
}

/// What a person can see of a machine's notes.
fn notes_of(world: &World) -> Vec<String> {
    let mut notes = Vec::new();
    for note in world.json(&["notes", "list", "--all"]).as_array().unwrap() {
        let keys = [
            "rule",
            "standing",
            "project_id",
            "pinned",
            "proof_count",
            "guard",
        ];
        notes.push(keys.map(|key| note[key].to_string()).join(" "));
    }
    notes.sort();
    notes
}

struct History<'a> {
    postgres: &'a Postgres,
    machines: Vec<Machine>,
    random: fastrand::Rng,
    backups: Vec<Backup>,
    words_made: usize,
    owed: Words,
    may_be_retired: Words,
    steps: Vec<String>,
    fault: Option<String>,
}

impl<'a> History<'a> {
    fn start(postgres: &'a Postgres, seed: u64, broken: &str) -> Self {
        let mut machines = Vec::new();
        for _ in 0..3 {
            let mut world = machine();
            world
                .tune("HUB_URL", postgres.url("ann"))
                .set("FAULT_BREAK", broken);
            for name in ["a", "b", "rules"] {
                write(
                    world.home.join(format!("team/{name}.md")),
                    format!("---\nrule: Team W{name}X.\n---\n"),
                );
            }
            machines.push(Machine {
                world,
                synced: BTreeMap::new(),
            });
        }
        Self {
            postgres,
            machines,
            random: fastrand::Rng::with_seed(seed),
            backups: Vec::new(),
            words_made: 0,
            owed: Words::new(),
            may_be_retired: Words::new(),
            steps: Vec::new(),
            fault: None,
        }
    }

    fn new_rule(&mut self) -> String {
        self.words_made += 1;
        format!("Mind W{}X.", self.words_made)
    }

    fn log(&mut self, at: usize, what: impl std::fmt::Debug) {
        self.steps.push(format!("{at}: {what:?}"));
    }

    /// Returns whether the command did its work. Many are refused, such as a merge across projects.
    fn command(&mut self, at: usize, arguments: &[&str]) -> bool {
        let output = self.machines[at].world.command(arguments).output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
        self.log(at, (arguments, output.status.success()));
        output.status.success()
    }

    /// The id and the rule of one of a machine's notes, in use or not.
    fn some_note(&mut self, at: usize, in_use: bool) -> Option<(String, String)> {
        let listed = self.machines[at].world.json(&["notes", "list", "--all"]);
        let mut notes = listed.as_array().unwrap().clone();
        notes.retain(|note| (note["standing"] == "live") == in_use);
        notes.sort_by_key(|note| note["rule"].to_string());
        let note = self.random.choice(&notes)?;
        Some((
            note["id"].as_str()?.to_owned(),
            note["rule"].as_str()?.to_owned(),
        ))
    }

    fn some_file(&mut self, at: usize) -> Option<(PathBuf, Words)> {
        let mut files = Vec::from_iter(self.machines[at].files());
        files.sort_by(|one, other| one.1.cmp(&other.1));
        self.random.choice(files)
    }

    fn write_over(&mut self, old: &Words, new: &str) {
        self.owed.retain(|word| !old.contains(word));
        self.owed.extend(words_in(new));
    }

    /// After something was destroyed: a word of which there is no copy left cannot come back.
    fn forgive_what_is_nowhere(&mut self) {
        let mut left = words_in(&self.postgres.ask("select text from reflect_drain.notes"));
        left.extend(self.machines.iter().flat_map(Machine::words));
        self.owed.retain(|word| left.contains(word));
    }

    fn use_a_command(&mut self, at: usize) -> Option<()> {
        let kind = self.random.u8(..12);
        let rule = self.new_rule();
        let place = self.random.choice(["--global", "--project=shop"])?;
        if kind < 2 {
            self.command(at, &["notes", "add", &rule, place]);
            self.owed.extend(words_in(&rule));
            return Some(());
        }
        let (id, old_rule) = self.some_note(at, !matches!(kind, 2 | 3))?;
        match kind {
            2 | 3 => drop(self.command(at, &["notes", "accept", &id])),
            4 | 5 if self.command(at, &["notes", "edit", &id, "--rule", &rule]) => {
                self.write_over(&words_in(&old_rule), &rule);
            }
            6 | 7 => drop(self.command(at, &["notes", "retire", &id])),
            8 => {
                let verb = self.random.choice(["pin", "unpin", "unmerge"])?;
                self.command(at, &["notes", verb, &id]);
            }
            9 => {
                let (other, _) = self.some_note(at, true)?;
                self.command(at, &["notes", "merge", &id, &other]);
            }
            10 if self.random.bool() => drop(self.command(at, &["notes", "move", &id, place])),
            10 => drop(self.command(at, &["guards", "add", &id, "--command", "rm", "--block"])),
            11 => {
                let world = &self.machines[at].world;
                world.queue_saying(&format!("s{}", self.words_made), &old_rule);
                world.answers(&[create(&old_rule)]);
                self.log(at, ("a session repeats", old_rule));
                self.sync(at);
            }
            _ => {}
        }
        Some(())
    }

    fn write_by_hand(&mut self, at: usize) -> Option<()> {
        let rule = self.new_rule();
        if self.random.bool() {
            let (file, words) = self.some_file(at)?;
            let word = words_in(&rule).pop_first()?;
            let edited = words
                .iter()
                .fold(read(&file), |text, old| text.replace(old, &word));
            write(&file, &edited);
            self.write_over(&words, &edited);
            self.log(at, ("edits by hand", file, word));
            return Some(());
        }
        let (folder, name) = (
            self.random.choice(FOLDERS)?,
            self.random.choice(["rules", "style"])?,
        );
        let file = self.machines[at]
            .world
            .learnings(&format!("{folder}/{name}.md"));
        let text = self.random.choice([
            rule.clone(),
            format!("---\nrule: {rule}\n---\n"),
            format!("---\nproject: shop\n---\n# Heading\r\n{rule}\r\n"),
            format!("---\nid: {name}-id\nrule: {rule}\n---\n"),
        ])?;
        let old = self.machines[at].files().remove(&file).unwrap_or_default();
        write(&file, &text);
        self.write_over(&old, &text);
        self.log(at, ("writes", file, text));
        Some(())
    }

    /// Copies a file from the next machine, as a tool for dotfiles might.
    fn copy_a_file(&mut self, at: usize) -> Option<()> {
        let from = (at + 1) % 3;
        let (file, words) = self.some_file(from)?;
        let [source, target] = [from, at].map(|it| &self.machines[it]);
        let copy = target
            .world
            .home
            .join(file.strip_prefix(&source.world.home).unwrap());
        if !copy.exists() && target.words().is_disjoint(&words) {
            write(&copy, read(&file));
            self.log(at, ("copies", copy));
        }
        Some(())
    }

    fn link_or_unlink(&mut self, at: usize) {
        let machine = &mut self.machines[at];
        let link = machine.world.learnings("documents/team");
        if link.is_symlink() {
            fs::remove_file(&link).unwrap();
            self.log(at, "removes its link");
        } else if !link.exists() {
            fs::create_dir_all(link.parent().unwrap()).unwrap();
            std::os::unix::fs::symlink(machine.checkout(), link).unwrap();
            self.log(at, "links the team's rules");
        }
        self.forgive_what_is_nowhere();
    }

    fn destroy(&mut self, at: usize) -> Option<()> {
        if self.random.u8(..3) == 0 {
            let folder = self
                .random
                .choice(["", "documents", "documents/web", "archived"])?;
            let machine = &mut self.machines[at];
            let folder = machine.world.learnings(folder);
            fs::remove_dir_all(&folder).ok()?;
            machine.synced.retain(|file, _| !file.starts_with(&folder));
            self.log(at, ("loses", folder));
        } else {
            for _ in 0..self.random.choice([1, 1, 4])? {
                if let Some((file, words)) = self.some_file(at) {
                    self.may_be_retired.extend(words);
                    fs::remove_file(&file).unwrap();
                    self.log(at, ("deletes", file));
                }
            }
        }
        self.forgive_what_is_nowhere();
        Some(())
    }

    fn back_up_or_restore(&mut self) {
        if self.backups.is_empty() || self.random.u8(..3) == 0 {
            let name = format!("backup{}", self.backups.len());
            let make = if self.random.u8(..4) == 0 {
                Backup::dump
            } else {
                Backup::snapshot
            };
            self.backups.push(make(self.postgres, &name));
            self.log(0, ("the hub is saved as", name));
        } else {
            let number = self.random.usize(..self.backups.len());
            self.backups[number].restore(self.postgres);
            self.log(0, ("the hub is restored from", number));
            self.forgive_what_is_nowhere();
        }
    }

    /// A file that was deleted and then written anew is an edit, as far as anyone can tell.
    fn forgive_what_was_written_over(&mut self, at: usize) {
        let machine = &self.machines[at];
        let (files, here) = (machine.files(), machine.words());
        for (file, words) in &machine.synced {
            if files.contains_key(file) {
                self.owed
                    .retain(|word| !words.contains(word) || here.contains(word));
            }
        }
    }

    /// Returns whether it sent or received anything.
    fn sync(&mut self, at: usize) -> bool {
        self.forgive_what_was_written_over(at);
        let machine = &mut self.machines[at];
        let checkout = tree(machine.checkout());
        let run = machine
            .world
            .command(&["run", "--strict", "--json"])
            .output()
            .unwrap();
        let report: Value = serde_json::from_slice(&run.stdout).unwrap();
        if !run.status.success() {
            self.fault.get_or_insert(format!("a sync fails: {report}"));
        } else if !tree(machine.checkout()).keys().eq(checkout.keys()) {
            self.fault
                .get_or_insert("a checkout has gained or lost a file".into());
        }
        machine.synced = machine.files();
        let synced = &report["synced"];
        self.log(at, ("syncs", synced.to_string()));
        synced["sent"] != 0 || synced["received"] != 0
    }

    fn kill_a_sync(&mut self, at: usize) {
        self.forgive_what_was_written_over(at);
        let point = KILL_POINTS[self.random.usize(..KILL_POINTS.len())];
        let machine = &mut self.machines[at];
        let was_killed = machine.world.drain_killed_at(point);
        for (file, words) in machine.files() {
            machine.synced.entry(file).or_default().extend(words);
        }
        self.log(at, ("syncs until", point, was_killed));
    }

    fn step(&mut self) {
        let at = self.random.usize(..3);
        let retired = self.machines[at].retired();
        match self.random.u8(..100) {
            0..30 => drop(self.use_a_command(at)),
            30..45 => drop(self.write_by_hand(at)),
            45..47 => drop(self.copy_a_file(at)),
            47..51 => self.link_or_unlink(at),
            51..58 => drop(self.destroy(at)),
            58..65 => self.back_up_or_restore(),
            65..69 => return self.kill_a_sync(at),
            _ => {
                self.sync(at);
                return;
            }
        }
        for (_, words) in &self.machines[at].retired() - &retired {
            self.may_be_retired.extend(words);
        }
    }

    /// What is wrong at the end of the history, if anything.
    fn play(&mut self) -> Option<String> {
        for _ in 0..STEPS {
            self.step();
        }
        let mut quiet = 0;
        for turn in 0..18 {
            quiet = if self.sync(turn % 3) { 0 } else { quiet + 1 };
            if quiet == 3 || self.fault.is_some() {
                return self.fault.take().or_else(|| self.compare());
            }
        }
        Some("the machines do not come to rest".into())
    }

    fn compare(&self) -> Option<String> {
        let notes = notes_of(&joined(self.postgres, "ann"));
        for (at, machine) in self.machines.iter().enumerate() {
            let its = notes_of(&machine.world);
            if its != notes {
                return Some(format!(
                    "machine {at} differs from a new one: {its:#?}\n{notes:#?}"
                ));
            }
        }
        let lost = &self.owed - &words_in(&notes.join(" "));
        if !lost.is_empty() {
            return Some(format!("{lost:?} is lost: {notes:#?}"));
        }
        let mut not_retired = notes.clone();
        not_retired.retain(|note| note.contains(r#" "live" "#) || note.contains(r#" "held" "#));
        let retired = &(&self.owed - &self.may_be_retired) - &words_in(&not_retired.join(" "));
        (!retired.is_empty()).then(|| format!("nobody retired {retired:?}: {notes:#?}"))
    }
}

/// The first history that goes wrong, with its steps.
fn first_fault(seeds: std::ops::Range<u64>, broken: &str) -> Option<String> {
    let postgres = plain_hub();
    postgres
        .ask("select reflect_hub.set_budget('{}', '{\"daily_max\": 999, \"backfill_share\": 1}')");
    let empty = Backup::snapshot(&postgres, "empty");
    for seed in seeds {
        empty.restore(&postgres);
        let mut history = History::start(&postgres, seed, broken);
        if let Some(fault) = history.play() {
            return Some(format!(
                "seed {seed}: {fault}\n{}",
                history.steps.join("\n")
            ));
        }
    }
    None
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_machines_converge_and_no_wording_is_lost() {
    let (first, count) = (number_from("SOAK_SEED", 1), number_from("HUB_HISTORIES", 6));
    if let Some(fault) = first_fault(first..first + count, "") {
        panic!("{fault}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_model_fails_when_the_sync_is_broken() {
    for (broken, words) in [
        ("sync-conflict", "is lost"),
        ("sync-restore", "a sync fails"),
        ("sync-lost-folder", "nobody retired"),
    ] {
        let fault = first_fault(1..30, broken).unwrap_or_default();
        println!("{broken}: {}", fault.lines().next().unwrap_or_default());
        assert_has(&fault, &[words]);
    }
}
