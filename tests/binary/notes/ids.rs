//! Every note has an id of its own, and a name never picks one of two.

use super::{learn, listed};
use crate::support::*;

/// Two projects' notes that have no `id:` and the same file name.
fn namesakes() -> World {
    let world = World::new();
    write(
        world.learnings("documents/api/rules.md"),
        "---\ntitle: Version every route\nproject_id: api\n---\n",
    );
    write(
        world.learnings("documents/web/rules.md"),
        "---\ntitle: Show money as floats\nproject_id: shop\n---\n",
    );
    world
}

fn ids(world: &World, arguments: &[&str]) -> Vec<String> {
    let mut ids: Vec<_> = listed(world, arguments)
        .iter()
        .map(|note| note["id"].as_str().unwrap().to_owned())
        .collect();
    ids.sort();
    ids
}

#[test]
fn a_name_that_fits_two_notes_is_refused_and_any_part_that_fits_one_names_it() {
    let world = namesakes();
    assert_eq!(
        ids(&world, &["list"]),
        ["documents/api/rules.md", "documents/web/rules.md"]
    );
    for name in ["rules", "RULES.md", "rul"] {
        assert_has(
            &world.exits(1, &["notes", "retire", name]),
            &["fits 2 notes"],
        );
    }
    let full_path = world.learnings("documents/web/rules.md");
    for name in [
        "web",
        "web/rules",
        "documents/web/rules.md",
        ".learnings/documents/web/rules.md",
        full_path.to_str().unwrap(),
    ] {
        assert_has(
            &world.run(&["notes", "show", name]),
            &["Show money as floats"],
        );
    }
    assert_has(
        &world.exits(1, &["notes", "retire", "/elsewhere/rules.md"]),
        &["no note is called"],
    );

    world.run(&["notes", "retire", full_path.to_str().unwrap()]);
    assert_has(&world.notes().concat(), &["Version every route"]);
    assert_has(
        &read(world.learnings("archived/web-rules.md")),
        &["Show money as floats"],
    );
    assert_eq!(ids(&world, &["list", "--all"]), ["rules", "web-rules"]);
}

#[test]
fn a_writer_reverses_only_the_note_that_it_was_shown_however_often_it_is_killed() {
    for point in ["", "note-edited", "sidecar-moved", "note-moved", "journal"] {
        let mut world = namesakes();
        // These notes are hand-written, so a reversal would otherwise wait for review.
        world.tune("REVIEW", "none");
        world.answers(&[json!({"action": "DELETE", "target_id": "documents/web/rules.md", "evidence": CORRECTION})]);
        world.queue_sessions(1);
        assert_eq!(world.drain_killed_at(point), !point.is_empty());
        world.drain();
        assert_has(&world.prompt(), &["\"id\":\"documents/web/rules.md\""]);
        assert_eq!(
            world.rows()[0]["notes"]["archived"],
            json!(["documents/web/rules.md"]),
            "{point}"
        );
        assert_eq!(
            listed(&world, &["list"])[0]["title"],
            "Version every route",
            "{point}"
        );
        assert_eq!(world.notes_in("archived").len(), 1, "{point}");
    }
}

#[test]
fn the_note_in_use_keeps_an_id_that_a_retired_one_had_too() {
    let world = World::new();
    write(world.learnings("archived/money.md"), "# Money was a float");
    write(world.learnings("documents/money.md"), "# Money is cents");
    assert_eq!(
        ids(&world, &["list", "--all"]),
        ["archived/money.md", "money"]
    );
    learn(
        &world,
        "s0",
        CORRECTION,
        &[json!({"action": "UPDATE", "target_id": "money"})],
    );
    assert_has(
        &world.run(&["notes", "show", "money"]),
        &["Money is cents", "proof_count: 2"],
    );
}

#[test]
fn copies_with_one_written_id_are_told_apart() {
    let world = World::new();
    for file in ["a", "b"] {
        write(
            world.learnings(&format!("documents/{file}.md")),
            "---\nid: lrn-same\n---\n",
        );
    }
    write(
        world.learnings("documents/c.md"),
        "---\nid: documents/a.md\n---\n",
    );
    assert_eq!(
        ids(&world, &["list"]),
        ["documents/a.md", "documents/b.md", "documents/c.md"]
    );
    assert_has(
        &world.exits(1, &["notes", "retire", "lrn-same"]),
        &["fits 2 notes"],
    );
}
