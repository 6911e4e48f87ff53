//! Parquet on two threads, against `parquet` and `serde_arrow` in a plain loop.
//!
//! `cargo bench -p streamflow-services --features parquet-bench --bench parquet`
//!
//! The loop writes with our settings, and with its own. Both read one file into records that borrow. Ours also
//! syncs what it writes to the disk. Each figure is the median of runs that take turns.

use arrow_schema::FieldRef;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use serde::{Deserialize, Serialize};
use serde_arrow::schema::{SchemaLike, TracingOptions};
use std::fs::{self, File};
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;
use streamflow::prelude::*;

const RECORDS: usize = 2_000_000;
const RUNS: usize = 7;
const BATCH: usize = 8192;

#[derive(Serialize, Deserialize)]
struct Order<'a> {
    id: u64,
    customer: &'a str,
    country: &'a str,
    cents: i64,
    weight: Option<f64>,
    paid: bool,
}

#[derive(Deserialize)]
struct Sale<'a> {
    country: &'a str,
    cents: i64,
}

fn write_in_a_loop(orders: &[Order<'_>], path: &Path, properties: WriterProperties) {
    let fields = Vec::<FieldRef>::from_type::<Order<'_>>(TracingOptions::default()).unwrap();
    let schema = arrow_schema::Schema::new(fields.clone()).into();
    let mut writer = ArrowWriter::try_new(File::create(path).unwrap(), schema, Some(properties)).unwrap();
    for orders in orders.chunks(BATCH) {
        writer.write(&serde_arrow::to_record_batch(&fields, &orders).unwrap()).unwrap();
    }
    writer.close().unwrap();
}

/// Adds up the cents of the sales in France, as records of type `$record`, both ways.
macro_rules! compare_reading {
    ($name:literal, $path:expr, $record:ident, $columns:expr) => {{
        let ours = || {
            let job = pipeline! {
                source(file($path).parquet::<$record<'_>>())
                    .filter(|record| black_box(record).country == "FR")
                    .at_end()
                    .sum(|record| record.cents)
                    .collect()
            };
            let sums: Vec<i64> = job.parallelism(2).run().unwrap();
            sums[0]
        };
        let theirs = || {
            let builder = ParquetRecordBatchReaderBuilder::try_new(File::open($path).unwrap()).unwrap();
            let columns = ProjectionMask::roots(builder.parquet_schema(), $columns);
            let mut sum = 0;
            for batch in builder.with_projection(columns).with_batch_size(BATCH).build().unwrap() {
                let batch = batch.unwrap();
                let records: Vec<$record<'_>> = serde_arrow::from_record_batch(&batch).unwrap();
                let sales = records.iter().filter(|record| black_box(record).country == "FR");
                sum += sales.map(|record| record.cents).sum::<i64>();
            }
            sum
        };
        assert_eq!(ours(), theirs());
        compare($name, || _ = ours(), || _ = theirs(), || {});
    }};
}

fn compare(name: &str, ours: impl Fn(), theirs: impl Fn(), tidy: impl Fn()) {
    let time = |work: &dyn Fn()| {
        let start = Instant::now();
        work();
        let elapsed = start.elapsed().as_secs_f64();
        tidy();
        elapsed
    };
    let times: (Vec<_>, Vec<_>) = (0..RUNS).map(|_| (time(&ours), time(&theirs))).unzip();
    let [ours, theirs] = [times.0, times.1].map(|mut times| {
        times.sort_by(f64::total_cmp);
        RECORDS as f64 / times[RUNS / 2] / 1e6
    });
    println!("{name:<24} {ours:6.1} M rows/s, the loop {theirs:6.1} M rows/s: {:.2} times", ours / theirs);
}

fn main() {
    let mut random = fastrand::Rng::with_seed(1);
    let customers: Vec<_> = (0..100_000).map(|index| format!("customer-{index}")).collect();
    let order = |id| Order {
        id,
        customer: &customers[random.usize(..customers.len())],
        country: random.choice(["DE", "FR", "JP", "US"]).unwrap(),
        cents: random.i64(0..1_000_000),
        weight: (random.u8(..10) > 0).then(|| f64::from(random.u32(..100_000)) / 100.0),
        paid: random.bool(),
    };
    let orders: Vec<_> = (0..RECORDS as u64).map(order).collect();
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("orders.parquet");

    let usual = || WriterProperties::builder().set_compression(Compression::SNAPPY);
    let as_ours = usual()
        .set_max_row_group_row_count(Some(128 << 10))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_dictionary_page_size_limit(256 << 10);
    let write = || pipeline! { source(&orders).sink(file(path).parquet()) }.parallelism(2).run().unwrap();
    let tidy = || fs::remove_file(path).unwrap();
    for (name, properties) in [("write", as_ours.build()), ("write, loop's defaults", usual().build())] {
        compare(name, write, || write_in_a_loop(&orders, path, properties.clone()), tidy);
    }

    write_in_a_loop(&orders, path, usual().build());
    compare_reading!("read 6 columns", path, Order, 0..6);
    compare_reading!("read 2 of 6 columns", path, Sale, [2, 3]);
}
