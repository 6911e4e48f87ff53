//! Reading a file on two threads, against each format's usual crate in a plain loop.
//!
//! The loops reuse their buffers and borrow their text, as ours does. Both sides must give the same sum.
#![allow(missing_docs, reason = "`criterion_group!` makes a public function")]

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::time::Duration;
use streamflow::prelude::*;

const RECORDS: u64 = 1_000_000;

#[derive(Serialize, Deserialize)]
struct Order<'a> {
    id: u64,
    customer: &'a str,
    country: &'a str,
    cents: u64,
    weight: Option<f64>,
    paid: bool,
}

impl Order<'_> {
    fn digest(&self) -> u64 {
        let text = (self.customer.len() + self.country.len()) as u64;
        self.id + text + self.cents + self.weight.unwrap_or(0.0) as u64 + u64::from(self.paid)
    }
}

fn for_each_order(mut write: impl FnMut(Order<'_>)) {
    let mut random = fastrand::Rng::with_seed(1);
    for id in 0..RECORDS {
        write(Order {
            id,
            customer: &format!("customer-{}", random.u32(..100_000)),
            country: random.choice(["DE", "FR", "JP", "US"]).unwrap(),
            cents: random.u64(..1_000_000),
            weight: (random.u8(..10) > 0).then(|| f64::from(random.u32(..100_000)) / 100.0),
            paid: random.bool(),
        });
    }
}

fn write_csv(path: &Path, quoting: csv::QuoteStyle) {
    let mut out = csv::WriterBuilder::new().quote_style(quoting).from_path(path).unwrap();
    for_each_order(|order| out.serialize(order).unwrap());
}

fn write_json(path: &Path, [start, between, end]: [&str; 3]) {
    let mut out = BufWriter::new(File::create(path).unwrap());
    for_each_order(|order| {
        out.write_all(if order.id == 0 { start } else { between }.as_bytes()).unwrap();
        serde_json::to_writer(&mut out, &order).unwrap();
    });
    out.write_all(end.as_bytes()).unwrap();
}

fn line_loop(path: &Path, digest: impl Fn(&str) -> u64) -> u64 {
    let (mut input, mut line, mut sum) =
        (BufReader::with_capacity(64 << 10, File::open(path).unwrap()), String::new(), 0);
    while input.read_line(&mut line).unwrap() > 0 {
        sum += digest(line.strip_suffix('\n').unwrap_or(&line));
        line.clear();
    }
    sum
}

fn csv_loop(path: &Path) -> u64 {
    let mut input = csv::ReaderBuilder::new().buffer_capacity(64 << 10).from_path(path).unwrap();
    let (header, mut row, mut sum) = (input.headers().unwrap().clone(), csv::StringRecord::new(), 0);
    while input.read_record(&mut row).unwrap() {
        sum += row.deserialize::<Order<'_>>(Some(&header)).unwrap().digest();
    }
    sum
}

fn array_loop(path: &Path) -> u64 {
    let text = fs::read_to_string(path).unwrap();
    serde_json::from_str::<Vec<Order<'_>>>(&text).unwrap().iter().map(Order::digest).sum()
}

fn our_lines(path: &Path) -> u64 {
    let job = pipeline! { source(file(path).lines()).at_end().sum(|line| line.len() as u64).collect() };
    job.parallelism(2).run().unwrap()[0]
}

fn our_csv(path: &Path) -> u64 {
    let job =
        pipeline! { source(file(path).csv::<Order<'_>>()).at_end().sum(|order| order.digest()).collect() };
    job.parallelism(2).run().unwrap()[0]
}

fn our_json(path: &Path) -> u64 {
    let job =
        pipeline! { source(file(path).json::<Order<'_>>()).at_end().sum(|order| order.digest()).collect() };
    job.parallelism(2).run().unwrap()[0]
}

fn reading(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("orders");
    let mut compare = |format: &str, peer: &str, theirs: fn(&Path) -> u64, ours: fn(&Path) -> u64| {
        assert_eq!(ours(path), theirs(path));
        let mut group = criterion.benchmark_group(format);
        group.throughput(Throughput::Elements(RECORDS)).sampling_mode(SamplingMode::Flat).sample_size(10);
        group.warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
        group.bench_function(peer, |bencher| bencher.iter(|| theirs(path)));
        group.bench_function("streamflow", |bencher| bencher.iter(|| ours(path)));
    };
    write_json(path, ["", "\n", "\n"]);
    compare("lines", "std", |path| line_loop(path, |line| line.len() as u64), our_lines);
    let json_loop =
        |path: &Path| line_loop(path, |line| serde_json::from_str::<Order<'_>>(line).unwrap().digest());
    compare("json_lines", "serde_json", json_loop, our_json);
    write_json(path, ["[", ",", "]"]);
    compare("json_array", "serde_json", array_loop, our_json);
    write_csv(path, csv::QuoteStyle::Necessary);
    compare("csv", "csv", csv_loop, our_csv);
    write_csv(path, csv::QuoteStyle::Always);
    compare("csv_quoted", "csv", csv_loop, our_csv);
}

criterion_group!(benches, reading);
criterion_main!(benches);
