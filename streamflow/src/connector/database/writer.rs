//! A table as the [`Destination`] of an outbox. Progress is a row for each writer, in a table beside it.

use super::client::{Access, Action, Client, Dialect, Load, Server, Target};
use super::column::{Column, find};
use super::encoder::{Run, take_run};
use super::value::skip;
use crate::connector::outbox::{CHUNK_BYTES, Destination};
use crate::connector::retry::Fault;
use foldhash::{HashSet, HashSetExt};
use std::mem;
use std::sync::Arc;

const PROGRESS: &str = "streamflow_progress";
/// Where keys have hardly repeated, so many loads are not searched for repeats.
const UNSEARCHED_LOADS: u32 = 31;
/// How many keys one statement lists.
const MAX_DELETED: usize = 64;

pub(super) struct Writer {
    server: Arc<dyn Server>,
    dialect: &'static Dialect,
    target: Target,
    progress: Target,
    /// The statements of `Database::create` that have yet to run.
    creation: Vec<String>,
    connection: Option<(Box<dyn Client>, Vec<Column>)>,
    unsearched_loads: u32,
    /// Rows that wait for more to fill a statement, and their columns.
    held: (Vec<String>, Vec<Vec<u8>>),
}

impl Writer {
    pub(super) fn new(server: Arc<dyn Server>, target: Target, creation: Vec<String>) -> Self {
        let progress = Target { schema: target.schema.clone(), name: PROGRESS.to_owned(), key: Vec::new() };
        Self {
            dialect: server.dialect(),
            server,
            target,
            progress,
            creation,
            connection: None,
            unsearched_loads: 0,
            held: Default::default(),
        }
    }

    pub(super) fn columns(&mut self) -> Result<Vec<Column>, Fault> {
        Ok(self.connection()?.1.clone())
    }

    /// Has the server plan an upsert, so that a missing index does not wait for the first record to show.
    pub(super) fn check_key(&mut self) -> Result<(), Fault> {
        if self.target.key.is_empty() || !self.dialect.has_on_conflict {
            return Ok(());
        }
        let (table, key) = (self.dialect.table(&self.target), self.key()?);
        let (key, nulls) = (self.dialect.list(&key), vec!["NULL"; key.len()].join(", "));
        let sql =
            format!("EXPLAIN INSERT INTO {table} ({key}) VALUES ({nulls}) ON CONFLICT ({key}) DO NOTHING");
        self.client()?.run(&sql).map_err(|fault| fault.within(format_args!("it takes no upsert by {key}")))
    }

    /// As the table spells it.
    fn key(&mut self) -> Result<Vec<String>, Fault> {
        let wanted = self.target.key.clone();
        let (_, columns) = self.connection()?;
        wanted.iter().map(|name| Ok(columns[index_of(columns, name)?].name.clone())).collect()
    }

    fn client(&mut self) -> Result<&mut dyn Client, Fault> {
        Ok(&mut *self.connection()?.0)
    }

    fn connection(&mut self) -> Result<&mut (Box<dyn Client>, Vec<Column>), Fault> {
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.connect()?,
        };
        Ok(self.connection.insert(connection))
    }

    fn connect(&mut self) -> Result<(Box<dyn Client>, Vec<Column>), Fault> {
        let mut client =
            self.server.connect(if self.creation.is_empty() { Access::Write } else { Access::Create })?;
        while let Some(sql) = self.creation.first() {
            client.run(sql).map_err(|fault| fault.within("`.create(..)` failed"))?;
            self.creation.remove(0);
        }
        let has_progress = !client.describe(&self.progress)?.is_empty();
        if !has_progress && !client.describe(&self.target)?.is_empty() {
            self.create_progress(&mut *client)?;
        }
        let columns = client.describe(&self.target)?;
        if columns.is_empty() {
            let hint = if self.target.name.contains('.') {
                "name a schema with `.schema(..)`"
            } else if self.target.name.contains(char::is_uppercase) {
                "its name is taken as it is, case included, and `.create(sql)` can make it"
            } else {
                "`.create(sql)` can make it"
            };
            return Err(Fault::Fatal(format!("there is no such table; {hint}")));
        }
        Ok((client, columns))
    }

    fn create_progress(&self, client: &mut dyn Client) -> Result<(), Fault> {
        let sql = format!(
            "CREATE TABLE IF NOT EXISTS {} (writer VARCHAR(64) PRIMARY KEY, progress VARCHAR(64) NOT NULL){}",
            self.dialect.table(&self.progress),
            self.dialect.table_options
        );
        match client.run(&sql) {
            // Another job may have been first.
            Err(Fault::Fatal(_)) if !client.describe(&self.progress)?.is_empty() => Ok(()),
            Err(Fault::Fatal(cause)) => Err(Fault::Fatal(format!(
                "{cause}; to write each row exactly once, it needs all rights to the rows of this table: {sql}"
            ))),
            outcome => outcome,
        }
    }

    /// Runs `sql` with the progress table for `{table}`, and the parameters for `{0}` and `{1}`.
    fn on_progress(&mut self, sql: &str, parameters: &[&str]) -> Result<Option<String>, Fault> {
        let [first, second] = self.dialect.placeholders;
        let sql = sql
            .replace("{0}", first)
            .replace("{1}", second)
            .replace("{table}", &self.dialect.table(&self.progress));
        self.client()?.ask(&sql, parameters)
    }

    /// With `expects_more`, it holds back the rows that do not fill a statement, unless they are large.
    fn write(&mut self, names: &[String], mut rows: Vec<&[u8]>, expects_more: bool) -> Result<(), Fault> {
        let (dialect, into) = (self.dialect, self.dialect.table(&self.target));
        let (key, (_, columns)) = (self.key()?, self.connection()?);
        let others: Vec<_> = names.iter().filter(|name| !key.contains(name)).cloned().collect();
        let columns = names.iter().map(|name| index_of(columns, name)).collect::<Result<_, _>>()?;
        // The rows of an earlier run may have had another key.
        if !key.is_empty() && names.get(key.len()..) == Some(&others) {
            self.thin_out(&mut rows, key.len());
        }
        let (into, on_conflict) =
            (format!("{into} ({})", dialect.list(names)), dialect.on_conflict(&key, &others));
        let rows_at_once = dialect.rows_at_once(names.len());
        let odd = &rows[rows.len() - rows.len() % rows_at_once..];
        let may_wait = expects_more && odd.iter().map(|row| row.len()).sum::<usize>() < CHUNK_BYTES;
        let (rows, rest) = rows.split_at(rows.len() - if may_wait { odd.len() } else { 0 });
        self.held = (names.to_vec(), rest.iter().map(|row| row.to_vec()).collect());
        self.client()?.write(&Load {
            action: Action::Insert { into, on_conflict },
            columns,
            rows,
            rows_at_once,
        })
    }

    fn delete(&mut self, Run { names, rows, .. }: &Run<'_>) -> Result<(), Fault> {
        let (dialect, from) = (self.dialect, self.dialect.table(&self.target));
        let (client, columns) = self.connection()?;
        let columns = names.iter().map(|name| index_of(columns, name)).collect::<Result<_, _>>()?;
        let key = names.iter().map(|name| dialect.quoted(name)).collect();
        client.write(&Load {
            action: Action::Delete { from, key },
            columns,
            rows,
            rows_at_once: dialect.rows_at_once(names.len()).min(MAX_DELETED),
        })
    }

    fn write_held(&mut self) -> Result<(), Fault> {
        let (names, rows) = mem::take(&mut self.held);
        if rows.is_empty() {
            Ok(())
        } else {
            self.write(&names, rows.iter().map(Vec::as_slice).collect(), false)
        }
    }

    fn thin_out(&mut self, rows: &mut Vec<&[u8]>, key_width: usize) {
        if self.unsearched_loads > 0 && !self.dialect.needs_distinct_keys {
            self.unsearched_loads -= 1;
            return;
        }
        let before = rows.len();
        keep_the_last(rows, key_width);
        self.unsearched_loads = if rows.len() > before - before / 8 { UNSEARCHED_LOADS } else { 0 };
    }
}

fn index_of(columns: &[Column], name: &str) -> Result<usize, Fault> {
    find(columns.iter().map(|column| &*column.name), name)
        .ok_or_else(|| Fault::Fatal(format!("it no longer has the column `{name}`")))
}

fn key_of(row: &[u8], width: usize) -> &[u8] {
    &row[..row.len() - (0..width).fold(row, |rest, _| skip(rest)).len()]
}

/// Takes out the keys that end up deleted, and the rows that they overrule. What is left can be written in few loads.
fn take_removals<'a>(runs: &mut Vec<Run<'a>>) -> Option<Run<'a>> {
    let names = runs.iter().find(|run| run.deletes)?.names.clone();
    let (mut seen, mut removed, mut kept) = (HashSet::new(), Vec::new(), Vec::<Run<'a>>::new());
    for mut run in runs.drain(..).rev() {
        run.rows.reverse();
        run.rows.retain(|&row| seen.insert(key_of(row, names.len())));
        match kept.last_mut() {
            _ if run.deletes => removed.append(&mut run.rows),
            Some(later) if later.names == run.names => later.rows.append(&mut run.rows),
            _ => kept.push(run),
        }
    }
    kept.iter_mut().for_each(|run| run.rows.reverse());
    runs.extend(kept.into_iter().rev());
    Some(Run { names, rows: removed, deletes: true })
}

/// Drops the rows that a later one, with the same first `width` values, would overwrite.
fn keep_the_last(rows: &mut Vec<&[u8]>, width: usize) {
    let mut seen = HashSet::with_capacity(rows.len());
    rows.reverse();
    rows.retain(|&row| seen.insert(key_of(row, width)));
    rows.reverse();
}

impl Destination for Writer {
    const REHEARSES: bool = true;

    /// The lock on the writer's row outwaits a commit whose answer was lost, and keeps any other from following.
    fn begin(&mut self, writer: &str) -> Result<String, Fault> {
        let (begin, lock) = (self.dialect.begin, self.dialect.on_conflict(&["writer".to_owned()], &[]));
        self.client()?.run(begin)?;
        self.on_progress(
            &format!("INSERT INTO {{table}} (writer, progress) VALUES ({{0}}, ''){lock}"),
            &[writer],
        )?;
        Ok(self
            .on_progress("SELECT progress FROM {table} WHERE writer = {0}", &[writer])?
            .unwrap_or_default())
    }

    fn target(&self) -> String {
        format!("the table {}", self.dialect.table(&self.target))
    }

    fn send(&mut self, mut chunk: &[u8]) -> Result<(), Fault> {
        let mut runs: Vec<_> =
            std::iter::from_fn(|| (!chunk.is_empty()).then(|| take_run(&mut chunk))).collect();
        if let Some(removals) = take_removals(&mut runs) {
            self.write_held()?;
            self.delete(&removals)?;
        }
        for Run { names, rows, .. } in runs {
            if names != self.held.0 {
                self.write_held()?;
            }
            let held = mem::take(&mut self.held.1);
            self.write(&names, held.iter().map(Vec::as_slice).chain(rows).collect(), true)?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Fault> {
        self.write_held()?;
        self.client()?.flush()
    }

    fn commit(&mut self, writer: &str, progress: &str) -> Result<(), Fault> {
        self.on_progress("UPDATE {table} SET progress = {0} WHERE writer = {1}", &[progress, writer])?;
        self.client()?.commit()
    }

    fn abandon(&mut self, is_sound: bool) {
        self.held.1.clear();
        self.connection.take_if(|(client, _)| !is_sound || client.run("ROLLBACK").is_err());
    }

    fn forget(&mut self, writer: &str) {
        let _ = self.on_progress("DELETE FROM {table} WHERE writer = {0}", &[writer]);
    }
}
