//! The `notes` commands.

mod decide;
pub(super) mod draw;
mod editor;
mod review;
mod share;
pub(super) mod stats;
mod tidy;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, Subcommand};

use super::screen::Screen;
use super::{Context, model};
use crate::app::App;
use crate::notes::edit::amend::Rewording;
use crate::notes::edit::commands::{self, NotesToMove};
use crate::notes::edit::many::NoteState;
use crate::notes::edit::own_words::{self, RuleExtra};
use crate::notes::named_files::Checkouts;
use crate::notes::report::{self, Filter, StandingFilter};
use crate::notes::undo;
use crate::project::Project;
use crate::sys::platform::{resolve_user_folder, resolve_user_path};
use crate::sys::text;

#[derive(Subcommand)]
#[command(after_help = "Examples:
  reflect-drain notes search migrations
  reflect-drain notes add 'Use pnpm, never npm'
  reflect-drain notes review")]
pub enum NotesCommand {
    /// List the notes in use, one to a line, newest first
    #[command(after_help = "Example:\n  reflect-drain notes list --project .")]
    List {
        /// List those that wait for you instead
        #[arg(long, conflicts_with = "all")]
        review: bool,
        /// List held and retired notes and candidates too
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        only: ProjectFilterArgs,
    },
    /// Print a note's file, and on stderr whether it has worked
    #[command(after_help = "Example:\n  reflect-drain notes show 5a5479")]
    Show {
        /// An id, or a part that only one id holds
        id: String,
    },
    /// Find notes in use, best first
    #[command(after_help = "Example:\n  reflect-drain notes search integer cents")]
    Search {
        /// Words in any language
        #[arg(required = true)]
        words: Vec<String>,
        /// The most notes to show
        #[arg(long, value_name = "N", default_value_t = 10)]
        limit: usize,
        /// Search held and retired notes too
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        only: ProjectFilterArgs,
    },
    /// Show which notes were given, heeded, ignored and repeated
    #[command(after_help = "Example:\n  reflect-drain notes stats --project .")]
    Stats(ProjectFilterArgs),
    /// Write a note for this folder's project
    #[command(after_help = "Example:\n  reflect-drain notes add 'Use pnpm, never npm' --pin")]
    Add {
        /// The rule, as the agent is to be told it
        #[arg(required = true)]
        text: Vec<String>,
        /// Give it to the agent before any other
        #[arg(long)]
        pin: bool,
        #[command(flatten)]
        place: NoteScopeArgs,
    },
    /// Change a note's words, here or in your editor
    #[command(after_help = "Example:\n  reflect-drain notes edit 5a5479 --rule 'Use pnpm 10'")]
    Edit {
        /// An id, or a part of it
        id: String,
        /// What the agent is told
        #[arg(long, value_name = "TEXT")]
        rule: Option<String>,
        /// The note's name
        #[arg(long, value_name = "TEXT")]
        title: Option<String>,
        /// The tasks, commands and files to find it by
        #[arg(long, value_name = "TEXT")]
        applies_when: Option<String>,
    },
    /// Give notes to the agent before any other
    #[command(after_help = "Example:\n  reflect-drain notes pin 5a5479")]
    Pin(NoteIdsArgs),
    /// Let pinned notes take their turn again
    #[command(after_help = "Example:\n  reflect-drain notes unpin 5a5479")]
    Unpin(NoteIdsArgs),
    /// File notes under another project, or make them global
    #[command(after_help = "Examples:
  reflect-drain notes move 5a5479 --global
  reflect-drain notes move --from ~/old-name --project ~/new-name")]
    #[command(group = clap::ArgGroup::new("to").args(["global", "project"]).required(true))]
    Move {
        /// Ids, or parts of them
        #[arg(value_name = "ID", required_unless_present = "from")]
        ids: Vec<String>,
        /// Move every note of the project that was in this folder
        #[arg(long, value_name = "DIR", conflicts_with = "ids")]
        from: Option<PathBuf>,
        #[command(flatten)]
        place: NoteScopeArgs,
    },
    /// Merge notes into the first, which gains their proofs and quotes
    #[command(after_help = "Example:\n  reflect-drain notes merge 5a5479 c4c9c2")]
    Merge {
        /// Ids, or parts of them; the first note stays
        #[arg(value_name = "ID", required = true, num_args = 2..)]
        ids: Vec<String>,
    },
    /// Bring back the notes that were merged into one
    #[command(after_help = "Example:\n  reflect-drain notes unmerge 5a5479")]
    Unmerge {
        /// The note that stayed
        id: String,
    },
    /// Go through what is held, with one key for each
    #[command(after_help = "Example:\n  reflect-drain notes review")]
    Review(ProjectFilterArgs),
    /// Accept what is held
    #[command(after_help = "Examples:
  reflect-drain notes accept 5a5479
  reflect-drain notes accept --all --project . --kind merge")]
    Accept(decide::ChosenNotesArgs),
    /// Bring back a note that is out of use; with --all, those that you retired
    #[command(after_help = "Examples:
  reflect-drain notes restore 5a5479
  reflect-drain notes restore --all --project .")]
    Restore(decide::ChosenNotesArgs),
    /// Take notes out of use, or refuse what is held
    #[command(after_help = "Examples:
  reflect-drain notes retire 5a5479 --reason 'we moved to pnpm'
  reflect-drain notes retire --all --review --project .")]
    Retire(decide::RetireArgs),
    /// Take back the last operation, or the last change to one note
    #[command(
        after_help = "Examples:\n  reflect-drain notes undo\n  reflect-drain notes undo 5a5479"
    )]
    Undo {
        /// An id, or a part of it
        id: Option<String>,
    },
    Tidy(tidy::TidyArgs),
    /// Offer a project's rule to the other members of your hub
    #[command(after_help = "Example:\n  reflect-drain notes share 5a5479")]
    Share {
        /// An id, or a part of it
        id: String,
    },
    Export(share::ExportArgs),
    Import(share::ImportArgs),
    /// Read every note again, and rebuild the caches
    #[command(after_help = "Example:\n  reflect-drain notes reindex")]
    Reindex,
}

#[derive(Args)]
pub struct NoteIdsArgs {
    /// Ids, or parts of them
    #[arg(value_name = "ID", required = true)]
    pub ids: Vec<String>,
}

#[derive(Args)]
pub struct ProjectFilterArgs {
    /// Only the notes that apply in this folder, the global ones included
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
}

impl ProjectFilterArgs {
    pub fn project(&self, app: &App) -> Result<Option<Project>> {
        self.project
            .as_deref()
            .map(|folder| project_in(app, folder))
            .transpose()
    }

    fn folder(&self) -> Result<Option<PathBuf>> {
        self.project.as_deref().map(resolve_user_folder).transpose()
    }

    fn checkouts(&self) -> Result<Checkouts> {
        Ok(Checkouts::seen_from(self.folder()?.as_deref()))
    }

    fn filter(&self, app: &App, standings: StandingFilter) -> Result<Filter> {
        Ok(Filter {
            standings,
            project: self.project(app)?,
        })
    }
}

#[derive(Args)]
pub struct NoteScopeArgs {
    /// For every project
    #[arg(long, conflicts_with = "project")]
    global: bool,
    /// For the project of this folder
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
}

impl NoteScopeArgs {
    fn folder(&self) -> &Path {
        self.project.as_deref().unwrap_or(Path::new("."))
    }

    /// Returns the chosen project, or `None` for `--global`.
    pub fn project(&self, app: &App) -> Result<Option<Project>> {
        if self.global {
            return Ok(None);
        }
        project_in(app, self.folder()).map(Some)
    }
}

fn project_in(app: &App, folder: &Path) -> Result<Project> {
    Ok(app
        .state
        .repositories
        .enter_project(&resolve_user_folder(folder)?))
}

fn standings(all: bool) -> StandingFilter {
    if all {
        StandingFilter::All
    } else {
        StandingFilter::InUse
    }
}

pub fn run(command: NotesCommand, context: &mut Context) -> Result<()> {
    let app = &context.app();
    let may_end_a_rule = matches!(
        command,
        NotesCommand::Edit { .. }
            | NotesCommand::Retire(_)
            | NotesCommand::Restore(_)
            | NotesCommand::Accept(_)
            | NotesCommand::Undo { .. }
            | NotesCommand::Review(_)
    );
    run_with(app, command, context)?;
    if may_end_a_rule {
        context.screen.flush()?;
        share::warn_of_outdated_exports(app);
    }
    Ok(())
}

fn run_with(app: &App, command: NotesCommand, context: &mut Context) -> Result<()> {
    let screen = &mut context.screen;
    let editor = app.editor();
    match command {
        NotesCommand::List { review, all, only } => {
            let (wanted, if_empty) = if review {
                (StandingFilter::Held, review::NONE_HELD)
            } else {
                (standings(all), "No notes yet.")
            };
            let listed = report::list(
                &app.notebook,
                &app.scrubber,
                &only.filter(app, wanted)?,
                &mut only.checkouts()?,
            )?;
            draw::list_with(screen, &listed, if_empty, draw::lines)
        }
        NotesCommand::Search {
            words,
            limit,
            all,
            only,
        } => {
            model::warn_if_unusable(app);
            let found = report::search(
                app.settings(),
                &app.notebook,
                &app.scrubber,
                &words.join(" "),
                limit,
                &only.filter(app, standings(all))?,
                &mut only.checkouts()?,
            )?;
            draw::list(screen, &found, "No note matches.")
        }
        NotesCommand::Show { id } => show(app, screen, &id),
        NotesCommand::Stats(only) => {
            let project = only.project(app)?;
            let found = report::stats::stats(&app.state, &app.notebook, &app.scrubber, project)?;
            screen.report(&found, stats::draw)
        }
        NotesCommand::Add { text, pin, place } => {
            let added = own_words::add(
                editor,
                &text.join(" "),
                place.project(app)?,
                RuleExtra::pin_if(pin),
            )?;
            let done = if added.is_new {
                "Added"
            } else {
                "Known already"
            };
            screen.report(&added, |screen, added| {
                draw::change(screen, done, &added.changed)
            })
        }
        NotesCommand::Edit {
            id,
            rule,
            title,
            applies_when,
        } => {
            let words = Rewording {
                rule,
                title,
                applies_when,
            };
            edit(app, screen, &id, &words)
        }
        NotesCommand::Pin(notes) => {
            draw::changes(screen, "Pinned", &commands::pin(editor, &notes.ids, true)?)
        }
        NotesCommand::Unpin(notes) => draw::changes(
            screen,
            "Unpinned",
            &commands::pin(editor, &notes.ids, false)?,
        ),
        NotesCommand::Move { ids, from, place } => {
            let from = from.as_deref().map(resolve_user_path);
            let movers = from
                .as_deref()
                .map_or(NotesToMove::Named(&ids), NotesToMove::From);
            let moved = commands::refile(editor, &movers, place.project(app)?.as_ref())?;
            draw::changes(screen, "Moved", &moved)
        }
        NotesCommand::Merge { ids } => {
            screen.report(&commands::merge(editor, &ids)?, |screen, kept| {
                draw::change(screen, "Merged into", kept);
                screen.paragraph("`notes undo` takes this back.");
            })
        }
        NotesCommand::Unmerge { id } => {
            draw::changes(screen, "In use", &commands::unmerge(editor, &id)?)
        }
        NotesCommand::Review(only) => review::run(
            app,
            screen,
            &only.filter(app, StandingFilter::Held)?,
            &mut only.checkouts()?,
        ),
        NotesCommand::Accept(notes) => decide::accept(app, screen, &notes, NoteState::Held),
        NotesCommand::Restore(notes) => decide::accept(app, screen, &notes, NoteState::Retired),
        NotesCommand::Retire(arguments) => decide::retire(app, screen, &arguments),
        NotesCommand::Undo { id } => {
            screen.report(&undo::undo(editor, id.as_deref())?, draw::undone)
        }
        NotesCommand::Tidy(arguments) => tidy::run(&arguments, context),
        NotesCommand::Share { id } => super::hub::share(app, screen, &id),
        NotesCommand::Export(arguments) => share::export(app, screen, &arguments),
        NotesCommand::Import(arguments) => share::import(app, screen, &arguments),
        NotesCommand::Reindex => {
            let done = commands::reindex(editor)?;
            model::warn_if_unusable(app);
            model::make_vectors(app)?;
            screen.report(&done, |screen, done| {
                draw::warn_of_skipped(&done.skipped);
                screen.line(format!("Read {}.", text::counted(done.notes, "note")));
            })
        }
    }
}

/// Runs `notes show`. Only the note's file goes to stdout, so that it can be piped; its statistics
/// go to stderr.
fn show(app: &App, screen: &mut Screen, name: &str) -> Result<()> {
    let note = report::show_with_events(&app.state, &app.notebook, &app.scrubber, name)?;
    if screen.is_json() {
        return screen.json(&note);
    }
    screen.verbatim(note.text.as_deref().unwrap_or_default());
    screen.flush()?;
    stats::print_note_stats(&note);
    Ok(())
}

/// Runs `notes edit`. It opens the user's editor if `words` sets no field.
fn edit(app: &App, screen: &mut Screen, name: &str, words: &Rewording) -> Result<()> {
    let mut rule_before_editor = None;
    let edited = if *words == Rewording::default() {
        rule_before_editor = report::show(&app.notebook, &app.scrubber, name)
            .map(|note| note.rule)
            .ok();
        editor::edit(app, name)?
    } else {
        Some(own_words::reword(app.editor(), name, words, None)?)
    };
    screen.report(&edited, |screen, edited| match edited {
        Some(changed) => {
            draw::change(screen, "Saved", changed);
            if rule_before_editor.as_ref() == Some(&changed.note.rule) {
                screen.paragraph("An agent is told only the `rule:` line, which has not changed.");
            }
        }
        None => screen.line("Nothing was changed."),
    })
}
