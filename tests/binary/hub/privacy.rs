//! What must not reach the hub, or must leave it again: secrets, and whatever is of an excluded project.

use super::notes::{add, settle_down};
use super::*;

const VAULT: &str = "git@example.com:team/vault.git";
const TICKETS: &str = "[[secret]]\nclass = \"ticket\"\npattern = 'ACME-\\d{6}'";

fn id_of(added: Value) -> String {
    added["id"].as_str().unwrap().to_owned()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_job_is_withdrawn_once_its_project_is_excluded() {
    let postgres = hub();
    let mut laptop = joined(&postgres, "ann");
    laptop.clone_of("vault", VAULT);
    let queue_in_vault = |laptop: &World, session| {
        laptop.session_in(
            "vault",
            session,
            &format!("Always rotate the {session} key."),
        );
        laptop.enqueue(session);
    };
    laptop.tune("HUB_WORK", 0).queue_sessions(1);
    queue_in_vault(&laptop, "waiting");
    queue_in_vault(&laptop, "archived");
    laptop.drain();
    laptop.run(&["queue", "drop", "archived"]);
    queue_in_vault(&laptop, "unsent");
    assert!(laptop.drain_killed_at("hub-unsent"));

    laptop.tune("EXCLUDE", "vault").run(&["run", "--strict"]);
    assert_lacks(&dump(&postgres), &["rotate"]);
    assert_eq!(
        laptop
            .outcomes()
            .iter()
            .filter(|it| *it == "skip_excluded")
            .count(),
        3
    );
    assert!(
        tree(laptop.state("hub"))
            .values()
            .all(|text| !text.contains("rotate"))
    );
    let worker = joined(&postgres, "ann");
    worker.drain();
    assert_eq!(
        (worker.calls(), rules(&worker, &[])),
        (1, vec![CORRECTION.into()])
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_global_note_does_not_carry_an_excluded_projects_words_to_the_hub() {
    let postgres = hub();
    let mut laptop = machine();
    laptop.clone_of("vault", VAULT);
    let global = |rule| id_of(laptop.json(&["notes", "add", rule, "--global"]));
    let (proved, kept) = (global("Speak softly."), global("Sign every commit."));
    let (again, other) = ("Whisper near the safe.", "Countersign the printouts.");
    laptop.session_in("vault", "s0", &format!("{again} {other}"));
    laptop.enqueue("s0");
    laptop.answers(&[
        json!({"action": "UPDATE", "target_id": proved, "evidence": again}),
        create_with(other, json!({"scope": "global"})),
    ]);
    laptop.drain();
    laptop.run(&["notes", "merge", &kept, "countersign"]);
    assert_has(&laptop.notes().concat(), &[again, other]);

    laptop
        .tune("EXCLUDE", "vault")
        .run(&["hub", "join", &postgres.url("ann")]);
    laptop.drain();
    assert_lacks(
        &dump(&postgres).to_lowercase(),
        &["vault", "whisper", "printouts"],
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nothing_of_an_excluded_projects_note_reaches_the_hub_wherever_it_goes() {
    let postgres = hub();
    let mut laptop = machine();
    laptop.clone_of("vault", VAULT);
    let in_vault = |rule| id_of(laptop.json(&["notes", "add", rule, "--project", "vault"]));
    let (global, moved) = (
        in_vault("Rotate the keys monthly."),
        in_vault("Shred the printouts."),
    );
    laptop.run(&["notes", "move", &global, "--global"]);
    laptop.run(&["notes", "move", &moved, "--project", "shop"]);
    let merged = in_vault("Whisper near the safe.");
    let kept = id_of(laptop.json(&["notes", "add", "Speak softly.", "--global"]));
    laptop.run(&["notes", "merge", &kept, &merged]);
    in_vault("Always sign every commit in this repo");
    laptop.run(&["notes", "add", "Sign every commit.", "--global"]);
    laptop.run(&["notes", "tidy", "--no-writer"]);
    assert_eq!(laptop.notes_in("review").len(), 1);

    laptop
        .tune("EXCLUDE", "vault")
        .run(&["hub", "join", &postgres.url("ann")]);
    // The session is given the global note, and its answer proves that.
    laptop.session("s0", "Always rotate things.");
    laptop.drain();
    laptop.tune("DEBOUNCE_SEC", 600).hook("SessionStart", "s0");
    laptop.tune("DEBOUNCE_SEC", 0);
    laptop.enqueue("s0");
    laptop.answers(&[
        json!({"action": "UPDATE", "target_id": global, "evidence": "Always rotate things."}),
    ]);
    let of_the_vault = [
        "vault",
        "the-keys",
        "the keys",
        "printouts",
        "whisper",
        "in this repo",
        "in-this-repo",
    ];
    assert!(laptop.drain_killed_at("hub-answer-saved"));
    assert_lacks(&dump(&postgres).to_lowercase(), &of_the_vault);
    laptop.drain();
    assert_has(&laptop.rows().last().unwrap().to_string(), &[&global]);
    assert_lacks(&dump(&postgres).to_lowercase(), &of_the_vault);

    let desktop = joined(&postgres, "ann");
    assert_eq!(
        rules(&desktop, &["--all"]),
        ["Sign every commit.", "Speak softly."]
    );
    desktop.run(&["notes", "pin", &kept]);
    desktop.drain();
    laptop.drain();
    laptop.run(&["notes", "unmerge", &kept]);
    assert_has(&rules(&laptop, &[]).concat(), &["Whisper"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn only_a_notes_words_are_scrubbed() {
    let postgres = hub();
    let laptop = joined(&postgres, "ann");
    for name in ["auth", "token-service"] {
        write(laptop.home.join(name).join(".git/description"), "");
        write(laptop.home.join(name).join(".git/config"), "");
        laptop.run(&[
            "notes",
            "add",
            &format!("Test {name} first."),
            "--project",
            name,
        ]);
    }
    // Once the title has changed, the whole note is searched for a secret that its name may hold.
    for note in laptop.json(&["notes", "list"]).as_array().unwrap() {
        let rule = note["rule"].as_str().unwrap().replace("first", "last");
        laptop.run(&["notes", "edit", &id_of(note.clone()), "--rule", &rule]);
    }
    laptop.drain();
    assert_has(&laptop.notes().concat(), &["project_mark", "auth last"]);
    assert_eq!(joined(&postgres, "ann").notes(), laptop.notes());

    let typed = format!(
        "---\nproject: shop # {GITHUB_TOKEN}\nproject_remote: https://me:hunter2-Xy7@example.com/team/shop\nrule: Use tabs.\n---\n"
    );
    write(laptop.learnings("documents/typed.md"), typed);
    laptop.drain();
    assert_has(&dump(&postgres), &["Use tabs."]);
    assert_lacks(&dump(&postgres), &[GITHUB_TOKEN, "hunter2"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_new_pattern_takes_its_value_out_of_all_that_the_hub_holds() {
    let postgres = hub();
    let mut laptop = joined(&postgres, "ann");
    let said = "Always cite ACME-123456 in commits.";
    laptop.queue_saying("taught", said);
    laptop.answers(&[create(said)]);
    laptop.drain();
    let taught = id_of(laptop.json(&["notes", "list"])[0].clone());
    laptop.run(&["notes", "share", &taught]);
    let (kept, merged) = (
        add(&laptop, "Name a ticket."),
        add(&laptop, "Name ACME-123456."),
    );
    laptop.run(&["notes", "merge", &kept, &merged]);
    write(laptop.learnings("documents/ACME-123456.md"), "By hand.");
    laptop.clone_of("vault", VAULT);
    laptop.run(&[
        "notes",
        "add",
        "Excluded later, with ACME-123456.",
        "--project",
        "vault",
    ]);
    laptop
        .tune("HUB_WORK", 0)
        .queue_saying("waiting", "Never close ACME-123456.");
    laptop.drain();
    let desktop = joined(&postgres, "ann");
    assert_has(&dump(&postgres), &["ACME-123456", "acme123456"]);

    write(laptop.state("drain.toml"), TICKETS);
    let before = tree(laptop.learnings(""));
    laptop.tune("EXCLUDE", "vault").run(&["run", "--strict"]);
    assert_lacks(&dump(&postgres), &["123456"]);
    assert_eq!(tree(laptop.learnings("")), before);

    desktop.answers(&[]);
    desktop.run(&["run", "--strict"]);
    assert_has(&desktop.prompt(), &["Never close <REDACTED:ticket>."]);
    assert_lacks(&rules(&desktop, &["--all"]).concat(), &["123456"]);
    assert_eq!(rules(&desktop, &["--all"]).len(), 5);
    assert_has(
        &String::from_iter(tree(desktop.state("hub/replaced")).into_values()),
        &[said],
    );

    // The notes still know each other, under either name.
    desktop.run(&["notes", "unmerge", &kept]);
    desktop.drain();
    laptop.drain();
    assert_has(&laptop.run(&["notes", "show", &merged]), &["Name "]);
    assert_eq!(rules(&laptop, &[]).len(), 5);
    assert_lacks(&dump(&postgres), &["123456"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_pattern_that_only_one_machine_has_makes_no_conflict_and_loses_no_text() {
    let postgres = hub();
    let (laptop, desktop) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    let id = add(&laptop, "See a ticket.");
    write(desktop.state("drain.toml"), TICKETS);
    settle_down(&laptop, &desktop);
    for rule in ["See ACME-123456.", "Read ACME-123456 first."] {
        laptop.run(&["notes", "edit", &id, "--rule", rule]);
        laptop.drain();
        desktop.drain();
        assert_lacks(&dump(&postgres), &["123456"]);
    }
    laptop.drain();
    assert_eq!(
        rules(&laptop, &["--all"]),
        ["Read <REDACTED:ticket> first."]
    );
    assert_has(
        &String::from_iter(tree(laptop.state("hub/replaced")).into_values()),
        &["Read ACME-123456 first."],
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_pattern_scrubs_the_hub_on_each_machine_that_adds_it_and_finds_a_title_that_is_gone() {
    let postgres = hub();
    let (laptop, desktop) = (runner(&postgres), runner(&postgres));
    let id = add(&laptop, "Cite ACME-123456.");
    laptop.run(&["notes", "edit", &id, "--rule", "Cite the ticket."]);
    laptop.drain();
    write(laptop.state("drain.toml"), TICKETS);
    laptop.drain();
    assert_lacks(&dump(&postgres), &["123456"]);

    desktop.queue_saying("s0", "Never close ACME-123456.");
    desktop.drain();
    write(desktop.state("drain.toml"), TICKETS);
    // As on the laptop, so that both have the very same patterns and names.
    write(
        desktop.state("hub/secret-names.json"),
        read(laptop.state("hub/secret-names.json")),
    );
    desktop.drain();
    assert_lacks(&dump(&postgres), &["123456"]);
    assert_eq!(rules(&desktop, &["--all"]), ["Cite the ticket."]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_job_is_withdrawn_although_its_path_is_scrubbed_and_a_worker_has_claimed_it() {
    let postgres = hub();
    let mut laptop = runner(&postgres);
    write(laptop.state("drain.toml"), TICKETS);
    std::fs::create_dir(laptop.home.join("ACME-123456")).unwrap();
    let transcript = laptop.home.join(".claude/projects/-ACME-123456/s0.jsonl");
    write(
        &transcript,
        read(laptop.session_in("ACME-123456", "s0", CORRECTION)),
    );
    laptop.run(&["run", transcript.to_str().unwrap()]);
    let worker = joined(&postgres, "ann");
    let calling = worker.start_waiting_drain();

    laptop
        .tune("EXCLUDE", "~/ACME-123456")
        .run(&["run", "--strict"]);
    worker.release_writer(calling);
    assert_lacks(&dump(&postgres), &[CORRECTION]);
    assert_eq!((counted_calls(&postgres), worker.notes().len()), (1, 0));
    assert_eq!(laptop.outcomes().last().unwrap(), "skip_excluded");
}
