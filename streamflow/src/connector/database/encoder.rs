//! Turns records into the rows of a chunk.
//!
//! A chunk is a series of [`sized`] rows of values. An empty one announces a heading: a row of the names of the
//! columns that the next rows have, the key first. So a chunk can be sent by a later run of the job, on its own.
//! A heading that starts with NULL names only the key, and its rows are the keys to delete.

use super::column::{Column, find, listed};
use super::fit::fit;
use super::layout::{Fields, Layout, Sample};
use super::ser::Cells;
use super::value::{MAX_BYTES, Value, is_null, sized, take_sized};
use serde::Serialize;
use std::collections::HashMap;

/// Records such as maps can have any number of layouts.
const MAX_LAYOUTS: usize = 256;

pub(super) struct Encoder {
    cells: Cells,
    columns: Vec<Column>,
    chosen: Option<Vec<usize>>,
    key: Vec<usize>,
    /// The layout of the last record, and the fields of its cells.
    current: (Vec<usize>, Layout),
    others: HashMap<Vec<usize>, Layout>,
    needs_heading: bool,
    /// Room to compare the keys of two records in.
    #[cfg(feature = "sql")]
    keys: Vec<u8>,
}

impl Encoder {
    /// `chosen` is from `Table::columns`, and `key` from `upsert`.
    pub(super) fn new(
        mut columns: Vec<Column>,
        chosen: Option<&[String]>,
        key: &[String],
    ) -> Result<Self, String> {
        let names = || columns.iter().map(|column| &*column.name);
        let indexes = |wanted: &[String]| {
            wanted.iter().try_fold(Vec::new(), |mut indexes, name| match find(names(), name) {
                None => Err(format!("it has no column `{name}`, only {}", listed(names()))),
                Some(index) if indexes.contains(&index) => Err(format!("the column `{name}` is named twice")),
                Some(index) if columns[index].is_generated => {
                    Err(format!("only the database may set `{name}`"))
                }
                Some(index) => {
                    indexes.push(index);
                    Ok(indexes)
                }
            })
        };
        let (chosen, key) = (chosen.map(indexes).transpose()?, indexes(key)?);
        let whole = names().filter(|_| chosen.is_none()).map(str::to_owned).collect();
        // NULL equals nothing, so such a key would be added again and again.
        key.iter().for_each(|&column| columns[column].is_nullable = false);
        let (cells, others) = (Cells::new(Fields::new(whole, false)), HashMap::new());
        Ok(Self {
            cells,
            columns,
            chosen,
            key,
            current: Default::default(),
            others,
            needs_heading: true,
            #[cfg(feature = "sql")]
            keys: Vec::new(),
        })
    }

    #[inline]
    pub(super) fn encode(&mut self, record: &impl Serialize, chunk: &mut Vec<u8>) -> Result<(), String> {
        self.take(record)?;
        self.append(chunk)
    }

    /// Deletes the row with the key of `record`, unless `successor` has that key too and so will overwrite it.
    #[cfg(feature = "sql")]
    pub(super) fn encode_removal<R: Serialize>(
        &mut self,
        record: &R,
        successor: Option<&R>,
        chunk: &mut Vec<u8>,
    ) -> Result<(), String> {
        let mut keys = std::mem::take(&mut self.keys);
        keys.clear();
        self.encode_key(record, &mut keys)?;
        let length = keys.len();
        successor.map(|successor| self.encode_key(successor, &mut keys)).transpose()?;
        let (key, successor) = keys.split_at(length);
        if key != successor {
            let columns =
                self.current.1.targets[..self.key.len()].iter().map(|target| &self.columns[target.0]);
            sized(chunk, |_| ());
            sized(chunk, |row| {
                [Value::Null]
                    .into_iter()
                    .chain(columns.map(|column| Value::Text(&column.name)))
                    .for_each(|value| value.put(row))
            });
            sized(chunk, |row| row.extend_from_slice(key));
            self.needs_heading = true;
        }
        self.keys = keys;
        Ok(())
    }

    #[cfg(feature = "sql")]
    fn encode_key(&mut self, record: &impl Serialize, out: &mut Vec<u8>) -> Result<(), String> {
        self.take(record)?;
        self.put(&self.current.1.targets[..self.key.len()], out)
    }

    /// Fills the cells, and finds their layout.
    #[inline]
    fn take(&mut self, record: &impl Serialize) -> Result<(), String> {
        self.cells.fill(record).map_err(|refusal| refusal.to_string())?;
        if self.cells.bytes.len() > MAX_BYTES {
            return Err("it is larger than 1 GiB".to_owned());
        }
        if self.cells.sources != self.current.0 || !self.suits(&self.current.1) {
            self.change_layout()?;
        }
        Ok(())
    }

    #[inline]
    fn put(&self, targets: &[(usize, usize)], row: &mut Vec<u8>) -> Result<(), String> {
        targets.iter().try_for_each(|&(column, cell)| {
            let (column, value) = (&self.columns[column], self.cells.get(cell));
            match value {
                Value::Null if !column.is_nullable => Err("it needs a value"),
                _ => fit(value, &column.kind, row),
            }
            .map_err(|reason| self.misfit(cell, column, reason))
        })
    }

    fn append(&mut self, chunk: &mut Vec<u8>) -> Result<(), String> {
        let targets = &self.current.1.targets;
        if self.needs_heading || chunk.is_empty() {
            sized(chunk, |_| ());
            sized(chunk, |row| {
                targets.iter().for_each(|target| Value::Text(&self.columns[target.0].name).put(row))
            });
        }
        sized(chunk, |row| self.put(targets, row))?;
        self.needs_heading = false;
        Ok(())
    }

    #[inline]
    fn suits(&self, layout: &Layout) -> bool {
        !layout.targets.is_empty() && layout.gaps.iter().all(|&cell| self.cells.get(cell) == Value::Null)
    }

    #[cold]
    fn change_layout(&mut self) -> Result<(), String> {
        let next = match self.others.remove_entry(&self.cells.sources) {
            Some(known) if self.suits(&known.1) => known,
            _ => (self.cells.sources.clone(), self.lay_out()?),
        };
        let (fields, last) = std::mem::replace(&mut self.current, next);
        let column = |target: &(usize, usize)| target.0;
        self.needs_heading |= !last.targets.iter().map(column).eq(self.current.1.targets.iter().map(column));
        if self.others.len() == MAX_LAYOUTS {
            self.others.clear();
        }
        self.others.insert(fields, last);
        Ok(())
    }

    fn lay_out(&self) -> Result<Layout, String> {
        let Cells { fields, sources, .. } = &self.cells;
        let cells =
            sources.iter().enumerate().map(|(cell, &field)| (field, self.cells.get(cell) == Value::Null));
        let mut layout =
            Sample { fields, cells: cells.collect() }.lay_out(&self.columns, self.chosen.as_deref())?;
        layout.targets.sort_by_key(|&(column, _)| (!self.key.contains(&column), column));
        match self.key.iter().find(|&&key| layout.targets.iter().all(|target| target.0 != key)) {
            Some(&key) => {
                Err(format!("it has no field for `{}`, which is in the key", self.columns[key].name))
            }
            None => Ok(layout),
        }
    }

    #[cold]
    fn misfit(&self, cell: usize, Column { name, declared, .. }: &Column, reason: &str) -> String {
        let (field, value) =
            (self.cells.fields.path(self.cells.sources[cell]), self.cells.get(cell).describe());
        format!("field `{field}` is {value}, which does not fit the column `{name}` ({declared}): {reason}")
    }
}

/// A heading, and the rows that go with it.
pub(super) struct Run<'a> {
    pub(super) names: Vec<String>,
    pub(super) rows: Vec<&'a [u8]>,
    pub(super) deletes: bool,
}

pub(super) fn take_run<'a>(chunk: &mut &'a [u8]) -> Run<'a> {
    take_sized(chunk);
    let heading = take_sized(chunk);
    let deletes = is_null(heading);
    let names = Value::all(heading).skip(deletes.into()).map(|name| name.to_string()).collect();
    let rows =
        std::iter::from_fn(|| (!chunk.is_empty() && !chunk.starts_with(&[0; 4])).then(|| take_sized(chunk)));
    Run { names, rows: rows.collect(), deletes }
}
