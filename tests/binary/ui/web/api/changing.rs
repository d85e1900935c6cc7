//! Archive, restore, confidence and the compress queue: their messages and what they leave on disk.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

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
