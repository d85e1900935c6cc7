//! Turns the lines of this machine's queue into jobs.
//!
//! One settlement takes a line out of the queue, moves its cursor and puts its job into the outbox.
//! The outbox is then resent until the hub confirms it, and the hub ignores a duplicate job.

use anyhow::Result;

use super::own_calls::OwnCall;
use super::{ended, take_back};
use crate::config::Settings;
use crate::drain::examine::{LineRead, Need, is_excluded_here};
use crate::drain::gates::hold::Hold;
use crate::drain::job::PreparedSlice;
use crate::drain::judge::Verdict;
use crate::drain::profiles::{self, Logins};
use crate::drain::run::Run;
use crate::drain::writer::{self, Writer};
use crate::drain::{Flow, Progress, reader};
use crate::hub::client::Hub;
use crate::hub::files;
use crate::hub::sync::aliases::Aliases;
use crate::ids;
use crate::notes::Notebook;
use crate::project::exclusion::Exclusion;
use crate::scrub::Scrubber;
use crate::store::State;
use crate::store::cursors::Cursors;
use crate::store::excerpt::SubmitterSettings;
use crate::store::hub::job::{JobOrigin, Submission};
use crate::store::hub::leave;
use crate::store::journal::QueueLock;
use crate::store::ledger::outcome::Outcome;
use crate::store::queue::entry::{Entry, QueueLine, Subject, Trigger};
use crate::store::queue::priority::Priority;
use crate::sys::{disk, fault, text};

/// A batch is sent once it has this many jobs, or this much dialogue.
const BATCH_JOBS: usize = 500;
const BATCH_BYTES: usize = 1 << 20;

/// Submits the queue's sessions to the hub as jobs, and settles the lines that need no call.
/// Returns the calls that only this machine can make.
pub(super) fn submit_queue(
    run: &mut Run<'_>,
    hub: &mut Hub,
    progress: &mut dyn FnMut(Progress<'_>),
) -> Flow<Vec<OwnCall>> {
    let app = run.app;
    let machine = app.scrubber.clean(&files::machine_name(&app.state.hub)?);
    send_outbox(&app.state, &app.notebook, &app.exclusion, hub)?;
    take_back::excluded_jobs(&app.state, &app.exclusion, hub)?;
    let mut agenda = run.take_queue()?;
    run.restart_debounce()?;
    let mut own_calls = Vec::new();
    while let Some((line, _)) = &agenda.pop() {
        if run.pass.has_tried(line) {
            continue;
        }
        progress(agenda.progress(line, &run.summary.results));
        let reading = run.files.examiner.read(line, &run.sessions);
        // An interrupt stops the reading early, so the slice may be partial.
        run.check_interrupt()?;
        if let Some(hold) = Hold::switched_off(&app.config, &app.state.pause) {
            return Err(hold.into());
        }
        match reading {
            LineRead::Sliced(prepared) => add_to_batch(run, line, *prepared, &machine)?,
            LineRead::Other(Need::Nothing(mut verdict)) => {
                if let Some(session) = verdict.session_to_confirm.take() {
                    ended::record(&app.state.root, &session, true)?;
                }
                run.settle_without_call(line, &verdict)?;
            }
            LineRead::Other(Need::Call(job)) => own_calls.push((line.clone(), *job)),
        }
        if is_full(&run.files.batch.submissions) {
            run.files.write_batch()?;
            send_outbox(&app.state, &app.notebook, &app.exclusion, hub)?;
        }
    }
    run.files.write_batch()?;
    send_outbox(&app.state, &app.notebook, &app.exclusion, hub)?;
    Ok(own_calls)
}

fn is_full(batch: &[Submission]) -> bool {
    let bytes: usize = batch.iter().map(|job| job.excerpt.dialogue.len()).sum();
    batch.len() >= BATCH_JOBS || bytes >= BATCH_BYTES
}

fn add_to_batch(
    run: &mut Run<'_>,
    line: &QueueLine,
    prepared: PreparedSlice,
    machine: &str,
) -> Flow {
    let app = run.app;
    let mut job = match &prepared.entry.subject {
        Subject::ReturnedJob(file) => crate::store::hub::returned_job(file)?,
        _ => submission(&app.state.cursors, &app.scrubber, &prepared, machine),
    };
    let writer = writer::for_harness(app.settings(), prepared.entry.harness_name());
    let choices = choices(
        app.settings(),
        &app.state,
        &app.scrubber,
        writer,
        &prepared.entry,
        job.excerpt.choices.as_ref(),
    )?;
    job.writer = profiles::lane_name(app.settings(), writer, choices.profile.as_deref());
    job.excerpt.choices = Some(choices);
    if job.excerpt.is_sequel || job.excerpt.speculative {
        ended::record(&app.state.root, &job.origin.session, job.excerpt.is_sequel)?;
    }
    let message = format!(
        "sent to the hub as job {}, for the writer `{}`",
        job.id, job.writer
    );
    let mut verdict = Verdict::logged(Outcome::Submitted, message);
    verdict.was_read = true;
    verdict.warnings = prepared
        .report
        .map(|report| reader::warnings(&report))
        .unwrap_or_default();
    if !prepared.advance.is_empty() {
        verdict.advance = Some(prepared.advance);
    }
    run.files.batch.submissions.push(job);
    let with_session = QueueLine {
        entry: Some(Box::new(prepared.entry)),
        ..line.clone()
    };
    run.settle_without_call(&with_session, &verdict)
}

/// Returns the review setting and the profile that the job's worker must use. `earlier` holds the
/// previous choices of a job that was taken back from a hub.
fn choices(
    settings: &Settings,
    state: &State,
    scrubber: &Scrubber,
    writer: &'static dyn Writer,
    entry: &Entry,
    earlier: Option<&SubmitterSettings>,
) -> Result<SubmitterSettings> {
    let folder = Logins::of(writer, state).and_then(|logins| {
        let chosen = logins.profile_for(entry, earlier, state, scrubber);
        let folder = chosen.unwrap_or_else(|| logins.main_folder());
        (folder != logins.default_folder()).then_some(folder)
    });
    if let Some(folder) = &folder {
        let mut submitted = state.hub.profiles.load().unwrap_or_default();
        if submitted.names.insert(folder.display().to_string()) {
            state.hub.profiles.save(&submitted)?;
        }
    }
    Ok(SubmitterSettings {
        review: settings.review,
        profile: folder.map(|folder| profiles::label(&folder, scrubber)),
    })
}

/// Builds the hub job for a slice, leaving its `writer` empty. The dialogue is already scrubbed;
/// this scrubs the project's names, the paths and the trigger.
fn submission(
    cursors: &Cursors,
    scrubber: &Scrubber,
    prepared: &PreparedSlice,
    machine: &str,
) -> Submission {
    let clean = |text: &str| scrubber.clean(text);
    let entry = &prepared.entry;
    let session = entry.session.clone().unwrap_or_default();
    let mut excerpt = prepared.excerpt.clone();
    if let Some(project) = &mut excerpt.project {
        project.id = clean(&project.id);
        project.root = clean(&project.root.to_string_lossy()).into();
        let remotes = project.remote.iter_mut().chain(&mut project.written_remote);
        for remote in remotes.chain(&mut project.former_remotes) {
            *remote = clean(remote);
        }
    }
    let mut identity = format!(
        "{session}\n{}\n{}",
        prepared.advance.cursor.offset, excerpt.dialogue
    );
    // When the user asks for a session to be sent again, the job needs a new id.
    if cursors
        .get(entry.subject.name(), &Default::default())
        .from_start
    {
        identity += &ids::new_id();
    }
    let trigger = entry
        .trigger
        .as_ref()
        .map(Trigger::to_string)
        .unwrap_or_default();
    Submission {
        id: text::digest(identity, 24),
        writer: String::new(),
        is_backfill: prepared.priority != Priority::First,
        origin: JobOrigin {
            machine: machine.to_owned(),
            session,
            transcript: clean(&entry.subject.name().to_string_lossy()),
            trigger: text::shorten(&clean(&trigger), 40),
            queued_at: entry.queued_at,
            harness: entry.harness.clone(),
            is_one_turn: prepared.priority == Priority::OneTurn,
        },
        excerpt,
    }
}

pub fn send_outbox(
    state: &State,
    notebook: &Notebook,
    exclusion: &Exclusion,
    hub: &mut Hub,
) -> Result<()> {
    // Taking the lock finishes any interrupted settlement, which would otherwise write its outbox
    // file again later.
    drop(QueueLock::take(state)?);
    for file in state.hub.unsent()? {
        fault::kill_point("hub-unsent");
        let mut jobs = Vec::new();
        for job in state.hub.read_unsent(&file)? {
            if is_excluded_here(state, exclusion, job.excerpt.project.as_ref(), &job.origin) {
                leave::queue_here(state, &job)?;
            } else {
                jobs.push(job);
            }
        }
        hub.submit(&Aliases::load(&state.root, notebook, exclusion)?.hide_in(jobs)?)?;
        fault::kill_point("hub-submitted");
        disk::remove(&file)?;
    }
    Ok(())
}
