//! A child process is killed at random moments, and so is the server. The tables end up as if neither had been.

use crate::engine::{Db, Engine};
use crate::kills::{Killer, child_threads};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use std::{env, thread};
use streamflow::prelude::*;
use streamflow_services::Server;

const RECORDS: i64 = 6000;
const KEYS: i64 = 50;

/// Rows are long, so that some checkpoints hold their output and others need a file for it.
fn child(engine: Engine, threads: usize, numbers: impl Source<Record = i64>) {
    let database = engine.at(&env::var("DATABASE").unwrap()).retry_for(minutes(5));
    let job = pipeline! {
        let numbers = source(numbers).inspect(|n| {
            if n % 10 == 0 {
                thread::sleep(Duration::from_millis(1));
            }
        });
        numbers.map(|n| (n, "x".repeat(if n / 200 % 5 == 0 { 5000 } else { 1 }))).sink(database.clone().insert("crashed_rows"));
        numbers.key_by(|n| n % KEYS).count().sink(database.upsert("crashed_counts", ["k"]))
    };
    job.parallelism(threads).batch_size(2).checkpoint("checkpoints", millis(10)).run().unwrap();
}

/// Runs the current test as a child until that has written all numbers below `RECORDS`, again and again.
fn survive(db: &Db, mut server: Option<Server>, (name, input): (&str, &str)) {
    let (mut killer, mut restarts) = (Killer::seeded(), 0);
    while !killer.has_done_enough() || server.is_some() && restarts < 2 {
        db.create("crashed_rows", "n BIGINT, padding TEXT");
        db.create("crashed_counts", "k INT PRIMARY KEY, total BIGINT");
        let (folder, is_over, seed) =
            (tempfile::tempdir().unwrap(), AtomicBool::new(false), killer.random.u64(..));
        thread::scope(|scope| {
            let test = thread::Builder::new().name(thread::current().name().unwrap().to_owned());
            let lives = test.spawn_scoped(scope, || {
                let set_up = |command: &mut Command| {
                    command.current_dir(&folder).env("DATABASE", &db.location).env(name, input);
                };
                killer.run_to_the_end(Duration::from_millis(200), set_up, || {});
                is_over.store(true, SeqCst);
            });
            let (lives, mut random) = (lives.unwrap(), fastrand::Rng::with_seed(seed));
            for _ in 0..3 {
                thread::sleep(Duration::from_millis(random.u64(300..1200)));
                let Some(server) = server.as_mut().filter(|_| !is_over.load(SeqCst)) else { break };
                server.kill();
                server.start();
                restarts += 1;
            }
            lives.join().unwrap();
        });
        db.assert_counts_to("crashed_rows", RECORDS);
        let each = RECORDS / KEYS;
        assert_eq!(
            db.sql("SELECT count(*), min(total), max(total) FROM crashed_counts"),
            format!("{KEYS}|{each}|{each}")
        );
    }
    println!("{} kills, {restarts} restarts of the server", killer.kills);
}

pub fn a_killed_job_writes_each_row_once(engine: Engine) {
    if let Some(threads) = child_threads() {
        return child(engine, threads, file(env::var("INPUT").unwrap()).json::<i64>());
    }
    let (db, server) = Db::alone(engine);
    let input = db.folder.path().join("input.jsonl");
    pipeline! { source(0..RECORDS).sink(file(&input).json()) }.run().unwrap();
    survive(&db, server, ("INPUT", input.to_str().unwrap()));
}

#[cfg(feature = "kafka")]
pub fn a_killed_job_writes_each_message_of_kafka_once(engine: Engine) {
    if let Some(threads) = child_threads() {
        return child(
            engine,
            threads,
            kafka(env::var("BROKERS").unwrap(), "numbers").end_at_latest().json::<i64>(),
        );
    }
    let (db, server) = Db::alone(engine);
    let mock = streamflow_services::kafka::Mock::with_topics(&[("numbers", 3)]);
    mock.fill("numbers", (0..RECORDS).map(|n| (n as i32 % 3, n.to_string())));
    survive(&db, server, ("BROKERS", &mock.brokers));
}
