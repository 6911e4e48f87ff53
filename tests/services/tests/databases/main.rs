//! The same tests for each database, whose own command-line client sets up tables and reads them back.
#![cfg(any(feature = "mysql", feature = "postgres", feature = "sqlite"))]
#![cfg_attr(
    not(all(feature = "mysql", feature = "postgres", feature = "sqlite")),
    allow(dead_code, reason = "some tests are for one database")
)]

mod crashes;
mod engine;
#[path = "../../../common/kills.rs"]
#[allow(dead_code, reason = "other test binaries use the rest")]
mod kills;
mod misfits;
mod outages;
mod proxy;
mod reading;
mod special;
mod writing;

use serde::Serialize;
use serde::de::DeserializeOwned;
use streamflow::Error;
use streamflow::connector::{Query, Table};
use streamflow::prelude::*;

macro_rules! tests {
    ($engine:ident: $($module:ident::$test:ident)*) => {$(
        #[test]
        fn $test() {
            crate::$module::$test(crate::engine::Engine::$engine);
        }
    )*};
}

macro_rules! for_any_database {
    ($engine:ident) => {
        tests! { $engine:
            writing::its_own_client_reads_what_is_written
            writing::results_flatten_into_columns
            writing::an_upsert_keeps_the_last_of_each_key
            writing::an_upsert_follows_a_query_that_takes_rows_back
            writing::names_and_values_stay_text
            writing::a_bounded_job_that_fails_writes_nothing
            writing::an_endless_job_publishes_as_it_goes
            writing::two_sinks_share_a_table
            writing::it_works_inside_tokio
            reading::it_reads_what_its_own_client_wrote
            reading::a_bad_row_is_named
            reading::a_query_is_streamed_and_changes_nothing
            reading::a_query_resumes_only_if_it_gives_the_same_rows
            misfits::a_value_that_does_not_fit_is_named
            misfits::a_record_that_does_not_fit_is_named
            misfits::a_refused_row_poisons_no_checkpoint
            crashes::a_killed_job_writes_each_row_once
        }
        #[cfg(feature = "kafka")]
        tests!($engine: crashes::a_killed_job_writes_each_message_of_kafka_once);
    };
}

#[cfg(any(feature = "mysql", feature = "postgres"))]
macro_rules! for_a_server {
    ($engine:ident) => {
        for_any_database!($engine);
        tests! { $engine:
            outages::an_unreachable_server_is_named_without_its_password
            outages::a_job_that_is_told_to_end_does_not_wait_for_the_server
            outages::a_commit_whose_answer_is_lost_is_not_repeated
            outages::a_query_goes_on_after_its_connection_is_cut
            outages::a_job_without_checkpoints_outlasts_a_crash_of_the_server
            outages::the_server_is_told_to_end_the_transaction_of_a_client_that_vanishes
            outages::tls_is_verified
        }
    };
}

#[cfg(feature = "sqlite")]
mod sqlite {
    for_any_database!(Sqlite);
    tests!(Sqlite: special::affinity_changes_no_value);
}

#[cfg(feature = "postgres")]
mod postgres {
    for_a_server!(Postgres);
    tests!(Postgres: special::the_types_of_postgres);
}

#[cfg(feature = "mysql")]
mod mysql {
    for_a_server!(Mysql);
    tests!(Mysql: special::the_types_and_tables_of_mysql);
}

fn write<T: Serialize + Send>(records: impl Into<Vec<T>>, table: Table) -> Result<(), Error> {
    let records = records.into();
    pipeline! { source(records).sink(table) }.run()
}

fn read<T: DeserializeOwned + Send>(query: Query<T>) -> Result<Vec<T>, Error> {
    pipeline! { source(query).collect() }.run()
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T, Error>, pieces: &[&str]) {
    let error = outcome.err().unwrap_or_else(|| panic!("no error with {pieces:?}")).to_string();
    assert!(pieces.iter().all(|piece| error.contains(piece)), "not all of {pieces:?} are in: {error}");
    assert!(!error.contains("hunter2"), "a password is in: {error}");
}
