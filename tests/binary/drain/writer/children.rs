//! A writer cannot outlive its call, hold up the drain or fill its memory.

use std::fs::File;

use nix::sys::signal::Signal;

use crate::support::*;

/// Ignores TERM, never reads its stdin, and leaves a grandchild. All of them hold the FIFO open.
const STUBBORN: &str =
    r#"exec 3> "$FAKE/alive"; trap '' TERM; (sleep 600 &) ; echo up >&3; sleep 600"#;

/// Returns once the writer is running, with the end of a FIFO that closes when all of it is dead.
fn start_stubborn(world: &World) -> (Owned, File) {
    nix::unistd::mkfifo(&world.fake_file("alive"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    world.writer(STUBBORN);
    let drain = world.start(&[]);
    let mut alive = File::open(world.fake_file("alive")).unwrap();
    std::io::Read::read_exact(&mut alive, &mut [0; 3]).unwrap();
    (drain, alive)
}

fn wait_for_all_to_end(mut drain: Owned, alive: File) {
    let reader = std::thread::spawn(move || std::io::read_to_string(alive));
    wait_until("the drain, the writer and its children are gone", || {
        drain.has_ended() && reader.is_finished()
    });
}

#[test]
fn the_deadline_ends_a_writer_that_ignores_term_and_never_reads_a_large_prompt() {
    let mut world = World::new();
    world
        .tune("TIMEOUT", "3s")
        .tune("CASCADE", "off")
        .tune("MAX_INPUT_CHARS", 500_000)
        .queue_saying("s0", &"word ".repeat(60_000));
    let (drain, alive) = start_stubborn(&world);
    wait_for_all_to_end(drain, alive);
    assert_eq!(world.outcomes(), ["fail_no_output_exit_124"]);
}

#[test]
fn term_and_int_end_the_drain_with_the_attempt_recorded() {
    for signal in [Signal::SIGTERM, Signal::SIGINT] {
        let world = World::new();
        world.queue_sessions(2);
        let (drain, alive) = start_stubborn(&world);
        drain.signal(signal);
        wait_for_all_to_end(drain, alive);
        assert_eq!(world.outcomes().join(" "), "fail_interrupted");
        assert_eq!(world.charged(), 1);
        assert_eq!(world.queued().len(), 2);
        assert!(!world.state("drain.lock.d").exists());
    }
}

#[test]
fn kill_9_leaves_no_writer_behind() {
    let world = World::new();
    world.queue_sessions(1);
    let (drain, alive) = start_stubborn(&world);
    drain.signal(Signal::SIGKILL);
    wait_for_all_to_end(drain, alive);
    world.answers(&[]);
    world.drain();
    assert_eq!(world.outcomes(), ["fail_interrupted", "ok"]);
}

#[test]
fn a_grandchild_that_keeps_the_pipes_open_does_not_hold_up_a_good_answer() {
    let world = World::new();
    world.queue_sessions(1);
    world.writer(r#"sleep 600 & cat "$FAKE/stdout""#);
    world.drain();
    assert_eq!(world.outcomes(), ["ok"]);
}

#[test]
fn a_flood_on_either_stream_is_cut_off_or_discarded() {
    for (redirection, outcome) in [("", "fail_invalid_output"), (">&2", "ok")] {
        let world = World::new();
        world.queue_sessions(1);
        world.writer(&format!(
            r#"head -c 300000000 /dev/zero {redirection}; cat "$FAKE/stdout""#
        ));
        world.drain();
        assert_eq!(world.outcomes(), [outcome]);
        assert!(
            tree(world.state(""))
                .values()
                .map(String::len)
                .sum::<usize>()
                < 100_000
        );
    }
}

#[test]
fn the_writer_gets_an_empty_folder_and_the_switches_that_stop_recursion() {
    let mut world = World::new();
    world
        .set("ANTHROPIC_API_KEY", "dummy")
        .tune("BILLING", "subscription")
        .queue_sessions(1);
    world.writer(r#"{ env; echo "files=$(ls -A)."; } > "$FAKE/seen"; touch "$TMPDIR/litter"; cat "$FAKE/stdout""#);
    world.drain();
    let seen = read(world.fake_file("seen"));
    assert_has(
        &seen,
        &[
            "files=.",
            "REFLECT_NESTED=1",
            "REFLECT_DISABLED=1",
            "PLUGLY_REFLECT_MEMORY_NESTED=1",
            "PLUGLY_REFLECT_MEMORY_DISABLED=1",
        ],
    );
    assert_lacks(&seen, &["ANTHROPIC_API_KEY"]);
    assert!(tree(world.root.join("tmp")).is_empty());
}
