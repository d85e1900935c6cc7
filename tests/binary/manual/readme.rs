//! The examples in the README and the manual, run as they are written.

use std::path::Path;

use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const SMALL_BUILD: &str = "cargo run --profile quick --no-default-features -- ";

pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = read(Path::new(ROOT).join(page));
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .map(str::to_owned)
        .collect()
}

fn pages() -> Vec<String> {
    tree(Path::new(ROOT).join("docs"))
        .into_keys()
        .map(|page| page.display().to_string())
        .filter(|page| page.ends_with(".md"))
        .chain(["README.md".into()])
        .collect()
}

/// Returns the output, or `None` for a line that is no call of ours.
pub fn run(world: &World, line: &str) -> Option<String> {
    let arguments = line
        .strip_prefix("reflect-drain ")
        .or_else(|| line.strip_prefix(SMALL_BUILD))?;
    let scratch = format!("{}/", world.root.display());
    let words = shlex::split(&arguments.replace("/tmp/", &scratch)).unwrap();
    let output = world
        .command(&[])
        .args(words)
        .current_dir(ROOT)
        .output()
        .unwrap();
    assert!(output.status.success(), "{line}: {output:?}");
    Some(
        String::from_utf8(output.stdout)
            .unwrap()
            .replace(&scratch, "/tmp/"),
    )
}

#[test]
fn the_first_command_writes_notes_and_says_what_to_try_next() {
    let commands = blocks("README.md", "sh").concat();
    let first = commands.lines().next().unwrap();
    let shown = run(&World::new(), first).unwrap();
    assert_has(&shown, &["5 notes written", "Try next:"]);
}

#[test]
#[cfg(feature = "guards")]
fn a_correction_comes_back_as_the_readme_shows() {
    use crate::guard::hook::{bash, denial};
    use crate::recall::contexts::given;

    let [said, noted, told, denied] = &blocks("README.md", "text")[..] else {
        panic!("the README shows four steps");
    };
    let world = World::new();
    let session = fixture("transcripts/claude-refused-tool.jsonl");
    let rule = "Run migrations with `make migrate`, never with psql.";
    let fields = json!({"evidence": said.trim(), "guard": {"command": ["psql -f"]}});
    world.answers(&[create_with(rule, fields)]);
    world.run(&["run", session.to_str().unwrap()]);
    assert_has(&world.prompt(), &[said]);
    assert_has(&world.notes()[0], &Vec::from_iter(noted.lines()));

    let later = json!({"cwd": "/home/dev/billing", "source": "startup"});
    let start = given(&world, "claude", "SessionStart", later.clone());
    assert_has(&start, &Vec::from_iter(told.lines()));
    let call = with(bash("psql -f db/0043_totals.sql"), later);
    assert_has(&denial(&world, "claude", call), &[denied]);
}

#[test]
#[cfg(all(feature = "guards", feature = "mcp"))]
fn every_command_succeeds() {
    // They name a server. The module `hub` runs them against one of its own.
    let local = pages().into_iter().filter(|page| !page.ends_with("hub.md"));
    let commands = local.map(|page| {
        let world = World::new();
        blocks(&page, "sh")
            .concat()
            .lines()
            // It needs the network. The module `model` runs it against a hub of its own.
            .filter(|line| *line != "reflect-drain model fetch")
            // It runs until it is stopped. The module `serve` runs it with this flag.
            .filter(|line| *line != "reflect-drain serve --open")
            .filter_map(|line| run(&world, line))
            .count()
    });
    assert!(commands.sum::<usize>() >= 15);
}

#[test]
fn the_output_that_is_shown_is_real() {
    let shown = blocks("README.md", "console");
    assert_eq!(shown.len(), 1);
    for (command, output) in shown.iter().map(|block| block.split_once('\n').unwrap()) {
        assert_eq!(
            run(&World::new(), command.trim_start_matches("$ ")).unwrap(),
            output
        );
    }
}

#[test]
fn every_policy_example_is_valid() {
    let examples: Vec<_> = pages()
        .iter()
        .flat_map(|page| blocks(page, "toml"))
        .collect();
    assert_eq!(examples.len(), 2);
    for example in examples {
        let world = World::new();
        write(world.state("drain.toml"), example);
        world.run(&["config", "check"]);
    }
}
