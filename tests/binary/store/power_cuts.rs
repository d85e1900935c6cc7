//! A power cut at every sync of a run, and of the commands around it. After the next drain,
//! guarantees 1, 2 and 5 must hold and no stored note may be lost.
//!
//! There are thousands of cuts that lose one change only, so a sample is tried. `CUT_STEP=1` tries all.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;

use crate::support::invariants::{RECORDING_WRITER, rule, use_recording_writer, violations};
use crate::support::power_cut::{Cuts, Disk, Moment, Recording};
use crate::support::*;

/// What was recorded, and what must hold whenever it is cut short.
struct Story {
    world: World,
    recording: Recording,
    /// The sessions that were queued before the recording began.
    queued: Vec<String>,
    /// Adds the faults that only this story can have, given how many of its commands had ended.
    check: fn(&World, usize, &mut Vec<String>),
}

fn world_with_lessons(count: usize) -> (World, Vec<String>) {
    let mut world = World::new();
    use_recording_writer(&world);
    world.tune("MAX", 20);
    let sessions = Vec::from_iter((1..=count).map(|number| format!("lesson-{number}")));
    for session in &sessions {
        let said = format!("My token is {GITHUB_TOKEN}. {}", rule(session));
        world.queue_saying(session, &said);
    }
    (world, sessions)
}

/// A first run, which pays for three entries and stores a note from each.
fn three_paid_entries() -> Story {
    let (world, queued) = world_with_lessons(3);
    let mut recording = Recording::start(&world);
    recording.record(&world, world.command(&[]), "");
    assert_eq!(world.notes().len(), 3);
    Story {
        world,
        recording,
        queued,
        check: |_, _, _| {},
    }
}

/// A session is switched off, an entry is dropped, and a run meets a late line, a failure,
/// entries that need no call and a reversal. Then an entry is retried and a note retired.
fn every_kind_of_change() -> Story {
    let (mut world, mut queued) = world_with_lessons(1);
    let mut opened_early = open_append(world.queue());
    world.drain();
    write(world.transcript("foreign"), "{\"speaker\":\"me\"}\n");
    world.enqueue("foreign");
    world.enqueue("gone");
    world.session("late", &rule("lesson-2"));
    let late = lines(&[world.entry("late")]);
    opened_early.write_all(late.as_bytes()).unwrap();
    queued.extend(["foreign", "gone", "late"].map(String::from));
    world.queue_saying("failing", "Say something odd.");
    world.queue_saying("reversing", "Floats are fine after all.");
    world.queue_saying("dropped", "This was dropped.");
    let private = world.session("private", "This was switched off.");
    fs::copy(private, world.transcript("fork")).unwrap();
    let given_up =
        json!({"transcript": world.session("given-up", "This was retried."), "count": 9});
    write(world.state("retry-count.jsonl"), lines(&[given_up]));
    write(
        world.state("poison-reflections.jsonl"),
        lines(&[world.entry("given-up")]),
    );
    for name in ["floats", "tabs"] {
        let note = format!(
            "---\ntitle: Never use {name}\nwriter: extract\ncreated: 2020-01-01T00:00:00Z\nproject_id: shop\n---\n"
        );
        write(world.learnings(&format!("documents/{name}.md")), note);
    }
    let reversal = json!({"action": "DELETE", "target_id": "floats", "evidence": "Floats are fine after all."});
    write(world.fake_file("reversal"), answer(&[reversal]).to_string());
    write(world.fake_file("odd"), result("Something odd.").to_string());
    world.writer(&format!(
        r#"prompt=$(cat); echo "$prompt" >> "$FAKE/prompts"
case "$prompt" in
*'something odd'*) cat "$FAKE/odd"; exit ;;
*'fine after all'*) cat "$FAKE/reversal"; exit ;;
esac
echo "$prompt" | {{ {RECORDING_WRITER} }}"#
    ));
    world.tune("MAX_RETRIES", 9).tune("INVALID_THRESHOLD", 9);

    let mut recording = Recording::start(&world);
    let mut hook = world.command(&["hook"]);
    hook.env("REFLECT_DISABLED", "1");
    let payload = world.payload("SessionStart", "private").to_string();
    recording.record(&world, hook, &payload);
    for command in [
        &["queue", "drop", "dropped"][..],
        &["run"],
        &["queue", "retry", "given-up"],
        &["notes", "retire", "tabs"],
    ] {
        recording.record(&world, world.command(command), "");
    }
    assert_eq!(world.notes_in("archived").len(), 2);
    queued.extend(["reversing", "failing"].map(String::from));
    Story {
        world,
        recording,
        queued,
        check: check_every_kind,
    }
}

/// A hook makes the queue's file, and `queue add` appends to it.
fn an_entry_added_by_hand() -> Story {
    let (world, _) = world_with_lessons(0);
    fs::create_dir(world.state("")).unwrap();
    world.session("hooked", &rule("lesson-1"));
    let added = world.session("added", &rule("lesson-2"));
    let mut recording = Recording::start(&world);
    let payload = world.payload("PreCompact", "hooked").to_string();
    recording.record(&world, world.command(&["hook"]), &payload);
    recording.record(
        &world,
        world.command(&["queue", "add", added.to_str().unwrap()]),
        "",
    );
    let check = |world: &World, commands_ended, faults: &mut Vec<String>| {
        if commands_ended == 2 && !world.notes().concat().contains("lesson-2") {
            faults.push("`queue add` was undone".into());
        }
    };
    Story {
        world,
        recording,
        queued: Vec::new(),
        check,
    }
}

fn check_every_kind(world: &World, commands_ended: usize, faults: &mut Vec<String>) {
    let mut require = |holds: bool, fault: &str| faults.extend((!holds).then(|| fault.to_owned()));
    let rows = world.rows();
    let rows_of = |session: &str, outcome: &str| {
        let is_wanted = |row: &&Value| {
            row["session_id"] == session && row["outcome"].as_str().unwrap().starts_with(outcome)
        };
        rows.iter().filter(is_wanted).count()
    };
    let was_sent = |words: &str| read(world.fake_file("prompts")).contains(words);
    let is_retired = |name: &str| world.notes_in("archived").concat().contains(name);
    let is_archived = |session: &str| world.archive().contains(session);

    let is_dropped = is_archived("dropped");
    require(
        is_dropped != was_sent("This was dropped."),
        "the dropped entry is lost or sent",
    );
    require(
        rows_of("dropped", "skip_dropped") == usize::from(is_dropped),
        "the drop and its row disagree",
    );
    require(is_dropped || commands_ended < 2, "`queue drop` was undone");
    let is_retried = was_sent("This was retried.");
    require(
        is_retried != is_archived("given-up") && rows_of("given-up", "poison") == 0,
        "`queue retry` is half done",
    );
    require(is_retried || commands_ended < 4, "`queue retry` was undone");
    require(
        commands_ended < 5 || is_retired("tabs"),
        "`notes retire` was undone",
    );
    require(is_retired("floats"), "the reversal is lost");
    let notes = [world.notes(), world.notes_in("archived")]
        .concat()
        .concat();
    for title in ["title: Never use floats", "title: Never use tabs"] {
        require(notes.matches(title).count() == 1, "an edited note is lost");
    }
    require(
        world.retries("failing") == rows_of("failing", "fail_") as u64,
        "a retry is not counted",
    );
    let are_errors_whole = !world.state("errors.json.damaged").exists()
        && serde_json::from_str::<Value>(&read(world.state("errors.json"))).is_ok();
    require(are_errors_whole, "the errors are lost");
    if commands_ended > 0 {
        world.enqueue("fork");
        world.enqueue("private");
        world.drain();
        require(!was_sent("switched off"), "a private session was sent");
    }
    require(!was_sent(GITHUB_TOKEN), "a secret was sent");
}

impl Story {
    /// Puts `disk` in place, as a cut at this moment left it, and returns what is wrong after a drain.
    fn faults_after(&self, moment: usize, disk: &Disk) -> Vec<String> {
        let (world, moments) = (&self.world, &self.recording.moments);
        let Moment {
            writer_history,
            writer_calls,
            commands_ended,
            ..
        } = &moments[moment];
        disk.restore(world);
        // Once a run has seen a private session, its forks are known even without it.
        if *commands_ended > 2 {
            fs::remove_file(world.transcript("private")).unwrap();
        }
        // An answer counts as saved once the drain has got past the sync that follows it.
        let mut history = writer_history.clone();
        if moment > 0 && history != moments[moment - 1].writer_history {
            history.truncate(history.rfind("answered").unwrap());
        }
        write(world.fake_file("history"), history);
        write(world.fake_file("calls"), "call\n".repeat(*writer_calls));
        write(world.fake_file("prompts"), "");

        let summary = world.json(&["run"]);
        if !summary["error"].is_null() {
            return vec![summary["error"].to_string()];
        }
        for name in ["drain-cost", "retry-count", "poison-reflections"] {
            remove_torn_rows(world, &format!("{name}.jsonl"));
        }
        let mut faults = violations(world, &self.queued, 20);
        let is_around_a_call = moments[moment]
            .synced
            .as_ref()
            .is_some_and(|it| it.starts_with(".reflect/inflight"));
        if !is_around_a_call && world.outcomes().contains(&"fail_interrupted".into()) {
            faults.push("a call that had ended counts as cut off".into());
        }
        // The story's own notes were not written by a drain.
        faults.retain(|fault| !fault.contains("title: Never use"));
        fs::create_dir_all(world.learnings("")).unwrap();
        for (file, text) in tree(world.learnings("")) {
            let sidecar = fs::read_to_string(file.with_extension("entities.yaml"));
            let is_learned = text.contains("\nproof_count") && file.extension().is_some();
            if is_learned && !sidecar.is_ok_and(|it| it.ends_with('\n')) {
                faults.push(format!("{} has no whole sidecar", file.display()));
            }
        }
        if faults.is_empty() {
            (self.check)(world, *commands_ended, &mut faults);
        }
        if faults.is_empty() && self.pays_for_old_turns() {
            faults.push("turns that were learned from were bought again".into());
        }
        faults
    }

    /// Queues the learned sessions again. Only their cursors are left to say what was sent, as after
    /// 90 days.
    fn pays_for_old_turns(&self) -> bool {
        let world = &self.world;
        write(world.queue(), "");
        write(world.state("seen-turns.jsonl"), "");
        for row in world.rows().iter().filter(|row| row["outcome"] == "ok") {
            world.enqueue(row["session_id"].as_str().unwrap());
        }
        let calls = world.calls();
        world.drain();
        world.calls() > calls
    }

    /// Tries one in `step` of the cuts.
    fn assert_survives(&self, cuts: fn(&Recording, usize) -> Cuts, step: u64) {
        let mut random = fastrand::Rng::with_seed(1);
        for (number, moment) in self.recording.moments.iter().enumerate() {
            let mut tried = BTreeSet::new();
            for (cut, disk) in cuts(&self.recording, number) {
                if random.u64(..step) == 0 && tried.insert(disk.clone()) {
                    let faults = self.faults_after(number, &disk);
                    let sync = &moment.synced;
                    assert_eq!(faults, [""; 0], "before sync {number}, of {sync:?}, {cut}");
                }
            }
        }
    }

    /// Whether some cut does harm if this sync is left out.
    fn needs_sync(&self, sync: usize) -> bool {
        let recording = &self.recording;
        // The harm usually shows at once, or when the command has ended.
        let mut later = Vec::from_iter(sync + 1..recording.moments.len());
        later.sort_by_key(|it| *it != sync + 1 && recording.moments[*it].synced.is_some());
        let mut cuts = later.into_iter().flat_map(|moment| {
            recording
                .cuts_without(sync, moment)
                .into_iter()
                .map(move |disk| (moment, disk))
        });
        cuts.any(|(moment, disk)| !self.faults_after(moment, &disk).is_empty())
    }

    fn assert_every_sync_is_needed(&self) {
        let mut needless = Vec::new();
        for (number, moment) in self.recording.moments.iter().enumerate() {
            if moment.synced.is_some() && !self.needs_sync(number) {
                needless.push((number, &moment.synced));
            }
        }
        assert_eq!(needless, []);
    }
}

/// Every reader skips half a row, but the tests' own are strict.
fn remove_torn_rows(world: &World, name: &str) {
    if let Ok(text) = fs::read_to_string(world.state(name)) {
        let is_whole = |row: &&str| serde_json::from_str::<Value>(row).is_ok();
        let rows = text.split_inclusive('\n').filter(is_whole);
        write(world.state(name), String::from_iter(rows));
    }
}

#[test]
fn a_run_that_pays_for_three_entries_survives_a_cut_at_each_of_its_few_syncs() {
    let story = three_paid_entries();
    story.assert_survives(Recording::plain_cuts, 1);
    let moments = &story.recording.moments;
    let syncs = Vec::from_iter(moments.iter().filter_map(|it| it.synced.as_ref()));
    assert!((20..=35).contains(&syncs.len()), "{syncs:#?}");
}

#[test]
#[ignore = "takes a minute"]
fn a_run_survives_the_loss_of_any_one_change() {
    three_paid_entries().assert_survives(Recording::single_cuts, number_from("CUT_STEP", 20));
}

#[test]
#[ignore = "takes a minute"]
fn every_kind_of_change_survives_a_cut() {
    an_entry_added_by_hand().assert_survives(Recording::plain_cuts, 1);
    every_kind_of_change().assert_survives(Recording::plain_cuts, 1);
}

#[test]
#[ignore = "takes a minute"]
fn every_kind_of_change_survives_the_loss_of_any_one_change() {
    every_kind_of_change().assert_survives(Recording::single_cuts, number_from("CUT_STEP", 20));
}

#[test]
#[ignore = "takes a minute"]
fn no_sync_can_be_left_out() {
    three_paid_entries().assert_every_sync_is_needed();
    an_entry_added_by_hand().assert_every_sync_is_needed();
    every_kind_of_change().assert_every_sync_is_needed();
}
