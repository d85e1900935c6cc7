//! Every captured run of the real `claude` gets the outcome that the table below gives it.

use crate::support::*;

/// By the start of the file's name, without any version; the first match wins.
const EXPECTED: [(&str, &[&str]); 11] = [
    // Plain `json` output lacks the text that the stream has.
    (
        "fail_invalid_output",
        &["max-tokens-then-rest.json$", "empty-result", "prose"],
    ),
    (
        "fail_is_error",
        &["max-budget.json$", "reflect-flags-tool-use"],
    ),
    (
        "fail_unknown_command",
        &["builtin-slash-command", "v2.1.100-unknown-slash-command"],
    ),
    (
        "ok",
        &[
            "success",
            "max-tokens-then-rest",
            "max-budget",
            "quota-",
            "529-then-success",
            "stream-cut-then-success",
            "schema-success",
            "schema-ignored",
            "unknown-slash-command",
            "reflect-flags",
            "verbose-setting-array",
        ],
    ),
    (
        "quarantine_oversized",
        &[
            "400-prompt-too-long",
            "too-long-local",
            "413",
            "context-window-exceeded",
        ],
    ),
    ("fail_billing", &["400-credit"]),
    ("fail_auth", &["401", "403", "not-logged-in"]),
    ("fail_install", &["404-model"]),
    (
        "fail_provider",
        &[
            "429",
            "500",
            "529",
            "connection-refused",
            "stream-cut",
            "stream-error-event",
            "api-timeout",
        ],
    ),
    ("fail_interrupted", &["hang-sigint"]),
    (
        "fail_is_error",
        &[
            "max-tokens",
            "refusal",
            "400-other",
            "max-turns",
            "schema-invalid",
            "schema-retries",
        ],
    ),
];

fn expected(file: &str) -> &'static str {
    let fits = |start: &&str| {
        [file, file.trim_start_matches("v2.1.100-")]
            .iter()
            .any(|name| format!("{name}$").starts_with(start))
    };
    let listed = EXPECTED.iter().find(|(_, starts)| starts.iter().any(fits));
    listed
        .unwrap_or_else(|| panic!("{file} has no expected outcome"))
        .0
}

fn outcome(arrange: impl FnOnce(&World)) -> String {
    let world = World::new();
    world.queue_sessions(1);
    arrange(&world);
    world.drain();
    world.outcomes().join(" ")
}

#[test]
fn every_capture_is_classified() {
    let files: Vec<_> = tree(fixture("captures/claude"))
        .into_keys()
        .map(|path| path.file_name().unwrap().to_str().unwrap().to_owned())
        .collect();
    let files: Vec<_> = files
        .iter()
        .filter(|file| !["no-stdout.json", "hang-sigterm.jsonl"].contains(&file.as_str()))
        .collect();
    assert!(files.len() > 80);
    let found = files
        .iter()
        .map(|file| (file, outcome(|world| world.replays(file)), expected(file)));
    assert_eq!(
        found
            .filter(|(_, found, expected)| found != expected)
            .collect::<Vec<_>>(),
        []
    );
}

#[test]
fn runs_without_a_result_are_classified() {
    let cases: Value =
        serde_json::from_str(&read(fixture("captures/claude/no-stdout.json"))).unwrap();
    let mut found = Vec::new();
    for (name, case) in cases.as_object().unwrap() {
        let outcome = outcome(|world| {
            write(world.fake_file("stderr"), case["stderr"].as_str().unwrap());
            world.writer(&format!(r#"cat "$FAKE/stderr" >&2; exit {}"#, case["exit"]));
        });
        found.push(format!("{name}: {outcome}"));
    }
    found.push(outcome(|world| {
        world.prints(read(fixture("captures/claude/hang-sigterm.jsonl")), 143)
    }));
    let expected = [
        "unknown-flag: fail_install",
        "v2.1.100-safe-mode-flag: fail_install",
        "root-with-bypassPermissions: fail_install",
        "empty-stdin: fail_no_output_exit_1",
        "stdin-over-10mb: quarantine_oversized",
        "invalid-json-schema: fail_no_output_exit_1",
        "sigterm-json-format: fail_no_output_exit_143",
        "fail_no_output_exit_143",
    ];
    assert_eq!(found, expected);
}
