//! `erase`. What is left afterwards is found by reading every byte and every name of a file.

mod kills;
mod sessions;
mod texts;

use crate::notes::history::{delete, update};
use crate::notes::{learn, listed};
use crate::support::*;

/// A password that no scrubber would know, with characters that JSON, YAML and file names each change.
pub const SECRET: &str = r#"Zebracorn"Quix\otl_77"#;
pub const SECRET_WORDS: [&str; 3] = ["zebr", "quix", "otl_77"];
pub const FIRST_SESSION: &str = "5e55a0aa-1111-4111-8111-000000000001";
pub const LATER_SESSION: &str = "5e55b0bb-2222-4222-8222-000000000002";

/// Returns the files of the state folder and the notes that have any of `words`, in their bytes or name.
pub fn files_with(world: &World, words: &[&str]) -> Vec<String> {
    let mut found = Vec::new();
    for folder in [world.state(""), world.learnings("")] {
        for entry in walkdir::WalkDir::new(folder).into_iter().flatten() {
            let name = entry.path().strip_prefix(&world.home).unwrap();
            let bytes = std::fs::read(entry.path()).unwrap_or_default();
            let text = format!("{} {}", name.display(), String::from_utf8_lossy(&bytes));
            let text = text.to_lowercase();
            if words.iter().any(|word| text.contains(word)) {
                found.push(name.display().to_string());
            }
        }
    }
    found
}

#[track_caller]
pub fn assert_nowhere(world: &World, words: &[&str]) {
    assert_eq!(files_with(world, words), [""; 0]);
}

pub fn id_of(world: &World, start_of_rule: &str) -> Value {
    let notes = listed(world, &["list", "--all"]);
    let mut notes = notes.iter();
    let note = notes.find(|note| note["rule"].as_str().unwrap().starts_with(start_of_rule));
    note.unwrap()["id"].clone()
}

/// Returns today's calls and dollars.
pub fn spend(world: &World) -> Value {
    let today = world.command(&["status", "--json"]).output().unwrap();
    let today = serde_json::from_slice::<Value>(&today.stdout).unwrap()["today"].take();
    assert!(today["usd"].as_f64().unwrap() > 0.0, "{today}");
    today
}

/// Uses a machine until the secret is in every kind of place that keeps a person's words.
pub fn spread_the_secret(world: &World) {
    learn(world, FIRST_SESSION, CORRECTION, &[create(CORRECTION)]);
    let said = format!("Always sign in to staging as {SECRET} before a deploy.");
    let long = format!("Keep the staging login for billing tools at {SECRET} for now.");
    let actions = [
        create_with(&said, json!({"entities": [SECRET], "tags": [SECRET]})),
        create_with(&long, json!({"evidence": said})),
        create_with(
            "Ask before a release.",
            json!({"evidence": "nobody said so", "body": said}),
        ),
        json!({"action": "MAYBE", "rule": format!("Rotate {SECRET} monthly."), "evidence": said}),
        update(&id_of(world, CORRECTION), &said),
    ];
    world.answers(&actions);
    world.queue_saying(LATER_SESSION, &said);
    let reply = agent(&format!("I will use {SECRET} from now on."));
    append(world.transcript(LATER_SESSION), lines(&[reply]));
    world.drain();

    let reversal = format!("Stop keeping the staging login at {SECRET}, it has moved.");
    let reason = json!({"reason": reversal});
    let retire = with(delete(&id_of(world, "Keep the"), &reversal), reason);
    learn(world, "reversing", &reversal, &[retire]);

    let typed = format!("Prefer {SECRET} in examples");
    world.run(&["notes", "add", &typed, "--project", "shop"]);
    world.run(&["notes", "edit", "prefer", "--rule", "Prefer made-up values"]);

    // A session's start would begin a drain in the background, so its first prompt gives the notes.
    let first = json!({"prompt": "Sign in to staging."});
    let first = with(world.payload("UserPromptSubmit", "reading"), first);
    world.hook_with(&[], first.to_string());
    let prompt = json!({"prompt": format!("/remember The VPN takes {SECRET}")});
    for _ in 0..2 {
        let payload = with(world.payload("UserPromptSubmit", "reading"), prompt.clone());
        world.hook_with(&[], payload.to_string());
    }

    world.prints(result(&format!("I cannot help with {SECRET}.")), 0);
    world.queue_saying("failing", &format!("Never print {SECRET} in a log."));
    world.drain();
    world.answers(&[]);
}
