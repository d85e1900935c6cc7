//! How long a reminder or a mention keeps quiet once it has fired.

use super::guard;
use super::session::Act::*;
use super::session::Outcome::*;
use super::session::{HARNESSES, Session};
use super::steps::{COMMIT, owing_world};
use crate::support::*;

#[test]
fn a_reminder_denies_until_a_retry_and_is_then_quiet_until_the_persons_prompt() {
    for harness in HARNESSES {
        let world = World::new();
        guard(
            &world,
            "Keep it",
            &["--command", "git stash", "--path", "*.lock"],
        );
        Session::new(&world, harness).play(&[
            (Run("git stash list"), Deny),
            (Run("git stash"), Deny),
            (Edit("a.lock"), Deny),
            (Run("cd . && git  'stash'"), Pass),
            (Run("git stash pop"), Pass),
            (Edit("b.lock"), Pass),
            (
                Prompt("<job-notification>It ended.</job-notification>"),
                Pass,
            ),
            (Run("git stash drop"), Pass),
            (Prompt("Now the footer."), Pass),
            (Run("git stash"), Deny),
            (Edit("a.lock"), Deny),
            (Edit("./a.lock"), Pass),
        ]);
    }
}

#[test]
fn another_offending_line_in_the_same_file_is_no_retry() {
    let world = World::new();
    guard(&world, "Use the logger", &["--text", "console\\.log"]);
    let session = Session::new(&world, "claude");
    let write = |content| {
        session
            .call("Write", json!({"file_path": "a.ts", "content": content}))
            .0
    };
    assert_eq!(write("// One.\nconsole.log(a)"), Deny);
    assert_eq!(write("// One.\nconsole.log(b)"), Deny);
    assert_eq!(write("// Reworded.\n  console.log(a)\n"), Pass);
}

#[test]
fn with_edited_the_quiet_also_waits_for_a_new_edit() {
    let world = owing_world();
    Session::new(&world, "claude").play(&[
        (Edit("a.rs"), Pass),
        (Run(COMMIT), Deny),
        (Run(COMMIT), Pass),
        (Finish, Pass),
        (Prompt("Push it."), Pass),
        (Run(COMMIT), Pass),
        (Finish, Pass),
        (Edit("a.rs"), Pass),
        (Run(COMMIT), Deny),
        (Run(COMMIT), Pass),
        (Edit("a.rs"), Pass),
        (Run("git commit -m more"), Pass),
        (Prompt("Go on."), Pass),
        (Run(COMMIT), Deny),
    ]);
}

#[test]
fn a_mention_comes_with_a_call_that_runs_and_once_for_each_prompt() {
    for harness in HARNESSES {
        let world = World::new();
        guard(
            &world,
            "Whole cents",
            &["--path", "billing/", "--except", "*.md", "--mention"],
        );
        guard(&world, "No scripts", &["--path", "*.sh"]);
        let session = Session::new(&world, harness);
        let (outcome, words) = session.act(Edit("billing/run.sh"));
        assert!(outcome == Deny && !words.contains("Whole cents"));
        let (outcome, words) = session.act(Edit("billing/run.sh"));
        assert!(outcome == Mention && words.contains("Rule: Whole cents"));
        session.play(&[
            (Edit("billing/a.rs"), Pass),
            (Prompt("Go on."), Pass),
            (Edit("billing/notes.md"), Pass),
            (Edit("billing/a.rs"), Mention),
        ]);
    }
}
