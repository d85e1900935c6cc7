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

/// A reflect with the faults of the real one. Its index is a file with a line for each version of a
/// note. A file in the fakes' folder switches on each fault that the notes do not cause.
const LIKE_REFLECT: &str = r#"
    cd "$GLOBAL_LEARNINGS_PATH"; index=nano_graphrag_cache/indexed
    [ "$1" != add ] || cp "$3" "$5" documents/
    ls documents/*.md >/dev/null || exit 0
    [ "$1 $2" != "reindex --force" ] || rm -rf nano_graphrag_cache
    if [ -e "$FAKE/no-graph" ]; then
        echo "Graph indexing failed: No module named 'nano_graphrag'" >&2
        [ "$1" = add ]; exit
    fi
    if grep -q '^title:.*\[/.*\]' documents/*.md; then echo MarkupError >&2; exit 1; fi
    if grep -q '<|endoftext|>' documents/*; then echo 'Batch indexing error'; exit; fi
    if [ -e "$FAKE/complaint" ]; then cat "$FAKE/complaint"; exit; fi
    if [ -e "$FAKE/hang" ]; then rm "$FAKE/hang"; exec sleep 600; fi
    if [ "$1" = search ]; then ! grep -q '^entities: \[\]' documents/*.yaml; exit; fi
    mkdir -p nano_graphrag_cache; cksum documents/*.md >> $index; sort -u -o $index $index
"#;

fn indexed(world: &World) -> usize {
    read(world.learnings("nano_graphrag_cache/indexed"))
        .lines()
        .count()
}

/// With one note in reflect's index, whose id is returned.
pub fn world_with_reflect() -> (World, Value) {
    let world = World::new();
    fake_reflect(&world, LIKE_REFLECT);
    learn(&world, "s0", CORRECTION, &[create(CORRECTION)]);
    assert_eq!(indexed(&world), 1);
    let id = listed(&world, &["list"])[0]["id"].clone();
    (world, id)
}

fn prove(world: &World, session: &str, id: &Value) {
    learn(
        world,
        session,
        CORRECTION,
        &[json!({"action": "UPDATE", "target_id": id})],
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

#[test]
fn no_title_that_crashes_reflect_is_handed_over() {
    let (world, id) = world_with_reflect();
    let rule = "Keep the routes under [/admin] behind a login.";
    learn(&world, "s1", rule, &[create(rule)]);
    assert_eq!(world.errors(), [Value::Null; 0]);
    assert_eq!(indexed(&world), 2);
    assert_has(&world.hook("SessionStart", "next"), &[rule]);

    write(
        world.learnings("documents/older.md"),
        "---\ntitle: Guard [/admin]\n---\n",
    );
    world.run(&["notes", "edit", "floats", "--title", "Money in [/pay]"]);
    prove(&world, "s2", &id);
    assert_eq!(world.errors(), [Value::Null; 0]);
    assert_eq!(indexed(&world), 3);
}

#[test]
fn a_special_token_is_kept_from_reflect_and_given_to_the_agent() {
    let (world, _) = world_with_reflect();
    let (learned, by_hand) = (
        "End each sample with <|endoftext|>.",
        "Strip <|endoftext|> first",
    );
    learn(&world, "s1", learned, &[create(learned)]);
    write(
        world.learnings("documents/strip.md"),
        format!("---\nrule: {by_hand}\n---\n"),
    );
    world.run(&["notes", "add", "Sign commits", "--global"]);
    world.drain();
    assert_eq!(world.errors(), [Value::Null; 0]);
    assert_eq!(indexed(&world), 4);
    assert_has(&world.hook("SessionStart", "next"), &[learned, by_hand]);
    assert_eq!(listed(&world, &["search", "sample"])[0]["by_person"], false);
}

#[test]
fn the_index_has_neither_a_last_retired_note_nor_an_old_copy() {
    let (world, id) = world_with_reflect();
    // As reflect's browser does.
    for (path, text) in tree(world.learnings("documents")) {
        write(path, text.replace("confidence: high", "confidence: low"));
    }
    world.run(&["notes", "add", "Sign commits", "--global"]);
    world.drain();
    assert_eq!(indexed(&world), 2);

    world.run(&["notes", "retire", id.as_str().unwrap(), "sign"]);
    world.drain();
    assert!(!world.learnings("nano_graphrag_cache/indexed").exists());
}

#[test]
fn a_change_that_is_made_while_reflect_adds_the_note_is_kept() {
    for (change, in_use) in [("edit floats --rule Decimals", 1), ("retire floats", 0)] {
        let world = World::new();
        // The pause gives a command that does not wait for its turn the time to be undone.
        fake_reflect(
            &world,
            &format!(": > \"$FAKE/adding\"; sleep 0.3\n{STORES}"),
        );
        std::thread::scope(|scope| {
            scope.spawn(|| learn(&world, "s0", CORRECTION, &[create(CORRECTION)]));
            wait_until("reflect is adding", || world.fake_file("adding").exists());
            world.run(&Vec::from_iter(
                ["notes"].into_iter().chain(change.split(' ')),
            ));
        });
        let rules = crate::notes::commands::field_of(&world, &["list"], "rule");
        assert_eq!(rules, vec!["Decimals"; in_use]);
    }
}

#[test]
fn no_sidecar_is_left_without_an_entity() {
    let (world, _) = world_with_reflect();
    let can_search = || {
        let mut search = world.program(world.root.join("bin/reflect"));
        search
            .arg("search")
            .env("GLOBAL_LEARNINGS_PATH", world.learnings(""));
        search.status().unwrap().success()
    };
    assert!(can_search());
    write(world.learnings("documents/older.md"), "# Sign every commit");
    write(
        world.learnings("documents/older.entities.yaml"),
        "document_id: older\nentities: []\n",
    );
    assert!(!can_search());
    learn(&world, "s1", "Use tabs.", &[]);
    assert!(can_search());

    // Another program empties it again, and leaves it with an old date.
    let sidecar = world.learnings("documents/older.entities.yaml");
    write(&sidecar, "document_id: older\nentities: []\n");
    let file = std::fs::File::open(&sidecar).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert!(!can_search());
    learn(&world, "s2", "Sort imports.", &[]);
    assert!(can_search());
}

#[test]
fn a_note_that_gains_a_proof_is_in_the_index_once() {
    let (world, id) = world_with_reflect();
    prove(&world, "s1", &id);
    assert_has(&world.notes()[0], &["proof_count: 2"]);
    assert_eq!(indexed(&world), 1);
}

#[test]
fn a_rebuild_that_fails_or_is_killed_leaves_the_index_as_it_was() {
    for complaint in [
        "Batch indexing error: no memory",
        "Warning: Graph indexing\nfailed",
    ] {
        let (world, id) = world_with_reflect();
        write(world.fake_file("complaint"), complaint);
        prove(&world, "s1", &id);
        assert_eq!(world.error_kinds(), ["reindex_fail"]);
        assert_eq!(indexed(&world), 1);

        std::fs::remove_file(world.fake_file("complaint")).unwrap();
        write(world.fake_file("hang"), "");
        let drain = world.start(&[]);
        wait_until("the rebuild runs", || !world.fake_file("hang").exists());
        drop(drain);
        write(world.fake_file("complaint"), complaint);
        wait_until("a drain gets the lock", || {
            world.json(&["run"])["stopped"].is_null()
        });
        assert_eq!(indexed(&world), 1);

        std::fs::remove_file(world.fake_file("complaint")).unwrap();
        world.drain();
        assert_eq!(world.errors()[0]["acked"], true);
    }
}

#[test]
fn a_reflect_without_its_graph_is_spoken_of_once() {
    let world = World::new();
    fake_reflect(&world, LIKE_REFLECT);
    write(world.fake_file("no-graph"), "");
    for (session, rule) in [("s0", CORRECTION), ("s1", "Run migrations through make.")] {
        learn(&world, session, rule, &[create(rule)]);
        world.drain();
    }
    assert_eq!(world.error_kinds(), ["reflect_no_graph"]);
    assert_eq!(world.errors()[0]["count"], 1);
    assert_lacks(&world.errors()[0].to_string(), &["--force"]);

    std::fs::remove_file(world.fake_file("no-graph")).unwrap();
    learn(&world, "s2", "Use tabs.", &[]);
    assert_eq!(indexed(&world), 2);
    assert_eq!(world.errors()[0]["acked"], true);
}

#[test]
fn what_reflects_browser_did_is_believed() {
    let (world, id) = world_with_reflect();
    let id = id.as_str().unwrap();
    world.run(&["notes", "retire", id]);
    for (path, text) in tree(world.learnings("archived")) {
        let restored = world.learnings("documents").join(path.file_name().unwrap());
        write(
            restored,
            text.replace("confidence: high", "confidence: low"),
        );
        std::fs::remove_file(path).unwrap();
    }
    assert_has(&world.hook("SessionStart", "next"), &[CORRECTION]);
    assert_eq!(listed(&world, &["list"])[0]["confidence"], 0.3);
    world.run(&["notes", "retire", id]);
    assert_eq!(listed(&world, &["list"]).len(), 0);
}
