//! One repository is one project, however its remote is spelt and whatever it was before.

use crate::recall::context_in;
use crate::support::*;

const REMOTE: &str = "https://github.com/acme/shop.git";

fn world_with_a_note(remote: &str) -> World {
    let world = World::new();
    write(
        world.home.join(".ssh/config"),
        "Include hosts/*\nHost * !github.com\n  User git\n",
    );
    write(
        world.home.join(".ssh/hosts/work"),
        "Host other\r\n  HostName example.com\r\nhost github.com-*\r\n  hostname=github.com # at work\r\n",
    );
    write(
        world.home.join(".gitconfig"),
        "[include]\npath = ~/.gitconfig-local\n",
    );
    write(
        world.home.join(".gitconfig-local"),
        "[url \"git@github.com-work:\"]\ninsteadOf = hub:\ninsteadOf = gh:\n[url \"https://mirror.example/\"]\ninsteadOf = https://www.github.com/\n",
    );
    world.clone_of("shop", remote);
    world.run(&["notes", "add", "--project", "shop", CORRECTION]);
    world
}

fn is_given(world: &World, folder: &str) -> bool {
    context_in(world, folder).contains(CORRECTION)
}

#[test]
fn a_clone_gets_the_notes_whichever_address_either_has() {
    for other in [
        "gh:acme/shop",
        "git@github.com-work:acme/shop.git",
        "https://www.github.com/acme/shop",
        "http://local_proxy@127.0.0.1:40123/git/acme/shop",
    ] {
        for (taught_in, given_in) in [(REMOTE, other), (other, REMOTE)] {
            let world = world_with_a_note(taught_in);
            world.clone_of("clone", given_in);
            assert!(is_given(&world, "clone"), "{taught_in} to {given_in}");
            world.clone_of("namesake", "git@other:acme/shop.git");
            assert!(!is_given(&world, "namesake"));
        }
    }
}

#[test]
fn a_note_that_was_filed_under_another_spelling_is_still_given() {
    for (stored, remote) in [
        (
            "github.com-work/acme/shop",
            "git@github.com-work:acme/shop.git",
        ),
        ("127.0.0.1/git/acme/shop", REMOTE),
        (
            "dev.azure.com/v3/acme/web/shop",
            "https://dev.azure.com/acme/web/_git/shop",
        ),
    ] {
        let world = world_with_a_note(REMOTE);
        let keys = format!("project_id: shop\nproject_remote: {stored}");
        write(
            world.learnings("documents/old.md"),
            format!("---\nrule: Use tabs.\n{keys}\n---\n"),
        );
        world.clone_of("clone", remote);
        assert_has(&context_in(&world, "clone"), &["Use tabs."]);
    }
}

#[test]
fn a_jj_workspace_gets_the_notes_of_its_repository() {
    let world = world_with_a_note(REMOTE);
    let store = world.home.join("plain/.jj/repo/store");
    write(store.join("git_target"), "git");
    write(
        store.join("git/config"),
        read(world.home.join("shop/.git/config")),
    );
    write(world.home.join("second/.jj/repo"), "../../plain/.jj/repo");
    assert!(is_given(&world, "plain") && is_given(&world, "second/src"));
}

#[test]
fn a_new_remote_keeps_the_notes_that_another_clone_taught() {
    const MOVED: &str = "https://example.com/new/shop.git";
    let world = world_with_a_note(REMOTE);
    world.clone_of("clone", REMOTE);
    assert!(is_given(&world, "clone"));
    world.clone_of("clone", MOVED);
    assert!(is_given(&world, "clone"));
    assert_has(&world.run(&["recall", "clone"]), &[CORRECTION]);

    // Here only the clone that taught the note has had the old address.
    let world = world_with_a_note(REMOTE);
    world.clone_of("shop", MOVED);
    world.clone_of("fresh", MOVED);
    assert!(is_given(&world, "fresh"));
}
