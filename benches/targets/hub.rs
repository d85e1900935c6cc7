//! The hub on a real PostgreSQL server with its default settings, so every commit is synced.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::inputs;
use crate::measure::{Home, Report, Target, Usage, compare, once, reap};
use crate::postgres::{PASSWORD, Postgres};

const JOBS: usize = 10_000;
const WORKERS: usize = 32;
const MEMBERS: usize = 1000;
const IDLE_RUNS: u32 = 200;

/// About one answer in ten has a note.
const WRITER: &str = r#"#!/bin/sh
note='{\"action\":\"CREATE\",\"learning\":{\"title\":\"Rule '$$'\"}}'
[ $(($$ / 7 % 10)) = 0 ] || note=
echo '{"type":"result","is_error":false,"num_turns":1,"result":"{\"actions\":['"$note"']}"}'
"#;

const BARE: &str = "
select pgmq.send('bare', '\"a job\"');
select coalesce(max(msg_id), 0) as msg_id from pgmq.read('bare', 300, 1) \\gset
select pgmq.delete('bare', :msg_id::bigint);";

/// Submits `count` jobs, each with a slice of 4 kB.
fn submit(count: usize) -> String {
    format!(
        "select reflect_hub.submit(jsonb_agg(jsonb_build_object('id', gen_random_uuid(), 'writer', 'extract', \
         'is_backfill', false, 'origin', jsonb_build_object('machine', 'a', 'transcript', gen_random_uuid()), 'excerpt', excerpt))) \
         from generate_series(1, {count}), sample;"
    )
}

/// What a worker asks of the hub for one job, in its three transactions.
const WORK: &str = "
begin;
select reflect_hub.claim('extract', false, '{}', 300) ->> 'id' as job \\gset
select reflect_hub.reserve(:job, '{}', jsonb_build_object('id', :job::text, 'at', now(), 'calls', 1, 'tokens', 2000, 'usd', 0.01), 300);
commit;
begin;
select reflect_hub.report(:job, :job, '{}', repeat('a', 300), 300);
commit;
begin;
select reflect_hub.settle(jsonb_build_object('job', :job::text, 'call', :job::text, 'was_charged', false, 'effect', 'remove', 'keeps_answer', false, 'tries', '{}'::jsonb, 'booking', jsonb_build_object('id', :job::text, 'at', now(), 'calls', 1, 'tokens', 2000, 'usd', 0.01, 'is_success', true, 'body', repeat('b', 700))));
commit;";

pub fn hub(home: &Home, scale: usize, report: &mut Report) -> Result<()> {
    if scale > 1 {
        return Ok(());
    }
    let mut postgres = Postgres::start("");
    for command in ["init", "join"] {
        once(&mut home.command(&["hub", command, &postgres.url("ann")]))?;
    }
    once(&mut home.command(&[
        "hub",
        "budget",
        "--daily-max",
        "9999999",
        "--daily-usd",
        "9999999",
        "--calls-per-hour",
        "off",
    ]))?;
    postgres.ask(
        "select pgmq.create('bare');
         create table sample as select string_agg(md5(n::text), ' ') as excerpt from generate_series(1, 120) n",
    );
    real_workers(home, &mut postgres, report)?;
    passing_over(home, &postgres, report)?;
    requests_alone(&postgres, report)?;
    claims_when_large(&postgres, report)?;
    many_members(&postgres, report)?;
    syncs(home, &mut postgres, report)?;
    growth(home, &postgres, report)
}

/// Runs a script `runs` times in all. Returns the time that this took, and pgbench's report.
fn pgbench(
    postgres: &Postgres,
    script: &str,
    clients: usize,
    runs: usize,
) -> Result<(Usage, String)> {
    fs::write(postgres.path("script.sql"), script)?;
    let mut pgbench = postgres.client("pgbench", "ann", "hub");
    // A machine names no statement, so that any pooler works.
    let protocol = if script == BARE {
        "prepared"
    } else {
        "extended"
    };
    pgbench.args(["-n", "-r", "-M", protocol, "-f", "script.sql"]);
    pgbench.args([
        "-c",
        &clients.to_string(),
        "-t",
        &runs.div_ceil(clients).to_string(),
    ]);
    let began = Instant::now();
    let output = pgbench.output()?;
    ensure!(output.status.success(), "{output:?}");
    Ok((
        Usage::of_seconds(began.elapsed().as_secs_f64()),
        String::from_utf8(output.stdout)?,
    ))
}

/// Both are for all the jobs, and are shown for one.
fn against_bare(report: &mut Report, name: &str, ours: Usage, bare: Usage) {
    let [ours, bare] = [ours, bare].map(|all| Usage::of_seconds(all.seconds / JOBS as f64));
    report.row(
        name,
        ours,
        "a bare pgmq message",
        bare,
        Target::AtMost(8.0),
        None,
    );
}

/// Restarts the server, and returns the CPU time of all its processes since its last start.
fn servers_cpu(postgres: &mut Postgres) -> Result<Usage> {
    let pid = postgres
        .signal(Signal::SIGINT)
        .context("it is not running")?
        .id();
    let (_, usage) = reap(pid.cast_signed(), Instant::now());
    postgres.resume();
    Ok(usage.as_cpu())
}

/// The real binary submits the jobs, and its workers settle them.
fn real_workers(home: &Home, postgres: &mut Postgres, report: &mut Report) -> Result<()> {
    fs::write(home.path("claude"), WRITER)?;
    fs::create_dir(home.path("sessions"))?;
    let files: Vec<_> = (0..JOBS)
        .map(|number| home.path(&format!("sessions/{number}.jsonl")))
        .collect();
    for (number, file) in files.iter().enumerate() {
        let said = Vec::from_iter((0..200).map(|_| format!("{:x}", fastrand::u32(..)))).join(" ");
        let record = json!({"type": "user", "sessionId": number.to_string(), "message": {"role": "user", "content": said}});
        fs::write(file, format!("{record}\n"))?;
    }
    inputs::queue(&home.queue(), files)?;

    servers_cpu(postgres)?;
    pgbench(postgres, BARE, WORKERS, JOBS)?;
    let bare = servers_cpu(postgres)?;

    let submitting = once(home.command(&[]).env("REFLECT_DRAIN_HUB_WORK", "0"))?;
    let began = Instant::now();
    let mut work = home.command(&["hub", "work", "--jobs", &WORKERS.to_string()]);
    let pid = work.stdout(Stdio::null()).spawn()?.id().cast_signed();
    while home.expect("ok", JOBS).is_err() && began.elapsed() < Duration::from_secs(1800) {
        std::thread::sleep(Duration::from_secs(1));
    }
    kill(Pid::from_raw(pid), Signal::SIGTERM)?;
    let (_, working) = reap(pid, began);
    home.expect("ok", JOBS)?;
    let ours = servers_cpu(postgres)?;
    ensure!(
        postgres.ask("select sum(calls) from reflect_drain.days") == JOBS.to_string(),
        "a call is not counted once"
    );

    let name = format!("Hub: the server's CPU for one job, with {WORKERS} workers");
    against_bare(report, &name, ours, bare);
    let notes = postgres.ask("select count(*) from reflect_drain.notes");
    report.fact(format!(
        "hub: {JOBS} jobs were submitted in {:.0} s and settled in {:.0} s, with {notes} notes; the workers' peak was {:.0} MB",
        submitting.seconds, working.seconds, working.peak_mb
    ));
    let size = "select (pg_total_relation_size('reflect_drain.ledger') + pg_total_relation_size('reflect_drain.finished')) / count(*) from reflect_drain.finished";
    report.fact(format!(
        "hub: a settled job keeps {} bytes",
        postgres.ask(size)
    ));
    Ok(())
}

/// A worker whose machine excludes the project of every job.
fn passing_over(home: &Home, postgres: &Postgres, report: &mut Report) -> Result<()> {
    let excerpt = json!({"dialogue": "", "project": {"id": "shop", "root": "/srv/shop"}, "speculative": false,
        "is_sequel": false, "prompt_cap": 9000, "shown": {}});
    let run = |jobs: usize| {
        postgres
            .ask(&submit(jobs).replace("'excerpt', excerpt", &format!("'excerpt', '{excerpt}'")));
        let usage = once(home.command(&[]).env("REFLECT_DRAIN_EXCLUDE", "shop"))?;
        let left = postgres.ask("select count(reflect_hub.withdraw(id)) from reflect_drain.jobs where message is not null");
        ensure!(
            left == jobs.to_string(),
            "only {left} jobs were passed over"
        );
        Ok(usage)
    };
    let (many, few) = compare(3, || run(2000), || run(200))?;
    report.row(
        "Hub: passing over 2,000 jobs",
        many,
        "a tenth as many",
        few,
        Target::AtMost(12.0),
        None,
    );
    Ok(())
}

/// The same requests with no writer in between, so that waiting for locks and for the disk counts.
fn requests_alone(postgres: &Postgres, report: &mut Report) -> Result<()> {
    let script = submit(1) + WORK;
    for clients in [WORKERS, 1] {
        let (bare, _) = pgbench(postgres, BARE, clients, JOBS)?;
        let (ours, _) = pgbench(postgres, &script, clients, JOBS)?;
        let name = format!("Hub: one job's requests, from {clients} at once");
        against_bare(report, &name, ours, bare);
    }
    Ok(())
}

/// The mean time of the claim's transaction, over 1,000 jobs.
fn claim_time(postgres: &Postgres) -> Result<Usage> {
    postgres.ask("vacuum analyze");
    let (_, said) = pgbench(postgres, WORK, 1, 1000)?;
    let statements = said
        .lines()
        .skip_while(|line| !line.contains("statement latencies"));
    let mut milliseconds = 0.0;
    for line in statements.skip(1).take(4) {
        milliseconds += line
            .split_whitespace()
            .next()
            .unwrap_or_default()
            .parse::<f64>()?;
    }
    Ok(Usage::of_seconds(milliseconds / 1000.0))
}

fn claims_when_large(postgres: &Postgres, report: &mut Report) -> Result<()> {
    postgres.ask(&submit(1000));
    let small = claim_time(postgres)?;
    postgres.ask(
        "insert into reflect_drain.finished select 1, md5(n::text) from generate_series(1, 1000000) n;
         insert into reflect_drain.ledger
         select 1, md5(n::text), -n, now() - n * interval '30 seconds', 1, 2000, 0.01, true, repeat('b', 700)
         from generate_series(1, 1000000) n;
         insert into reflect_drain.days
         select 1, current_date - n, 2880, 2880, 0, 5760000, 28.8 from generate_series(1, 347) n on conflict do nothing",
    );
    for _ in 0..101 {
        postgres.ask(&submit(1000));
    }
    let large = claim_time(postgres)?;
    let name = "Hub: claiming a job, with 100,000 waiting and 1,000,000 settled";
    report.row(
        name,
        large,
        "1,000 waiting and 30,000 settled",
        small,
        Target::AtMost(2.0),
        None,
    );
    Ok(())
}

/// Each member gets one queue.
fn many_members(postgres: &Postgres, report: &mut Report) -> Result<()> {
    let size = || {
        postgres
            .ask("select pg_database_size('hub')")
            .parse::<usize>()
    };
    let (before, began) = (size()?, Instant::now());
    for first in (0..MEMBERS).step_by(100) {
        postgres.ask(&format!(
            "with new as (insert into reflect_drain.members (role) select 'm' || {first} + n from generate_series(1, 100) n returning id)
             select count(reflect_drain.send(reflect_drain.lane_for(id, 'extract', false), 'a job')) from new"
        ));
    }
    let milliseconds = began.elapsed().as_millis() as usize / MEMBERS;
    report.fact(format!(
        "hub: a member's queue takes {} kB, and {milliseconds} ms to make",
        (size()? - before) / MEMBERS / 1000
    ));
    Ok(())
}

/// Two machines of a new member. The first joins with `count` notes, and then the second.
struct Pair {
    first: Home,
    second: Home,
    sending: Usage,
    receiving: Usage,
}

impl Pair {
    fn join(owner: &Home, postgres: &Postgres, count: usize) -> Result<Self> {
        let role = format!("member{}", fastrand::u32(..));
        let create = format!("create role {role} login password '{PASSWORD}'");
        once(postgres.psql("admin", "hub").args(["-c", &create]))?;
        once(&mut owner.command(&["hub", "grant", &postgres.url("ann"), &role]))?;
        let (first, second) = (Home::new(&owner.binary)?, Home::new(&owner.binary)?);
        inputs::notes(&first.path(".learnings/documents"), count)?;
        let join = ["hub", "join", &postgres.url(&role)];
        Ok(Self {
            sending: once(&mut first.command(&join))?,
            receiving: once(&mut second.command(&join))?,
            first,
            second,
        })
    }

    /// Deletes a tenth of the first machine's notes, and times the second machine's next run.
    fn receive_deletions(&self) -> Result<Usage> {
        let notes_in = |home: &Home| -> Result<Vec<_>> {
            let mut files = Vec::new();
            for file in fs::read_dir(home.path(".learnings/documents"))? {
                files.extend(
                    Some(file?.path()).filter(|it| it.extension().is_some_and(|end| end == "md")),
                );
            }
            Ok(files)
        };
        let notes = notes_in(&self.first)?;
        for note in notes.iter().step_by(10) {
            fs::remove_file(note)?;
        }
        once(&mut self.first.command(&["run", "--strict"]))?;
        let receiving = once(&mut self.second.command(&["run", "--strict"]))?;
        ensure!(
            notes_in(&self.second)?.len() * 10 == notes.len() * 9,
            "a deletion has not arrived"
        );
        Ok(receiving)
    }
}

/// Each of three steps against a tenth of it, by the median of three tries.
fn growth(owner: &Home, postgres: &Postgres, report: &mut Report) -> Result<()> {
    let mut times: [[Vec<Usage>; 3]; 2] = Default::default();
    for _ in 0..3 {
        for (times, count) in times.iter_mut().zip([JOBS, JOBS / 10]) {
            let pair = Pair::join(owner, postgres, count)?;
            for (times, time) in
                times
                    .iter_mut()
                    .zip([pair.sending, pair.receiving, pair.receive_deletions()?])
            {
                times.push(time);
            }
        }
    }
    let median = |mut times: Vec<Usage>| {
        times.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
        times.swap_remove(1)
    };
    let [large, small] = times.map(|steps| steps.map(median));
    let names = [
        ("Hub: joining, and sending 10,000 notes", "1,000 notes"),
        ("Hub: joining, and receiving 10,000 notes", "1,000 notes"),
        (
            "Hub: receiving 1,000 deletions among 10,000 notes",
            "100 among 1,000",
        ),
    ];
    for ((name, baseline), (large, small)) in names.into_iter().zip(large.into_iter().zip(small)) {
        report.row(name, large, baseline, small, Target::AtMost(12.0), None);
    }
    Ok(())
}

/// As another member, who has 10,000 notes and no job.
fn syncs(owner: &Home, postgres: &mut Postgres, report: &mut Report) -> Result<()> {
    let size = || {
        postgres
            .ask("select pg_total_relation_size('reflect_drain.notes')")
            .parse::<usize>()
    };
    let before = size()?;
    let second = Pair::join(owner, postgres, JOBS)?.second;
    report.fact(format!(
        "hub: a note keeps {} bytes",
        (size()? - before) / JOBS
    ));

    let documents = second.path(".learnings/documents");
    let mut grep = std::process::Command::new("grep");
    grep.args(["-rc", "e"]).arg(&documents);
    let (ours, grep) = compare(
        7,
        || once(&mut second.command(&["run", "--strict"])),
        || once(&mut grep),
    )?;
    report.row(
        "Hub: a run with nothing new, 10,000 notes",
        ours,
        "`grep -rc`",
        grep,
        Target::None,
        None,
    );

    servers_cpu(postgres)?;
    for _ in 0..IDLE_RUNS {
        once(&mut second.command(&["run", "--strict"]))?;
    }
    report.fact(format!(
        "hub: a run with nothing new takes {:.0} ms of the server's CPU",
        servers_cpu(postgres)?.seconds * 1000.0 / f64::from(IDLE_RUNS)
    ));

    #[cfg(target_os = "linux")]
    {
        use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
        let watcher = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?;
        watcher.add_watch(&documents, AddWatchFlags::IN_OPEN)?;
        once(&mut second.command(&["run", "--strict"]))?;
        ensure!(
            watcher
                .read_events()?
                .iter()
                .all(|event| event.name.is_none()),
            "a sync with nothing new opened a note"
        );
        report.fact("hub: such a run opened no note".into());
    }
    Ok(())
}
