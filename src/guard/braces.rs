//! Expands the braces in a pattern that a glob for one word cannot handle: those around the program's
//! name, and those that hold several words.

const MAX_ALTERNATIVES: usize = 32;

/// Returns the characters of `written` that are neither quoted nor escaped, with their offsets.
pub fn outside_quotes(written: &str) -> Vec<(usize, char)> {
    let mut outside = Vec::new();
    let mut open_quote = None;
    let mut chars = written.char_indices();
    while let Some((offset, c)) = chars.next() {
        if c == '\\' && open_quote != Some('\'') {
            chars.next();
            continue;
        }
        match open_quote {
            Some(quote) if c == quote => open_quote = None,
            Some(_) => {}
            None if c == '\'' || c == '"' => open_quote = Some(c),
            None => outside.push((offset, c)),
        }
    }
    outside
}

/// Returns each pattern that `written` stands for: `{go test,make} -k` gives `go test -k` and
/// `make -k`.
pub fn expand(written: &str) -> Result<Vec<String>, String> {
    let mut finished = Vec::new();
    let mut waiting = vec![written.trim().to_owned()];
    while let Some(pattern) = waiting.pop() {
        match first_choice(&pattern) {
            None => finished.push(pattern),
            Some(marks) => {
                let (before, after) =
                    (&pattern[..marks[0]], &pattern[marks[marks.len() - 1] + 1..]);
                for pair in marks.windows(2).rev() {
                    let choice = pattern[pair[0] + 1..pair[1]].trim();
                    waiting.push(format!("{before}{choice}{after}"));
                }
            }
        }
        if finished.len() + waiting.len() > MAX_ALTERNATIVES {
            return Err(format!("it has over {MAX_ALTERNATIVES} alternatives"));
        }
    }
    Ok(finished)
}

/// Finds the first pair of braces to expand. Returns the offsets of its `{`, its commas and its `}`.
fn first_choice(pattern: &str) -> Option<Vec<usize>> {
    let mut marks = Vec::new();
    let mut depth = 0;
    let (mut is_first_word, mut has_space) = (true, false);
    for (offset, c) in outside_quotes(pattern) {
        match (c, depth) {
            ('{', 0) => (marks, depth, has_space) = (vec![offset], 1, false),
            ('{', _) => depth += 1,
            (',', 1) => marks.push(offset),
            ('}', 1) if marks.len() > 1 && (is_first_word || has_space) => {
                marks.push(offset);
                return Some(marks);
            }
            ('}', 1..) => depth -= 1,
            (' ', 0) => is_first_word = false,
            (' ', _) => has_space = true,
            _ => {}
        }
    }
    None
}
