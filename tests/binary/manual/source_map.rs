//! What the manual says about the source is true.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;

use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The parts of `src/`, from the top of the map to its bottom.
fn mapped() -> Vec<String> {
    let page = read(Path::new(ROOT).join("docs/how-it-works.md"));
    let map = page.split("## Map of the source").nth(1).unwrap();
    let row = Regex::new(r"(?m)^\| `(\w+)(/|\.rs)` \|").unwrap();
    row.captures_iter(map)
        .map(|row| row[1].to_owned())
        .collect()
}

/// Each source file's part and text, apart from the two entry points.
fn sources() -> Vec<(String, String)> {
    let folder = Path::new(ROOT).join("src");
    let mut sources = Vec::new();
    for (path, text) in tree(&folder) {
        let top = path.strip_prefix(&folder).unwrap().iter().next().unwrap();
        let part = top.to_str().unwrap().trim_end_matches(".rs");
        if part != "lib" && part != "main" {
            sources.push((part.to_owned(), text));
        }
    }
    sources
}

/// Each part with each part that it names. A path that leaves its part starts with `crate::`.
fn imports() -> BTreeSet<(String, String)> {
    let import = Regex::new(r"\bcrate::(\w+|\{[^}]+\})").unwrap();
    let mut imports = BTreeSet::new();
    for (part, text) in sources() {
        for found in import.captures_iter(&text) {
            for other in found[1].trim_matches(['{', '}']).split(',') {
                imports.insert((part.clone(), other.trim().to_owned()));
            }
        }
    }
    imports
}

#[test]
fn the_map_has_every_part_and_no_other() {
    let parts: BTreeSet<_> = sources().into_iter().map(|(part, _)| part).collect();
    assert_eq!(BTreeSet::from_iter(mapped()), parts);
}

#[test]
fn imports_point_down_the_map() {
    let map = mapped();
    let height = |part: &str| map.iter().rev().position(|name| name == part).unwrap();
    let mut upward = Vec::new();
    for (part, other) in imports() {
        if height(&other) > height(&part) {
            upward.push(format!("{part} imports {other}"));
        }
    }
    assert_eq!(upward, Vec::<String>::new());
}

#[test]
fn only_the_interfaces_import_the_hub() {
    let mut importers = imports();
    importers.retain(|(part, other)| other == "hub" && part != "hub");
    assert_eq!(Vec::from_iter(importers), [("ui".into(), "hub".into())]);
}

#[test]
fn every_source_path_in_the_manual_exists() {
    let path = Regex::new(r"`(src/[\w/.]*)`").unwrap();
    let mut named = 0;
    for (page, text) in tree(Path::new(ROOT).join("docs")) {
        for found in path.captures_iter(&text) {
            assert!(
                Path::new(ROOT).join(&found[1]).exists(),
                "{page:?}: {}",
                &found[1]
            );
            named += 1;
        }
    }
    assert!(named > 10);
}
