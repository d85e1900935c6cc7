//! What the pages say and refuse, as far as that needs no web browser.

use super::client::query;
use super::*;
use crate::recall::rules_in;

pub const MARKUP: &str = r#""'></textarea></title><script>window.ran=1</script><img src=x onerror=window.ran=1>[a](javascript:window.ran=1)"#;

#[test]
fn markup_in_any_field_stays_text() {
    let (world, mut screens) = furnished(MARKUP);
    let server = Server::start(&world);
    screens.push(format!(
        "notes?{}",
        query(&[("done", MARKUP), ("count", "1"), ("project", MARKUP)])
    ));
    screens.push(format!(
        "confirm?action=pin&all=true&{}",
        query(&[("back", "javascript:x"), ("tag", MARKUP)])
    ));
    let mut replies: Vec<_> = screens.iter().map(|screen| server.get(screen)).collect();
    assert!(replies.iter().all(|reply| reply.status == 200));
    for form in ["add", "edit", "file"] {
        let fields = ["id", "original", "old_title", "rule", "text", "to", "back"]
            .map(|name| (name, MARKUP));
        let refusal = server.submit(form, &[&fields[..], &[("global", "true")]].concat());
        assert!([400, 409].contains(&refusal.status), "{form}");
        replies.push(refusal);
    }
    replies.push(server.send(
        "GET",
        &format!("notes?{}", query(&[("sort", MARKUP)])),
        &["Accept: text/html"],
        "",
    ));
    let showing = replies
        .iter()
        .filter(|it| it.text().contains("<script>window.ran=1"));
    assert!(showing.count() >= 20);
    for reply in replies {
        assert_lacks(
            &reply.body,
            &["<script>", "<img", "href=\"javascript:", "</title><s"],
        );
    }
}

#[test]
fn characters_that_hide_text_are_not_sent() {
    let world = World::new();
    note(
        &world,
        "a",
        "title: T\nevidence: \"one\\e]0;\"",
        "two\u{7} \u{202e}three",
    );
    let page = Server::start(&world).get("note?id=a").body;
    assert_has(&page, &["Did it work?", "two three"]);
    assert_lacks(&page, &["\u{1b}", "\u{7}", "\u{202e}"]);
}

#[test]
fn with_nothing_to_show_each_screen_says_what_to_do() {
    let world = World::new();
    let server = Server::start(&world);
    for (screen, words) in [
        ("", "reflect-drain install"),
        ("timeline", "reflect-drain learn"),
        ("superseded", "No notes yet"),
        ("graph", "No notes yet"),
        ("inbox", "Nothing waits for you"),
        ("recall", "Choose a project"),
        ("recall?project=shop", "give its folder"),
        ("overview", "Fix: reflect-drain install"),
        ("sessions", "reflect-drain learn"),
        ("queue", "No session waits"),
        ("archive", "No session is set aside"),
        ("confirm?action=pin", "No note is selected"),
    ] {
        assert_has(&server.page(screen), &[words]);
    }
    plain_note(&world, "a", "");
    assert_has(
        &server.page("notes?q=absent"),
        &["No note matches", "look among all notes"],
    );
}

#[test]
fn the_inbox_is_first_while_something_waits_and_gives_the_grounds_of_each_kind() {
    let world = World::new();
    learn(&world, "s0", CORRECTION, &[create(CORRECTION)]);
    let server = Server::start(&world);
    assert_has(&server.page(""), &["Notes · reflect-drain"]);

    let target = id_of(&world, CORRECTION);
    let reversal = json!({"action": "DELETE", "target_id": target, "evidence": "I used a float.", "reason": "it changed"});
    learn(
        &world,
        "s1",
        "No, never do that again.",
        &[reversal, create("Unsaid")],
    );
    for id in ["a", "b"] {
        plain_note(&world, id, "");
    }
    for (name, keys) in [
        (
            "merge",
            "kind: merge\ntargets: [a, b]\nreason: They say the same",
        ),
        (
            "guard",
            "kind: guard\ntargets: [b]\nguard: {command: [git push]}",
        ),
    ] {
        write(
            world.learnings(&format!("review/{name}.md")),
            format!("---\ntitle: A {name}\n{keys}\n---\n"),
        );
    }
    write(
        world.home.join("team.md"),
        "- **Commits:** keep them small.\n",
    );
    world.run(&["notes", "import", "team.md"]);
    assert_has(
        &server.page(""),
        &[
            "Inbox · reflect-drain",
            "5 notes held",
            "Learned from a session · for shop",
            "BeforeNo ruleAfterUnsaidUnchecked quoteUnsaidHeld becauseits quote is not in the session",
            "Takes a rule out of use",
            &format!("Before{CORRECTION} AfterNo rule"),
            "Reasonit changed",
            "BeforeRule a. Rule b. AfterRule a.",
            "BeforeRule b. AfterRule b. Guard Reminds at git push.",
            "Imported from ~/team.md",
            "AfterCommits: keep them small.",
        ],
    );
}

#[test]
fn what_has_changed_since_it_was_shown_is_not_acted_on() {
    let world = World::new();
    let ids = hold(&world, &["Unsaid"]);
    let server = Server::start(&world);
    let accept = |seen: &str| {
        server.submit(
            "confirm",
            &[("action", "accept"), ("id", &ids[0]), ("seen", seen)],
        )
    };
    let seen = server.get("inbox").field("seen");
    world.run(&["notes", "edit", &ids[0], "--rule", "Something else"]);
    let refusal = accept(&seen);
    assert_eq!(refusal.status, 409);
    assert_has(
        &refusal.text(),
        &["the notes have changed", "Something else"],
    );
    assert!(rules_in(&world, "shop").is_empty());
    accept(&refusal.field("seen")).leads_to();
    assert_has(
        &accept(&refusal.field("seen")).text(),
        &["“Something else” is in use already"],
    );

    let seen = server.get("confirm?action=retire&all=true").field("seen");
    plain_note(&world, "newcomer", "");
    let refusal = server.submit(
        "confirm",
        &[("action", "retire"), ("all", "true"), ("seen", &seen)],
    );
    assert_has(&refusal.text(), &["Nothing was done", "Retire 2 notes?"]);
    assert_eq!(rules_in(&world, "shop").len(), 2);
}

#[test]
fn a_form_that_is_refused_says_why_and_keeps_what_was_typed() {
    let world = World::new();
    plain_note(&world, "a", "");
    let server = Server::start(&world);
    let before = tree(world.learnings(""));
    let original = server.get("file?id=a").field("original");
    let long = "Typed words. ".repeat(50);
    for (form, fields, why) in [
        (
            "add",
            &[("rule", "Typed words")][..],
            "either name a project, or tick",
        ),
        (
            "add",
            &[("rule", "Typed words"), ("to", "nowhere")],
            "no project is called nowhere",
        ),
        (
            "add",
            &[("rule", "Typed words"), ("to", "~/nowhere")],
            "~/nowhere",
        ),
        (
            "add",
            &[("rule", &long), ("global", "true")],
            "longer than the limit of 600",
        ),
        (
            "edit",
            &[
                ("id", "a"),
                ("old_title", "Title a"),
                ("old_rule", "Rule a."),
                ("rule", "Typed words"),
            ],
            "the title is empty",
        ),
        (
            "edit",
            &[("id", "deleted"), ("rule", "Typed words")],
            "the note has gone",
        ),
        (
            "file",
            &[
                ("id", "a"),
                ("original", &original),
                ("text", "---\r\nrule: Typed words"),
            ],
            "---",
        ),
        (
            "file",
            &[("id", "a"), ("original", "00"), ("text", "Typed words")],
            "has changed since you began",
        ),
    ] {
        let reply = server.submit(form, fields);
        assert!([400, 409].contains(&reply.status), "{fields:?}");
        assert_has(&reply.body, &["role=\"alert\">"]);
        assert_has(&reply.text(), &[why, "Typed words"]);
    }
    assert_eq!(tree(world.learnings("")), before);
}

#[test]
fn a_secret_that_is_typed_or_stored_is_scrubbed() {
    let world = World::new();
    note(
        &world,
        "a",
        &format!("title: Deploy\nrule: Deploy with {GITHUB_TOKEN}"),
        &format!("Push with {GITHUB_TOKEN}"),
    );
    let server = Server::start(&world);
    for screen in ["notes", "notes?q=push", "note?id=a"] {
        assert_lacks(&server.page(screen), &[GITHUB_TOKEN]);
    }
    let added = server.submit(
        "add",
        &[("rule", &format!("Use {GITHUB_TOKEN}")), ("global", "true")],
    );
    assert_has(&server.page(added.leads_to()), &["Use <REDACTED"]);
    assert_eq!(world.notes().concat().matches(GITHUB_TOKEN).count(), 2);
}

#[test]
fn a_form_must_say_that_it_means_the_whole_queue() {
    let world = World::new();
    world.queue_sessions(2);
    let server = Server::start(&world);
    for fields in [&[][..], &[("transcript", "")], &[("transcript", "unknown")]] {
        assert_eq!(server.submit("queue", fields).status, 409);
    }
    assert_eq!(server.submit("queue", &[("all", "1")]).status, 409);
    assert_eq!(server.submit("archive", &[("all", "1")]).status, 409);
    assert_eq!(world.queued(), ["s0", "s1"]);
}

#[test]
fn one_damaged_file_breaks_no_page() {
    let (world, screens) = furnished("plain");
    let server = Server::start(&world);
    let routes = [
        "api/memories",
        "api/memories/plain",
        "api/search?q=plain",
        "api/graph",
        "api/stats",
        "api/archived",
    ];
    let huge = "x".repeat(2 << 20);
    for (name, content) in [
        ("documents/torn.md", &b"---\ntitle: Torn"[..]),
        ("documents/bytes.md", b"\xff\xfe\x00\x01"),
        ("documents/huge.md", huge.as_bytes()),
        ("documents/by-hand.entities.yaml", b"entities: [{"),
        ("review/list.md", b"---\n- a\n---\n"),
        ("archived/empty.md", b""),
        ("compress-queue.yaml", b"groups: ["),
    ] {
        write(world.learnings(name), content);
    }
    for screen in screens.iter().map(String::as_str).chain(routes) {
        server.page(screen);
    }
    for screen in ["inbox", "notes"] {
        assert_has(
            &server.page(screen),
            &[
                "cannot be read as a note",
                "~/.learnings/documents/torn.md",
                "plain",
            ],
        );
    }
    assert_has(&server.page("inbox"), &["compress-queue.yaml is malformed"]);
}

#[test]
fn no_page_is_over_300_kb_however_long_the_notes_are() {
    let (world, mut screens) = furnished("plain");
    let long = json!("\"".repeat(3000));
    let tags = json!(Vec::from_iter(
        (0..100).map(|it| format!("{it}{}", "\"".repeat(50)))
    ));
    let keys = format!(
        "title: {long}\nrule: {long}\napplies_when: {long}\nevidence: {long}\ntags: {tags}\nreason: {long}"
    );
    for number in 0..30 {
        let id = format!("n{number}");
        note(
            &world,
            &id,
            &format!("{keys}\nsuperseded_by: plain"),
            &"\"".repeat(100_000),
        );
        note(&world, &format!("live{number}"), &keys, "");
        write(
            world.learnings(&format!("review/held{number}.md")),
            format!("---\n{keys}\ntargets: [n1, n2, n3]\n---\n"),
        );
    }
    note(&world, "editable", "title: T", &"\"".repeat(39_000));
    screens.extend(
        [
            "note?id=n1",
            "edit?id=n1",
            "file?id=editable",
            "notes?standing=all&sort=oldest",
        ]
        .map(String::from),
    );
    let server = Server::start(&world);
    for screen in &screens {
        let reply = server.get(screen);
        assert!(
            reply.status == 200 && reply.body.len() <= 300_000,
            "{screen}: {}",
            reply.body.len()
        );
    }
    assert_has(
        &server.get("file?id=n1").body,
        &["reflect-drain notes edit"],
    );
}
