//! Estimates how deeply a shell line is nested, before it is parsed. The parser's time can double
//! with each level.

use brush_parser::Token;

pub const MAX_NESTING: usize = 16;
/// The limit on open brackets of any kind. It is higher than `MAX_NESTING`, since quoted text may
/// leave brackets open.
const MAX_BRACKETS: usize = 1000;

const OPENERS: [&str; 7] = ["(", "{", "if", "case", "for", "while", "until"];
const CLOSERS: [&str; 5] = [")", "}", "fi", "esac", "done"];
/// The words, other than `OPENERS`, after which a new command begins.
const JOINERS: [&str; 6] = ["then", "else", "elif", "do", "!", "time"];

/// Whether too many of `$(`, `${` and `$[` are open at once, or too many brackets of any kind.
pub fn has_deep_expansions(line: &str) -> bool {
    // For each open bracket, the number of expansions that are open at that point.
    let mut open = Vec::new();
    let mut previous = 0;
    for byte in line.bytes() {
        if b"({[".contains(&byte) {
            let depth = open.last().unwrap_or(&0) + usize::from(previous == b'$');
            if depth > MAX_NESTING || open.len() == MAX_BRACKETS {
                return true;
            }
            open.push(depth);
        } else if b")}]".contains(&byte) {
            open.pop();
        }
        previous = byte;
    }
    false
}

/// Whether too many subshells, groups, loops, conditions and negations are open at once.
pub fn has_deep_blocks(tokens: &[Token]) -> bool {
    let mut depth: usize = 0;
    let mut negations = 0;
    let mut starts_a_command = true;
    for token in tokens {
        let text = token.to_str();
        negations = if text == "!" { negations + 1 } else { 0 };
        let is_operator = matches!(token, Token::Operator(..));
        if is_operator || starts_a_command {
            let opens = OPENERS.contains(&text);
            depth = (depth + usize::from(opens)).saturating_sub(CLOSERS.contains(&text).into());
            starts_a_command = is_operator || opens || JOINERS.contains(&text);
        }
        if depth.max(negations) > MAX_NESTING {
            return true;
        }
    }
    false
}
