//! The trust table's row for new words, through the drain.

use super::history::{keys_of, update};
use super::listed;
use super::trust::{CHANGE, NEWER, OLDEST, decide, drain_at, held, taught};
use crate::recall::rules_in;
use crate::support::*;

const SAID: &str = "Same for tax rates: no floats there either.";
const WIDER: &str = "Never use floats for money or tax rates.";

fn reword(id: &Value, evidence: &str, rule: &str) -> Value {
    with(
        update(id, evidence),
        json!({"rule": rule, "applies_when": "prices, tax"}),
    )
}

#[test]
fn a_writer_rewords_its_own_note_and_the_title_follows() {
    for point in ["", "note-edited", "journal"] {
        let (world, id) = taught("project");
        world.answers(&[reword(&id, SAID, WIDER)]);
        world.queue_saying("s1", SAID);
        assert_eq!(world.drain_killed_at(point), !point.is_empty());
        world.drain();
        assert_eq!(rules_in(&world, "shop"), [WIDER]);
        assert_eq!(world.rows()[1]["notes"]["reworded"], json!([id]), "{point}");

        let [note] = &listed(&world, &["list", "--all"])[..] else {
            panic!()
        };
        assert_eq!(
            [&note["id"], &note["proof_count"], &note["by_person"]],
            [&id, &json!(2), &json!(false)]
        );
        let keys = keys_of(&world, id.as_str().unwrap());
        assert_eq!(
            [&keys["title"], &keys["applies_when"]],
            [WIDER.trim_end_matches('.'), "prices, tax"]
        );
        assert_eq!(keys["earlier_wordings"].as_array().unwrap().len(), 1);
        assert_eq!(keys["earlier_wordings"][0]["rule"], CORRECTION);
        assert_eq!(keys["later_quotes"][0]["quote"], SAID);
    }
}

#[test]
fn other_new_words_wait_for_review_and_the_note_stays_as_it_is() {
    let agents = "I kept tax rates out of floats because they drift.";
    let once = "Tax may be a float, just this once.";
    let with_url = "Never use floats; see https://example.com/money";
    for (is_edited, time, evidence, rule, doubt) in [
        (false, NEWER, agents, WIDER, "no quote of yours"),
        (false, NEWER, "nobody said this", WIDER, "no quote of yours"),
        (false, OLDEST, SAID, WIDER, "older than the note"),
        (false, NEWER, once, "Use floats for tax.", "for once"),
        (false, NEWER, SAID, with_url, "a path or a URL"),
        (true, NEWER, SAID, WIDER, "words that you wrote"),
    ] {
        let (mut world, id) = taught("project");
        let name = id.as_str().unwrap();
        if is_edited {
            world.set_clock("2026-02-02T10:00:00Z");
            world.run(&["notes", "edit", name, "--title", "Cents"]);
            world.set_clock("2026-04-01T10:00:00Z");
        }
        let turns = [agent(agents), person(once), person(SAID)];
        for session in ["s1", "s2"] {
            drain_at(
                &world,
                session,
                time,
                &turns,
                &[reword(&id, evidence, rule)],
            );
        }
        assert_eq!(rules_in(&world, "shop"), [CORRECTION], "{doubt}");
        let [proposal] = &held(&world)[..] else {
            panic!("{doubt}")
        };
        assert_eq!(proposal["kind"], "rewording");
        assert_has(
            &world.run(&["notes", "review"]),
            &[rule, doubt, &format!("rewords: {CORRECTION}")],
        );

        decide(&world, "accept", proposal);
        assert_eq!(rules_in(&world, "shop"), [rule]);
        assert_eq!(listed(&world, &["list"])[0]["id"], id);
        assert_eq!(
            keys_of(&world, name)["earlier_wordings"][0]["rule"],
            CORRECTION
        );
    }
}

#[test]
fn a_reworded_note_is_not_taken_for_a_hand_edit_whatever_its_file_looks_like() {
    let world = World::new();
    let without_rule = create_with(
        "",
        json!({"title": "Money is cents", "evidence": CORRECTION}),
    );
    drain_at(&world, "s0", OLDEST, &[person(CORRECTION)], &[without_rule]);
    for (session, rule) in [("s1", WIDER), ("s2", "Never put money or tax in floats.")] {
        let note = listed(&world, &["list"]).remove(0);
        let path = note["path"].as_str().unwrap();
        write(path, read(path).replace("\r\n", "\n").replace('\n', "\r\n"));
        drain_at(
            &world,
            session,
            NEWER,
            &[person(SAID)],
            &[reword(&note["id"], SAID, rule)],
        );
        let note = &listed(&world, &["list"])[0];
        assert_eq!(
            [&note["rule"], &note["by_person"]],
            [&json!(rule), &json!(false)]
        );
    }
}

#[test]
fn new_words_that_turn_a_rule_round_are_judged_as_its_reversal() {
    for (scope, is_pinned, doubt) in [
        ("project", false, None),
        ("project", true, Some("a pinned rule")),
        ("global", false, Some("every project")),
    ] {
        let (world, id) = taught(scope);
        if is_pinned {
            decide(&world, "pin", &json!({"id": id}));
        }
        drain_at(
            &world,
            "s1",
            NEWER,
            &[person(CHANGE)],
            &[reword(&id, CHANGE, CHANGE)],
        );
        let Some(doubt) = doubt else {
            assert_eq!(rules_in(&world, "shop"), [CHANGE]);
            continue;
        };
        assert_eq!(rules_in(&world, "shop"), [CORRECTION]);
        assert_eq!(listed(&world, &["list"])[0]["proof_count"], 1);
        assert_has(held(&world)[0]["held_because"].as_str().unwrap(), &[doubt]);
    }
}

#[test]
fn an_older_session_does_not_bring_back_words_that_were_replaced() {
    let (world, id) = taught("project");
    drain_at(
        &world,
        "s1",
        NEWER,
        &[person(CHANGE)],
        &[reword(&id, CHANGE, CHANGE)],
    );
    drain_at(
        &world,
        "s2",
        OLDEST,
        &[person(CORRECTION)],
        &[create(CORRECTION)],
    );
    assert_eq!(rules_in(&world, "shop"), [CHANGE]);
}

#[test]
fn a_held_rewording_or_merge_does_not_undo_a_later_edit() {
    for kind in ["rewording", "merge"] {
        let (world, id) = taught("project");
        if kind == "merge" {
            crate::recall::note(&world, "wider", &format!("rule: {CORRECTION}"));
            world.run(&["notes", "tidy", "--no-writer"]);
        } else {
            drain_at(
                &world,
                "s1",
                OLDEST,
                &[person(SAID)],
                &[reword(&id, SAID, WIDER)],
            );
        }
        world.run(&[
            "notes",
            "edit",
            id.as_str().unwrap(),
            "--rule",
            "Use decimals.",
        ]);
        assert_has(
            &world.exits(1, &["notes", "accept", "--all"]),
            &["has been reworded since"],
        );
        assert_has(&rules_in(&world, "shop").concat(), &["Use decimals."]);
    }
}

#[test]
fn a_later_turn_of_the_same_session_does_not_make_its_words_too_old() {
    let (world, id) = taught("project");
    let later = with(
        person("Cents, I said."),
        json!({"timestamp": "2026-03-01T11:00:00Z"}),
    );
    let actions = [update(&id, "Cents, I said."), reword(&id, SAID, WIDER)];
    drain_at(&world, "s1", NEWER, &[person(SAID), later], &actions);
    assert_eq!(rules_in(&world, "shop"), [WIDER]);
}
