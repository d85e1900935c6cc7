//! `notes tidy`.

use super::commands::field_of;
use super::listed;
use super::races::survives_kills;
use crate::recall::rules_in;
use crate::support::*;

pub const FREE: [&str; 3] = ["notes", "tidy", "--no-writer"];
const TIDY: [&str; 2] = ["notes", "tidy"];

/// Writes a note of a folder of the home, or with "" a global one.
fn note(world: &World, id: &str, folder: &str, rule: &str) {
    let mut keys = format!("id: {id}\ntitle: {id}\nrule: {rule}\n");
    if !folder.is_empty() {
        std::fs::create_dir_all(world.home.join(folder)).unwrap();
        keys += &format!("project_root: ~/{folder}\n");
    }
    write(
        world.learnings(&format!("documents/{id}.md")),
        format!("---\n{keys}---\n"),
    );
    write(
        world.learnings(&format!("documents/{id}.entities.yaml")),
        "",
    );
}

/// Each held proposal as its kind and its notes.
pub fn proposals(world: &World) -> Vec<String> {
    let mut proposals = Vec::new();
    for held in listed(world, &["list", "--review"]) {
        let targets = held["targets"].as_array().unwrap().iter();
        let ids: Vec<_> = targets.map(|it| it["id"].as_str().unwrap()).collect();
        proposals.push(format!(
            "{} {}",
            held["kind"].as_str().unwrap(),
            ids.join(" ")
        ));
    }
    proposals.sort();
    proposals
}

fn decide_all(world: &World, verb: &str) {
    for id in field_of(world, &["list", "--review"], "id") {
        world.run(&["notes", verb, id.as_str().unwrap()]);
    }
}

#[test]
fn duplicates_are_proposed_for_a_merge_and_rules_that_differ_are_not() {
    let mut world = World::new();
    for (id, folder, rule) in [
        ("a", "shop", "Use pnpm, not npm."),
        ("b", "shop", "Always use pnpm instead of npm in this repo"),
        ("c", "blog", "Use pnpm, not npm."),
        ("d", "shop", "Use npm, not pnpm."),
        ("e", "shop", "Use yarn, not npm."),
        ("f", "shop", "Sign every commit"),
        ("g", "", "Sign every commit."),
        ("h", "shop", "Never sign every commit."),
    ] {
        note(&world, id, folder, rule);
    }
    let before = tree(world.home.clone());
    let planned = world.json(&["notes", "tidy", "--dry-run"]);
    assert_eq!(
        [&planned["found"][1]["notes"], &planned["calls"]],
        [&json!(["a", "b"]), &json!(2)]
    );
    assert_eq!(tree(world.home.clone()), before);

    for _ in 0..2 {
        world.tune("REVIEW", "none").run(&FREE);
        assert_eq!(proposals(&world), ["merge a b", "merge g f"]);
    }
    assert_eq!(listed(&world, &["list"]).len(), 8);
    decide_all(&world, "accept");
    assert_eq!(
        field_of(&world, &["list"], "id"),
        ["a", "c", "d", "e", "g", "h"]
    );

    world.run(&["notes", "unmerge", "a"]);
    world.run(&FREE);
    assert_eq!(proposals(&world), [""; 0]);
    assert_eq!(world.calls(), 0);
}

#[test]
fn notes_with_one_title_are_proposed_for_a_merge() {
    let world = World::new();
    for (name, keys) in [
        ("a", "title: Branch first\nrule: Work on a topic branch."),
        ("b", "title: branch first\nrule: Do not push to trunk."),
        (
            "c",
            "title: In the web app…\nrule: In the web app, use tabs.",
        ),
        (
            "d",
            "title: In the web app…\nrule: In the web app, sign every request.",
        ),
        ("web/rules", "rule: Version every route."),
        ("api/rules", "rule: Page every list."),
    ] {
        write(
            world.learnings(&format!("documents/{name}.md")),
            format!("---\n{keys}\n---\n"),
        );
    }
    assert_has(&world.run(&FREE), &["they have the same title"]);
    assert_eq!(proposals(&world), ["merge a b"]);
}

#[test]
fn the_writer_finds_duplicates_in_other_words() {
    let world = World::new();
    for (id, folder, rule) in [
        ("lrn-branch-aaa111", "shop", "Work on a topic branch."),
        (
            "lrn-trunk-bbb222",
            "shop",
            "Do not push to trunk; branch first.",
        ),
        ("short", "shop", "Keep answers short."),
        ("brief", "", "Be brief."),
        ("theirs", "acme", "Acme's own rule."),
    ] {
        note(&world, id, folder, rule);
    }
    let merge = |ids: &[&str]| json!({"action": "MERGE", "target_ids": ids});
    world.answers(&[
        merge(&["bbb222", "aaa111", "aaa111"]),
        merge(&["short", "brief", "theirs"]),
        merge(&["short"]),
    ]);
    world.run(&["notes", "tidy", "--project", "shop"]);
    assert_has(&world.prompt(), &["duplicates", "\"id\":\"aaa111\""]);
    assert_eq!(
        proposals(&world),
        [
            "merge brief short",
            "merge lrn-trunk-bbb222 lrn-branch-aaa111"
        ]
    );
    assert_eq!(rules_in(&world, "shop").len(), 4);
    world.run(&["notes", "accept", "--all", "--kind", "merge"]);
    assert_eq!(rules_in(&world, "shop").len(), 2);
}

fn with_a_contradiction() -> World {
    let world = World::new();
    note(&world, "tabs", "shop", "Indent with tabs.");
    note(
        &world,
        "spaces",
        "shop",
        &format!("Indent with spaces. {GITHUB_TOKEN}"),
    );
    note(&world, "theirs", "acme", "Acme's own rule.");
    let delete = |id| json!({"action": "DELETE", "target_id": id, "reason": "against spaces"});
    world.answers(&[delete("tabs"), delete("theirs"), create("Unasked for")]);
    world
}

#[test]
fn the_writer_finds_contradictions_in_one_budgeted_call_for_each_project() {
    let mut world = with_a_contradiction();
    world.tune("REVIEW", "none").tune("DAILY_MAX", 0);
    assert_has(&world.run(&TIDY), &["Stopped:", "stays queued"]);
    assert_eq!(world.calls(), 0);

    world.tune("DAILY_MAX", 5).drain();
    assert_has(&world.prompt(), &["contradictions", "Indent with tabs."]);
    assert_lacks(&world.prompt(), &["Acme", GITHUB_TOKEN]);
    assert_eq!(proposals(&world), ["contradiction tabs"]);
    assert_eq!(listed(&world, &["list"]).len(), 3);
    assert_has(&world.run(&TIDY), &["nothing new to ask"]);
    assert_eq!([world.calls(), world.charged()], [1, 1]);

    decide_all(&world, "accept");
    assert_eq!(field_of(&world, &["list"], "id"), ["spaces", "theirs"]);
}

#[test]
fn an_excluded_projects_notes_are_not_sent_even_if_their_question_was_queued() {
    let mut world = with_a_contradiction();
    world.run(&["pause"]);
    world.run(&TIDY);
    world.run(&["resume"]);
    world.tune("EXCLUDE", "~/shop").drain();
    world.run(&TIDY);
    assert_eq!(world.outcomes(), ["skip_no_signal"]);
    assert_eq!(world.calls(), 0);
}

#[test]
fn an_answer_that_was_paid_for_is_used_once_wherever_tidy_is_killed() {
    for point in ["answer", "sidecar", "note", "journal"] {
        let mut world = with_a_contradiction();
        world.set_clock("2040-01-01T00:00:00Z");
        let status = world.command(&TIDY).env("FAULT_KILL_AT", point).status();
        assert_eq!(status.unwrap().code(), None);
        world.set_clock("2040-01-01T00:01:00Z");
        world.run(&TIDY);
        world.drain();
        assert_eq!(proposals(&world), ["contradiction tabs"], "{point}");
        assert_eq!(tree(world.learnings("review")).len(), 2, "{point}");
        assert_eq!([world.calls(), world.charged()], [1, 1], "{point}");
    }
}

fn with_a_group() -> World {
    let mut world = World::new();
    world.set_clock("2040-01-01T00:00:00Z");
    note(&world, "cents", "shop", "Use cents");
    note(&world, "round", "shop", "Round down.");
    note(&world, "theirs", "acme", "Acme's own rule.");
    let group = |ids| {
        format!(
            "- ids: [{ids}]\r\n  queued_at: '2026-01-01T00:00:00+00:00'\r\n  status: pending\r\n"
        )
    };
    let groups = [
        "cents, round, gone",
        "round, cents",
        "cents, theirs",
        "theirs, gone",
    ]
    .map(group)
    .concat();
    write(
        world.learnings("compress-queue.yaml"),
        format!("\u{feff}version: 1\r\ngroups:\r\n{groups}"),
    );
    world
}

#[test]
fn a_group_of_reflects_compress_queue_becomes_one_proposed_note() {
    let joined = "Use cents. Round down.";
    let written = "Use cents, rounded down.";
    for (arguments, answer, rule) in [
        (&FREE[..], vec![], joined),
        (&TIDY, vec![], joined),
        (&TIDY, vec![create(written)], written),
    ] {
        let world = with_a_group();
        world.answers(&answer);
        assert_has(
            &world.json(arguments)["skipped"].to_string(),
            &[
                "not apply in the same projects",
                "fewer than two of theirs, gone",
            ],
        );
        assert_eq!(proposals(&world), ["merge cents round"]);
        let left: Value =
            serde_saphyr::from_str(&read(world.learnings("compress-queue.yaml"))).unwrap();
        let group = json!({"ids": ["cents", "theirs"], "queued_at": "2026-01-01T00:00:00+00:00", "status": "pending"});
        assert_eq!(left, json!({"version": 1, "groups": [group]}));

        decide_all(&world, "accept");
        assert_eq!(rules_in(&world, "shop"), [rule]);
        assert_eq!(rules_in(&world, "acme").len(), 1);
        world.run(&["notes", "unmerge", "use-cents"]);
        assert_eq!(
            field_of(&world, &["list"], "id"),
            ["cents", "round", "theirs"]
        );
    }
}

#[test]
fn a_malformed_compress_queue_is_reported_and_nothing_changes() {
    for text in ["groups: [", "- a list", "groups:\n- ids: 7"] {
        let world = with_a_group();
        write(world.learnings("compress-queue.yaml"), text);
        let before = tree(world.learnings(""));
        assert_has(
            &world.exits(1, &TIDY),
            &["compress-queue.yaml is malformed"],
        );
        assert_eq!(tree(world.learnings("")), before);
    }
}

#[test]
fn a_group_survives_a_kill_at_any_step_of_its_proposal_and_its_merge() {
    assert_eq!(survives_kills(with_a_group, &FREE), 2);
    let proposed = || {
        let world = with_a_group();
        world.run(&FREE);
        world
    };
    assert_eq!(
        survives_kills(proposed, &["notes", "accept", "use-cents"]),
        10
    );
}

#[test]
fn a_merged_note_cannot_be_retired_out_of_its_merge() {
    let world = World::new();
    note(&world, "alpha", "shop", "Use pnpm.");
    note(&world, "beta", "shop", "Install with pnpm.");
    world.run(&["notes", "merge", "alpha", "beta"]);
    let refusal = world.exits(1, &["notes", "retire", "beta"]);
    assert_has(&refusal, &["beta was merged into alpha"]);
    world.run(&["notes", "unmerge", "alpha"]);
    assert_eq!(rules_in(&world, "shop").len(), 2);
}
