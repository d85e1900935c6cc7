//! How deep a shell line is nested. The parser's time can double with each level, so this is
//! estimated before it runs.

use brush_parser::Token;

pub const MAX_NESTING: usize = 16;

const OPENERS: [&str; 7] = ["(", "{", "if", "case", "for", "while", "until"];
const CLOSERS: [&str; 5] = [")", "}", "fi", "esac", "done"];
/// Besides the openers, the words after which a command begins.
const JOINERS: [&str; 6] = ["then", "else", "elif", "do", "!", "time"];

/// The most `$(`, `${` and `$[` that are open at once.
pub fn of_expansions(line: &str) -> usize {
    // For each open bracket, how many expansions are open from there on.
    let mut open = Vec::new();
    let mut deepest = 0;
    let mut previous = 0;
    for byte in line.bytes() {
        if b"({[".contains(&byte) {
            let depth = open.last().unwrap_or(&0) + usize::from(previous == b'$');
            deepest = deepest.max(depth);
            open.push(depth);
        } else if b")}]".contains(&byte) {
            open.pop();
        }
        previous = byte;
    }
    deepest
}

/// The most subshells, groups, loops and conditions that are open at once.
pub fn of_blocks(tokens: &[Token]) -> usize {
    let mut depth: usize = 0;
    let mut deepest = 0;
    let mut starts_a_command = true;
    for token in tokens {
        let is_operator = matches!(token, Token::Operator(..));
        if !is_operator && !starts_a_command {
            continue;
        }
        let text = token.to_str();
        if OPENERS.contains(&text) {
            depth += 1;
            deepest = deepest.max(depth);
        } else if CLOSERS.contains(&text) {
            depth = depth.saturating_sub(1);
        }
        starts_a_command = is_operator || OPENERS.contains(&text) || JOINERS.contains(&text);
    }
    deepest
}
