//! Files and sockets in each text format, against that format's usual crate.
//!
//! The loops reuse their buffers and borrow their text, as the jobs do. A job also syncs the file that it has written,
//! which the loops do not.

use crate::digest::Digest;
use crate::input::{MOST, SIZES};
use crate::suite::{LOOP, Suite, launches};
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};
use std::cell::LazyCell;
use std::fmt::{self, Display};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use streamflow::prelude::*;

const BUFFER: usize = 64 << 10;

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

impl Display for Order<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "order {} of {} in {}: {} cents", self.id, self.customer, self.country, self.cents)
    }
}

type Orders = &'static [Order<'static>];

static ORDERS: LazyLock<Vec<Order<'_>>> = LazyLock::new(|| {
    let customers = Vec::from_iter((0..100_000).map(|n| &*format!("customer-{n}").leak()));
    let mut random = fastrand::Rng::with_seed(1);
    let order = |id| Order {
        id,
        customer: random.choice(&customers).unwrap(),
        country: random.choice(["DE", "FR", "JP", "US"]).unwrap(),
        cents: random.u64(..1_000_000),
        weight: (random.u8(..10) > 0).then(|| f64::from(random.u32(..100_000)) / 100.0),
        paid: random.bool(),
    };
    (0..MOST as u64).map(order).collect()
});

fn create(path: &Path) -> BufWriter<File> {
    BufWriter::with_capacity(BUFFER, File::create(path).unwrap())
}

fn write_lines(orders: Orders, mut out: impl Write) {
    orders.iter().for_each(|order| writeln!(out, "{order}").unwrap());
}

fn write_csv(orders: Orders, quoting: csv::QuoteStyle, out: impl Write) {
    let mut out = csv::WriterBuilder::new().quote_style(quoting).from_writer(out);
    orders.iter().for_each(|order| out.serialize(order).unwrap());
}

fn write_plain_csv(orders: Orders, path: &Path) {
    write_csv(orders, csv::QuoteStyle::Necessary, create(path));
}

/// Only one record in five, since it takes so long.
fn write_gzip(orders: Orders, path: &Path) {
    let out = GzEncoder::new(create(path), Compression::default());
    write_csv(&orders[..orders.len() / 5], csv::QuoteStyle::Necessary, out);
}

fn write_json(orders: Orders, path: &Path) {
    let mut out = create(path);
    for order in orders {
        serde_json::to_writer(&mut out, order).unwrap();
        out.write_all(b"\n").unwrap();
    }
}

fn read_lines(input: impl Read, digest: impl Fn(&str) -> u64) -> u64 {
    let (mut input, mut line, mut sum) = (BufReader::with_capacity(BUFFER, input), String::new(), 0);
    while input.read_line(&mut line).unwrap() > 0 {
        sum += digest(line.strip_suffix('\n').unwrap_or(&line));
        line.clear();
    }
    sum
}

fn read_json(input: impl Read) -> u64 {
    read_lines(input, |line| serde_json::from_str::<Order<'_>>(line).unwrap().digest())
}

fn read_csv(input: impl Read) -> u64 {
    let mut input = csv::ReaderBuilder::new().buffer_capacity(BUFFER).from_reader(input);
    let (header, mut row, mut sum) = (input.headers().unwrap().clone(), csv::StringRecord::new(), 0);
    while input.read_record(&mut row).unwrap() {
        sum += row.deserialize::<Order<'_>>(Some(&header)).unwrap().digest();
    }
    sum
}

fn read_array(path: &Path) -> u64 {
    let text = fs::read_to_string(path).unwrap();
    serde_json::from_str::<Vec<Order<'_>>>(&text).unwrap().iter().map(Order::digest).sum()
}

/// The address of a server that gives its one client to `talk`.
fn serve(talk: impl FnOnce(TcpStream) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || talk(listener.accept().unwrap().0));
    address
}

fn serve_file(path: &Path) -> String {
    let mut file = File::open(path).unwrap();
    serve(move |mut client| _ = io::copy(&mut file, &mut client).unwrap())
}

pub fn time(suite: &mut Suite) {
    time_reading(suite);
    time_writing(suite);
}

fn time_reading(suite: &mut Suite) {
    let lines = |path: PathBuf, out: Digest| {
        pipeline!(move || { source(file(path).lines()).at_end().sum(|line| line.len() as u64).sink(out) })
    };
    let csv = |path: PathBuf, out: Digest| {
        pipeline!(move || { source(file(path).csv::<Order<'_>>()).at_end().sum(Order::digest).sink(out) })
    };
    let json = |path: PathBuf, out: Digest| {
        pipeline!(move || { source(file(path).json::<Order<'_>>()).at_end().sum(Order::digest).sink(out) })
    };
    let sent = |path: PathBuf, out: Digest| {
        let place = socket(serve_file(&path)).until_closed();
        pipeline!(move || { source(place.json::<Order<'_>>()).at_end().sum(Order::digest).sink(out) })
    };
    let open = |path: &Path| File::open(path).unwrap();
    let quoted = |orders, path: &Path| write_csv(orders, csv::QuoteStyle::Always, create(path));
    let array = |orders, path: &Path| serde_json::to_writer(create(path), orders).unwrap();

    reading(suite, "orders.txt", write_json, |path| read_lines(open(path), |line| line.len() as u64), lines);
    reading(suite, "orders.jsonl", write_json, |path| read_json(open(path)), json);
    reading(suite, "array.json", array, read_array, json);
    reading(suite, "orders.csv", write_plain_csv, |path| read_csv(open(path)), csv);
    reading(suite, "quoted.csv", quoted, |path| read_csv(open(path)), csv);
    reading(suite, "orders.csv.gz", write_gzip, |path| read_csv(MultiGzDecoder::new(open(path))), csv);
    reading(
        suite,
        "socket",
        write_json,
        |path| read_json(TcpStream::connect(serve_file(path)).unwrap()),
        sent,
    );
}

fn reading<J: Job<Output = ()> + Send + 'static>(
    suite: &mut Suite,
    name: &str,
    write: fn(Orders, &Path),
    plain: impl Fn(&Path) -> u64,
    job: impl Fn(PathBuf, Digest) -> J,
) {
    for size in SIZES {
        let folder = tempfile::tempdir().unwrap();
        let path = LazyCell::new(|| {
            let path = folder.path().join(name);
            write(&ORDERS[..size], &path);
            // Or the disk would be written to during the runs.
            File::open(&path).unwrap().sync_all().unwrap();
            path
        });
        suite.time_one(("read", name, size), LOOP, || {
            let path = &*path;
            || plain(path)
        });
        for (way, launch) in launches() {
            suite.time_one(("read", name, size), way, || {
                let (path, job) = (path.clone(), &job);
                move || Digest::of_job(|out| launch(job(path, out)))
            });
        }
    }
}

fn time_writing(suite: &mut Suite) {
    let lines = |orders: Orders, path: PathBuf| pipeline! { source(orders).sink(file(path).lines()) };
    let csv = |orders: Orders, path: PathBuf| pipeline! { source(orders).sink(file(path).csv()) };
    let json = |orders: Orders, path: PathBuf| pipeline! { source(orders).sink(file(path).json()) };
    let totals = |orders: Orders, path: PathBuf| {
        pipeline! { source(orders).key_by(|order| order.customer).sum(|order| order.cents).sink(file(path).csv()) }
    };
    let write_totals = |orders: Orders, path: &Path| {
        let (mut out, mut totals) = (csv::Writer::from_writer(create(path)), crate::plain::Map::default());
        for order in orders {
            let total: &mut u64 = totals.entry(order.customer).or_default();
            *total += order.cents;
            out.serialize((order.customer, total)).unwrap();
        }
    };
    let sink_hole = || serve(|mut client| _ = io::copy(&mut client, &mut io::sink()).unwrap());
    let send = |orders: Orders, _: &Path| {
        write_lines(orders, BufWriter::with_capacity(BUFFER, TcpStream::connect(sink_hole()).unwrap()));
    };

    writing(suite, "orders.txt", |orders, path| write_lines(orders, create(path)), lines);
    writing(suite, "orders.jsonl", write_json, json);
    writing(suite, "orders.csv", write_plain_csv, csv);
    writing(suite, "totals.csv", write_totals, totals);
    writing(suite, "orders.csv.gz", write_gzip, |orders, path| csv(&orders[..orders.len() / 5], path));
    writing(
        suite,
        "socket",
        send,
        |orders, _| pipeline! { source(orders).sink(socket(sink_hole()).lines()) },
    );
}

/// What is written is not compared: the tests read it back.
fn writing<J: Job<Output = ()> + Send + 'static>(
    suite: &mut Suite,
    name: &str,
    plain: impl Fn(Orders, &Path),
    job: impl Fn(Orders, PathBuf) -> J,
) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    let mut time = |size, way, write: &dyn Fn(Orders)| {
        suite.time_one(("write", name, size), way, || {
            let (orders, _) = (&ORDERS[..size], fs::remove_file(&path));
            move || {
                write(orders);
                0
            }
        });
    };
    for size in SIZES {
        time(size, LOOP, &|orders| plain(orders, &path));
        for (way, launch) in launches() {
            time(size, way, &|orders| launch(job(orders, path.clone())));
        }
    }
}
