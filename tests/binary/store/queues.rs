//! The queue, as other programs write to it.

use std::io::Write;

use crate::support::*;

#[test]
fn an_append_through_an_old_descriptor_is_found_even_when_the_queue_looks_empty() {
    let world = World::new();
    world.queue_sessions(1);
    let mut opened_early = open_append(world.queue());
    world.drain();
    world.session("late", CORRECTION);
    opened_early
        .write_all(lines(&[world.entry("late")]).as_bytes())
        .unwrap();
    assert_eq!(read(world.queue()), "");
    world.drain();
    world.drain();
    assert_eq!(world.outcomes(), ["ok", "ok"]);
}

#[test]
fn a_queue_as_editors_save_it_reads_like_a_clean_one() {
    let world = World::new();
    let [a, b] = ["a", "b"].map(|name| (world.session(name, CORRECTION), world.entry(name)).1);
    write(world.queue(), format!("\u{feff}{a}\r\n\r\n  \n{b}"));
    world.drain();
    assert_eq!(world.outcomes().join(" "), "ok ok");
    assert_eq!(read(world.queue()), "");
    assert_eq!(world.errors().len(), 0);
}

#[test]
fn lines_that_are_no_entries_are_archived_byte_for_byte_and_block_nothing() {
    let world = World::new();
    world.session("glued", CORRECTION);
    let junk: &[u8] = b"[1]\n42\nnull\n\"text\"\n{}\n{\"transcript_path\":7}\n{\"transcript_path\":\"\xff\"}\n{\"session_id\":\"torn\",\"tra";
    write(
        world.queue(),
        [junk, lines(&[world.entry("glued")]).as_bytes()].concat(),
    );
    world.drain();
    assert_eq!(
        std::fs::read(world.state("poison-reflections.jsonl")).unwrap(),
        [junk, b"\n"].concat()
    );
    assert_eq!(
        world.outcomes(),
        [vec!["quarantine_malformed"; 8], vec!["ok"]].concat()
    );
}

#[test]
fn a_waiting_line_keeps_its_bytes() {
    let mut world = World::new();
    world.tune("MAX", 1).queue_sessions(1);
    let line = format!(
        "{{ \"x\": \"\\u00e9\", \"transcript_path\": {} }}\r\n",
        json!(world.session("odd", CORRECTION))
    );
    append(world.queue(), &line);
    world.drain();
    assert_eq!(read(world.queue()), line);
}

#[test]
fn duplicates_cost_one_call_and_one_try_a_run() {
    let world = World::new();
    world.queue_sessions(1);
    world.enqueue("s0");
    world.replays("prose.jsonl");
    world.drain();
    assert_eq!(world.calls(), 1);
    assert_eq!(world.queued().len(), 2);
    world.answers(&[]);
    world.drain();
    assert_eq!(
        world.outcomes(),
        ["fail_invalid_output", "ok", "skip_no_new_turns"]
    );
}

#[test]
fn the_same_line_appended_during_its_call_is_kept() {
    let world = World::new();
    world.queue_sessions(1);
    let drain = world.start_waiting_drain();
    append(world.transcript("s0"), lines(&[person("And use tabs.")]));
    world.enqueue("s0");
    world.release_writer(drain);
    world.drain();
    assert_has(&world.prompt(), &["And use tabs."]);
}

#[test]
fn a_path_that_is_a_folder_a_fifo_or_no_path_is_stale() {
    let world = World::new();
    std::fs::create_dir_all(world.transcript("folder")).unwrap();
    nix::unistd::mkfifo(&world.transcript("fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    ["folder", "fifo", "nul\0", &"long".repeat(500)]
        .iter()
        .for_each(|name| world.enqueue(name));
    world.drain();
    assert_eq!(world.outcomes(), ["stale"; 4]);
}

#[test]
fn thousands_of_stale_entries_clear_in_one_run() {
    let world = World::new();
    write(
        world.queue(),
        lines(
            &(0..3000)
                .map(|number| world.entry(&format!("gone{number}")))
                .collect::<Vec<_>>(),
        ),
    );
    world.queue_sessions(1);
    world.drain();
    assert_eq!(world.rows().len(), 3001);
    assert_eq!(world.queued().len(), 0);
    assert_eq!(world.notes().len(), 1);
    assert_eq!(world.errors().len(), 200);
}

#[test]
fn a_queue_over_the_limit_is_refused_and_left_alone() {
    let world = World::new();
    open_append(world.queue()).set_len(65 << 20).unwrap();
    world.drain();
    assert_has(
        &world.errors()[0]["message"].to_string(),
        &["larger than the limit of 64 MiB"],
    );
    assert_eq!(world.queue().metadata().unwrap().len(), 65 << 20);
}

#[test]
fn a_long_pass_of_the_rules_writer_rewrites_the_queue_a_few_times_and_survives_a_kill() {
    let mut world = World::new();
    world.tune("WRITER", "rules");
    for number in 0..100 {
        world.queue_saying(
            &format!("s{number}"),
            &format!("Never use port {number} for a test."),
        );
    }
    assert!(world.drain_killed_at("queue-linked"));
    world.drain();
    assert_eq!(world.queued().len(), 0);
    assert_eq!(world.outcomes(), ["ok"; 100]);
    assert_eq!(world.notes().len(), 100);
    assert!(tree(world.state("retired")).len() < 8);

    // A line that was settled and not yet removed comes up again, and adds nothing.
    for number in 100..200 {
        world.queue_saying(
            &format!("s{number}"),
            &format!("Never use port {number} for a test."),
        );
    }
    assert!(world.drain_killed_at("dequeued"));
    world.drain();
    assert_eq!(world.queued().len(), 0);
    assert_eq!(world.outcomes()[100..102], ["ok", "skip_no_new_turns"]);
    assert_eq!(world.notes().len(), 200);
}

#[test]
fn a_late_line_is_settled_once_after_a_kill_while_it_is_taken_in() {
    let world = World::new();
    world.queue_sessions(1);
    let mut opened_early = open_append(world.queue());
    world.drain();
    let late = lines(&[world.entry("gone")]);
    opened_early.write_all(late.as_bytes()).unwrap();
    assert!(world.drain_killed_at("late-lines"));
    world.drain();
    world.drain();
    assert_eq!(world.outcomes(), ["ok", "stale"]);
}

#[test]
fn a_command_that_replays_a_running_drains_journal_counts_nothing_twice() {
    let world = World::new();
    world.enqueue("gone");
    world.queue_sessions(4);
    world.writer(
        r#"if [ "$(wc -l < "$FAKE/calls")" -eq 3 ]; then until [ -e "$FAKE/go" ]; do sleep 0.02; done; fi
cat "$FAKE/stdout""#,
    );
    let drain = world.start(&[]);
    wait_until("the third call is open", || world.calls() == 3);
    assert_eq!(json_lines(world.state("settlement.json")).len(), 3);
    world.run(&["queue", "drop", "s3"]);
    world.release_writer(drain);

    assert_eq!(
        world.outcomes(),
        ["stale", "ok", "ok", "skip_dropped", "ok"]
    );
    assert_eq!(world.json(&["status"])["today"]["calls"], 3);
    assert_eq!(world.errors()[0]["count"], 1);
    let events = json_lines(world.state("note-events.jsonl"));
    assert_eq!(events.len(), 3);
    assert!(!world.state("settlement.json").exists());
}
