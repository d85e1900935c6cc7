//! What one context is given at each of its moments.

use super::note;
use crate::notes::learn;
use crate::support::*;

pub const MIGRATE: &str = "Run migrations with make migrate";
pub const ABOUT_MIGRATIONS: &str = "run the migrations with make";

/// The text that a hook gives session `s`, where `more` is added to the payload.
pub fn given(world: &World, harness: &str, event: &str, more: Value) -> String {
    let payload = with(world.payload(event, "s"), more);
    let printed = world.hook_with(&["--harness", harness], payload.to_string());
    let reply: Value = serde_json::from_str(&printed).unwrap_or_default();
    let reply = reply.get("hookSpecificOutput").unwrap_or(&reply);
    reply["additionalContext"].as_str().unwrap_or("").into()
}

pub fn start(world: &World, source: &str) -> String {
    given(world, "claude", "SessionStart", json!({"source": source}))
}

pub fn prompt(world: &World, text: &str) -> String {
    given(world, "claude", "UserPromptSubmit", json!({"prompt": text}))
}

pub fn rules(text: &str) -> Vec<&str> {
    text.lines()
        .filter_map(|it| it.strip_prefix("- "))
        .collect()
}

/// More notes than a start has room for. The one about migrations is the last that it would give.
pub fn crowded_world() -> World {
    crowd(World::new())
}

pub fn crowd(mut world: World) -> World {
    world.tune("RECALL_CHARS", 600).tune("RECALL_TIMEOUT", 60);
    for number in 0..40 {
        let keys = format!("rule: Widget w{number} needs gadget g{number}\nconfidence: high");
        note(&world, &format!("filler-{number}"), &keys);
    }
    note(
        &world,
        "migrate",
        &format!("rule: {MIGRATE}\nconfidence: low"),
    );
    world
}

pub fn add(world: &World, rule: &str) -> String {
    let added = world.json(&["notes", "add", rule, "--global"]);
    added["id"].as_str().unwrap().into()
}

#[test]
fn a_prompt_is_given_its_match_once_and_otherwise_nothing() {
    let world = crowded_world();
    assert_lacks(&start(&world, "startup"), &[MIGRATE]);
    assert_eq!(prompt(&world, "thanks, that looks good"), "");
    assert_eq!(rules(&prompt(&world, ABOUT_MIGRATIONS)), [MIGRATE]);
    assert_eq!(prompt(&world, ABOUT_MIGRATIONS), "");
    assert_eq!(world.marker("s")["given_before"], json!(["migrate"]));
    assert_eq!(world.errors(), [Value::Null; 0]);
}

#[test]
fn a_prompt_is_given_three_notes_at_most() {
    let world = crowded_world();
    for region in ["north", "south", "east", "west", "central"] {
        let keys = format!("rule: Rotate the staging vault token {region}\nconfidence: low");
        note(&world, region, &keys);
    }
    start(&world, "startup");
    let counts = [(); 3].map(|()| rules(&prompt(&world, "rotate staging vault token")).len());
    assert_eq!(counts, [3, 2, 0]);
}

#[test]
fn a_resume_is_told_only_what_changed_and_a_compaction_or_clear_all() {
    let world = World::new();
    add(&world, "Use tabs");
    assert_eq!(rules(&start(&world, "startup")), ["Use tabs"]);
    assert_eq!(start(&world, "resume"), "");
    add(&world, "Sign commits");
    assert_eq!(rules(&start(&world, "resume")), ["Sign commits"]);
    for source in ["compact", "clear"] {
        assert_eq!(rules(&start(&world, source)).len(), 2, "{source}");
    }
}

#[test]
fn a_compaction_lets_a_prompt_have_its_match_again() {
    let world = crowded_world();
    for source in ["startup", "compact"] {
        start(&world, source);
        assert_eq!(rules(&prompt(&world, ABOUT_MIGRATIONS)), [MIGRATE]);
    }
}

#[test]
fn each_sub_agent_is_a_context_of_its_own() {
    let world = World::new();
    add(&world, "Use tabs");
    start(&world, "startup");
    for agent in ["a1", "a2"] {
        let text = given(
            &world,
            "claude",
            "SubagentStart",
            json!({"agent_id": agent}),
        );
        assert_eq!(rules(&text), ["Use tabs"]);
    }
    assert_eq!(prompt(&world, "use tabs"), "");
}

#[test]
fn copilot_gets_back_what_it_loses_on_a_resume_and_a_compaction() {
    let mut world = crowded_world();
    world.set("REFLECT_AUTO_REFLECT", "0");
    let hook = |event, more| given(&world, "copilot", event, more);
    let at_start = hook("sessionStart", json!({"source": "new"}));
    let ask = || hook("userPromptSubmitted", json!({"prompt": ABOUT_MIGRATIONS}));
    assert_has(&ask(), &[MIGRATE]);

    let resumed = hook("sessionStart", json!({"source": "resume"}));
    assert_eq!(rules(&resumed), rules(&at_start));
    assert_eq!([ask(), hook("postToolUse", json!({}))], ["", ""]);

    hook("preCompact", json!({}));
    assert_eq!(rules(&hook("postToolUse", json!({}))), rules(&at_start));
    assert_eq!(hook("postToolUse", json!({})), "");
    hook("preCompact", json!({}));
    assert_has(&ask(), &[MIGRATE, "Widget"]);
}

#[test]
fn copilots_first_prompt_may_overtake_its_start_and_no_note_is_given_twice() {
    let world = crowded_world();
    add(&world, "Sign every commit");
    let hook = |event, more| given(&world, "copilot", event, more);
    let ask = |text| hook("userPromptSubmitted", json!({"prompt": text}));
    assert_eq!(rules(&ask(ABOUT_MIGRATIONS)), [MIGRATE]);
    assert_eq!(rules(&ask("sign every commit")), ["Sign every commit"]);

    let at_start = hook("sessionStart", json!({"source": "new"}));
    assert_has(&at_start, &["Widget"]);
    assert_lacks(&at_start, &["Sign every commit"]);
    hook("sessionStart", json!({"source": "resume"}));
    assert_eq!(ask(ABOUT_MIGRATIONS), "");
}

#[test]
fn what_another_session_teaches_reaches_the_next_prompt() {
    let world = World::new();
    assert_eq!(start(&world, "startup"), "");
    learn(&world, "other", CORRECTION, &[create(CORRECTION)]);
    assert_eq!(rules(&prompt(&world, "go on")), [CORRECTION]);
    assert_eq!(prompt(&world, "go on"), "");
}

#[test]
fn a_rule_that_is_retired_or_reworded_is_withdrawn_once_and_a_merged_one_is_not() {
    let world = World::new();
    let ids = ["Use tabs", "Use npm", "Sign commits", "Sign each tag"].map(|it| add(&world, it));
    start(&world, "startup");
    world.run(&["notes", "retire", &ids[0]]);
    world.run(&["notes", "edit", &ids[1], "--rule", "Use pnpm"]);
    world.run(&["notes", "merge", &ids[2], &ids[3]]);

    let text = prompt(&world, "go on");
    let withdrawal = text.lines().nth(1).unwrap();
    assert_has(
        withdrawal,
        &["no longer hold", "\"Use tabs\"", "\"Use npm\""],
    );
    assert_lacks(&text, &["Sign"]);
    assert_eq!(rules(&text), ["Use pnpm"]);
    assert_eq!(prompt(&world, "go on"), "");

    world.run(&["notes", "accept", &ids[0]]);
    assert_eq!(rules(&prompt(&world, "go on")), ["Use tabs"]);

    world.run(&["notes", "retire", &ids[2]]);
    assert_has(
        &prompt(&world, "go on"),
        &["\"Sign commits\"", "\"Sign each tag\""],
    );
}

#[test]
fn a_withdrawal_quotes_the_words_that_changed() {
    let world = World::new();
    let rule = |slot| format!("{}use the {slot} slot", "When you deploy, ".repeat(10));
    let id = add(&world, &rule("blue"));
    start(&world, "startup");
    world.run(&["notes", "edit", &id, "--rule", &rule("green")]);
    assert_has(&prompt(&world, "go on"), &["blue slot\"", "green slot"]);
}

#[test]
fn a_merge_does_not_keep_a_prompt_from_its_match() {
    let mut world = World::new();
    world.tune("RECALL_CHARS", 450);
    let ids = ["alpha ", "omega "].map(|word| add(&world, &word.repeat(18)));
    let rule = format!("{MIGRATE}{}", ", and only so".repeat(10));
    note(&world, MIGRATE, &format!("rule: {rule}\nconfidence: low"));
    assert_eq!(rules(&start(&world, "startup")).len(), 2);
    world.run(&["notes", "merge", &ids[0], &ids[1]]);
    assert_eq!(prompt(&world, "hello"), "");
    assert_eq!(rules(&prompt(&world, ABOUT_MIGRATIONS)), [rule]);
}

#[test]
fn copilot_is_told_of_a_withdrawal_where_a_resume_cannot_drop_it() {
    let world = crowded_world();
    let hook = |event, more| given(&world, "copilot", event, more);
    let ask = || hook("userPromptSubmitted", json!({"prompt": ABOUT_MIGRATIONS}));
    hook("sessionStart", json!({"source": "new"}));
    assert_has(&ask(), &[MIGRATE]);
    world.run(&["notes", "retire", "migrate"]);
    assert_lacks(
        &hook("sessionStart", json!({"source": "resume"})),
        &[MIGRATE],
    );
    assert_has(&ask(), &["no longer hold", MIGRATE]);
}

#[test]
fn a_note_that_was_deleted_by_hand_is_not_given_from_the_index() {
    let world = crowded_world();
    start(&world, "startup");
    std::fs::remove_file(world.learnings("documents/migrate.md")).unwrap();
    assert_eq!(prompt(&world, ABOUT_MIGRATIONS), "");
}

#[test]
fn no_harness_is_given_more_than_it_passes_on() {
    for (harness, words) in [
        ("claude", "word 😀 "),
        ("codex", "金額は整数で "),
        ("copilot", "金額は整数で "),
    ] {
        let mut world = World::new();
        world.tune("RECALL_CHARS", 16_000);
        for number in 0..60 {
            let keys = format!("rule: {}{number}", words.repeat(35));
            note(&world, &format!("n{number}"), &keys);
        }
        let text = given(&world, harness, "SubagentStart", json!({"agent_id": "a"}));
        let size = match harness {
            "claude" => text.encode_utf16().count(),
            _ => text.len(),
        };
        assert!((9_000..=10_000).contains(&size), "{harness}: {size}");
        let more = format!("\n{} more did not fit", 60 - rules(&text).len());
        assert_has(&text, &[&more, "</reflect-private>"]);
    }
}

#[test]
fn a_projects_many_notes_leave_room_for_the_global_and_the_persons() {
    let mut world = World::new();
    world.tune("RECALL_CHARS", 1000);
    let shop = world.home.join("shop").display().to_string();
    let learned = "type: learning";
    for number in 0..44 {
        let keys = format!("rule: Rule {number} of this shop holds\nproject_root: {shop}");
        let keys = format!("{keys}\nproof_count: 9\nconfidence: high\n{learned}");
        note(&world, &format!("n{number}"), &keys);
    }
    note(&world, "global", &format!("confidence: low\n{learned}"));
    add(&world, "My own rule");
    let text = start(&world, "startup");
    assert_eq!(rules(&text)[0], "My own rule");
    assert_has(&text, &["- global", "of this shop", "more did not fit"]);
}

#[test]
fn what_the_agent_reads_in_the_repository_is_not_given_again() {
    let world = World::new();
    for rule in ["Use tabs", "Sign commits", "Use npm"] {
        add(&world, rule);
    }
    write(
        world.home.join("shop/CLAUDE.md"),
        "\u{feff}* use tabs.\r\n\r\nNever use npm\n<!--\n- Use npm\n-->",
    );
    write(
        world.home.join("shop/AGENTS.md"),
        "# Rules\r1. Sign commits\r",
    );
    for (harness, expected) in [
        ("claude", &["Sign commits", "Use npm"][..]),
        ("codex", &["Use npm", "Use tabs"]),
        ("copilot", &["Use npm"]),
    ] {
        let text = given(&world, harness, "SessionStart", json!({}));
        let mut found = rules(&text);
        found.sort();
        assert_eq!(found, expected, "{harness}");
    }
    write(world.home.join("shop/AGENTS.override.md"), "Be brief");
    assert_has(
        &given(&world, "codex", "SessionStart", json!({})),
        &["Sign commits"],
    );
}

#[test]
fn an_excluded_projects_notes_are_given_at_no_moment() {
    let mut world = World::new();
    learn(&world, "other", CORRECTION, &[create(CORRECTION)]);
    add(&world, "Use tabs");
    world.tune("EXCLUDE", "shop");
    assert_eq!(rules(&start(&world, "startup")), ["Use tabs"]);
    assert_eq!(prompt(&world, CORRECTION), "");

    let text = start(&crowd(world), "clear");
    assert_has(&text, &["more did not fit"]);
    assert_lacks(&text, &["notes search"]);
}

#[test]
fn a_prompt_in_japanese_finds_its_note_and_no_other() {
    let world = crowded_world();
    for (name, rule) in [
        ("a", "金額は必ず整数で保存する"),
        ("b", "画像を圧縮してから公開する"),
    ] {
        note(&world, name, &format!("rule: {rule}\nconfidence: low"));
    }
    start(&world, "startup");
    let text = prompt(&world, "金額を整数で保存して");
    assert_eq!(rules(&text), ["金額は必ず整数で保存する"]);
}
