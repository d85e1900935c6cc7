//! The browser: reflect's routes, the pages over HTTP, and the pages in Chromium.
#![cfg(feature = "serve")]

mod admission;
mod api;
mod changes;
mod chromium;
mod client;
mod defects;
mod hub;
mod lists;
mod pages;
mod races;
mod real_browser;
mod sessions;

use crate::notes::{learn, listed};
use crate::support::*;
use client::Server;

/// Writes `documents/<id>.md`.
fn note(world: &World, id: &str, keys: &str, body: &str) {
    write(
        world.learnings(&format!("documents/{id}.md")),
        format!("---\nid: {id}\n{keys}\n---\n{body}\n"),
    );
}

/// Writes `review/<id>.md`.
fn held(world: &World, id: &str, keys: &str) {
    write(
        world.learnings(&format!("review/{id}.md")),
        format!("---\nid: {id}\n{keys}\n---\n"),
    );
}

/// A global note whose title is `Title <id>` and whose rule is `Rule <id>.`
fn plain_note(world: &World, id: &str, keys: &str) {
    note(
        world,
        id,
        &format!("title: Title {id}\nrule: Rule {id}.\n{keys}"),
        "",
    );
}

fn sidecar(world: &World, id: &str, names: &[&str]) {
    let entities: Vec<_> = names
        .iter()
        .map(|name| json!({"name": name, "type": "tool"}))
        .collect();
    write(
        world.learnings(&format!("documents/{id}.entities.yaml")),
        json!({"entities": entities}).to_string(),
    );
}

fn file_of(world: &World, id: &str) -> String {
    world.json(&["notes", "show", id])["text"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// Drains a session whose lessons are all held, since nobody said them. Returns their ids.
fn hold(world: &World, rules: &[&str]) -> Vec<String> {
    let actions: Vec<_> = rules.iter().map(|rule| create(rule)).collect();
    learn(world, "held", CORRECTION, &actions);
    rules.iter().map(|rule| id_of(world, rule)).collect()
}

fn id_of(world: &World, rule: &str) -> String {
    let notes = listed(world, &["list", "--all"]);
    let found = notes.iter().find(|note| note["rule"] == rule).unwrap();
    found["id"].as_str().unwrap().to_owned()
}

/// A world in which every screen has something to show, with every screen's address.
fn furnished(text: &str) -> (World, Vec<String>) {
    let world = World::new();
    let lesson = json!({
        "title": text, "key_insight": text, "applies_when": text, "tags": [text], "entities": [text],
        "body": text, "causal_relations": [{"source": text, "target": text, "type": text}],
    });
    let rule = format!("Never do {text}");
    let actions = [
        create_with(&rule, lesson.clone()),
        create_with(&format!("Unsaid {text}"), lesson),
    ];
    learn(&world, "s0", &rule, &actions);
    let quoted = json!(text);
    let keys = format!(
        "id: {quoted}\ntitle: {quoted}\nrule: {quoted}\ntags: [{quoted}]\nproject_id: {quoted}\nscope: project\n\
         evidence: {quoted}\nevidence_by: {quoted}\nsession_id: {quoted}\nwriter: {quoted}\nguard: {{command: [\"rm -rf\"], text: [{quoted}]}}"
    );
    write(
        world.learnings("documents/by-hand.md"),
        format!("---\n{keys}\n---\n{text}\n"),
    );
    sidecar(&world, "by-hand", &[text]);
    note(
        &world,
        "old",
        &format!("title: {quoted}\nsuperseded_by: {quoted}\nretired_reason: {quoted}"),
        text,
    );
    for (id, keys) in [
        ("undo", "kind: reversal"),
        ("guard", "kind: guard\nguard: {command: [ls]}"),
    ] {
        let keys = format!(
            "title: {quoted}\n{keys}\ntargets: [{quoted}]\nreason: {quoted}\nwriter: import\nsource_path: {quoted}"
        );
        held(&world, id, &keys);
    }
    let file_name = text.replace('/', "");
    let file_name = &file_name[..file_name.floor_char_boundary(200)];
    for session in [file_name, "dropped"] {
        world.queue_saying(session, &rule);
    }
    world.run(&["queue", "drop", "dropped"]);
    world.run(&[
        "errors",
        "append",
        "--source",
        text,
        "--kind",
        text,
        "--message",
        text,
    ]);

    let value = client::query(&[("", text)]);
    let mut screens: Vec<_> = [
        "inbox",
        "notes",
        "timeline",
        "superseded",
        "graph",
        "add",
        "recall",
        "overview",
        "sessions",
        "sessions?q=never",
        "queue",
        "archive",
        "recall?project=shop",
        "session?id=s0&slice=1",
        "note?id=old",
        "note?id=undo",
        "confirm?action=retire&all=true",
        "confirm?action=accept&all=true&standing=held",
    ]
    .map(String::from)
    .into();
    for start in [
        "notes?q",
        "notes?tag",
        "graph?entity",
        "note?id",
        "edit?id",
        "file?id",
        "guard?id",
        "guard?action=block&command=ls&id",
        "sessions?q",
        "recall?project",
        "recall?project=shop&prompt",
    ] {
        screens.push(format!("{start}{value}"));
    }
    (world, screens)
}
