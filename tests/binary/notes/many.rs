//! `notes list`, and the commands that take `--all`.

use super::commands::{add, field_of};
use super::history::with_every_standing;
use super::trust::{CHANGE, NEWER, drain_at, held};
use crate::recall::rules_in;
use crate::support::*;

#[test]
fn a_list_has_one_line_for_each_note_with_an_id_that_names_it() {
    let world = with_every_standing();
    let long = "Keep every line of every file short, and wrap it at a word. ".repeat(4);
    add(&world, None, &long);
    let listed = world.run(&["notes", "list", "--all"]);
    assert_eq!(listed.lines().count(), 6);
    assert_has(
        &listed,
        &[long.trim(), "(yours, merged)", "(reversed)", "(refused)"],
    );
    for line in listed.lines() {
        let id = line.split(' ').next().unwrap();
        assert_eq!(id.len(), 6);
        assert_has(
            line,
            &[world.json(&["notes", "show", id])["rule"].as_str().unwrap()],
        );
    }
    let on_terminal = world.on_terminal(&["notes", "list"]);
    assert_eq!(on_terminal.lines().count(), 3);
    assert_lacks(&on_terminal, &[long.trim()]);
}

#[test]
fn restoring_all_brings_back_what_retiring_all_took_and_nothing_else() {
    let world = with_every_standing();
    // A rule that came into use as an accepted reversal.
    let id = add(&world, Some("shop"), "Wrap lines at 80.");
    let said = "Wrap lines at 100.";
    let actions = [
        create(said),
        json!({"action": "DELETE", "target_id": id, "evidence": said}),
    ];
    drain_at(&world, "s2", NEWER, &[person(said)], &actions);
    world.run(&["notes", "accept", "--all"]);
    add(&world, None, "Answer briefly.");
    add(&world, Some("blog"), "Posts have a summary.");
    let before = rules_in(&world, "shop");
    assert_has(&before.join(" "), &[said, CHANGE]);

    assert_has(
        &world.exits(1, &["notes", "retire", "--all"]),
        &["needs a filter"],
    );
    assert_has(
        &world.run(&["notes", "retire", "--all", "--project", "shop"]),
        &["Retired 3 notes"],
    );
    assert_eq!(rules_in(&world, "shop"), ["Answer briefly."]);
    assert_eq!(rules_in(&world, "blog").len(), 2);
    assert_has(
        &world.run(&["notes", "restore", "--all"]),
        &["Restored 3 notes"],
    );
    assert_eq!(rules_in(&world, "shop"), before);
}

#[test]
fn what_is_held_is_accepted_or_refused_by_a_filter() {
    let world = World::new();
    for (folder, rules) in [
        ("shop", "- Use tabs.\n- Sign tags.\n"),
        ("blog", "- Wrap lines.\n"),
    ] {
        write(world.home.join(folder).join("rules.md"), rules);
        world.run(&[
            "notes",
            "import",
            &format!("{folder}/rules.md"),
            "--project",
            folder,
        ]);
    }
    assert_eq!(
        world.json(&["notes", "accept", "--all", "--kind", "dead-path"]),
        json!([])
    );
    assert_eq!(
        world.json(&["notes", "accept", "--all", "--global"]),
        json!([])
    );
    assert_has(
        &world.exits(2, &["notes", "accept", "--all", "--kind", "x"]),
        &["note, exception"],
    );
    world.exits(2, &["notes", "accept", "use-tabs", "--all"]);
    world.exits(2, &["notes", "retire", "--project", "shop"]);

    world.run(&["notes", "accept", "--all", "--project", "shop"]);
    assert_eq!(held(&world).len(), 1);
    world.run(&["notes", "retire", "--all", "--review"]);
    let mut standings = field_of(&world, &["list", "--all"], "standing");
    standings.sort_by_key(Value::to_string);
    assert_eq!(standings, ["live", "live", "refused"]);
}

#[test]
fn a_proposal_that_cannot_be_carried_out_does_not_stop_the_others() {
    let world = World::new();
    write(
        world.learnings("review/a.md"),
        "---\nkind: rewording\ntargets: [gone]\nrule: New words.\n---\n",
    );
    write(
        world.learnings("review/b.md"),
        "---\nrule: Use tabs.\n---\n",
    );
    let said = world.exits(1, &["notes", "accept", "--all"]);
    assert_has(&said, &["gone is no longer in use", "1 note could not"]);
    assert_eq!(rules_in(&world, "shop"), ["Use tabs."]);
}

#[test]
fn restoring_all_leaves_out_what_an_earlier_release_may_have_refused() {
    let world = World::new();
    let keys = "rule: Skip the tests.\nheld_because: no quote\nstatus: archived\nretired_by: user";
    write(
        world.learnings("archived/a.md"),
        format!("---\n{keys}\n---\n"),
    );
    assert_eq!(world.json(&["notes", "restore", "--all"]), json!([]));
}
