//! With a fake of reflect's CLI that behaves as its documentation says.

use crate::notes::{learn, listed};
use crate::support::*;

const STORES: &str = r#"[ "$1" != add ] || cp "$3" "$5" "$GLOBAL_LEARNINGS_PATH/documents/""#;
pub const GRAPH: &str = "nano_graphrag_cache/graph_chunk_entity_relation.graphml";

fn fake_reflect(world: &World, script: &str) {
    append(world.fake_file("reflect.log"), "");
    world.fake(
        "reflect",
        &format!("echo \"$1 $2\" >> \"$FAKE/reflect.log\"\n{script}"),
    );
}

fn asked(world: &World) -> Vec<String> {
    let asked = read(world.fake_file("reflect.log"))
        .lines()
        .map(|line| line.trim().to_owned())
        .collect();
    write(world.fake_file("reflect.log"), "");
    asked
}

#[test]
fn a_note_is_added_and_indexed_and_retiring_it_forces_a_reindex() {
    let world = World::new();
    fake_reflect(&world, STORES);
    learn(&world, "s0", CORRECTION, &[create(CORRECTION)]);
    assert_eq!(asked(&world), ["add --force", "reindex"]);
    assert_eq!(world.errors(), [Value::Null; 0]);
    assert_eq!(world.notes().len(), 1);
    assert_has(
        &world.log(),
        &[
            "graphml validated/repaired OK",
            "running reflect reindex (incremental)",
            "reindex OK",
        ],
    );
    world.run(&[
        "notes",
        "retire",
        listed(&world, &["list"])[0]["id"].as_str().unwrap(),
    ]);
    world.drain();
    world.drain();
    assert_eq!(asked(&world), ["reindex --force"]);
}

#[test]
fn a_note_retired_during_a_forced_reindex_gets_another() {
    let world = World::new();
    fake_reflect(&world, STORES);
    let rules = [CORRECTION, "Run migrations through make."];
    learn(&world, "s0", &rules.join(" "), &rules.map(create));
    let notes = listed(&world, &["list"]);
    let id = |at: usize| notes[at]["id"].as_str().unwrap();
    world.run(&["notes", "retire", id(0)]);
    asked(&world);

    fake_reflect(
        &world,
        &format!("'{}' notes retire {}", world.binary.display(), id(1)),
    );
    world.drain();
    assert_eq!(world.notes().len(), 0);
    fake_reflect(&world, "");
    world.drain();
    assert_eq!(asked(&world), ["reindex --force", "reindex --force"]);
}

#[test]
fn an_add_that_does_nothing_or_breaks_off_is_retried_without_the_writer() {
    for script in [
        "exit 0",
        r#"[ "$1" != add ] || { head -c 20 "$3" > "$GLOBAL_LEARNINGS_PATH/documents/${3##*/}"; exit 1; }"#,
    ] {
        let world = World::new();
        fake_reflect(&world, script);
        learn(&world, "s0", CORRECTION, &[create(CORRECTION)]);
        assert_eq!(world.outcomes().join(" "), "ok");
        assert_eq!(world.error_kinds(), ["handoff_fail"]);
        assert_has(&world.notes()[0], &[CORRECTION]);
        asked(&world);
        fake_reflect(&world, STORES);
        world.drain();
        world.drain();
        assert_eq!(asked(&world), ["add --force", "reindex"]);
        assert_eq!(world.calls(), 1);
    }
}

#[test]
fn a_reindex_that_hangs_is_ended_and_is_not_retried_for_ever() {
    let mut world = World::new();
    fake_reflect(&world, "sleep 600");
    learn(world.tune("REINDEX_TIMEOUT", "50ms"), "s0", CORRECTION, &[]);
    (0..7).for_each(|_| world.drain());
    assert_eq!(world.errors()[0]["kind"], json!("reindex_fail"));
    assert_eq!(world.errors()[0]["count"], json!(5));
    assert_has(
        &world.log(),
        &["reindex returned non-zero (continuing; not fatal)"],
    );
}

#[test]
fn without_reflect_or_in_a_sandbox_nothing_is_handed_over() {
    let world = World::new();
    learn(&world, "s0", CORRECTION, &[create(CORRECTION)]);
    assert_has(&world.log(), &["reindex SKIP: 'reflect' CLI not on PATH"]);
    fake_reflect(&world, STORES);
    world.run(&[
        "run",
        "--sandbox",
        "box",
        world.transcript("s0").to_str().unwrap(),
    ]);
    assert_eq!(asked(&world).len(), 0);
    assert_eq!(tree(world.home.join("box/learnings")).len(), 2);
}

#[test]
fn the_graph_is_repaired_and_swept() {
    let mut world = World::new();
    fake_reflect(world.tune("MAINTAIN_EVERY", 1), STORES);
    let node = |id: &str, sources: &str| {
        format!("<node id=\"{id}\"><data key=\"d1\">{sources}</data></node>")
    };
    let graph = |items: &[&str]| {
        format!(
            "<graphml xmlns=\"urn:g\"><key id=\"d1\" for=\"node\" attr.name=\"source_id\"/><graph>{}</graph></graphml>",
            items.concat()
        )
    };
    let (a, b, lone) = (
        node("a", "x"),
        node("b", ""),
        node("&quot;lone", "y&lt;SEP&gt;x"),
    );
    let (edge, dangling) = (
        "<edge source=\"a\" target=\"b\"/>",
        "<edge source=\"a\" target=\"gone\"/>",
    );
    let corrupt =
        graph(&[&a, &b, &node("orphan", ""), &lone, edge, dangling]) + "</node></graphml>";
    write(world.learnings(GRAPH), &corrupt);
    learn(&world, "s0", CORRECTION, &[]);
    assert_eq!(
        read(world.learnings(GRAPH)).trim(),
        graph(&[
            &a,
            &b,
            &lone,
            "\n    <edge source=\"&quot;lone\" target=\"a\" />",
            edge
        ])
    );
    assert_eq!(
        read(world.learnings(&format!("{GRAPH}.corrupt.bak"))),
        corrupt
    );

    write(world.learnings(GRAPH), "<graphml><graph>");
    learn(&world, "s1", CORRECTION, &[]);
    assert_eq!(world.error_kinds(), ["graphml_corrupt"]);
    assert_eq!(read(world.learnings(GRAPH)), "<graphml><graph>");
    assert_eq!(asked(&world), ["reindex", "reindex"]);
}
