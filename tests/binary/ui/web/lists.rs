//! What the lists of notes find, in which order, and that none is cut without a way to the rest.

use regex::Regex;

use super::client::query;
use super::*;
use crate::notes::history::{update, with_every_standing};

/// The ids of the notes that a list shows, in order.
fn shown(server: &Server, fields: &[(&str, &str)]) -> Vec<String> {
    let page = server.get(&format!("notes?{}", query(fields))).body;
    let link = Regex::new(r#"class="name" href="note\?id=([^"]*)""#).unwrap();
    link.captures_iter(&page)
        .map(|it| it[1].to_owned())
        .collect()
}

/// Follows the links of a page that lead to its own later pages, and returns the text of them all.
fn with_every_page(server: &Server, screen: &str) -> String {
    let next = Regex::new(r##"href="([^"#]*)[^"]*" data-next"##).unwrap();
    let (mut text, mut seen) = (String::new(), Vec::new());
    let mut waiting = vec![screen.to_owned()];
    while let Some(address) = waiting.pop() {
        let page = server.get(&address);
        text += &page.text();
        for link in next
            .captures_iter(&page.body)
            .map(|it| it[1].replace("&amp;", "&"))
        {
            if !seen.contains(&link) {
                seen.push(link.clone());
                waiting.push(link);
            }
        }
    }
    text
}

#[test]
fn a_search_takes_prefixes_and_phrases_and_narrows_with_each_word() {
    let world = World::new();
    note(
        &world,
        "lock",
        "rule: Always lock before a migration.\ncreated: 2026-01-01",
        "",
    );
    note(
        &world,
        "plan",
        "rule: Migrate before you lock.\ncreated: 2026-01-02",
        "",
    );
    note(
        &world,
        "body",
        "rule: Keep backups.\ncreated: 2026-01-03",
        "Before a migration, always.",
    );
    let server = Server::start(&world);
    for (words, ids) in [
        ("migr", &["plan", "lock", "body"][..]),
        ("always", &["lock", "body"]),
        ("migrations", &["body", "plan", "lock"]),
        ("migr lock", &["plan", "lock"]),
        ("migr lock alw", &["lock"]),
        ("\"before a migration\"", &["lock", "body"]),
        ("\"lock before\" keep", &[]),
    ] {
        assert_eq!(shown(&server, &[("q", words)]), ids, "{words}");
    }
}

#[test]
fn each_mark_and_each_standing_has_a_filter_and_a_badge() {
    let world = with_every_standing();
    plain_note(&world, "pinned", "pinned: true");
    plain_note(&world, "guarded", "guard: {command: [ls]}");
    plain_note(&world, "repeated", "repeated_in: [s1]");
    note(
        &world,
        "finding",
        "title: A find\nwriter: extract\nevidence_by: agent",
        "",
    );
    plain_note(&world, "retired", "status: archived");
    let server = Server::start(&world);
    let rows = |filter: &str| {
        let page = server.get(&format!("notes?{filter}")).body;
        page.split_once("id=\"items\"").unwrap().1.to_owned()
    };
    for (mark, badge) in [
        ("pinned", "Pinned"),
        ("guarded", "Guarded"),
        ("repeated", "Repeated"),
        ("finding", "Finding"),
    ] {
        assert_eq!(shown(&server, &[("only", mark)]), [mark]);
        assert_has(&rows(&format!("only={mark}")), &[badge]);
    }
    let all = listed(&world, &["list", "--all"]);
    for (standing, badge) in [
        ("retired", "Retired"),
        ("refused", "Refused"),
        ("reversed", "Reversed"),
        ("merged", "Merged"),
    ] {
        let count = all
            .iter()
            .filter(|note| note["standing"] == standing)
            .count();
        assert_has(&server.page("notes"), &[&format!("{badge} {count}")]);
        assert_eq!(shown(&server, &[("standing", standing)]).len(), count);
        assert_has(&rows(&format!("standing={standing}")), &[badge]);
    }
}

#[test]
fn notes_are_sorted_and_counted_by_project() {
    let world = World::new();
    plain_note(
        &world,
        "a",
        "created: 2026-01-02\nupdated: 2026-03-01\nscope: project\nproject_id: Shop",
    );
    plain_note(
        &world,
        "b",
        "created: 2026-01-03\nscope: project\nproject_id: shop",
    );
    plain_note(&world, "c", "created: 2026-01-01\nproof_count: 3");
    let server = Server::start(&world);
    for (sort, ids) in [
        ("latest", "abc"),
        ("newest", "bac"),
        ("oldest", "cab"),
        ("most-taught", "cab"),
        ("alphabetical", "abc"),
    ] {
        assert_eq!(shown(&server, &[("sort", sort)]).concat(), ids, "{sort}");
    }
    assert_has(&server.page("notes"), &["All 3For every project 1shop 2"]);
    assert_eq!(shown(&server, &[("everywhere", "true")]), ["c"]);
}

#[test]
fn a_notes_page_has_every_quote_and_change_and_names_its_successor() {
    let world = World::new();
    learn(&world, "s0", CORRECTION, &[create(CORRECTION)]);
    let id = id_of(&world, CORRECTION);
    let again = "No, I said that money is in cents.";
    learn(&world, "s1", again, &[update(&json!(id), again)]);
    plain_note(&world, "heir", "");
    for arguments in [
        &["notes", "pin", &id][..],
        &["guards", "add", &id, "--command", "bc"],
        &["notes", "move", &id, "--global"],
        &["notes", "edit", &id, "--rule", "Use cents."],
        &["notes", "unpin", &id],
        &["notes", "undo"],
        &["notes", "retire", &id, "--reason", "too strict"],
        &["notes", "accept", &id],
        &["guards", "remove", &id],
        &["notes", "merge", "heir", &id],
    ] {
        world.run(arguments);
    }
    let page = Server::start(&world).page(&format!("note?id={id}"));
    assert_has(
        &page,
        &[
            &format!("{CORRECTION}You said"),
            &format!("{again}You said"),
            "In its placeRule heir.",
            "Learned from a session",
            "Taught again in a session",
            "Pinned",
            "Guarded: Reminds at bc.",
            "Made a note for every project",
            &format!("Reworded. It said {CORRECTION}"),
            "Retired: too strict",
            "Restored",
            "Its guard was taken off",
        ],
    );
    assert_lacks(&page, &["Unpinned"]);
}

#[test]
fn a_refused_note_is_nobodys_successor() {
    let world = World::new();
    let reversed = "status: archived\nretired_by: writer\nreplaced_by: new";
    write(
        world.learnings("archived/old.md"),
        format!("---\nrule: Rule old.\n{reversed}\n---\n"),
    );
    held(&world, "new", "rule: The opposite.");
    let server = Server::start(&world);
    assert_has(
        &server.page("note?id=old"),
        &["In its placeThe opposite. Held"],
    );
    world.run(&["notes", "retire", "new"]);
    for screen in ["note?id=old", "superseded?standing=reversed"] {
        assert_has(&server.page(screen), &["Rule old."]);
        assert_lacks(&server.page(screen), &["The opposite."]);
    }
}

#[test]
fn a_guard_is_not_said_to_work_while_guards_are_off() {
    let mut world = World::new();
    plain_note(&world, "a", "guard: {command: [ls], action: block}");
    world.tune("GUARDS", "off");
    assert_has(
        &Server::start(&world).page("note?id=a"),
        &["No guard stops anything for now: guards is off"],
    );
}

#[test]
fn no_list_is_cut_without_a_way_to_the_rest() {
    let world = World::new();
    write(world.home.join("shop/.git/HEAD"), "");
    let ids = Vec::from_iter((10..40).map(|number| format!("n{number}")));
    let quotes = Vec::from_iter(
        ids.iter()
            .map(|id| json!({"quote": format!("Rule {id}."), "by": "person"})),
    );
    plain_note(
        &world,
        "quoted",
        &format!("later_quotes: {}", json!(quotes)),
    );
    for id in &ids {
        plain_note(&world, id, "repeated_in: [s0]\ncreated: 2020-01-01");
        sidecar(&world, id, &["Redis"]);
        held(&world, &format!("held-{id}"), &format!("rule: Rule {id}."));
        plain_note(&world, &format!("old-{id}"), "superseded_by: quoted");
        write(
            world.learnings(&format!("documents/Rule {id}.md")),
            "---\ntorn",
        );
    }
    let server = Server::start(&world);
    let rules = Vec::from_iter(ids.iter().map(|id| format!("{id}.")));
    let rules = Vec::from_iter(rules.iter().map(String::as_str));
    for screen in [
        "overview",
        "note?id=quoted",
        "notes?q=absent",
        "confirm?action=pin&all=true",
    ] {
        assert_has(&with_every_page(&server, screen), &rules);
    }
    for id in &ids {
        std::fs::remove_file(world.learnings(&format!("documents/Rule {id}.md"))).unwrap();
    }
    for screen in [
        "inbox",
        "timeline",
        "graph",
        "superseded",
        "recall?project=~/shop&prompt=rule",
    ] {
        assert_has(&with_every_page(&server, screen), &rules);
    }
}
