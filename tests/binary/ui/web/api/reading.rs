//! The routes that only read: their replies, and what is not found.

use std::fs;

use super::*;

fn each(list: &Value, key: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|it| it[key].clone())
        .collect()
}

#[test]
fn the_page_is_at_the_root_and_other_paths_are_not_found() {
    let (_world, server) = with_notes(&["a"]);
    for path in ["", "index.html"] {
        assert_has(&server.page(path), &["Rule a."]);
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
