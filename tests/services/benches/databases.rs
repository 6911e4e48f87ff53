//! Rows a second through each database: streamflow, the bare client at its best, and the bare client row by row.
//!
//!     scripts/test-services postgres mysql -- \
//!         cargo bench -p streamflow-services --features sqlite,postgres,mysql --bench databases -- [FILTER]
//!
//! Every run connects, moves all rows and commits. Contenders take turns, and the best of `RUNS` counts. The
//! slower tasks move a fifth of `ROWS`, so that no run takes much more than half a second.

use mysql::prelude::Queryable;
use postgres::binary_copy::{BinaryCopyInWriter, BinaryCopyOutIter};
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::Type;
use serde::{Deserialize, Serialize};
use std::hint::black_box;
use std::time::Instant;
use streamflow::connector::Database;
use streamflow::prelude::*;
use streamflow_services::setting;

const COLUMNS: &str = "customer VARCHAR(20), cents BIGINT, score DOUBLE PRECISION";
const SELECT: &str = "SELECT id, customer, cents, score FROM bench";
const ON_CONFLICT: &str = " ON CONFLICT (id) DO UPDATE SET customer = excluded.customer, cents = excluded.cents, score = excluded.score";
const ON_DUPLICATE_KEY: &str =
    " ON DUPLICATE KEY UPDATE customer = VALUES(customer), cents = VALUES(cents), score = VALUES(score)";
/// Row by row, each is committed, which is slow.
const SINGLE_ROWS: usize = 500;

#[derive(Serialize, Deserialize)]
struct Order {
    id: i64,
    customer: String,
    cents: i64,
    score: f64,
}

/// Its name, and a run that says how many rows it has moved.
type Contender<'a> = (String, Box<dyn Fn() -> usize + 'a>);

fn contender<'a>(name: impl Into<String>, run: impl Fn() -> usize + 'a) -> Contender<'a> {
    (name.into(), Box::new(run))
}

trait Bare {
    fn ours(&self) -> Database;
    fn execute(&self, sql: &str);
    fn writers<'a>(&'a self, orders: &'a [Order], is_upsert: bool) -> Vec<Contender<'a>>;
    fn write_singly(&self, orders: &[Order], is_upsert: bool) -> usize;
    fn readers(&self) -> Vec<Contender<'_>>;
}

fn insert(rows: usize, suffix: &str) -> String {
    format!("INSERT INTO bench VALUES {}{suffix}", vec!["(?,?,?,?)"; rows].join(","))
}

fn consume(orders: impl Iterator<Item = Order>) -> usize {
    orders.map(black_box).count()
}

struct Sqlite(std::path::PathBuf);

impl Sqlite {
    fn write(&self, orders: &[Order], batch: usize, is_upsert: bool, [begin, commit]: [&str; 2]) -> usize {
        let connection = rusqlite::Connection::open(&self.0).unwrap();
        connection.execute_batch(begin).unwrap();
        let mut statement =
            connection.prepare(&insert(batch, if is_upsert { ON_CONFLICT } else { "" })).unwrap();
        for orders in orders.chunks(batch) {
            for (first, order) in (1..).step_by(4).zip(orders) {
                statement.raw_bind_parameter(first, order.id).unwrap();
                statement.raw_bind_parameter(first + 1, order.customer.as_str()).unwrap();
                statement.raw_bind_parameter(first + 2, order.cents).unwrap();
                statement.raw_bind_parameter(first + 3_usize, order.score).unwrap();
            }
            statement.raw_execute().unwrap();
        }
        connection.execute_batch(commit).unwrap();
        orders.len()
    }
}

impl Bare for Sqlite {
    fn ours(&self) -> Database {
        sqlite(&self.0)
    }

    fn execute(&self, sql: &str) {
        rusqlite::Connection::open(&self.0).unwrap().execute_batch(sql).unwrap();
    }

    fn writers<'a>(&'a self, orders: &'a [Order], is_upsert: bool) -> Vec<Contender<'a>> {
        let writer = |batch| {
            contender(format!("{batch} a statement"), move || {
                self.write(orders, batch, is_upsert, ["BEGIN", "COMMIT"])
            })
        };
        [1, 50, 250, 1000].map(writer).into()
    }

    fn write_singly(&self, orders: &[Order], is_upsert: bool) -> usize {
        self.write(orders, 1, is_upsert, ["", ""])
    }

    fn readers(&self) -> Vec<Contender<'_>> {
        vec![contender("query", || {
            let connection = rusqlite::Connection::open(&self.0).unwrap();
            let mut statement = connection.prepare(SELECT).unwrap();
            let orders = statement.query_map([], |row| {
                Ok(Order { id: row.get(0)?, customer: row.get(1)?, cents: row.get(2)?, score: row.get(3)? })
            });
            consume(orders.unwrap().map(Result::unwrap))
        })]
    }
}

struct Postgres(String);

impl Postgres {
    const TYPES: [Type; 4] = [Type::INT8, Type::VARCHAR, Type::INT8, Type::FLOAT8];

    fn connect(&self) -> postgres::Client {
        postgres::Client::connect(&self.0, postgres::NoTls).unwrap()
    }

    fn copy(&self, orders: &[Order], [before, table, after]: [&str; 3]) -> usize {
        let mut client = self.connect();
        client.batch_execute(before).unwrap();
        let copy = client.copy_in(&format!("COPY {table} FROM STDIN (FORMAT binary)")).unwrap();
        let mut writer = BinaryCopyInWriter::new(copy, &Self::TYPES);
        orders.iter().for_each(|o| writer.write(&[&o.id, &o.customer, &o.cents, &o.score]).unwrap());
        writer.finish().unwrap();
        client.batch_execute(after).unwrap();
        orders.len()
    }

    fn unnest(&self, orders: &[Order], batch: usize, suffix: &str) -> usize {
        let mut client = self.connect();
        let mut transaction = client.transaction().unwrap();
        let arrays = "unnest($1::int8[]), unnest($2::text[]), unnest($3::int8[]), unnest($4::float8[])";
        let statement = transaction.prepare(&format!("INSERT INTO bench SELECT {arrays}{suffix}")).unwrap();
        for orders in orders.chunks(batch) {
            let (ids, customers, cents, scores): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
                orders.iter().map(|o| (o.id, &*o.customer, o.cents, o.score)).collect();
            transaction.execute(&statement, &[&ids, &customers, &cents, &scores]).unwrap();
        }
        transaction.commit().unwrap();
        orders.len()
    }
}

impl Bare for Postgres {
    fn ours(&self) -> Database {
        postgres(&self.0)
    }

    fn execute(&self, sql: &str) {
        self.connect().batch_execute(sql).unwrap();
    }

    fn writers<'a>(&'a self, orders: &'a [Order], is_upsert: bool) -> Vec<Contender<'a>> {
        let suffix = if is_upsert { ON_CONFLICT } else { "" };
        let merge = format!("INSERT INTO bench SELECT * FROM staged{suffix}");
        vec![
            contender("binary COPY", move || match is_upsert {
                true => self.copy(orders, ["CREATE TEMPORARY TABLE staged (LIKE bench)", "staged", &merge]),
                false => self.copy(orders, ["", "bench", ""]),
            }),
            contender("arrays of 10000", move || self.unnest(orders, 10_000, suffix)),
        ]
    }

    fn write_singly(&self, orders: &[Order], is_upsert: bool) -> usize {
        let (mut client, suffix) = (self.connect(), if is_upsert { ON_CONFLICT } else { "" });
        let statement =
            client.prepare(&format!("INSERT INTO bench VALUES ($1, $2, $3, $4){suffix}")).unwrap();
        orders
            .iter()
            .map(|o| client.execute(&statement, &[&o.id, &o.customer, &o.cents, &o.score]).unwrap() as usize)
            .sum()
    }

    fn readers(&self) -> Vec<Contender<'_>> {
        vec![
            contender("query", || {
                let mut client = self.connect();
                let rows = client.query_raw(SELECT, [0; 0]).unwrap().iterator().map(Result::unwrap);
                consume(rows.map(|row| Order {
                    id: row.get(0),
                    customer: row.get(1),
                    cents: row.get(2),
                    score: row.get(3),
                }))
            }),
            contender("binary COPY", || {
                let mut client = self.connect();
                let copy = client.copy_out(&format!("COPY ({SELECT}) TO STDOUT (FORMAT binary)")).unwrap();
                let rows = BinaryCopyOutIter::new(copy, &Self::TYPES).iterator().map(Result::unwrap);
                consume(rows.map(|row| Order {
                    id: row.get(0),
                    customer: row.get(1),
                    cents: row.get(2),
                    score: row.get(3),
                }))
            }),
        ]
    }
}

struct Mysql(String);

impl Mysql {
    fn connect(&self) -> mysql::Conn {
        mysql::Conn::new(&*format!("{}?prefer_socket=false", self.0)).unwrap()
    }

    fn write(&self, orders: &[Order], batch: usize, is_upsert: bool, begin: &str) -> usize {
        let mut connection = self.connect();
        connection.query_drop(begin).unwrap();
        let statement =
            connection.prep(insert(batch, if is_upsert { ON_DUPLICATE_KEY } else { "" })).unwrap();
        for orders in orders.chunks(batch) {
            let values = orders
                .iter()
                .flat_map(|o| [o.id.into(), (&*o.customer).into(), o.cents.into(), o.score.into()]);
            connection.exec_drop(&statement, values.collect::<Vec<mysql::Value>>()).unwrap();
        }
        connection.query_drop("COMMIT").unwrap();
        orders.len()
    }

    /// It turns errors into warnings, and MySQL has it switched off.
    fn load_data(&self, orders: &[Order]) -> usize {
        let text: String =
            orders.iter().map(|o| format!("{}\t{}\t{}\t{}\n", o.id, o.customer, o.cents, o.score)).collect();
        let mut connection = self.connect();
        let handler =
            mysql::LocalInfileHandler::new(move |_, out| std::io::Write::write_all(out, text.as_bytes()));
        connection.set_local_infile_handler(Some(handler));
        connection.query_drop("LOAD DATA LOCAL INFILE 'orders' INTO TABLE bench").unwrap();
        orders.len()
    }
}

impl Bare for Mysql {
    fn ours(&self) -> Database {
        mysql(&self.0)
    }

    fn execute(&self, sql: &str) {
        self.connect().query_drop(sql).unwrap();
    }

    fn writers<'a>(&'a self, orders: &'a [Order], is_upsert: bool) -> Vec<Contender<'a>> {
        let writer = |batch| {
            contender(format!("{batch} a statement"), move || self.write(orders, batch, is_upsert, "BEGIN"))
        };
        let load_data = (!is_upsert).then(|| contender("LOAD DATA", || self.load_data(orders)));
        [250, 1000, 5000].map(writer).into_iter().chain(load_data).collect()
    }

    fn write_singly(&self, orders: &[Order], is_upsert: bool) -> usize {
        self.write(orders, 1, is_upsert, "DO 0")
    }

    fn readers(&self) -> Vec<Contender<'_>> {
        vec![contender("query", || {
            let mut connection = self.connect();
            let rows = connection.exec_iter(SELECT, ()).unwrap().map(|row| mysql::from_row(row.unwrap()));
            consume(rows.map(|(id, customer, cents, score)| Order { id, customer, cents, score }))
        })]
    }
}

fn number(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Prints each rate, and its share of the best bare one.
fn race(title: &str, contenders: &[Contender<'_>], reset: impl Fn()) {
    let mut best = vec![0.0_f64; contenders.len()];
    for _ in 0..number("RUNS", 5) {
        for ((_, run), best) in contenders.iter().zip(&mut best) {
            reset();
            let start = Instant::now();
            *best = best.max(run() as f64 / start.elapsed().as_secs_f64());
        }
    }
    let bare = contenders.iter().zip(&best).filter(|((name, _), _)| !name.starts_with("streamflow"));
    let best_bare = bare.map(|(_, &rate)| rate).fold(0.0, f64::max);
    for ((name, _), rate) in contenders.iter().zip(&best) {
        println!("{title:16} {name:28} {rate:9.0} rows/s {:5.2} of the best bare", rate / best_bare);
    }
}

fn measure(title: &str, bare: &dyn Bare, orders: &[Order]) {
    let is_upsert = title.ends_with("upsert");
    let is_slow = matches!(title, "postgres upsert" | "mysql insert" | "mysql upsert");
    let orders = &orders[..orders.len() / if is_slow { 5 } else { 1 }];
    let table = || if is_upsert { bare.ours().upsert("bench", ["id"]) } else { bare.ours().insert("bench") };
    let job = || pipeline! { source(orders).sink(table()) };
    let reset = || {
        bare.execute("DROP TABLE IF EXISTS bench");
        bare.execute(&format!(
            "CREATE TABLE bench (id BIGINT{}, {COLUMNS})",
            if is_upsert { " PRIMARY KEY" } else { "" }
        ));
    };
    if title.ends_with("read") {
        reset();
        job().run().unwrap();
        let ours = contender("streamflow", || {
            let job = pipeline! { source(bare.ours().query::<Order>(SELECT)).map(black_box).at_end().count().collect() };
            job.run().unwrap()[0] as usize
        });
        return race(title, &[ours].into_iter().chain(bare.readers()).collect::<Vec<_>>(), || {});
    }
    let mut contenders = vec![
        contender("streamflow", || job().run().map(|()| orders.len()).unwrap()),
        contender("streamflow with checkpoints", || {
            job()
                .checkpoint(tempfile::tempdir().unwrap().path(), secs(1))
                .run()
                .map(|()| orders.len())
                .unwrap()
        }),
        contender("row by row", || bare.write_singly(&orders[..SINGLE_ROWS], is_upsert)),
    ];
    contenders.extend(bare.writers(orders, is_upsert));
    race(title, &contenders, reset);
}

fn main() {
    let order = |id| Order {
        id,
        customer: format!("customer-{}", id % 9973),
        cents: id * 7 % 100_000,
        score: id as f64 / 8.0,
    };
    // A fifth of it is a multiple of every size of batch.
    let orders: Vec<_> = (0..number("ROWS", 1_000_000).next_multiple_of(50_000) as i64).map(order).collect();
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let folder = tempfile::tempdir().unwrap();
    let all: [(&str, &dyn Bare); 3] = [
        ("sqlite", &Sqlite(folder.path().join("bench.db"))),
        ("postgres", &Postgres(setting("POSTGRES_URL") + "?sslmode=disable")),
        ("mysql", &Mysql(setting("MYSQL_URL"))),
    ];
    for (name, bare) in all {
        let titles = ["insert", "upsert", "read"].map(|task| format!("{name} {task}"));
        titles.iter().filter(|title| title.contains(&filter)).for_each(|title| measure(title, bare, &orders));
    }
}
