//! Wraps brush-parser with limits on depth, and works around lines that it misparses.

use brush_parser::word::{self, WordPieceWithSource};
use brush_parser::{ParserOptions, Token, ast, parse_tokens, uncached_tokenize_str};

use super::{ShellParseError, nesting};

fn options() -> ParserOptions {
    ParserOptions {
        tilde_expansion_at_word_start: false,
        ..ParserOptions::default()
    }
}

pub fn program(line: &str) -> Result<ast::Program, ShellParseError> {
    if nesting::has_deep_expansions(line) {
        return Err(ShellParseError::TooDeep);
    }
    // The tokenizer hangs on a line that ends before the body of a here-document with an empty
    // delimiter, so newlines are appended.
    let ended = format!("{line}\n\n");
    let tokens = uncached_tokenize_str(&ended, &options().tokenizer_options());
    let tokens = with_subshells_apart(tokens.or(Err(ShellParseError::Unparsed))?);
    if nesting::has_deep_blocks(&tokens) {
        return Err(ShellParseError::TooDeep);
    }
    parse_tokens(&tokens, &options()).or(Err(ShellParseError::Unparsed))
}

/// Inserts a line break between the two brackets of `( (`, which the parser would otherwise take
/// for the `((` of arithmetic. Not done after a `[[`, inside which no line break is allowed.
fn with_subshells_apart(tokens: Vec<Token>) -> Vec<Token> {
    let opens = |token: &Token| matches!(token, Token::Operator(text, _) if text == "(");
    let mut apart: Vec<Token> = Vec::with_capacity(tokens.len());
    for token in tokens {
        if let Some(last) = apart.last().filter(|last| opens(last) && opens(&token))
            && last.location().start.index + 1 != token.location().start.index
            && !apart.iter().any(|it| it.to_str() == "[[")
        {
            apart.push(Token::Operator("\n".into(), token.location().clone()));
        }
        apart.push(token);
    }
    apart
}

/// Parses text in which quotes are literal, such as a here-document's body, into its pieces.
pub fn text(text: &str) -> Option<Vec<WordPieceWithSource>> {
    word::parse_heredoc(text, &options()).ok()
}

/// Parses a shell word into its pieces.
///
/// A word may have a here-document inside a command substitution, as the usual commit message does.
/// The parser would take the document's quotes and brackets for shell syntax, so the command of
/// such a substitution is replaced by spaces first.
pub fn word(word: &str) -> Option<Vec<WordPieceWithSource>> {
    let mut blanked = word.to_owned();
    for (opening, _) in word.match_indices("$(") {
        let start = opening + 2;
        let rest = &word[start..];
        if blanked.as_bytes()[opening] == b'$'
            && rest.contains("<<")
            && expands_after(&blanked[..opening])
            && let Some(length) = length_of_command(rest)
        {
            blanked.replace_range(start..start + length, &" ".repeat(length));
        }
    }
    word::parse(&blanked, &options()).ok()
}

/// Whether a `$(` after this start of a word would be expanded: false if `start` leaves a single
/// quote or an escape open.
fn expands_after(start: &str) -> bool {
    let is_whole = |close| word::parse(&format!("{start}{close}"), &options()).is_ok();
    !start.ends_with('\\') && (is_whole("") || is_whole("\""))
}

/// Returns the length of a substitution's command, which ends at the first `)` that begins a line
/// and follows a complete command.
fn length_of_command(rest: &str) -> Option<usize> {
    let mut lengths = rest.match_indices(')').map(|(length, _)| length);
    lengths.find(|length| {
        let command = &rest[..*length];
        command.trim_end_matches([' ', '\t']).ends_with('\n') && program(command).is_ok()
    })
}
