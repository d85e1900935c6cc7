//! brush-parser, kept within bounds and helped past the few lines that it misreads.

use std::panic;
use std::sync::Once;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use brush_parser::word::{self, WordPieceWithSource};
use brush_parser::{ParserOptions, Token, ast, parse_tokens, uncached_tokenize_str};

use super::nesting;
use super::shell::Unread;

const THREAD_NAME: &str = "shell parser";
/// The stack has room for the deepest line of its length. It is no larger, since a process may have
/// a limit on its address space.
const BASE_STACK_BYTES: usize = 8 << 20;
const STACK_BYTES_PER_LINE_BYTE: usize = 4 << 10;
const TIME_LIMIT: Duration = Duration::from_secs(1);

/// The parser recurses, backtracks and may panic. So all work with it runs on a thread of its own,
/// which is left behind if a contrived line keeps it busy.
pub fn contained<T: Send + 'static>(
    line_bytes: usize,
    work: impl FnOnce() -> Result<T, Unread> + Send + 'static,
) -> Result<T, Unread> {
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if thread::current().name() != Some(THREAD_NAME) {
                report(panic);
            }
        }));
    });
    let (sender, receiver) = mpsc::channel();
    let thread = thread::Builder::new().name(THREAD_NAME.into());
    thread
        .stack_size(BASE_STACK_BYTES + line_bytes * STACK_BYTES_PER_LINE_BYTE)
        .spawn(move || drop(sender.send(work())))
        .or(Err(Unread::NoMemory))?;
    match receiver.recv_timeout(TIME_LIMIT) {
        Ok(result) => result,
        Err(RecvTimeoutError::Timeout) => Err(Unread::TooSlow),
        Err(RecvTimeoutError::Disconnected) => Err(Unread::Unparsed),
    }
}

fn options() -> ParserOptions {
    ParserOptions {
        tilde_expansion_at_word_start: false,
        ..ParserOptions::default()
    }
}

pub fn program(line: &str) -> Result<ast::Program, Unread> {
    if nesting::has_deep_expansions(line) {
        return Err(Unread::TooDeep);
    }
    // It never returns from a line that ends before a here-document with an empty delimiter begins.
    let ended = format!("{line}\n\n");
    let tokens = uncached_tokenize_str(&ended, &options().tokenizer_options());
    let tokens = with_subshells_apart(tokens.or(Err(Unread::Unparsed))?);
    if nesting::has_deep_blocks(&tokens) {
        return Err(Unread::TooDeep);
    }
    parse_tokens(&tokens, &options()).or(Err(Unread::Unparsed))
}

/// The parser would take `( (` for the `((` of arithmetic, so a line break is put between the two.
/// None is allowed inside `[[`.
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

/// The pieces of text whose quotes mean nothing, such as a here-document's.
pub fn text(text: &str) -> Option<Vec<WordPieceWithSource>> {
    word::parse_heredoc(text, &options()).ok()
}

/// The pieces of a word. It may hold a here-document inside a substitution, as the usual commit
/// message does, whose quotes and brackets the parser would take for the shell's. So the parser is
/// shown spaces in the place of such a substitution's command.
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

/// False if this start of a word leaves a single quote or an escape open.
fn expands_after(start: &str) -> bool {
    let is_whole = |close| word::parse(&format!("{start}{close}"), &options()).is_ok();
    !start.ends_with('\\') && (is_whole("") || is_whole("\""))
}

/// Up to the first `)` that begins a line and follows a whole command.
fn length_of_command(rest: &str) -> Option<usize> {
    let mut lengths = rest.match_indices(')').map(|(length, _)| length);
    lengths.find(|length| {
        let command = &rest[..*length];
        command.trim_end_matches([' ', '\t']).ends_with('\n') && program(command).is_ok()
    })
}
