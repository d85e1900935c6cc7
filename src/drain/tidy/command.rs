//! The `notes tidy` command. Changes that can be found without a model are proposed at once, and
//! the rest is queued as questions for the writer.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::app::App;
use crate::drain::job_queue::JobQueue;
use crate::drain::summary::Summary;
use crate::drain::{self, Request, writer};
use crate::ids::{self, NoteId};
use crate::notes::edit::locked::with_locked_notes;
use crate::notes::file::lesson::ProposalKind;
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};
use crate::notes::index::coverage::Coverage;
use crate::notes::named_files::Checkouts;
use crate::notes::report::{self, NoteView};
use crate::notes::tidy::question_files::Questions;
use crate::notes::tidy::{self, Proposal, dead_paths, duplicates, questions};
use crate::project::Project;
use crate::reflect::compress_queue::{self, CompressGroup, CompressQueue};
use crate::store::State;
use crate::store::attempt::{Question, Task};
use crate::store::queue::entry::{Entry, Subject, Trigger};
use crate::sys::clock;

/// The most notes that one call compares.
const MAX_COMPARED: usize = 300;

pub struct TidyOptions {
    pub queue: &'static dyn JobQueue,
    /// If set, only the notes that apply in this project are tidied.
    pub project: Option<Project>,
    /// The folder that `project` was named by.
    pub folder: Option<PathBuf>,
    pub use_writer: bool,
}

/// The result of `notes tidy`.
#[derive(Default, Serialize)]
pub struct Tidied {
    pub dry_run: bool,
    /// The proposals that are now held for review.
    pub proposed: Vec<NoteView>,
    /// The proposals that need no call to a writer. Set only in a dry run.
    pub found: Vec<TidyFinding>,
    /// Whether a writer is asked about duplicates and contradictions. `calls` counts the questions for it.
    pub uses_writer: bool,
    pub calls: usize,
    /// The summary of the run that made the calls to the writer.
    pub run: Option<Summary>,
    /// A message for each damaged note, and for each group of the compress queue that could not be
    /// merged.
    pub skipped: Vec<String>,
}

/// A change that a dry run would propose.
#[derive(Serialize)]
pub struct TidyFinding {
    pub kind: ProposalKind,
    pub notes: Vec<NoteId>,
    pub reason: String,
}

pub fn tidy(app: &App, options: &TidyOptions) -> Result<Tidied> {
    app.config.require_valid()?;
    let queue = CompressQueue::of(&app.notebook);
    let uses_writer = options.use_writer
        && writer::for_own_work(&app.config, &app.state.installation)
            .properties()
            .reads_known_notes;
    let plan = TidyPlanner::plan(app, queue.pending()?, options, uses_writer)?;
    let mut tidied = Tidied {
        dry_run: app.settings().dry_run,
        uses_writer,
        calls: plan.questions.len(),
        skipped: plan.skipped,
        ..Tidied::default()
    };
    if tidied.dry_run {
        for Proposal { change, .. } in plan.proposals {
            tidied.found.push(TidyFinding {
                kind: change.kind,
                notes: change.targets,
                reason: change.reason,
            });
        }
        return Ok(tidied);
    }

    let entries = enqueue(&app.state, &plan.questions)?;
    with_locked_notes(app.editor(), |locked| {
        let (key, review) = (ids::new_id(), app.settings().review);
        let now = clock::now();
        for proposal in &plan.proposals {
            if let Some(path) = tidy::propose(
                &mut locked.notes,
                proposal,
                &key,
                now,
                review,
                &app.scrubber,
            )? {
                tidied.proposed.push(locked.report(&path)?.note);
            }
        }
        // Remove the groups last, so that none is lost before its proposal or its question is
        // saved.
        queue.remove(&plan.groups_done)
    })?;
    if !entries.is_empty() {
        drain_questions(app, options.queue, entries, &mut tidied)?;
    }
    Ok(tidied)
}

fn enqueue(state: &State, questions: &[(PathBuf, Question)]) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (path, question) in questions {
        Questions::new(&state.root).save(path, question, false)?;
        entries.push(Entry {
            subject: Subject::Question(path.clone()),
            ..Entry::new(path, "", Trigger::Tidy, clock::now())
        });
    }
    drain::enqueue(state, &entries)?;
    Ok(entries)
}

/// Starts a run for the queued questions, and adds its proposals to `tidied`. A question that a
/// gate delays stays queued for a later run.
fn drain_questions(
    app: &App,
    queue: &'static dyn JobQueue,
    entries: Vec<Entry>,
    tidied: &mut Tidied,
) -> Result<()> {
    let request = Request {
        entries,
        ..Request::new(queue)
    };
    let summary = drain::run(app, &request, &mut |_| {});
    let index = Index::open(&app.notebook)?;
    for id in summary.results.iter().flat_map(|result| &result.notes.held) {
        if let Some(card) = index.get(id) {
            tidied
                .proposed
                .push(report::view(&app.scrubber, &index, card));
        }
    }
    tidied.run = Some(summary);
    Ok(())
}

#[derive(Default)]
struct TidyPlan {
    proposals: Vec<Proposal>,
    /// The questions for the writer, each with the path of its file.
    questions: Vec<(PathBuf, Question)>,
    groups_done: Vec<CompressGroup>,
    skipped: Vec<String>,
}

struct TidyPlanner<'a> {
    app: &'a App,
    index: &'a Index,
    /// The notes in use that are to be tidied.
    cards: Vec<&'a Card>,
    uses_writer: bool,
    plan: TidyPlan,
}

impl TidyPlanner<'_> {
    fn plan(
        app: &App,
        groups: Vec<CompressGroup>,
        options: &TidyOptions,
        uses_writer: bool,
    ) -> Result<TidyPlan> {
        let project = options.project.as_ref();
        let index = Index::open_read_only(&app.notebook)?;
        let coverage = Coverage::new(&index, project);
        let mut cards: Vec<_> = index.cards().iter().collect();
        cards.retain(|card| {
            card.standing == Standing::Live && (project.is_none() || coverage.covers(card))
        });
        cards.sort_by_key(|card| &card.file);
        let mut planner = TidyPlanner {
            app,
            index: &index,
            cards,
            uses_writer,
            plan: TidyPlan::default(),
        };
        planner.plan.skipped = report::skipped(&index);
        for group in groups {
            planner.compress(group);
        }
        planner.check_rules(&mut Checkouts::seen_from(options.folder.as_deref()))?;
        if uses_writer {
            planner.ask_to_compare()?;
        }
        let mut plan = planner.plan;
        plan.proposals
            .retain(|proposal| proposal.earlier(&index).is_none());
        Ok(plan)
    }

    fn compress(&mut self, group: CompressGroup) {
        let cards = group.cards(self.index);
        let is_in_view = |card: &&Card| self.cards.iter().any(|other| other.id == card.id);
        if !cards.iter().all(is_in_view) {
            return;
        }
        if let Err(error) = compress_queue::check(&cards) {
            return self
                .plan
                .skipped
                .push(format!("a group of the compress queue: {error}"));
        }
        let ids = group.ids.join(", ");
        self.plan.groups_done.push(group);
        if cards.len() < 2 {
            let why = format!(
                "a group of the compress queue, for good: fewer than two of {ids} are in use"
            );
            self.plan.skipped.push(why);
            return;
        }
        let notes: Vec<_> = cards.iter().map(|card| card.id.clone()).collect();
        let Some(joined) = questions::summary(&notes, None, self.index, &self.app.scrubber) else {
            return;
        };
        if joined.earlier(self.index).is_some() {
            return;
        }
        let (path, asked) = self.question(Task::Summary, &notes);
        if self.uses_writer && asked.notes == notes {
            self.add_question(path, asked);
        } else {
            self.plan.proposals.push(joined);
        }
    }

    fn check_rules(&mut self, checkouts: &mut Checkouts) -> Result<()> {
        let mut rules = Vec::new();
        for card in &self.cards {
            rules.push((*card, self.index.instruction(card, &self.app.scrubber)?));
        }
        let mut merges = duplicates::find(&rules);
        // Skip the notes of a queued group, since the user has said how to merge them.
        let groups = &self.plan.groups_done;
        let is_in_a_group = |id: &NoteId| groups.iter().any(|group| group.ids.contains(&id.0));
        merges.retain(|merge| !merge.change.targets.iter().any(is_in_a_group));
        self.plan.proposals.extend(merges);
        self.plan
            .proposals
            .extend(dead_paths::find(&self.cards, checkouts));
        Ok(())
    }

    /// Plans one question about duplicates and contradictions for each project, or several if its
    /// notes do not fit in one call.
    fn ask_to_compare(&mut self) -> Result<()> {
        let mut cards = self.cards.clone();
        cards.retain(|card| questions::may_be_sent(card, &self.app.exclusion));
        for mut left in questions::given_together(self.index, &cards)? {
            loop {
                let (path, asked) =
                    self.question(Task::Contradictions, &left[..left.len().min(MAX_COMPARED)]);
                if asked.notes.len() < 2 {
                    break;
                }
                left.retain(|id| !asked.notes.contains(id));
                self.add_question(path, asked);
            }
        }
        Ok(())
    }

    /// Builds a question about as many of `notes` as fit in one call. Returns its file's path and
    /// the question.
    fn question(&self, task: Task, notes: &[NoteId]) -> (PathBuf, Question) {
        let app = self.app;
        let mut question = Question {
            task,
            notes: notes.to_vec(),
        };
        let prompt = questions::prompt(
            &question,
            self.index,
            app.settings(),
            &app.exclusion,
            &app.scrubber,
        );
        question.notes = prompt.offered;
        (
            Questions::new(&app.state.root).path(&question, &prompt.text),
            question,
        )
    }

    fn add_question(&mut self, path: PathBuf, question: Question) {
        let is_planned = self.plan.questions.iter().any(|(other, _)| *other == path);
        if !is_planned && !Questions::new(&self.app.state.root).is_answered(&path) {
            self.plan.questions.push((path, question));
        }
    }
}
