//! Keeps the generated parts of the docs in step with the source. Only tests use it.

use std::fs;
use std::path::Path;

/// Asserts that the part of `file` from `marker` to `end`, or to the end of the file, equals
/// `generated`. With `UPDATE_REFERENCE=1` it rewrites that part instead.
pub fn assert_generated(file: &str, marker: &str, end: Option<&str>, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    let current = fs::read_to_string(&path).unwrap();
    let (before, rest) = current.split_once(marker).unwrap();
    let after = end.map_or("", |end| &rest[rest.find(end).unwrap()..]);
    let expected = format!("{before}{marker}{generated}{after}");
    if std::env::var_os("UPDATE_REFERENCE").is_some() {
        fs::write(&path, &expected).unwrap();
    } else {
        assert!(
            current == expected,
            "{file} is stale: run UPDATE_REFERENCE=1 cargo test --lib"
        );
    }
}
