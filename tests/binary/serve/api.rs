//! The routes of reflect's browser: their replies, their messages and what they leave on disk.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

const NOW: &str = "2026-07-01T00:00:00Z";

fn each(list: &Value, key: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|it| it[key].clone())
        .collect()
}

fn with_notes(ids: &[&str]) -> (World, Server) {
    let mut world = World::new();
    world.set_clock(NOW);
    for id in ids {
        plain_note(&world, id, &format!("confidence: high\ncreated: {NOW}"));
    }
    let server = Server::start(&world);
    (world, server)
}

#[test]
fn the_page_is_at_the_root_and_other_paths_are_not_found() {
    let (_world, server) = with_notes(&["a"]);
    for path in ["", "index.html"] {
        assert_has(&server.page(path), &["Title a"]);
    }
    for path in [
        "nothing",
        "api",
        "api/memories/nothing",
        "api/memories/a/archive",
        "api/memories/%ff",
    ] {
        server.get(path).assert_error(404, "not found");
    }
    for path in ["nothing", "api/memories", "api/memories/a"] {
        server.post(path, "").assert_error(404, "not found");
    }
    server
        .post("api/memories/a/explode", "")
        .assert_error(404, "unknown action");
    for path in ["api/stats", "api/nothing"] {
        let reply = server.get(path);
        assert_eq!(reply.header("content-type"), Some("application/json"));
        assert_eq!(reply.header("cache-control"), Some("no-store"));
    }
}

#[test]
fn a_card_has_reflects_keys() {
    let (world, server) = with_notes(&[]);
    let keys = "title: T\nconfidence: Medium\nconfidence_num: 0.1\nlearning_type: bug\ncategory: c\nscope: global\ntags: [x, z]\n\
                created: 2026-01-02T00:00:00Z\nsuperseded_by: b\nprovenance: {tool: t}\nkey_insight: K\nagent: codex";
    note(&world, "a", keys, "three short words");
    sidecar(&world, "a", &["Redis"]);
    let card = json!({
        "id": "a", "file": "a.md", "title": "T", "confidence": "medium", "type": "bug", "scope": "global",
        "tags": ["x", "z"], "date": "2026-01-02T00:00:00Z", "superseded_by": "b", "provenance": {"tool": "t"},
        "key_insight": "K", "agent": "codex", "entity_names": ["Redis"], "entity_count": 1, "word_count": 3,
        // 0.7 / e, after 180 days.
        "browse_score": 0.2575,
    });
    assert_eq!(server.get("api/memories").json(), json!([card]));
    let more = json!({
        "body": "three short words", "entities": [{"name": "Redis", "type": "tool"}], "relationships": [], "related": [],
    });
    assert_eq!(server.get("api/memories/a").json(), with(card, more));
}

#[test]
fn a_missing_key_has_reflects_fallback() {
    let (world, server) = with_notes(&[]);
    for (name, text) in [
        ("d", "Only words."),
        (
            "c",
            "---\ntype: t\nconfidence: 0.49\nupdated: 2026-07-01\n---\n# Heading",
        ),
        (
            "b",
            "---\nname: N\ncategory: c\ntype: t\nconfidence: 0.5\ncaptured_at: 2026-07-02\nupdated: 2026-07-01\n---\n# Heading",
        ),
        (
            "a",
            "---\nid: z\ntitle: T\nname: N\nconfidence: 0.8\ncreated: 2026-07-03\ncaptured_at: 2026-07-02\n---\n",
        ),
    ] {
        write(world.learnings(&format!("documents/{name}.md")), text);
    }
    let file = fs::File::open(world.learnings("documents/d.md")).unwrap();
    file.set_modified(chrono::DateTime::parse_from_rfc3339(NOW).unwrap().into())
        .unwrap();
    let cards = server.get("api/memories").json();
    assert_eq!(each(&cards, "id"), json!(["z", "b", "c", "d"]));
    assert_eq!(each(&cards, "title"), json!(["T", "N", "Heading", "d"]));
    assert_eq!(
        each(&cards, "type"),
        json!(["uncategorized", "c", "t", "uncategorized"])
    );
    assert_eq!(each(&cards, "scope"), json!(vec!["unscoped"; 4]));
    assert_eq!(
        each(&cards, "date"),
        json!(["2026-07-03", "2026-07-02", "2026-07-01", NOW])
    );
    assert_eq!(
        each(&cards, "confidence"),
        json!(["high", "medium", "low", "unknown"])
    );
    assert_eq!(each(&cards, "browse_score"), json!([1.0, 0.7, 0.4, 0.55]));
}

#[test]
fn the_six_closest_notes_are_related() {
    let (world, server) = with_notes(&["unrelated"]);
    plain_note(&world, "a", "tags: [x, z]");
    sidecar(&world, "a", &["Redis"]);
    plain_note(&world, "old", "superseded_by: a");
    plain_note(&world, "tags", "tags: [z, x]\nconfidence: low");
    for id in ["e1", "e2", "e3", "e4", "e5"] {
        plain_note(&world, id, "");
        sidecar(&world, id, &["redis"]);
    }
    let related = &server.get("api/memories/a").json()["related"];
    assert_eq!(each(related, "shared"), json!([10, 6, 1, 1, 1, 1]));
    assert_eq!(
        related[1],
        json!({"id": "tags", "title": "Title tags", "confidence": "low", "shared": 6})
    );
}

#[test]
fn a_search_gives_the_best_25_cards() {
    let (world, server) = with_notes(&["other"]);
    for number in 0..30 {
        note(
            &world,
            &format!("n{number}"),
            "title: Something",
            "It names redis once among other words.",
        );
    }
    note(
        &world,
        "best",
        &format!("title: Redis\ntags: [redis]\nconfidence: high\ncreated: {NOW}"),
        "",
    );
    let hits = server.get("api/search?q=Redis").json();
    assert_eq!(hits.as_array().unwrap().len(), 25);
    assert_eq!(
        (&hits[0]["id"], &hits[0]["browse_score"]),
        (&json!("best"), &json!(1.5))
    );
    assert!(hits[0]["match_score"].as_f64() > hits[1]["match_score"].as_f64());
    for path in ["api/search", "api/search?q=", "api/search?q=absent"] {
        assert_eq!(server.get(path).json(), json!([]));
    }
}

#[test]
fn the_graph_has_mentions_and_indexed_relations() {
    let (world, server) = with_notes(&["a"]);
    sidecar(&world, "a", &["Redis", "Lua"]);
    write(
        world.learnings("nano_graphrag_cache/graph_chunk_entity_relation.graphml"),
        r#"<graphml><key id="d3" for="edge" attr.name="weight"/><graph>
        <edge source="&quot;REDIS&quot;" target="&quot;LUA&quot;"><data key="d3">4.0</data></edge>
        <edge source="REDIS" target="ELSEWHERE"/></graph></graphml>"#,
    );
    let expected = json!({
        "nodes": [
            {"id": "m:a", "kind": "memory", "label": "Title a", "type": "uncategorized", "confidence": "high", "doc": "a", "score": 1.0, "degree": 2},
            {"id": "e:redis", "kind": "entity", "label": "Redis", "type": "tool", "degree": 2},
            {"id": "e:lua", "kind": "entity", "label": "Lua", "type": "tool", "degree": 2},
        ],
        "edges": [
            {"s": "m:a", "t": "e:redis", "w": 1.0, "kind": "mention"},
            {"s": "m:a", "t": "e:lua", "w": 1.0, "kind": "mention"},
            {"s": "e:redis", "t": "e:lua", "w": 4.0, "kind": "relation"},
        ],
    });
    assert_eq!(server.get("api/graph").json(), expected);
}

#[test]
fn the_stats_count_notes_and_reflects_metrics() {
    let (world, server) = with_notes(&["a"]);
    plain_note(&world, "b", "category: c\nscope: global\ntags: [x]");
    sidecar(&world, "b", &["Redis"]);
    let metrics = [
        json!({"op": "add"}),
        json!({"op": "add", "error": "full"}),
        json!({"op": "search"}),
    ];
    write(world.learnings("metrics.jsonl"), lines(&metrics) + "{torn");
    let expected = json!({
        "documents": 2, "repo": world.home.join(".learnings"), "confidence": {"high": 1, "unknown": 1},
        "types": {"c": 1, "uncategorized": 1}, "scopes": {"global": 1, "unscoped": 1}, "top_tags": {"x": 1},
        "metrics_ops": {"add": 2, "search": 1}, "metrics_errors": 1, "with_sidecars": 1,
    });
    assert_eq!(server.get("api/stats").json(), expected);
    plain_note(
        &world,
        "c",
        &format!(
            "tags: {:?}",
            Vec::from_iter((0..30).map(|it| format!("t{it}")))
        ),
    );
    assert_eq!(
        server.get("api/stats").json()["top_tags"]
            .as_object()
            .unwrap()
            .len(),
        20
    );
}

#[test]
fn archive_and_restore_move_a_note_and_its_sidecar_under_their_names() {
    let (world, server) = with_notes(&["a"]);
    sidecar(&world, "a", &["Redis"]);
    let lie_in =
        |folder| ["a.md", "a.entities.yaml"].map(|name| world.learnings(folder).join(name));
    let files = || Vec::from_iter(tree(world.learnings("")).into_keys().rev());
    let reply =
        |archived| json!({"ok": true, "id": "a", "archived": archived, "graph_index_stale": true});

    server
        .post("api/memories/a/restore", "")
        .assert_error(400, "not in archive: a");
    assert_eq!(
        server.post("api/memories/a/archive", "").json(),
        reply(true)
    );
    assert_eq!(files(), lie_in("archived"));
    let row = json!({"id": "a", "title": "Title a", "confidence": "high", "type": "uncategorized", "scope": "unscoped"});
    assert_eq!(server.get("api/archived").json(), json!([row]));
    server.get("api/memories/a").assert_error(404, "not found");
    server
        .post("api/memories/a/archive", "")
        .assert_error(400, "unknown memory: a");

    assert_eq!(
        server.post("api/memories/a/restore", "").json(),
        reply(false)
    );
    assert_eq!(files(), lie_in("documents"));
    assert_eq!(server.get("api/archived").json(), json!([]));
}

#[test]
fn a_name_that_is_taken_stops_a_move() {
    for (action, from, taken, message) in [
        (
            "archive",
            "documents",
            "archived/a.md",
            "archive already contains a.md",
        ),
        (
            "restore",
            "archived",
            "documents/a.md",
            "a live note already occupies a.md",
        ),
        (
            "archive",
            "documents",
            "archived/a.entities.yaml",
            "destination sidecar already exists: a.entities.yaml",
        ),
        (
            "restore",
            "archived",
            "documents/a.entities.yaml",
            "destination sidecar already exists: a.entities.yaml",
        ),
    ] {
        let (world, server) = with_notes(&[]);
        write(
            world.learnings(from).join("a.md"),
            "---\nid: a\ntitle: A\n---\n",
        );
        write(
            world.learnings(from).join("a.entities.yaml"),
            "entities: []",
        );
        write(
            world.learnings(taken),
            "---\nid: other\ntitle: Other\n---\n",
        );
        let before = tree(world.learnings(""));
        server
            .post(&format!("api/memories/a/{action}"), "")
            .assert_error(400, message);
        assert_eq!(tree(world.learnings("")), before);
    }
}

#[test]
fn a_confidence_edit_changes_that_line_and_the_number_that_recall_reads() {
    let (world, server) = with_notes(&["a"]);
    plain_note(&world, "b", "confidence_num: 0.9");
    let path = world.learnings("documents/a.md");
    fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
    let before = read(&path);
    let headers = ["X-Reflect: 1", "Content-Type: text/plain"];
    let reply = server.send(
        "POST",
        "api/memories/a/confidence",
        &headers,
        r#"{"value": " LOW "}"#,
    );
    assert_eq!(
        reply.json(),
        json!({"ok": true, "id": "a", "confidence": "low", "graph_index_stale": true})
    );
    assert_eq!(
        read(&path),
        before.replace("confidence: high", "confidence: low")
    );
    assert_eq!(
        fs::metadata(&path).unwrap().permissions().mode() & 0o777,
        0o600
    );

    server
        .post("api/memories/b/confidence", r#"{"value": "low"}"#)
        .json();
    assert_has(&file_of(&world, "b"), &["confidence: low"]);
    assert!(world.json(&["notes", "show", "b"])["confidence"].as_f64() < Some(0.5));
}

#[test]
fn a_confidence_edit_is_refused_in_reflects_words() {
    let (world, server) = with_notes(&["a"]);
    write(world.learnings("documents/bare.md"), "# No keys");
    let before = tree(world.learnings(""));
    for body in [
        r#"{"value": "sure"}"#,
        r#"{"value": 1}"#,
        "{}",
        "{broken",
        "",
    ] {
        let reply = server.post("api/memories/a/confidence", body);
        reply.assert_error(400, "confidence must be one of ('high', 'medium', 'low')");
    }
    let low = r#"{"value": "low"}"#;
    server
        .post("api/memories/b/confidence", low)
        .assert_error(400, "unknown memory: b");
    server
        .post("api/memories/bare/confidence", low)
        .assert_error(400, "note has no frontmatter to edit");
    server
        .post("api/memories/a/confidence", "[]")
        .assert_error(500, "the body is not a JSON object");
    assert_eq!(tree(world.learnings("")), before);
}

#[test]
fn the_compress_queue_holds_groups_of_live_notes() {
    let (_world, server) = with_notes(&["a", "b", "c"]);
    let queue = |ids: &[&str]| server.post("api/compress-queue", &json!({"ids": ids}).to_string());
    let stored = || server.get("api/compress-queue").json();
    assert_eq!(stored(), json!({"version": 1, "groups": []}));
    for ids in [&[][..], &["a", "a"], &["a", "unknown"]] {
        queue(ids).assert_error(400, "compress needs at least two live memories");
    }
    assert_eq!(
        queue(&["b", "unknown", "a", "b"]).json(),
        json!({"ok": true, "queued": ["b", "a"], "groups": 1})
    );
    assert_eq!(queue(&["a", "b"]).json()["groups"], 1);
    assert_eq!(queue(&["a", "b", "c"]).json()["groups"], 2);

    server.post("api/memories/a/archive", "").json();
    let group = json!({"ids": ["b", "c"], "queued_at": NOW, "status": "pending"});
    assert_eq!(stored(), json!({"version": 1, "groups": [group]}));
}

#[test]
fn a_malformed_compress_queue_is_named_and_left_alone() {
    let (world, server) = with_notes(&["a", "b"]);
    let file = world.learnings("compress-queue.yaml");
    let malformed = "compress-queue.yaml is malformed: see line 1; it needs a list of `groups`, each with a list of `ids`";
    for (text, message) in [
        ("groups: [", malformed),
        ("- a", "compress-queue.yaml is not a mapping"),
        ("", "compress-queue.yaml is not a mapping"),
    ] {
        write(&file, text);
        server.get("api/compress-queue").assert_error(500, message);
        server
            .post("api/compress-queue", r#"{"ids": ["a", "b"]}"#)
            .assert_error(400, message);
        assert_eq!(read(&file), text);
    }
}

#[test]
fn a_note_that_was_out_of_use_is_the_same_after_an_archive_and_a_restore() {
    let (world, server) = with_notes(&["a"]);
    plain_note(&world, "doubted", "quarantine: true");
    plain_note(&world, "old", "status: superseded\nsuperseded_by: a");
    let before = world.notes();
    for id in ["doubted", "old"] {
        server
            .post(&format!("api/memories/{id}/archive"), "")
            .json();
        assert!(world.learnings(&format!("archived/{id}.md")).exists());
        server
            .post(&format!("api/memories/{id}/restore"), "")
            .json();
    }
    assert_eq!(world.notes(), before);
}

#[test]
fn a_restore_carries_out_no_proposal_and_undoes_a_merge() {
    let (world, server) = with_notes(&["a", "b", "c"]);
    plain_note(&world, "undo", "kind: reversal\ntargets: [a]");
    server.post("api/memories/undo/archive", "").json();
    server.post("api/memories/undo/restore", "").json();
    assert!(world.learnings("documents/a.md").exists());

    world.run(&["notes", "merge", "b", "c"]);
    assert_eq!(world.json(&["notes", "show", "b"])["proof_count"], 2);
    server.post("api/memories/c/restore", "").json();
    assert_eq!(world.json(&["notes", "show", "b"])["proof_count"], 1);
    assert_eq!(listed(&world, &["list"]).len(), 4);
}

#[test]
fn a_note_in_a_linked_folder_and_an_id_of_two_notes_are_not_archived() {
    let (world, server) = with_notes(&["a"]);
    write(
        world.learnings("documents/copy.md"),
        "---\nid: a\ntitle: Copy\n---\n",
    );
    let shared = world.home.join("shared/b.md");
    let text = "---\nid: b\ntitle: Shared\n---\n";
    write(&shared, text);
    symlink(world.home.join("shared"), world.learnings("documents/team")).unwrap();
    server
        .post("api/memories/a/archive", "")
        .assert_error(400, "unknown memory: a");
    server.post("api/memories/b/archive", "").assert_error(
        400,
        "b lies in a linked folder; `notes retire` retires it there",
    );
    assert_eq!(read(&shared), text);
    assert!(!world.learnings("archived").exists());
}
