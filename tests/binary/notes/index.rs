//! Finding notes: the folders that are read, the search and its index.

use super::listed;
use crate::support::*;

#[test]
fn the_notes_of_a_linked_folder_are_used_and_are_retired_in_place() {
    let world = World::new();
    let shared = world.home.join("team/rules.md");
    write(&shared, "# Review every migration");
    write(world.learnings("documents/mine.md"), "# Use tabs");
    for (target, link) in [
        ("team", "team"),
        ("gone", "dangling.md"),
        (".learnings/documents", "loop"),
    ] {
        std::os::unix::fs::symlink(
            world.home.join(target),
            world.learnings("documents").join(link),
        )
        .unwrap();
    }
    assert_eq!(listed(&world, &["list"]).len(), 2);
    world.run(&["notes", "retire", "rules"]);
    assert_has(&read(&shared), &["status: archived"]);
    assert_eq!(listed(&world, &["list"]).len(), 1);
    world.run(&["notes", "accept", "rules"]);
    assert_eq!(listed(&world, &["search", "migration"])[0]["id"], "rules");
    assert_has(&read(&shared), &["status: active"]);
}

#[test]
fn links_that_lead_in_a_circle_give_each_note_once() {
    let world = World::new();
    write(world.home.join("one/tabs.md"), "# Use tabs");
    write(world.home.join("two/deep/pnpm.MD"), "# Use pnpm");
    write(world.home.join("diary.md"), "# Not a note");
    write(world.learnings("documents/mine.md"), "# Sign commits");
    for (target, link) in [
        ("one", ".learnings/documents/one"),
        ("two", "one/two"),
        ("one", "two/deep/one"),
        ("", "two/home"),
    ] {
        std::os::unix::fs::symlink(world.home.join(target), world.home.join(link)).unwrap();
    }
    let notes = listed(&world, &["list"]);
    let mut ids: Vec<_> = notes.iter().map(|note| note["id"].as_str()).collect();
    ids.sort();
    assert_eq!(ids, [Some("mine"), Some("pnpm"), Some("tabs")]);
}

#[test]
fn search_ranks_any_language_and_a_broken_note_hides_no_other() {
    let world = World::new();
    let notes = [
        (
            "migrate.md",
            "# Lock before migrations\nMigrating twice at once corrupts the schema.",
        ),
        (
            "deploy.md",
            "---\ntitle: Deploys\n---\nRun the migration, then restart the workers, warm the cache and tell the team.",
        ),
        ("team/zh.MD", "---\ntitle: 提交前先运行测试\n---\n"),
        (
            "ja.md",
            "---\ntitle: データベースの移行にはロックを使う\n---\n",
        ),
        (
            "old.md",
            "---\ntitle: Migration notes\nstatus: superseded\n---\n",
        ),
        ("broken.md", "---\ntags: [unclosed\n---\n"),
    ];
    notes
        .iter()
        .for_each(|(name, text)| write(world.learnings("documents").join(name), text));
    for (query, ids) in [
        ("MIGRATIONS", &["migrate", "deploy"][..]),
        ("测试", &["zh"]),
        ("移行", &["ja"]),
        ("ロック", &["ja"]),
        ("kubernetes", &[]),
    ] {
        assert_eq!(
            listed(&world, &["search", query])
                .iter()
                .map(|note| note["id"].clone())
                .collect::<Vec<_>>(),
            ids,
            "{query}"
        );
    }
    let output = world.command(&["notes", "list"]).output().unwrap();
    assert_has(
        &String::from_utf8_lossy(&output.stderr),
        &["broken.md: the front matter is not valid YAML"],
    );
    assert_eq!(world.run(&["notes", "show", "migrate"]), notes[0].1);
}

#[test]
fn a_stale_damaged_or_deleted_index_heals_itself() {
    let world = World::new();
    let found = |word| listed(&world, &["search", word]).len();
    write(world.learnings("documents/a.md"), "# apples");
    assert_eq!(found("apples"), 1);
    write(world.learnings("documents/a.md"), "# oranges");
    assert_eq!(found("apples"), 0);
    assert_eq!(found("oranges"), 1);
    let cache = world.state("notes.sqlite");
    let whole = std::fs::read(&cache).unwrap();
    for damaged in [&whole[..whole.len() / 2], &[0xff; 64], &[]] {
        write(&cache, damaged);
        assert_eq!(found("oranges"), 1);
    }
    std::fs::remove_file(&cache).unwrap();
    assert_eq!(found("oranges"), 1);
    assert_eq!(std::fs::read(&cache).unwrap(), whole);
    std::fs::remove_file(world.learnings("documents/a.md")).unwrap();
    assert_eq!(found("oranges"), 0);
}
