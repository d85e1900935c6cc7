//! The ten defects of reflect's browser, which ours must not have. What only a web browser can show
//! of the fourth, the eighth and the ninth is in `real_browser`.

use regex::Regex;

use super::client::query;
use super::*;
use crate::recall::rules_in;

#[test]
fn one_odd_keys_break_no_list_and_lose_no_id() {
    let world = World::new();
    plain_note(&world, "a", "tags: 5");
    write(
        world.learnings("documents/b.md"),
        "---\ntitle: one --- two\nid: its-own\n---\n",
    );
    let server = Server::start(&world);
    let cards = server.get("api/memories").json();
    assert_eq!(
        [&cards[0]["id"], &cards[1]["id"], &cards[1]["title"]],
        ["a", "its-own", "one --- two"]
    );
    assert_eq!(server.get("api/stats").json()["documents"], 2);
    assert_has(&server.page("notes"), &["Rule a.", "one --- two"]);
}

#[test]
fn two_search_reads_rules_stems_and_japanese_and_filters_all_that_match() {
    let world = World::new();
    note(
        &world,
        "rule",
        "title: A\nrule: Take the lock before migrations.",
        "",
    );
    note(
        &world,
        "insight",
        "title: B\nkey_insight: Rounding loses cents.",
        "",
    );
    note(
        &world,
        "japanese",
        "title: C\nrule: 依存関係は必ず固定してください",
        "",
    );
    for number in 0..30 {
        note(
            &world,
            &format!("n{number}"),
            "title: Redis\nrule: Use redis, redis and redis.",
            "",
        );
    }
    note(
        &world,
        "weak",
        "title: D\nrule: Other words.\ntags: [rare]",
        "Far down in the body it names redis too.",
    );
    let server = Server::start(&world);
    for (words, id) in [
        ("migration", "rule"),
        ("cents", "insight"),
        ("依存関係", "japanese"),
    ] {
        let words = query(&[("q", words)]);
        assert_eq!(
            server.get(&format!("api/search?{words}")).json()[0]["id"],
            id
        );
        assert_has(
            &server.get(&format!("notes?{words}")).body,
            &[&format!("note?id={id}"), "<mark>"],
        );
    }
    let filtered = server.get("notes?q=redis&tag=rare").body;
    assert_has(
        &filtered,
        &["Select all: 1 note", "it names <mark>redis</mark> too."],
    );
}

#[test]
fn three_a_note_shows_its_rule_evidence_proofs_and_project_and_can_be_reviewed_and_edited() {
    let world = World::new();
    let lesson = json!({"title": "Money", "evidence": CORRECTION, "key_insight": "Floats round."});
    learn(
        &world,
        "s0",
        CORRECTION,
        &[create_with("Count money in cents.", lesson)],
    );
    plain_note(&world, "blog", "scope: project\nproject_id: blog");
    hold(&world, &["Unsaid"]);
    let server = Server::start(&world);
    let id = id_of(&world, "Count money in cents.");
    let page = server.page(&format!("note?id={id}"));
    assert_has(
        &page,
        &[
            "Count money in cents.",
            &format!("{CORRECTION}You said in a session"),
            "Floats round.",
            "shop",
        ],
    );
    let of_shop = server.page("notes?project=Shop");
    assert_has(&of_shop, &["Count money"]);
    assert_lacks(&of_shop, &["Rule blog", "Unsaid"]);
    assert_has(&server.page("inbox"), &["Unsaid"]);

    let form = server.get(&format!("edit?id={id}"));
    server
        .fill_in("edit", &form, &[("rule", "Use cents."), ("title", "Money")])
        .leads_to();
    assert_eq!(rules_in(&world, "shop"), ["Use cents."]);
}

#[test]
fn four_an_archived_note_leaves_the_search_the_stats_and_the_graph_at_once() {
    let world = World::new();
    plain_note(&world, "a", "");
    let server = Server::start(&world);
    let counts = || {
        let length = |list: &Value| json!(list.as_array().unwrap().len());
        let found = length(&server.get("api/search?q=rule").json());
        let nodes = length(&server.get("api/graph").json()["nodes"]);
        [
            found,
            nodes,
            server.get("api/stats").json()["documents"].clone(),
        ]
    };
    assert_eq!(counts(), [1, 1, 1]);
    let stamp = server.page("live");
    server.post("api/memories/a/archive", "").json();
    assert_eq!(counts(), [0, 0, 0]);
    assert_ne!(server.page("live"), stamp);
}

#[test]
fn five_a_refused_archive_moves_nothing_and_a_change_waits_for_the_drains_lock() {
    let world = World::new();
    plain_note(&world, "a", "");
    write(world.learnings("compress-queue.yaml"), "- a");
    let server = Server::start(&world);
    let before = tree(world.learnings(""));
    server
        .post("api/memories/a/archive", "")
        .assert_error(400, "compress-queue.yaml is not a mapping");
    assert_eq!(tree(world.learnings("")), before);

    std::fs::remove_file(world.learnings("compress-queue.yaml")).unwrap();
    let lock = open_append(world.state("queue.flock"));
    lock.lock().unwrap();
    std::thread::scope(|scope| {
        let archiving = scope.spawn(|| server.post("api/memories/a/archive", ""));
        for _ in 0..20 {
            assert_has(&server.page("notes"), &["Rule a."]);
        }
        assert!(!archiving.is_finished());
        lock.unlock().unwrap();
        archiving.join().unwrap().json();
    });
}

#[test]
fn six_retired_notes_are_opened_searched_and_restored_together() {
    let world = World::new();
    for id in ["a", "b"] {
        plain_note(&world, id, "");
    }
    let server = Server::start(&world);
    server
        .submit(
            "confirm",
            &[
                ("action", "retire"),
                ("all", "true"),
                ("reason", "We moved on"),
            ],
        )
        .leads_to();
    assert_has(
        &server.page("note?id=a"),
        &["Rule a.", "Retired: We moved on"],
    );
    assert_has(
        &server.page("notes?q=rule&standing=retired"),
        &["Rule a.", "Rule b."],
    );
    assert_has(&file_of(&world, "a"), &["status: archived"]);

    server.post("api/memories/a/restore", "").json();
    assert_lacks(&file_of(&world, "a"), &["archived"]);
    server.post("api/memories/a/archive", "").json();
    server
        .submit(
            "confirm",
            &[
                ("action", "restore"),
                ("all", "true"),
                ("standing", "retired"),
            ],
        )
        .leads_to();
    assert_eq!(rules_in(&world, "shop").len(), 2);
}

#[test]
fn seven_bars_have_a_height_a_map_is_a_map_and_the_ranking_is_recalls() {
    let world = World::new();
    learn(&world, "s0", CORRECTION, &[create(CORRECTION)]);
    plain_note(
        &world,
        "weak",
        "confidence: low\nprovenance: {source_tool: codex}",
    );
    plain_note(&world, "pinned", "confidence: low\npinned: true");
    let server = Server::start(&world);
    let drain = server.get("overview").body;
    let bars = Regex::new(r#"<rect class="(\w+)"[^>]* height="(?:50|100).0%""#).unwrap();
    assert_eq!(
        Vec::from_iter(bars.captures_iter(&drain).map(|it| it[1].to_owned())),
        ["spent", "good"]
    );
    assert_eq!(
        server.get("api/memories/weak").json()["provenance"],
        json!({"source_tool": "codex"})
    );

    let page = server.page("recall?project=shop");
    let places: Vec<_> = rules_in(&world, "shop")
        .iter()
        .map(|rule| page.find(rule).unwrap())
        .collect();
    assert!(places.len() == 3 && places.is_sorted(), "{page}");
}

#[test]
fn eight_a_successor_shows_all_that_it_replaced_and_filters_hold_on_every_screen() {
    let world = World::new();
    plain_note(&world, "new", "tags: [x]");
    plain_note(&world, "left", "superseded_by: new");
    plain_note(&world, "right", "superseded_by: new");
    plain_note(&world, "other", "");
    plain_note(&world, "older", "superseded_by: other");
    for id in ["new", "other"] {
        sidecar(&world, id, &["Redis"]);
    }
    let server = Server::start(&world);
    assert_has(
        &server.page("superseded?tag=x"),
        &["Rule left.", "Rule right."],
    );
    for screen in ["notes", "timeline", "superseded", "graph"] {
        assert_has(&server.page(screen), &["Rule new.", "Rule other."]);
        let filtered = server.get(&format!("{screen}?tag=x")).body;
        assert_has(&filtered, &["Rule new.", "href=\"timeline?tag=x\""]);
        assert_lacks(&filtered, &["Rule other."]);
    }
}

#[test]
fn nine_a_search_is_in_the_address_and_markdown_has_numbered_lists_and_tables() {
    let world = World::new();
    note(
        &world,
        "a",
        "title: Steps\ntags: [x]",
        "1. first\n2. second\n\n|Stage|\n|-|\n|build|",
    );
    let server = Server::start(&world);
    let list = server.get("notes?q=steps&tag=x");
    assert_eq!([list.field("q"), list.field("tag")], ["steps", "x"]);
    assert_has(&list.body, &["href=\"note?id=a\">"]);
    assert_has(
        &server.get("note?id=a").body,
        &["<ol> <li>first</li>", "<td>build</td>"],
    );
}

/// `admission` tests the Origin, the token, the body's limit and other users.
#[test]
fn ten_every_reply_has_the_protective_headers() {
    let world = World::new();
    let server = Server::start(&world);
    let refused = server.send("POST", "add", &[], "");
    for reply in [
        server.get(""),
        server.get("app.js"),
        server.get("api/stats"),
        server.get("nothing"),
        refused,
    ] {
        let policy = reply.header("content-security-policy").unwrap();
        assert_has(
            policy,
            &[
                "default-src 'none'",
                "script-src 'self';",
                "frame-ancestors 'none'",
            ],
        );
        assert_lacks(policy, &["unsafe", "*"]);
        assert_eq!(reply.header("x-frame-options"), Some("DENY"));
        assert_eq!(reply.header("x-content-type-options"), Some("nosniff"));
    }
}
