//! `recall`, and the quality of what it finds.

#[path = "../../../examples/evaluate_recall/set.rs"]
mod set;

use std::path::Path;

use super::contexts::{ABOUT_MIGRATIONS, MIGRATE, add, crowded_world, start};
use super::note;
use crate::notes::learn;
use crate::support::*;

/// `least` are recall at 3, gated recall and gated precision.
pub fn assert_meets(model: &Path, least: [f64; 3]) {
    let binary = Path::new(env!("CARGO_BIN_EXE_reflect-drain"));
    let evaluate = |is_pooled| set::evaluate(binary, &fixture("recall"), model, is_pooled).unwrap();
    let (figures, pooled) = (evaluate(false), evaluate(true));
    assert!(
        figures.recall_at_3 >= least[0]
            && figures.recall_given >= least[1]
            && figures.precision_given >= least[2]
            && figures.none_given <= 12.0
            && pooled.none_given <= 15.0,
        "{figures:?}, pooled {pooled:?}"
    );
}

#[test]
fn words_alone_meet_their_targets() {
    assert_meets(Path::new("off"), [40.0, 25.0, 70.0]);
}

#[test]
fn it_shows_what_the_hook_gives_and_marks_nothing_as_given() {
    let world = crowded_world();
    let view = world.json(&["recall"]);
    assert!(!world.state("contexts").exists());
    assert_eq!(view["text"], start(&world, "startup"));
    let count = |key: &str| view[key].as_array().unwrap().len();
    assert_eq!(count("given") + count("cut"), 41);
    assert_has(
        &world.run(&["recall"]),
        &["for want of room", "more, which --json lists"],
    );

    let asked = format!("{ABOUT_MIGRATIONS} for the widget");
    let view = world.json(&["recall", "--prompt", &asked]);
    assert_eq!(view["given"][0]["rule"], MIGRATE);
    assert_eq!(view["cut"][0]["why"], "weak_match");
}

#[test]
fn it_says_why_each_note_is_cut() {
    let mut world = World::new();
    let actions = [create(CORRECTION), create("Nobody said this")];
    learn(&world, "s0", CORRECTION, &actions);
    add(&world, "Use tabs");
    write(world.home.join("shop/CLAUDE.md"), "Use tabs");
    note(&world, "first", "rule: Sign commits\nconfidence: high");
    note(&world, "copy", "rule: Sign commits\nconfidence: low");
    let shop = world.home.join("shop").display().to_string();
    world.tune("EXCLUDE", "shop").tune("RECALL", "off");

    let view = world.json(&["recall", &shop]);
    let cut = view["cut"].as_array().unwrap().iter();
    let reasons = Vec::from_iter(cut.map(|note| note["why"].as_str().unwrap()));
    assert_eq!(reasons, ["in_repository", "same_as", "excluded", "held"]);
    assert_has(
        &world.run(&["recall", &shop]),
        &[
            "is given 1 note",
            "reads it in ~/shop/CLAUDE.md",
            "same rule as first",
            "`recall` is off",
        ],
    );
    assert_has(
        &world.exits(1, &["recall", "nowhere"]),
        &["is not a folder"],
    );
}

#[test]
fn a_prompt_is_told_why_a_held_or_excluded_note_that_it_matches_is_left_out() {
    let mut world = World::new();
    let actions = [CORRECTION, "Round money up", "Deploy on Tuesdays"].map(create);
    crate::notes::learn(&world, "s0", CORRECTION, &actions);
    world.tune("EXCLUDE", "shop");
    let shown = world.run(&["recall", "shop", "--prompt", "how to store money"]);
    assert_has(
        &shown,
        &[
            "until you accept them",
            "Round money up",
            "`exclude`",
            "floats",
        ],
    );
    assert_lacks(&shown, &["Tuesdays"]);
}
