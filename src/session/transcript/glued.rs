//! Splits a line that holds more than one record. A harness that is killed in the middle of a
//! record leaves no newline, so the next record that it writes is on the same line.

/// Splits a line into the text before its last JSON object, and that object. `None` if nothing
/// precedes the object.
pub fn split_last(line: &str) -> Option<(&str, &str)> {
    let bytes = line.as_bytes();
    let mut depth = 0_usize;
    let mut is_in_string = false;
    // Scan backwards, since there is no way to know where the truncated record stops.
    for at in memchr::memchr3_iter(b'"', b'{', b'}', bytes).rev() {
        match bytes[at] {
            b'"' if !is_escaped(bytes, at) => is_in_string = !is_in_string,
            b'}' if !is_in_string => depth += 1,
            b'{' if !is_in_string && depth > 1 => depth -= 1,
            // A truncated record may happen to end with the message object that it wraps.
            b'{' if !is_in_string && (at == 0 || line[..at].ends_with("\"message\":")) => break,
            b'{' if !is_in_string => return Some(line.split_at(at)),
            _ => {}
        }
    }
    None
}

/// Whether the quote at `at` is escaped by a backslash.
fn is_escaped(bytes: &[u8], at: usize) -> bool {
    let backslashes = bytes[..at].iter().rev().take_while(|byte| **byte == b'\\');
    backslashes.count() % 2 == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_record_is_found_wherever_the_other_was_cut() {
        let cut = r#"{"a":"x \"{\" \\","b":[{"c":1}]}"#;
        let whole = r#"{"d":{"e":"} \\\" {"},"f":"\\"}"#;
        for end in 1..=cut.len() {
            let line = format!("{}{whole}", &cut[..end]);
            assert_eq!(split_last(&line), Some((&cut[..end], whole)));
        }
        assert_eq!(split_last(whole), None);
    }
}
