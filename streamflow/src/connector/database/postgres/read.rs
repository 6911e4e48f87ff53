//! Streams a result. The server sends it no faster than it is taken.

use super::types::{Wire, kind_of};
use crate::connector::database::column::Kind;
use crate::connector::database::fetch::Fetcher;
use crate::connector::database::fit::fit;
use crate::connector::database::value::{DECIMAL, Value, put_bytes};
use crate::connector::retry::Fault;
use crate::error::Cause;
use bytes::BytesMut;
use futures_util::TryStreamExt;
use std::fmt::Write;
use std::pin::pin;
use tokio_postgres::Client;
use tokio_postgres::types::{self, Format, FromSql, IsNull, ToSql, Type, to_sql_checked};

pub(super) async fn read(
    client: &Client,
    sql: &str,
    parameters: &[Value<'_>],
    fetcher: &mut Fetcher,
) -> Result<(), Fault> {
    client.batch_execute("BEGIN READ ONLY").await?;
    let mut statement = client.prepare(sql).await?;
    fetcher.begin(statement.columns().iter().map(|column| column.name().to_owned()).collect())?;
    let types: Vec<_> = statement.columns().iter().map(|column| column.type_().clone()).collect();
    if types.iter().any(|type_| Wire::of(type_.oid()).is_none()) {
        statement = client.prepare(&with_casts(sql, &types)).await?;
    }
    let wires = statement.columns().iter().map(|column| Wire::of(column.type_().oid()).unwrap_or(Wire::Text));
    let columns: Vec<_> = wires.zip(types.iter().map(|type_| *type_ == Type::NUMERIC)).collect();

    let mut rows = pin!(client.query_raw(&statement, parameters.iter().copied().map(Parameter)).await?);
    while let Some(row) = rows.try_next().await? {
        for (index, &(wire, is_decimal)) in columns.iter().enumerate() {
            let out = &mut fetcher.values;
            match row.try_get(index)? {
                Raw(None) => Value::Null.put(out),
                Raw(Some(digits)) if is_decimal => put_bytes(DECIMAL, digits, out),
                Raw(Some(bytes)) => {
                    wire.decode(bytes, out).ok_or_else(|| Fault::Fatal("a value is malformed".to_owned()))?
                }
            }
        }
        fetcher.end_row()?;
    }
    // The result is whole, whatever becomes of this.
    let _ = client.batch_execute("COMMIT").await;
    Ok(())
}

/// The client asks for every column in binary, so the server has to turn the other types into text or JSON.
fn with_casts(sql: &str, types: &[Type]) -> String {
    let cast = |(number, type_): (usize, &Type)| match type_.kind() {
        _ if Wire::of(type_.oid()).is_some() => format!("c{number}"),
        types::Kind::Array(_) | types::Kind::Composite(_) | types::Kind::Pseudo => {
            format!("to_json(c{number})")
        }
        _ => format!("c{number}::text"),
    };
    let casts: Vec<_> = types.iter().enumerate().map(cast).collect();
    let names: Vec<_> = (0..types.len()).map(|number| format!("c{number}")).collect();
    let sql = sql.trim_end_matches(|c: char| c == ';' || c.is_whitespace());
    format!("SELECT {} FROM (\n{sql}\n) AS result ({})", casts.join(", "), names.join(", "))
}

struct Raw<'a>(Option<&'a [u8]>);

impl<'a> FromSql<'a> for Raw<'a> {
    #[inline]
    fn from_sql(_: &Type, bytes: &'a [u8]) -> Result<Self, Cause> {
        Ok(Self(Some(bytes)))
    }

    #[inline]
    fn from_sql_null(_: &Type) -> Result<Self, Cause> {
        Ok(Self(None))
    }

    #[inline]
    fn accepts(_: &Type) -> bool {
        true
    }
}

/// Goes as text, which the server parses as the type that it expects.
#[derive(Debug)]
struct Parameter<'a>(Value<'a>);

impl ToSql for Parameter<'_> {
    fn to_sql(&self, type_: &Type, out: &mut BytesMut) -> Result<IsNull, Cause> {
        let kind = match type_.kind() {
            types::Kind::Array(element) => Kind::Array(Box::new(kind_of(element.oid(), -1))),
            _ => kind_of(type_.oid(), -1),
        };
        let mut fitted = Vec::new();
        fit(self.0, &kind, &mut fitted)
            .map_err(|reason| format!("{} is no {type_}: {reason}", self.0.describe()))?;
        match Value::first(&fitted) {
            Value::Null => Ok(IsNull::Yes),
            value => Ok(write!(out, "{value}").map(|()| IsNull::No)?),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}
