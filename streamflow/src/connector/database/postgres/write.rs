//! Inserts are a `COPY` that lasts from chunk to chunk. Upserts and deletes bind an array for each column.

use super::types::{Native, Table, Wire};
use crate::connector::database::client::{Action, Load};
use crate::connector::database::column::listed;
use crate::connector::database::value::{Value, take_text};
use crate::connector::retry::Fault;
use bytes::{Bytes, BytesMut};
use futures_util::SinkExt;
use std::io::Write;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{IsNull, Kind, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, CopyInSink};

const BINARY_HEADER: &[u8] = b"PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0";
const BINARY_TRAILER: &[u8] = b"\xFF\xFF";
/// The server checks foreign keys and runs triggers when a `COPY` ends, and says nothing until it has done them all.
const MAX_COPIED_ROWS: usize = 200_000;

#[derive(Default)]
pub(super) struct Loader {
    pub(super) table: Table,
    copy: Option<Copying>,
}

struct Copying {
    into: String,
    is_binary: bool,
    rows: usize,
    sink: Pin<Box<CopyInSink<Bytes>>>,
}

impl Loader {
    pub(super) async fn write(
        &mut self,
        client: &Client,
        load: &Load<'_>,
        has_loose_keys: &AtomicBool,
    ) -> Result<(), Fault> {
        let into = match &load.action {
            Action::Insert { into, on_conflict } if on_conflict.is_empty() && self.table.takes_copy => {
                Some(into)
            }
            _ => None,
        };
        if self.copy.as_ref().is_some_and(|copy| Some(&copy.into) != into || copy.rows >= MAX_COPIED_ROWS) {
            self.end_copy().await?;
        }
        let columns: Vec<_> = load.columns.iter().map(|&index| &self.table.columns[index]).collect();
        let Some(into) = into else { return execute(client, load, &columns, has_loose_keys).await };
        let is_binary = columns.iter().all(|column| column.wire.is_some());
        let mut data = Vec::with_capacity(load.rows.iter().map(|row| row.len() + 3 * columns.len()).sum());
        let copy = match &mut self.copy {
            Some(copy) => copy,
            vacant => {
                let format = if is_binary { "binary" } else { "text" };
                let sink = client.copy_in(&format!("COPY {into} FROM STDIN (FORMAT {format})")).await?;
                data.extend_from_slice(if is_binary { BINARY_HEADER } else { &[] });
                vacant.insert(Copying { into: into.clone(), is_binary, rows: 0, sink: Box::pin(sink) })
            }
        };
        for mut row in load.rows.iter().copied() {
            if is_binary {
                data.extend_from_slice(&(columns.len() as u16).to_be_bytes());
                columns.iter().try_for_each(|column| encode(column, &mut row, &mut data))?;
            } else {
                spell_row(row, &mut data);
            }
        }
        copy.rows += load.rows.len();
        Ok(copy.sink.send(data.into()).await?)
    }

    pub(super) async fn end_copy(&mut self) -> Result<(), Fault> {
        let Some(mut copy) = self.copy.take() else { return Ok(()) };
        if copy.is_binary {
            copy.sink.send(Bytes::from_static(BINARY_TRAILER)).await?;
        }
        copy.sink.as_mut().finish().await?;
        Ok(())
    }
}

/// Takes the next value of the `row`, and appends its binary form.
#[inline(always)]
fn encode(column: &Native, row: &mut &[u8], out: &mut Vec<u8>) -> Result<(), Fault> {
    let wire = column.wire.unwrap_or(Wire::Text);
    if wire == Wire::Text
        && let Some(text) = take_text(row)
    {
        out.extend_from_slice(&(text.len() as u32).to_be_bytes());
        out.extend_from_slice(text);
        return Ok(());
    }
    let value = Value::take(row);
    wire.encode(value, out).ok_or_else(|| {
        Fault::Fatal(format!(
            "the column `{}` has changed, and no longer takes {}",
            column.name,
            value.describe()
        ))
    })
}

/// A line of `COPY`'s text format.
fn spell_row(row: &[u8], out: &mut Vec<u8>) {
    for value in Value::all(row) {
        match value {
            Value::Null => out.extend_from_slice(br"\N"),
            Value::Text(text) | Value::Json(text) => {
                for &byte in text.as_bytes() {
                    match byte {
                        b'\\' | b'\t' | b'\n' | b'\r' => out.extend(byte.escape_ascii()),
                        _ => out.push(byte),
                    }
                }
            }
            Value::Bytes(_) => drop(write!(out, "\\{value}")),
            _ => drop(write!(out, "{value}")),
        }
        out.push(b'\t');
    }
    out.pop();
    out.push(b'\n');
}

async fn execute(
    client: &Client,
    load: &Load<'_>,
    columns: &[&Native],
    has_loose_keys: &AtomicBool,
) -> Result<(), Fault> {
    let each = |spell: &dyn Fn(usize, &Native) -> String| {
        (1..).zip(columns).map(|(number, column)| spell(number, column)).collect::<Vec<_>>().join(", ")
    };
    let values = each(&|number, column| format!("unnest(${number})::{}", column.cast));
    let sql = match &load.action {
        Action::Insert { into, on_conflict } => format!("INSERT INTO {into} SELECT {values}{on_conflict}"),
        Action::Delete { from, key } => {
            format!("DELETE FROM {from} WHERE ({}) IN (SELECT {values})", key.join(", "))
        }
    };
    let is_one_by_one = has_loose_keys.load(Relaxed);
    for rows in load.rows.chunks(if is_one_by_one { 1 } else { usize::MAX }) {
        let mut arrays: Vec<_> = columns.iter().map(|column| Array::new(column, rows.len())).collect();
        for mut row in rows.iter().copied() {
            for (column, array) in columns.iter().zip(&mut arrays) {
                encode(column, &mut row, &mut array.bytes)?;
            }
        }
        let parameters: Vec<_> = arrays.iter().map(|array| (array as _, array.type_.clone())).collect();
        let Err(error) = client.execute_typed(&sql, &parameters).await else { continue };
        // One statement cannot update a row twice, and `1.0` and `1.00` are the same key.
        if error.code() == Some(&SqlState::CARDINALITY_VIOLATION) && !is_one_by_one {
            has_loose_keys.store(true, Relaxed);
            return Err(Fault::Busy(
                "two spellings of one key have to be written one after the other".to_owned(),
            ));
        }
        // The server names no column when it cannot parse a value.
        let is_about_data = error.code().is_some_and(|state| state.code().starts_with("22"));
        let suspects =
            listed(columns.iter().filter(|column| column.wire.is_none()).map(|column| &*column.name));
        return Err(match error.into() {
            Fault::Fatal(cause) if is_about_data && !suspects.is_empty() => {
                Fault::Fatal(format!("{cause}; look at {suspects}"))
            }
            fault => fault,
        });
    }
    Ok(())
}

/// An array in its binary form.
#[derive(Debug)]
struct Array {
    type_: Type,
    bytes: Vec<u8>,
}

impl Array {
    fn new(column: &Native, length: usize) -> Self {
        const ALL: [Type; 15] = [
            Type::BOOL_ARRAY,
            Type::INT2_ARRAY,
            Type::INT4_ARRAY,
            Type::INT8_ARRAY,
            Type::FLOAT4_ARRAY,
            Type::FLOAT8_ARRAY,
            Type::TEXT_ARRAY,
            Type::VARCHAR_ARRAY,
            Type::BPCHAR_ARRAY,
            Type::JSON_ARRAY,
            Type::JSONB_ARRAY,
            Type::BYTEA_ARRAY,
            Type::DATE_ARRAY,
            Type::TIMESTAMP_ARRAY,
            Type::TIMESTAMPTZ_ARRAY,
        ];
        let holds_it =
            |array: &Type| matches!(array.kind(), Kind::Array(element) if element.oid() == column.oid);
        let (type_, element) = ALL
            .into_iter()
            .find(holds_it)
            .map_or((Type::TEXT_ARRAY, Type::TEXT.oid()), |array| (array, column.oid));
        // One dimension, which may have nulls, and counts from 1.
        Self { type_, bytes: [1, 1, element, length as u32, 1].map(u32::to_be_bytes).concat() }
    }
}

impl ToSql for Array {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, crate::error::Cause> {
        out.extend_from_slice(&self.bytes);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
