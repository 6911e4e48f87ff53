//! Writing a file on two threads, against each format's usual crate in a plain loop.
//!
//! Every run makes a new file. Ours also syncs it to the disk, which the loops do not.
#![allow(missing_docs, reason = "`criterion_group!` makes a public function")]

use criterion::{BatchSize, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use flate2::{Compression, write::GzEncoder};
use serde::Serialize;
use std::collections::HashMap;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Duration;
use streamflow::prelude::*;

const RECORDS: usize = 1_000_000;

#[derive(Serialize)]
struct Order {
    id: u64,
    customer: String,
    country: &'static str,
    cents: i64,
    weight: f64,
    paid: bool,
}

impl Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "order {} of {} in {}: {} cents", self.id, self.customer, self.country, self.cents)
    }
}

fn orders() -> Vec<Order> {
    let mut random = fastrand::Rng::with_seed(1);
    let order = |id| Order {
        id,
        customer: format!("customer-{}", random.u32(..100_000)),
        country: random.choice(["DE", "FR", "JP", "US"]).unwrap(),
        cents: random.i64(0..1_000_000),
        weight: f64::from(random.u32(..100_000)) / 100.0,
        paid: random.bool(),
    };
    (0..RECORDS as u64).map(order).collect()
}

fn ours<'a, T: Sync>(records: &'a [T], sink: impl Sink<&'a T>) {
    pipeline! { source(records).sink(sink) }.parallelism(2).run().unwrap();
}

fn buffered(path: &Path) -> BufWriter<File> {
    BufWriter::new(File::create(path).unwrap())
}

fn write_lines(records: &[impl Display], mut out: impl Write) {
    records.iter().for_each(|record| writeln!(out, "{record}").unwrap());
    out.flush().unwrap();
}

fn write_csv(records: &[Order], out: impl Write) {
    let mut out = csv::Writer::from_writer(out);
    records.iter().for_each(|record| out.serialize(record).unwrap());
    out.flush().unwrap();
}

/// The running total of each customer.
fn write_totals(records: &[Order], out: impl Write) {
    let (mut out, mut totals) = (csv::Writer::from_writer(out), HashMap::<&str, i64>::new());
    for order in records {
        let total = totals.entry(&order.customer).or_default();
        *total += order.cents;
        out.serialize((&order.customer, total)).unwrap();
    }
    out.flush().unwrap();
}

fn write_json(records: &[Order], mut out: impl Write) {
    for record in records {
        serde_json::to_writer(&mut out, record).unwrap();
        out.write_all(b"\n").unwrap();
    }
    out.flush().unwrap();
}

fn writing(criterion: &mut Criterion) {
    let orders = &orders()[..];
    let (texts, few) = (&Vec::from_iter(orders.iter().map(Order::to_string)), &orders[..RECORDS / 5]);
    let mut compare = |name: &str, records: usize, plain: &dyn Fn(&Path), streamflow: &dyn Fn(&Path)| {
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Elements(records as u64)).sampling_mode(SamplingMode::Flat);
        for (way, write) in [("loop", plain), ("streamflow", streamflow)] {
            let (folder, run) =
                (|| tempfile::tempdir().unwrap(), |it: &mut tempfile::TempDir| write(&it.path().join(name)));
            group.bench_function(way, |bencher| {
                bencher.iter_batched_ref(folder, run, BatchSize::PerIteration)
            });
        }
    };
    compare("copied.txt", RECORDS, &|to| write_lines(texts, buffered(to)), &|to| {
        ours(texts, file(to).lines())
    });
    compare("formatted.txt", RECORDS, &|to| write_lines(orders, buffered(to)), &|to| {
        ours(orders, file(to).lines())
    });
    compare("orders.jsonl", RECORDS, &|to| write_json(orders, buffered(to)), &|to| {
        ours(orders, file(to).json())
    });
    compare("orders.csv", RECORDS, &|to| write_csv(orders, File::create(to).unwrap()), &|to| {
        ours(orders, file(to).csv())
    });
    compare("totals.csv", RECORDS, &|to| write_totals(orders, File::create(to).unwrap()), &|to| {
        let job = pipeline! { source(orders).key_by(|order| &order.customer).sum(|order| order.cents).sink(file(to).csv()) };
        job.parallelism(2).run().unwrap();
    });
    let gzip = |to: &Path| GzEncoder::new(File::create(to).unwrap(), Compression::default());
    compare("orders.csv.gz", few.len(), &|to| write_csv(few, gzip(to)), &|to| ours(few, file(to).csv()));
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1));
    targets = writing
}
criterion_main!(benches);
