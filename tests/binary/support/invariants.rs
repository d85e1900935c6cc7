//! What must hold after any history of kills, races and writer faults.

use std::collections::HashMap;

use super::*;

/// Answers with a note for the `lesson-N` in its prompt, or fails as the next line of `faults` says.
/// An answer counts as saved once it has been printed whole.
pub const RECORDING_WRITER: &str = r#"
    lesson=$(grep -o 'lesson-[0-9]*\.$' | tail -n 1); lesson=${lesson%.}
    echo "call $lesson" >> "$FAKE/history"
    fault=$(sed -n "$(($(wc -l < "$FAKE/calls")))p" "$FAKE/faults" 2>/dev/null)
    if [ -n "$fault" ]; then cat "$fault"; exit 1; fi
    sed "s/LESSON/$lesson/g" "$FAKE/stdout"
    echo "answered $lesson" >> "$FAKE/history"
"#;

pub fn rule(lesson: &str) -> String {
    format!("Always remember {lesson}.")
}

pub fn use_recording_writer(world: &World) {
    write(
        world.fake_file("stdout"),
        answer(&[create(&rule("LESSON"))]).to_string(),
    );
    write(world.fake_file("history"), "");
    world.writer(RECORDING_WRITER);
}

fn count<'a>(names: impl IntoIterator<Item = &'a Value>) -> HashMap<&'a str, usize> {
    let mut counts = HashMap::new();
    names
        .into_iter()
        .for_each(|name| *counts.entry(name.as_str().unwrap_or_default()).or_default() += 1);
    counts
}

/// `produced` holds the session of each line that was ever appended; no two are alike. No drain may
/// be running, and the last must have ended by itself.
pub fn violations(world: &World, produced: &[String], cap: usize) -> Vec<String> {
    let mut found = Vec::new();
    let rows = world.rows();
    let queued = world.json(&["queue", "list"]);
    let archive = world.archive();
    let archived: Vec<Value> = archive
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let sessions_with = |outcomes: &[&str]| {
        let matching = rows.iter().filter(|row| {
            outcomes
                .iter()
                .any(|start| row["outcome"].as_str().unwrap().starts_with(start))
        });
        count(matching.map(|row| &row["session_id"]))
    };
    let (settled, given_up) = (
        sessions_with(&["ok", "stale", "skip_"]),
        sessions_with(&["poison", "quarantine"]),
    );
    let queued = count(
        queued
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| &entry["session_id"]),
    );
    let archived = count(archived.iter().map(|entry| &entry["session_id"]));
    for session in produced {
        let [queued, archived, settled, given_up] = [&queued, &archived, &settled, &given_up]
            .map(|counts| counts.get(session.as_str()).copied().unwrap_or(0));
        if queued + archived + settled != 1 || archived != given_up {
            found.push(format!(
                "{session} is queued {queued}, archived {archived} (with {given_up} rows) and settled {settled} times"
            ));
        }
    }

    let free_faults = rows
        .iter()
        .filter(|row| row["entries"] == 0 && row["writer"].is_string() && row["outcome"] != "ok")
        .count();
    if world.calls() > world.charged() + free_faults {
        found.push(format!(
            "{} calls, but {} charged rows and {free_faults} free faults",
            world.calls(),
            world.charged()
        ));
    }
    // A kill between the reservation and the start of the writer is charged, and is the only
    // charge that may have no call.
    let cut_off = rows
        .iter()
        .filter(|row| row["outcome"] == "fail_interrupted" && row["estimated"] == true)
        .count();
    if world.charged() + free_faults > world.calls() + cut_off {
        found.push(format!(
            "{} charged rows and {free_faults} free faults, but {} calls and {cut_off} cut off",
            world.charged(),
            world.calls()
        ));
    }
    if world.charged() > cap {
        found.push(format!("{} calls against a cap of {cap}", world.charged()));
    }

    let (history, notes) = (read(world.fake_file("history")), world.notes());
    let mut answered = Vec::new();
    for (event, lesson) in history
        .lines()
        .filter_map(|line| line.split_once(' '))
        .filter(|(_, lesson)| !lesson.is_empty())
    {
        match event {
            "answered" => answered.push(lesson),
            _ if answered.contains(&lesson) => {
                found.push(format!("the saved answer for {lesson} was bought again"))
            }
            _ => {}
        }
    }
    let titles: Vec<_> = notes
        .iter()
        .map(|note| json!(note.lines().find(|line| line.starts_with("title: "))))
        .collect();
    let titles = count(&titles);
    found.extend(
        titles
            .iter()
            .filter(|(_, copies)| **copies > 1)
            .map(|(title, _)| format!("{title} is duplicated")),
    );
    let is_lost =
        |lesson: &&&str| !titles.contains_key(format!("title: \"{}\"", rule(lesson)).as_str());
    found.extend(
        answered
            .iter()
            .filter(is_lost)
            .map(|lesson| format!("{lesson} was answered and has no note")),
    );
    let is_whole = |note: &&String| {
        note.starts_with("---\n") && note.contains("\nproof_count: 1\n") && note.ends_with("Z.\n")
    };
    found.extend(
        notes
            .iter()
            .filter(|note| !is_whole(note))
            .map(|note| format!("a note is half written or proved twice: {note}")),
    );
    found
}
