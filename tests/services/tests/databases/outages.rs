//! Servers that are away, silent, or not who they should be.

use crate::engine::{Db, Engine};
use crate::proxy::{self, Cut};
use crate::{assert_fails, read, write};
use std::net::TcpListener;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;
use streamflow::connector::Database;
use streamflow::prelude::*;
use streamflow_services::setting;

/// Without TLS, so that a proxy can tell what passes.
fn through(db: &Db, address: &str) -> Database {
    db.engine.at(&(db.location.replace(db.address(), address) + db.engine.pick(["", "?sslmode=disable", ""])))
}

pub fn an_unreachable_server_is_named_without_its_password(engine: Engine) {
    let (db, server) = Db::alone(engine);
    let fails = |database: Database, pieces: &[&str]| {
        thread::scope(|scope| {
            scope.spawn(|| assert_fails(read(database.clone().query::<i64>("SELECT 1")), pieces));
            assert_fails(write([1], database.clone().insert("t")), pieces);
        });
    };
    let with = |password: &str| engine.at(&db.location.replace("hunter2", password)).retry_for(hours(1));
    fails(with("hunter2-wrong"), &[db.address(), "password"]);
    fails(with("x@hunter2"), &["ambiguous"]);
    fails(with("1/hunter2"), &["ambiguous"]);
    fails(engine.at(&format!("{}?password=x&hunter2=y", db.location)), &["not of the form"]);

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap().to_string();
    fails(through(&db, &address).retry_for(secs(0)), &[&address, "does not answer; gave up after 3s"]);

    let mut server = server.unwrap();
    server.kill();
    fails(db.open().retry_for(millis(200)), &[db.address(), "refused", "gave up after 200ms"]);
}

/// If it did wait, this would take an hour.
pub fn a_job_that_is_told_to_end_does_not_wait_for_the_server(engine: Engine) {
    let (db, server) = Db::alone(engine);
    let (mut server, database) = (server.unwrap(), db.open().retry_for(hours(1)));
    server.kill();
    for (how, error) in [(Shutdown::Stop, "the job was stopped"), (Shutdown::Cancel, "cancelled")] {
        let writing = pipeline! { source([1]).sink(database.clone().insert("t")) };
        let reading = pipeline! { source(database.clone().query::<i64>("SELECT 1")).collect() };
        let soon = |control: streamflow::Control| {
            thread::spawn(move || {
                thread::sleep(Duration::from_millis(100));
                control.shut_down(how);
            })
        };
        soon(writing.control());
        assert_fails(writing.run(), &[error]);
        soon(reading.control());
        assert_eq!(reading.run().ok(), (how == Shutdown::Stop).then(Vec::new));
    }
}

pub fn a_commit_whose_answer_is_lost_is_not_repeated(engine: Engine) {
    let db = Db::new(engine);
    db.create("doubted", "n BIGINT UNIQUE");
    let (address, left) = proxy::start(db.address(), Cut::AfterCommit, 3);
    let numbers = input::<i64>();
    let mut job =
        pipeline! { source(numbers).sink(through(&db, &address).insert("doubted")) }.open().unwrap();
    (0..5).for_each(|n| job.push(n).unwrap());
    job.finish().unwrap();
    db.assert_counts_to("doubted", 5);
    assert_eq!(left.load(SeqCst), 0);
}

pub fn a_query_goes_on_after_its_connection_is_cut(engine: Engine) {
    let db = Db::new(engine);
    db.create("cut_short", "n BIGINT");
    write(Vec::from_iter(0..50_000), db.open().insert("cut_short")).unwrap();
    let (address, left) = proxy::start(db.address(), Cut::AfterAnswering(200_000), 3);
    let numbers = read(through(&db, &address).query::<i64>("SELECT n FROM cut_short ORDER BY n")).unwrap();
    assert!(numbers.into_iter().eq(0..50_000));
    assert_eq!(left.load(SeqCst), 0);

    let (address, _) = proxy::start(db.address(), Cut::AfterAnswering(400_000), 1);
    let shuffled = format!("SELECT n FROM cut_short ORDER BY {}()", engine.pick(["", "random", "rand"]));
    assert_fails(read(through(&db, &address).query::<i64>(shuffled)), &["does not start with the same rows"]);
}

pub fn a_job_without_checkpoints_outlasts_a_crash_of_the_server(engine: Engine) {
    let (db, server) = Db::alone(engine);
    let mut server = server.unwrap();
    for is_bounded in [true, false] {
        db.create("outlasting", "n BIGINT");
        let (table, (sender, numbers)) =
            (db.open().retry_for(minutes(5)).insert("outlasting"), std::sync::mpsc::sync_channel(1000));
        thread::scope(|scope| {
            scope.spawn(move || match is_bounded {
                true => pipeline! { source(iter(numbers.into_iter())).sink(table) }.run().unwrap(),
                false => pipeline! { source(numbers).sink(table) }.run().unwrap(),
            });
            (0..60_000_i64).for_each(|n| sender.send(n).unwrap());
            server.kill();
            scope.spawn(move || (60_000..120_000).for_each(|n| sender.send(n).unwrap()));
            thread::sleep(Duration::from_millis(300));
            server.start();
        });
        db.assert_counts_to("outlasting", 120_000);
    }
}

/// Or the next run of a job whose machine has died would wait hours for its own progress row.
pub fn the_server_is_told_to_end_the_transaction_of_a_client_that_vanishes(engine: Engine) {
    let db = Db::new(engine);
    let limit = engine.pick(["", "current_setting('tcp_keepalives_idle')::int", "@@wait_timeout"]);
    db.create("patient", &format!("n INT, seconds INT DEFAULT ({limit})"));
    write([1], db.open().insert("patient").columns(["n"])).unwrap();
    assert_eq!(db.sql("SELECT count(*) FROM patient WHERE seconds BETWEEN 1 AND 10"), "1");
}

pub fn tls_is_verified(engine: Engine) {
    let db = Db::new(engine);
    let root = setting(engine.pick(["", "POSTGRES_CA", "MYSQL_CA"]));
    let version = |database: Database| {
        read(database.retry_for(hours(1)).query::<String>(engine.pick([
            "",
            "SELECT version FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
            "SELECT variable_value FROM information_schema.session_status WHERE variable_name = 'ssl_version'",
        ])))
    };
    let in_url = format!(
        "{}?{}={root}",
        db.location,
        engine.pick(["", "sslmode=verify-full&sslrootcert", "root_cert_path"])
    );
    for database in [db.open().root_certificate(&root), engine.at(&in_url)] {
        assert!(version(database).unwrap()[0].starts_with("TLS"));
    }
    db.create("encrypted", "n BIGINT");
    write([0], db.open().root_certificate(&root).insert("encrypted")).unwrap();
    db.assert_counts_to("encrypted", 1);

    assert_fails(version(db.open().tls()), &[db.address(), "certificate"]);
    assert_fails(
        version(engine.at(&db.location.replace("127.0.0.1", "localhost")).root_certificate(&root)),
        &["mismatch"],
    );
    assert_fails(version(db.open().root_certificate(db.folder.path().join("absent.pem"))), &["absent.pem"]);
    if engine == Engine::Postgres {
        assert_fails(version(engine.at(&format!("{}?sslmode=require", db.location))), &["certificate"]);
        let [.., user, password, host, port, name] =
            db.location.split([':', '@', '/']).collect::<Vec<_>>()[..]
        else {
            panic!("POSTGRES_URL has another form");
        };
        let words = format!(
            "host={host} port={port} user={user} password={password} dbname={name} sslmode=verify-full"
        );
        assert_fails(version(engine.at(&words)), &["certificate"]);
        assert!(version(engine.at(&format!("{words} sslrootcert='{root}'"))).unwrap()[0].starts_with("TLS"));
    }
}
