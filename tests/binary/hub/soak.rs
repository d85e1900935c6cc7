//! Workers are killed or vanish, the database crashes, and connections are cut in mid-transaction.
//! `HUB_SOAK_FAULTS` and `SOAK_SEED` change the run.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::relay::{Mishap, Relay};
use super::*;
use crate::support::invariants::rule;

/// It notes each call in a file that outlives its machine, and takes long enough to be caught at it.
const WRITER: &str = r#"
    lesson=$(grep -o 'lesson-[0-9]*\.$' | tail -n 1); lesson=${lesson%.}
    echo "$lesson" >> "$ALL_CALLS"
    sleep 0.05
    sed "s/LESSON/$lesson/g" "$FAKE/stdout"
"#;

/// Has the database itself write down what it is asked to do, in the order of the commits.
const WITNESS: &str = "
    create table history (number bigserial, event text, session text);
    create function witness() returns trigger language plpgsql as $$
    begin
        if new.call is distinct from old.call and new.call is not null and new.answer is null then
            insert into public.history (event, session) values ('reserved', new.origin ->> 'session');
        elsif new.answer is not null and old.answer is null then
            insert into public.history (event, session) values ('saved', new.origin ->> 'session');
        end if;
        return new;
    end $$;
    create trigger witness after update on reflect_drain.jobs for each row execute function witness()";

/// How an encrypted request begins. Any of those may be cut, since it cannot be read.
const TLS_RECORD: &str = "\x17\x03";

struct Soak {
    postgres: Postgres,
    relay: Relay,
    /// It has the URL without the relay, and the file of all calls.
    operator: World,
    submitter: World,
    workers: Vec<World>,
    broken: &'static str,
    random: fastrand::Rng,
    sessions: usize,
    cap: usize,
    faults: BTreeMap<&'static str, u64>,
    cuts: Arc<AtomicU64>,
    violations: Vec<String>,
}

impl Soak {
    fn start(seed: u64, broken: &'static str) -> Self {
        let postgres = hub();
        postgres.ask(WITNESS);
        let relay = Relay::to(&postgres);
        let operator = runner(&postgres);
        write(operator.fake_file("all-calls"), "");
        operator.run(&[
            "hub",
            "budget",
            "--daily-usd",
            "off",
            "--calls-per-hour",
            "off",
        ]);
        let mut submitter = runner(&postgres);
        submitter.tune("HUB_URL", relay.url(&postgres.url("ann")));
        let mut soak = Self {
            postgres,
            relay,
            operator,
            submitter,
            workers: Vec::new(),
            broken,
            random: fastrand::Rng::with_seed(seed),
            sessions: 0,
            cap: 0,
            faults: BTreeMap::new(),
            cuts: Arc::default(),
            violations: Vec::new(),
        };
        soak.workers = (0..3).map(|_| soak.new_worker()).collect();
        soak
    }

    fn new_worker(&self) -> World {
        let mut worker = machine();
        worker.tune("HUB_URL", self.relay.url(&self.postgres.url("ann")));
        worker
            .tune("MAX", 1000)
            .tune("MAX_RETRIES", 1000)
            .set("FAULT_BREAK", self.broken);
        worker.set(
            "ALL_CALLS",
            self.operator.fake_file("all-calls").to_str().unwrap(),
        );
        worker.answers(&[create(&rule("LESSON"))]);
        worker.writer(WRITER);
        worker
    }

    fn calls(&self) -> usize {
        read(self.operator.fake_file("all-calls")).lines().count()
    }

    fn fault_count(&self) -> u64 {
        self.faults.values().sum::<u64>() + self.cuts.load(SeqCst)
    }

    fn set_cap(&mut self, cap: usize) {
        self.cap = cap;
        self.postgres.ask(&format!(
            "select reflect_hub.set_budget('{{\"daily_max\": {cap}}}', null)"
        ));
    }

    /// Cuts some transactions: at their commit, before or after the server has it, or half way.
    fn cut_at_random(&mut self) {
        let (mut random, cuts) = (self.random.fork(), self.cuts.clone());
        self.relay.apply(move |request| {
            let is_mid_transaction = [
                "commit\0",
                "reflect_hub.reserve",
                "reflect_hub.settle",
                "reflect_hub.report",
                "reflect_hub.put_notes",
                "reflect_hub.submit",
            ]
            .iter()
            .any(|words| request.contains(words));
            let is_cut = if request.starts_with(TLS_RECORD) {
                random.u8(..150) == 0
            } else {
                is_mid_transaction && !request.contains("begin") && random.u8(..20) == 0
            };
            cuts.fetch_add(is_cut.into(), SeqCst);
            is_cut.then(|| {
                if random.bool() {
                    Mishap::Lose
                } else {
                    Mishap::LoseReply
                }
            })
        });
    }

    fn round(&mut self) {
        for _ in 0..3 {
            let session = format!("lesson-{}", self.sessions);
            self.submitter.queue_saying(&session, &rule(&session));
            self.sessions += 1;
        }
        // The cap grows about as fast as the work, so it often binds.
        let more = self.random.usize(1..=4);
        self.set_cap(self.cap + more);
        let calls_before = self.calls();
        let machines = self.workers.iter().chain([&self.submitter]);
        let mut runs: Vec<_> = machines.map(|world| world.start(&[])).collect();
        wait_until("a call is made", || {
            self.calls() > calls_before || runs.iter_mut().all(Owned::has_ended)
        });

        let mut vanished = None;
        for _ in 0..self.random.usize(1..4) {
            std::thread::sleep(Duration::from_millis(self.random.u64(..100)));
            let victim = self.random.usize(..runs.len());
            if runs[victim].has_ended() {
                continue;
            }
            let fault = match self.random.u8(..10) {
                0 | 1 => {
                    self.postgres.crash();
                    self.postgres.resume();
                    "crashes of the database"
                }
                2 | 3 => {
                    end_leases(&self.postgres);
                    "leases ended early"
                }
                kind => {
                    runs[victim].0.kill().unwrap();
                    if kind == 4 && victim < self.workers.len() {
                        vanished = Some(victim);
                    }
                    "kills"
                }
            };
            *self.faults.entry(fault).or_default() += 1;
        }
        wait_until("the runs end", || runs.iter_mut().all(Owned::has_ended));
        if let Some(victim) = vanished {
            self.workers[victim] = self.new_worker();
        }
        if self.calls() > self.cap {
            self.violations.push(format!(
                "{} calls against a cap of {}",
                self.calls(),
                self.cap
            ));
        }
    }

    /// With no more faults and no cap, everything must get done.
    fn finish(&mut self) {
        self.relay.mend();
        self.set_cap(1_000_000);
        for _ in 0..2 {
            for world in [&self.submitter].into_iter().chain(&self.workers) {
                wait_until("a run has had the lock", || {
                    world.json(&["run"])["stopped"]["cause"] != "locked"
                });
            }
            end_leases(&self.postgres);
        }
        self.workers[0].drain();
        self.operator.drain();
    }

    fn check(&mut self) {
        let rows = self.operator.rows();
        let history = self
            .postgres
            .ask("select event || ' ' || session from history order by number");
        let notes = rules(&self.operator, &["--all"]);
        let rules_in_use = rules(&self.operator, &[]);
        for number in 0..self.sessions {
            let session = format!("lesson-{number}");
            let settled = rows
                .iter()
                .filter(|row| row["session_id"] == session && row["outcome"] == "ok")
                .count();
            let copies = notes.iter().filter(|note| **note == rule(&session)).count();
            let in_use = rules_in_use
                .iter()
                .filter(|note| **note == rule(&session))
                .count();
            if (settled, in_use) != (1, 1) || copies > 1 {
                self.violations.push(format!("{session} is settled {settled} times, and has {copies} notes with {in_use} in use"));
            }
            let mut after_saving = history
                .lines()
                .skip_while(|line| *line != format!("saved {session}"));
            if after_saving.next().is_none()
                || after_saving.any(|line| line == format!("reserved {session}"))
            {
                self.violations.push(format!(
                    "the answer for {session} was never saved, or was bought again"
                ));
            }
        }
        let (calls, counted) = (self.calls(), counted_calls(&self.postgres));
        let cut_off = rows
            .iter()
            .filter(|row| row["outcome"] == "fail_interrupted")
            .count();
        // Only a call that was cut off may have been charged without being made.
        if counted < calls || counted > calls + cut_off || counted != self.operator.charged() {
            self.violations.push(format!(
                "{calls} calls, {cut_off} cut off, {counted} counted, {} in rows",
                self.operator.charged()
            ));
        }
        let left = self.postgres.ask(
            "select (select count(*) from reflect_drain.jobs) + (select count(*) from reflect_drain.ledger where body is null)",
        );
        if left != "0" || !messages(&self.postgres).is_empty() {
            self.violations
                .push(format!("{left} jobs, messages and reservations are left"));
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_invariant_is_violated() {
    let (faults, seed) = (
        number_from("HUB_SOAK_FAULTS", 40),
        number_from("SOAK_SEED", 1),
    );
    let mut soak = Soak::start(seed, "");
    soak.cut_at_random();
    // Until each kind of fault has come up too.
    while soak.fault_count() < faults || soak.faults.len() < 3 {
        soak.round();
    }
    soak.finish();
    soak.check();
    assert_eq!(soak.violations, NOTHING, "seed {seed}");
    println!(
        "{:?} and {:?} cut connections; {} jobs, {} calls",
        soak.faults,
        soak.cuts,
        soak.sessions,
        soak.calls()
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_checker_fails_when_a_claim_reserves_nothing() {
    let mut soak = Soak::start(1, "reservation");
    for _ in 0..40 {
        soak.round();
        if !soak.violations.is_empty() {
            return assert_has(&soak.violations[0], &["calls against a cap of"]);
        }
    }
    panic!("no cap was seen to be passed");
}
