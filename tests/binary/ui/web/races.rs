//! Many clients at once, beside a drain.

use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

const CLIENTS: usize = 8;
const ROUNDS: usize = 3;

/// Adds a word to a note's rule as a person would, who reads it again each time that they are refused.
fn add_word(server: &Server, id: &str, word: &str) {
    wait_until("the edit is taken", || {
        let form = server.get(&format!("edit?id={id}"));
        let rule = form
            .body
            .split("rows=\"4\">\n")
            .nth(1)
            .unwrap()
            .split('<')
            .next()
            .unwrap();
        let rule = format!("{rule} {word}");
        let title = form.field("title");
        let reply = server.fill_in("edit", &form, &[("rule", &rule), ("title", &title)]);
        assert!([303, 409].contains(&reply.status), "{}", reply.text());
        reply.status == 303
    });
}

fn one_round(server: &Server, shared: &str, name: &str) {
    add_word(server, shared, name);
    let own_rule = format!("Prefer {name}x over {name}y.");
    server
        .submit("add", &[("rule", &own_rule), ("global", "true")])
        .leads_to();
    server
        .submit("confirm", &[("action", "pin"), ("id", name)])
        .leads_to();
    server
        .post(
            &format!("api/memories/{name}/confidence"),
            r#"{"value": "low"}"#,
        )
        .json();
    server
        .post(&format!("api/memories/{name}/archive"), "")
        .json();
}

#[test]
fn eight_clients_and_a_drain_lose_no_change() {
    let mut world = World::new();
    world
        .tune("DAILY_MAX", 1000)
        .tune("CALLS_PER_HOUR", 1000)
        .tune("DAILY_USD", 100);
    learn(&world, "first", CORRECTION, &[create(CORRECTION)]);
    let shared = id_of(&world, CORRECTION);
    let names: Vec<_> = (0..CLIENTS * ROUNDS).map(|it| format!("w{it}w")).collect();
    for name in &names {
        plain_note(&world, name, "");
    }
    // Each session proves the note that all the clients edit.
    world.answers(&[json!({"action": "UPDATE", "target_id": shared, "evidence": CORRECTION})]);
    let server = Server::start(&world);
    let is_over = AtomicBool::new(false);

    let sessions = std::thread::scope(|scope| {
        let drains = scope.spawn(|| {
            let mut sessions = 0;
            while !is_over.load(Ordering::Relaxed) && sessions < 900 {
                world.queue_saying(&format!("s{sessions}"), CORRECTION);
                world.drain();
                sessions += 1;
            }
            sessions
        });
        let (server, shared) = (&server, &shared);
        let clients = names.chunks(ROUNDS).map(|own| {
            scope.spawn(move || own.iter().for_each(|name| one_round(server, shared, name)))
        });
        let ends: Vec<_> = Vec::from_iter(clients)
            .into_iter()
            .map(|it| it.join())
            .collect();
        is_over.store(true, Ordering::Relaxed);
        assert!(ends.iter().all(Result::is_ok));
        drains.join().unwrap()
    });

    let shared = world.json(&["notes", "show", &shared]);
    assert!(sessions > 0);
    assert_eq!(shared["proof_count"], 1 + sessions);
    let in_use = world.notes().concat();
    for name in &names {
        assert_has(shared["rule"].as_str().unwrap(), &[name]);
        assert_has(&in_use, &[&format!("Prefer {name}x")]);
        let archived = read(world.learnings(&format!("archived/{name}.md")));
        assert_has(&archived, &["pinned: true", "confidence: low"]);
    }
    assert_eq!(world.notes().len(), 1 + names.len());
}
