//! Which folders are one project, with repositories that `git` itself makes. `.ci/run` runs these.

use std::fs;

use crate::notes::listed;
use crate::recall::context_in;
use crate::support::released::released_world;
use crate::support::*;

const REMOTE: &str = "https://example.com/acme/app.git";

/// Runs git in a folder of the home.
#[track_caller]
fn git(world: &World, folder: &str, line: &str) {
    let folder = world.home.join(folder);
    fs::create_dir_all(&folder).unwrap();
    let mut git = world.program("git");
    git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]);
    git.args(["-c", "protocol.file.allow=always"]);
    let output = git.args(line.split(' ')).current_dir(folder).output();
    let output = output.unwrap();
    assert!(output.status.success(), "git {line}: {output:?}");
}

fn repository(world: &World, folder: &str, remote: Option<&str>) {
    git(world, folder, "init");
    git(world, folder, "commit --allow-empty -m start");
    if let Some(remote) = remote {
        git(world, folder, &format!("remote add origin {remote}"));
    }
}

fn learn_in(world: &World, folder: &str) {
    world.session_in(folder, "s0", CORRECTION);
    world.enqueue("s0");
    world.drain();
}

fn is_given(world: &World, folder: &str) -> bool {
    context_in(world, folder).contains(CORRECTION)
}

fn rename(world: &World, from: &str, to: &str) {
    fs::rename(world.home.join(from), world.home.join(to)).unwrap();
}

/// Runs a hook of the session `s0` in a folder, and starts no drain.
fn hook_in(world: &World, event: &str, folder: &str) {
    world.run(&["pause"]);
    let place = json!({"cwd": world.home.join(folder)});
    world.hook_with(&[], with(world.payload(event, "s0"), place).to_string());
    world.run(&["resume"]);
}

#[test]
#[ignore = "needs git"]
fn clones_worktrees_subfolders_and_submodules_are_one_project() {
    let folders = [
        "app",
        "app/src/deep",
        "app/lib",
        "fix",
        "again",
        "local",
        "lib-fix",
    ];
    for teacher in folders {
        let world = World::new();
        repository(&world, "library", Some("https://example.com/acme/lib"));
        repository(&world, "app", Some(REMOTE));
        repository(&world, "again", Some("git@example.com:Acme/app"));
        repository(&world, "app/unrelated", None);
        let library = world.home.join("library");
        git(
            &world,
            "app",
            &format!("submodule add {} lib", library.display()),
        );
        git(&world, "app/src/deep", "worktree add ../../../fix");
        git(&world, "app/lib", "worktree add ../../lib-fix");
        git(&world, "", "clone app local");
        learn_in(&world, teacher);
        for folder in folders {
            assert!(is_given(&world, folder), "from {teacher} to {folder}");
        }
        for folder in ["library", "app/unrelated"] {
            assert!(!is_given(&world, folder), "from {teacher} to {folder}");
        }
    }
}

#[test]
#[ignore = "needs git"]
fn a_repository_without_a_remote_keeps_its_notes_through_a_rename_and_a_new_remote() {
    let world = World::new();
    repository(&world, "app", None);
    let before = tree(world.home.join("app"));
    learn_in(&world, "app");
    git(&world, "", "clone app local");
    assert!(is_given(&world, "local"));

    rename(&world, "app", "store");
    assert!(is_given(&world, "store"));
    assert_eq!(listed(&world, &["list"])[0]["project_id"], "store");
    let after = tree(world.home.join("store"));
    assert!(before.values().eq(after.values()), "the repository changed");

    git(&world, "store", &format!("remote add upstream {REMOTE}"));
    assert!(is_given(&world, "store"));
    repository(&world, "clone", Some(REMOTE));
    assert!(is_given(&world, "clone"));
    git(
        &world,
        "store",
        "remote set-url upstream https://example.com/new/home",
    );
    repository(&world, "new-clone", Some("https://example.com/new/home"));
    for folder in ["store", "clone", "new-clone"] {
        assert!(is_given(&world, folder), "{folder}");
    }
}

#[test]
#[ignore = "needs git"]
fn a_namesake_gets_nothing_even_in_the_place_of_a_deleted_repository() {
    for (remote, other_remote) in [
        (Some(REMOTE), Some("https://example.com/other/app")),
        (None, None),
    ] {
        let world = World::new();
        repository(&world, "acme/app", remote);
        learn_in(&world, "acme/app");
        assert!(is_given(&world, "acme/app"));
        fs::remove_dir_all(world.home.join("acme/app")).unwrap();
        for folder in ["acme/app", "other/app"] {
            repository(&world, folder, other_remote);
            assert!(!is_given(&world, folder), "{folder} {remote:?}");
        }
    }
}

#[test]
#[ignore = "needs git"]
fn repositories_that_were_started_from_one_template_stay_apart() {
    let world = World::new();
    repository(&world, "template", None);
    for client in ["one", "two"] {
        git(&world, "", &format!("clone template {client}"));
        git(
            &world,
            client,
            &format!("remote set-url origin https://example.com/{client}/app"),
        );
    }
    learn_in(&world, "one");
    assert!(is_given(&world, "one"));
    assert!(!is_given(&world, "two"));
}

#[test]
#[ignore = "needs git"]
fn a_session_teaches_the_project_that_a_hook_saw_though_its_folder_has_gone() {
    for has_end_hook in [false, true] {
        let world = World::new();
        repository(&world, "shop", None);
        git(&world, "shop", "worktree add ../shop-fix");
        hook_in(&world, "SessionStart", "shop-fix");
        world.session_in("shop-fix", "s0", CORRECTION);
        git(&world, "shop", "worktree remove ../shop-fix");
        rename(&world, "shop", "store");
        if has_end_hook {
            hook_in(&world, "SessionEnd", "shop-fix");
        } else {
            backdate(world.transcript("s0"), 60 * MINUTE);
        }
        world.run(&["run", "--scheduled"]);
        assert!(is_given(&world, "store"), "{has_end_hook}");
    }
}

#[test]
#[ignore = "needs git"]
fn a_session_belongs_where_it_began() {
    let world = World::new();
    repository(&world, "first", None);
    repository(&world, "second", None);
    world.session_in("first", "s0", CORRECTION);
    hook_in(&world, "SessionEnd", "second");
    world.drain();
    assert!(is_given(&world, "first"));
    assert!(!is_given(&world, "second"));
}

#[test]
#[ignore = "needs git"]
fn the_password_of_a_remote_is_stored_nowhere() {
    let world = World::new();
    repository(
        &world,
        "app",
        Some("https://deploy:77/plain@words@example.com/acme/app.git"),
    );
    hook_in(&world, "SessionStart", "app");
    world.session_in("app", "s0", CORRECTION);
    hook_in(&world, "SessionEnd", "app");
    assert!(world.drain_killed_at("note"));
    let mut stored = tree(world.state(""));
    world.drain();
    stored.extend(tree(world.state("")));
    stored.extend(tree(world.learnings("")));
    stored.extend(tree(world.root.join("fake")));
    let stored: String = stored.into_values().collect();
    assert_has(&stored, &["project_remote: \"example.com/acme/app\""]);
    assert_lacks(&stored, &["deploy:", "plain@", "words@", "77/"]);
}

#[test]
#[ignore = "needs git"]
fn a_note_of_the_release_gains_the_keys_when_its_folder_is_next_seen() {
    for point in ["", "note-edited"] {
        let world = released_world("0cba0dc", "in-use");
        world.run(&["pause"]);
        repository(&world, "shop", Some(REMOTE));
        for (path, text) in tree(world.learnings("")) {
            let root = world.home.join("shop");
            write(path, text.replace("/srv/shop", root.to_str().unwrap()));
        }
        let before = listed(&world, &["list", "--all"]);
        let mut hook = world.command(&["hook"]);
        hook.env("FAULT_KILL_AT", point);
        let ended = World::pipe(hook, world.payload("SessionStart", "new").to_string());
        assert_eq!(ended.status.success(), point.is_empty());
        assert_has(&context_in(&world, "shop"), &["Sign every release tag."]);
        assert_eq!(listed(&world, &["list", "--all"]), before);

        rename(&world, "shop", "store");
        repository(&world, "clone", Some(REMOTE));
        for folder in ["store", "clone"] {
            assert_has(&context_in(&world, folder), &["Sign every release tag."]);
        }
    }
}

#[test]
#[ignore = "needs git"]
fn a_note_follows_the_files_of_the_worktree_that_taught_it() {
    let rule = "Deploy with scripts/ship.sh.";
    for index_form in ["--index-version=2", "--index-version=4", "--split-index"] {
        let world = World::new();
        repository(&world, "app", Some(REMOTE));
        git(&world, "app", "worktree add ../feature");
        write(world.home.join("feature/scripts/ship.sh"), "");
        git(&world, "feature", "add scripts");
        git(&world, "feature", "commit -m ship");
        git(&world, "feature", &format!("update-index {index_form}"));
        world.answers(&[create_with(rule, json!({"evidence": CORRECTION}))]);
        learn_in(&world, "feature");
        assert_has(&context_in(&world, "feature"), &[rule]);
        assert_eq!(context_in(&world, "app"), "", "{index_form}");
        git(&world, "app", "merge feature");
        assert_has(&context_in(&world, "app"), &[rule]);
    }
}
