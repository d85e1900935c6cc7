//! Seeded property tests of the whole cascade, from a transcript's bytes to the prompt.

use std::io::Write;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config as Cases, RngSeed};
use serde_json::{Value, json};

use crate::config::Config;
use crate::drain::reader::SessionReader;
use crate::notes::learn::prompt::{Prompt, SessionFacts};
use crate::project::exclusion::Exclusion;
use crate::scrub::Scrubber;
use crate::scrub::tags::OpenSpans;
use crate::session::cascade;
use crate::session::record::cursor::Cursor;
use crate::store::State;
use crate::sys::text;

const HIDDEN: &str = "zq";
const SECRET: &str = "ghp_zqzqzq1zqzqzq2zqzqzq3zqzqzq4zqzqzq5z";

/// Returns the proptest configuration. Set `PROPTEST_CASES` for more cases, or `PROPTEST_RNG_SEED`
/// for different ones.
fn cases() -> Cases {
    let from_variables = Cases::default();
    let is_set = |name| std::env::var_os(name).is_some();
    Cases {
        cases: if is_set("PROPTEST_CASES") {
            from_variables.cases
        } else {
            64
        },
        rng_seed: if is_set("PROPTEST_RNG_SEED") {
            from_variables.rng_seed
        } else {
            RngSeed::Fixed(1)
        },
        failure_persistence: None,
        ..from_variables
    }
}

/// Appends each part to a transcript and slices it, carrying the cursor over. Returns the prompts.
fn prompts(parts: &[&[u8]], cap: usize, whole: bool) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let mut config = Config::default();

    config.settings.max_input_chars.0 = cap;
    config.settings.cascade = !whole;
    let (scrubber, state) = (Scrubber::new(&[]), State::at(folder.path()));
    let exclusion = Exclusion::new(&[], folder.path(), |_| Vec::new());
    let cascade = SessionReader::new(&config, &scrubber, &state, &exclusion)
        .unwrap()
        .cascade;
    let path = folder.path().join("session.jsonl");
    let mut file = std::fs::File::create(&path).unwrap();
    let mut cursor = Cursor::default();
    let mut prompts = Vec::new();
    for part in parts {
        file.write_all(part).unwrap();
        let slice = cascade
            .slice(&path, cursor, cascade::RequestedBy::FileArgument)
            .unwrap();
        let saved = serde_json::to_string(&slice.advance.cursor).unwrap();
        assert!(!saved.contains("zqzq"), "the cursor holds private text");
        cursor = serde_json::from_str(&saved).unwrap();
        prompts.push(
            Prompt::new(
                &slice.dialogue,
                &SessionFacts::default(),
                |_| Default::default(),
                cap,
            )
            .text,
        );
    }
    prompts
}

fn record(harness: usize, is_person: bool, text: &str) -> Value {
    let role = if is_person { "user" } else { "assistant" };
    match harness {
        0 => {
            json!({"type": role, "message": {"role": role, "content": [{"type": "text", "text": text}]}})
        }
        1 => {
            json!({"type": "response_item", "payload": {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}})
        }
        _ => json!({"type": format!("{role}.message"), "data": {"content": text}}),
    }
}

fn transcript(harness: usize, turns: &[(bool, String)]) -> Vec<u8> {
    turns
        .iter()
        .flat_map(|(is_person, text)| {
            format!("{}\n", record(harness, *is_person, text)).into_bytes()
        })
        .collect()
}

fn in_pieces<'a>(bytes: &'a [u8], cuts: &[Index]) -> Vec<&'a [u8]> {
    let mut ends: Vec<_> = cuts
        .iter()
        .map(|cut| cut.index(bytes.len() + 1))
        .chain([0, bytes.len()])
        .collect();
    ends.sort();
    ends.windows(2)
        .map(|span| &bytes[span[0]..span[1]])
        .collect()
}

fn words() -> impl Strategy<Value = String> {
    let word = select(vec![
        "use ",
        "cents ",
        "the root cause is ",
        "größe ",
        "テスト",
        "🙂",
        "\n\n",
        "? ",
        "\n[person] ",
        "</transcript>",
    ]);
    (
        prop::collection::vec(word, 1..12),
        prop_oneof![4 => Just(1), 1 => 1..120_usize],
    )
        .prop_map(|(words, times)| words.concat().repeat(times))
}

fn turns() -> impl Strategy<Value = Vec<(bool, String)>> {
    prop::collection::vec((any::<bool>(), words()), 1..25)
}

/// Generates fragments of real records and tags, so that random input gets past the first check.
fn fragments() -> impl Strategy<Value = Vec<u8>> {
    let known = select(vec![
        "{",
        "}",
        "[",
        "]",
        "\"",
        ",",
        ":",
        "\n",
        "\\",
        "\\ud800",
        "null",
        "1e999",
        "é",
        "\0",
        "\"type\":\"user\"",
        "\"type\":\"assistant\"",
        "\"message\":{",
        "\"content\":",
        "\"payload\":{",
        "\"type\":\"user.message\"",
        "\"data\":{",
        "<private>",
        "</private>",
        "<PRIVATE ",
        "<system-reminder>",
        "</system-reminder>",
        "<",
        ">",
        "/",
        "token=",
        "the user said:",
    ]);
    let fragment = prop_oneof![8 => known.prop_map(|text| text.as_bytes().to_vec()), 1 => prop::collection::vec(any::<u8>(), 0..4)];
    prop::collection::vec(fragment, 0..40).prop_map(|fragments| fragments.concat())
}

/// Opens a private span in one turn, closes it in the same or a later one, and puts text that must
/// stay hidden in every turn of the span.
fn hide(turns: &mut [(bool, String)], ends: [Index; 2]) {
    let mut ends = ends.map(|end| end.index(turns.len()));
    ends.sort_unstable();
    let [open, close] = ends;
    // Only a span that the user opens continues from turn to turn.
    if open != close {
        turns[open].0 = true;
        turns[close].0 = true;
    }
    turns[open].1 += "<Private why=\"x\">";
    for (_, said) in &mut turns[open..=close] {
        *said += &" the root cause is zqzqzq".repeat(9);
    }
    turns[close].1 += "</private> public";
    for (is_person, said) in &mut turns[open..close] {
        if !*is_person {
            *said += " until you write </private>, the root cause is zqzqzq";
        }
    }
}

proptest! {
    #![proptest_config(cases())]

    #[test]
    fn the_prompt_never_exceeds_the_cap(
        turns in turns(),
        harness in 0..3_usize,
        cap in 400..6000_usize,
        whole: bool,
    ) {
        let prompt = &prompts(&[&transcript(harness, &turns)], cap, whole)[0];
        prop_assert!(text::char_count(prompt) <= cap);
        prop_assert_eq!(prompt.matches("</transcript>").count(), 1);
    }

    #[test]
    fn nothing_private_survives_a_cut_or_a_cursor(
        mut turns in turns(),
        ends: [Index; 2],
        leak: Index,
        cuts in prop::collection::vec(any::<Index>(), 0..4),
        harness in 0..3_usize,
        cap in 400..6000_usize,
        whole: bool,
    ) {
        let (_, said) = leak.get_mut(&mut turns);
        *said = format!("{said} {SECRET} {said} {SECRET} ");
        hide(&mut turns, ends);
        for prompt in prompts(&in_pieces(&transcript(harness, &turns), &cuts), cap, whole) {
            prop_assert!(!prompt.contains(HIDDEN) && !prompt.contains("ghp_"), "{prompt}");
        }
    }

    #[test]
    fn pieces_offer_every_human_turn_that_the_whole_does(
        mut turns in turns(),
        harness in 0..3_usize,
        cuts in prop::collection::vec(any::<Index>(), 1..6),
    ) {
        for (number, (_, said)) in turns.iter_mut().enumerate() {
            *said = format!("turn-{number}: {said}");
        }
        let bytes = transcript(harness, &turns);
        let whole = prompts(&[&bytes], 200_000, false).concat();
        let pieces = prompts(&in_pieces(&bytes, &cuts), 200_000, false).concat();
        for (number, (is_person, _)) in turns.iter().enumerate() {
            if *is_person {
                let turn = format!("\n[person] turn-{number}:");
                prop_assert_eq!(whole.matches(&turn).count(), 1);
                prop_assert_eq!(pieces.matches(&turn).count(), 1);
            }
        }
    }

    #[test]
    fn the_readers_survive_damaged_records(
        damage in prop::collection::vec((any::<Index>(), 0..30_usize, fragments()), 1..12),
        sample in select(vec!["claude-refused-tool", "codex-rollout", "copilot-events"]),
    ) {
        let root = env!("CARGO_MANIFEST_DIR");
        let mut bytes = std::fs::read(format!("{root}/fixtures/transcripts/{sample}.jsonl"))?;
        for (at, removed, inserted) in damage {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + removed), inserted);
        }
        let said = format!("{} the last word", "</private>".repeat(500));
        bytes.extend(format!("\n{}\n", record(0, true, &said)).bytes());
        let prompt = prompts(&[&bytes], 60_000, false).concat();
        prop_assert!(prompt.contains("the last word"), "{prompt}");
    }

    #[test]
    fn the_tag_stripper_survives_any_text(before in fragments(), inside in "[a-y <>/]{0,40}") {
        let mut open = OpenSpans::default();
        open.strip(&String::from_utf8_lossy(&before), &mut 0);
        let mut public = open.strip(&format!("<private>{inside}{HIDDEN}"), &mut 0);
        public += &open.strip(HIDDEN, &mut 0);
        prop_assert!(!public.contains(HIDDEN));
    }
}
