//! What the writer is told besides the dialogue, and where the dialogue is cut.

use crate::support::*;

/// What would be sent of a session with these records.
fn request(world: &World, records: &[Value]) -> String {
    write(world.transcript("s0"), lines(records));
    world.run(&["slice", world.transcript("s0").to_str().unwrap()])
}

#[test]
fn windows_are_cut_between_words_and_never_overlap() {
    let words = |range: std::ops::Range<usize>| {
        let words: Vec<_> = range.map(|number| format!("word{number}end")).collect();
        words.join(" ")
    };
    let world = World::new();
    for after_cue in [10, 55, 70, 200] {
        let turn = format!("{} because {}", words(0..90), words(90..90 + after_cue));
        let sent = request(&world, &[agent(&turn), person("Pin it instead.")]);
        let mut seen = std::collections::HashSet::new();
        for line in sent
            .lines()
            .filter_map(|line| line.strip_prefix("[agent] "))
        {
            for word in line.trim_matches('…').split(' ') {
                let is_whole = word.starts_with("word") && word.ends_with("end");
                assert!(is_whole || word == "because", "{word} in {sent}");
                assert!(seen.insert(word), "{word} is twice in {sent}");
            }
        }
        assert!(
            seen.contains(&*format!("word{}end", 89 + after_cue)),
            "{sent}"
        );
    }
}

#[test]
fn a_long_paste_is_marked_as_one() {
    let pasted = format!(
        "See this log.\n{}Never retry these.",
        "Job 7 timed out.\n".repeat(400)
    );
    assert_has(
        &request(&World::new(), &[person(&pasted)]),
        &[
            "timed out. […] [long paste, middle left out] Job 7",
            "Never retry these.",
        ],
    );
}
