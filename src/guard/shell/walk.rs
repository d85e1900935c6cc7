//! Walks the syntax tree of a shell line, and collects every simple command in it.

use std::path::PathBuf;

use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, ExtendedTestExpr,
    IoFileRedirectTarget, IoRedirect,
};
use brush_parser::word::{WordPiece, WordPieceWithSource};

use super::folders::{self, ShellFolders};
use super::nesting::MAX_NESTING;
use super::wrappers::{self, Wrapped};
use super::{CommandWords, ShellParseError, SimpleCommand, parser, program_name, subcommand};
use crate::config::commands::CommandLists;

pub fn commands(line: &str, lists: &CommandLists) -> Result<Vec<SimpleCommand>, ShellParseError> {
    let mut walk = Walk {
        lists,
        depth: 0,
        found: Vec::new(),
        folders: ShellFolders::default(),
        wrapper: None,
    };
    walk.line(line).map(|()| walk.found)
}

struct Walk<'a> {
    lists: &'a CommandLists,
    /// How many shell lines enclose the current line, through substitutions or `sh -c`.
    depth: usize,
    found: Vec<SimpleCommand>,
    folders: ShellFolders,
    /// The position in `found` of the wrapper that runs the current line, if one does.
    wrapper: Option<usize>,
}

type Walked = Result<(), ShellParseError>;

impl Walk<'_> {
    fn line(&mut self, line: &str) -> Walked {
        if self.depth > MAX_NESTING {
            return Err(ShellParseError::TooDeep);
        }
        for list in &parser::program(line)?.complete_commands {
            self.list(list)?;
        }
        Ok(())
    }

    /// Walks a nested shell line, and returns whether it could be parsed. A syntax error there is
    /// not passed on, since the shell would still run the commands around it.
    fn inner_line(&mut self, line: &str) -> Result<bool, ShellParseError> {
        self.depth += 1;
        let walked = self.in_subshell(|walk| walk.line(line));
        self.depth -= 1;
        match walked {
            Err(ShellParseError::Unparsed) => Ok(false),
            walked => walked.map(|()| true),
        }
    }

    /// Runs `walk` and then restores the working folder, as the end of a subshell does.
    fn in_subshell(&mut self, walk: impl FnOnce(&mut Self) -> Walked) -> Walked {
        let before = self.folders.clone();
        let walked = walk(self);
        self.folders = before;
        walked
    }

    fn list(&mut self, list: &CompoundList) -> Walked {
        for ast::CompoundListItem(pipelines, _) in &list.0 {
            for (_, pipeline) in pipelines {
                for command in &pipeline.seq {
                    self.command(command)?;
                }
            }
        }
        Ok(())
    }

    fn command(&mut self, command: &ast::Command) -> Walked {
        let redirects = match command {
            ast::Command::Simple(simple) => return self.simple(simple),
            ast::Command::Compound(compound, redirects) => {
                self.compound(compound)?;
                redirects
            }
            ast::Command::Function(function) => {
                self.compound(&function.body.0)?;
                &function.body.1
            }
            ast::Command::ExtendedTest(test, redirects) => {
                self.test(&test.expr)?;
                redirects
            }
        };
        for redirect in redirects.iter().flat_map(|list| &list.0) {
            self.redirect(redirect)?;
        }
        Ok(())
    }

    fn compound(&mut self, compound: &CompoundCommand) -> Walked {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => {
                self.in_subshell(|walk| walk.list(&subshell.list))
            }
            CompoundCommand::Coprocess(coprocess) => self.command(&coprocess.body),
            CompoundCommand::Arithmetic(sum) => self.text(&sum.expr.value),
            CompoundCommand::ArithmeticForClause(clause) => self.list(&clause.body.list),
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0)?;
                self.list(&clause.1.list)
            }
            CompoundCommand::ForClause(clause) => {
                for value in clause.values.iter().flatten() {
                    self.word(value)?;
                }
                self.list(&clause.body.list)
            }
            CompoundCommand::CaseClause(clause) => {
                self.word(&clause.value)?;
                for body in clause.cases.iter().flat_map(|case| &case.cmd) {
                    self.list(body)?;
                }
                Ok(())
            }
            CompoundCommand::IfClause(clause) => {
                self.list(&clause.condition)?;
                self.list(&clause.then)?;
                for branch in clause.elses.iter().flatten() {
                    if let Some(condition) = &branch.condition {
                        self.list(condition)?;
                    }
                    self.list(&branch.body)?;
                }
                Ok(())
            }
        }
    }

    fn test(&mut self, test: &ExtendedTestExpr) -> Walked {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.test(left)?;
                self.test(right)
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
                self.test(inner)
            }
            ExtendedTestExpr::UnaryTest(_, operand) => self.word(operand).map(drop),
            ExtendedTestExpr::BinaryTest(_, left, right) => {
                self.word(left)?;
                self.word(right).map(drop)
            }
        }
    }

    fn simple(&mut self, simple: &ast::SimpleCommand) -> Walked {
        // Assignments before the program are not its arguments.
        let mut assignments = CommandWords::new();
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            assignments.extend(self.item(item)?);
        }
        let mut words = CommandWords::new();
        if let Some(program) = &simple.word_or_name {
            words.push(self.word(program)?);
        }
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            words.extend(self.item(item)?);
        }
        self.record_command(
            &words,
            folders::folder_after_options(&self.folders.current, &assignments),
        )?;
        self.folders.follow(&words);
        Ok(())
    }

    /// Records a command and, if it is a wrapper such as `sudo`, the commands that it runs.
    fn record_command(&mut self, mut words: &[String], mut folder: PathBuf) -> Walked {
        let mut wrapper = self.wrapper;
        for _ in 0..=MAX_NESTING {
            let Some((program, arguments)) = words.split_first() else {
                return Ok(());
            };
            let program = program_name(program);
            let has_subcommands = self.lists.subcommands.iter().any(|it| it == program);
            self.found.push(SimpleCommand {
                words: words.to_vec(),
                program: program.to_owned(),
                folder: folders::folder_after_options(&folder, words),
                subcommand_places: has_subcommands
                    .then(|| subcommand::places(arguments, self.lists)),
                wrapper,
            });
            wrapper = Some(self.found.len() - 1);
            match wrappers::wrapped(words, self.lists) {
                Wrapped::Command(inner) => {
                    folder =
                        folders::folder_after_options(&folder, &words[..words.len() - inner.len()]);
                    words = inner;
                }
                Wrapped::Line(line) => {
                    let outer = std::mem::replace(&mut self.wrapper, wrapper);
                    let walked = self.in_subshell(|walk| {
                        walk.folders.current = folder;
                        walk.inner_line(&line).map(drop)
                    });
                    self.wrapper = outer;
                    return walked;
                }
                Wrapped::Nothing => return Ok(()),
            }
        }
        Err(ShellParseError::TooDeep)
    }

    /// Walks an item before or after a command's name. Returns its unquoted word, or `None` for a
    /// redirection or a process substitution.
    fn item(&mut self, item: &Item) -> Result<Option<String>, ShellParseError> {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => return self.word(word).map(Some),
            Item::IoRedirect(redirect) => self.redirect(redirect)?,
            Item::ProcessSubstitution(_, subshell) => {
                self.in_subshell(|walk| walk.list(&subshell.list))?
            }
        }
        Ok(None)
    }

    fn redirect(&mut self, redirect: &IoRedirect) -> Walked {
        use IoFileRedirectTarget::{Duplicate, Fd, Filename, ProcessSubstitution};
        match redirect {
            IoRedirect::File(_, _, Filename(word) | Duplicate(word))
            | IoRedirect::HereString(_, word)
            | IoRedirect::OutputAndError(word, _) => self.word(word).map(drop),
            IoRedirect::File(_, _, ProcessSubstitution(_, subshell)) => {
                self.in_subshell(|walk| walk.list(&subshell.list))
            }
            IoRedirect::HereDocument(_, here) if here.requires_expansion => {
                self.text(&here.doc.value)
            }
            IoRedirect::HereDocument(..) | IoRedirect::File(_, _, Fd(_)) => Ok(()),
        }
    }

    /// Walks the substitutions in text whose quotes are literal, such as a here-document's body.
    fn text(&mut self, text: &str) -> Walked {
        if let Some(pieces) = parser::text(text) {
            self.pieces(text, &pieces, &mut String::new())?;
        }
        Ok(())
    }

    /// Walks the word's substitutions, and returns it without its quotes.
    fn word(&mut self, word: &ast::Word) -> Result<String, ShellParseError> {
        let written = &word.value;
        let mut unquoted = String::new();
        if written.contains(['\'', '"', '\\', '$', '`'])
            && let Some(pieces) = parser::word(written)
            && self.pieces(written, &pieces, &mut unquoted)?
        {
            return Ok(unquoted);
        }
        Ok(written.clone())
    }

    /// Walks the pieces of a word, and appends their text to `unquoted`. Returns false at a
    /// substitution that cannot be parsed, since the parser may have misplaced its end.
    fn pieces(
        &mut self,
        source: &str,
        pieces: &[WordPieceWithSource],
        unquoted: &mut String,
    ) -> Result<bool, ShellParseError> {
        for piece in pieces {
            let written = source.get(piece.start_index..piece.end_index);
            let written = written.unwrap_or_default();
            let after = source.get(piece.end_index..).unwrap_or_default();
            let text = match &piece.piece {
                // The opening of a substitution whose end was not found.
                WordPiece::Text(text) if text == "$" && after.starts_with('(') => return Ok(false),
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => text,
                WordPiece::AnsiCQuotedText(text) => &text.replace("\\n", "\n"),
                WordPiece::EscapeSequence(escape) => escape.strip_prefix('\\').unwrap_or(escape),
                WordPiece::DoubleQuotedSequence(inner)
                | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    if !self.pieces(source, inner, unquoted)? {
                        return Ok(false);
                    }
                    continue;
                }
                WordPiece::CommandSubstitution(parsed)
                | WordPiece::BackquotedCommandSubstitution(parsed) => {
                    // `parser::word` may have blanked the command, so take it from the source.
                    let inside = written
                        .strip_prefix("$(")
                        .and_then(|it| it.strip_suffix(')'));
                    let line = inside.unwrap_or(parsed);
                    if !self.inner_line(line)? {
                        return Ok(false);
                    }
                    written
                }
                WordPiece::ParameterExpansion(_) | WordPiece::ArithmeticExpression(_) => {
                    // The text after the leading `$` may have a substitution:
                    // `${name:-$(command)}`.
                    self.text(written.strip_prefix('$').unwrap_or_default())?;
                    written
                }
                WordPiece::TildeExpansion(_) => written,
            };
            unquoted.push_str(text);
        }
        Ok(true)
    }
}
