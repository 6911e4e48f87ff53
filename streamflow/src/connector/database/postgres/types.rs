//! PostgreSQL's types: what they can hold, and their binary form.

use super::DIALECT;
use crate::connector::database::client::Target;
use crate::connector::database::column::{COMMON_ERA, Column, DAY_MICROS, Kind};
use crate::connector::database::value::{JSON, TEXT, Value, put_bytes, widen};
use crate::connector::retry::Fault;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

/// PostgreSQL counts time from the year 2000.
const EPOCH_MICROS: i64 = 946_684_800_000_000;

/// A domain stands for the type beneath it.
const COLUMNS: &str = "
    WITH RECURSIVE a AS (
        SELECT attnum, attname, format_type(atttypid, atttypmod) AS declared, atttypid, atttypmod, attnotnull,
               attgenerated <> '' OR attidentity = 'a' AS is_generated,
               relkind IN ('r', 'p') AND NOT relrowsecurity AND NOT relhasrules AS takes_copy
        FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
        WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
      UNION ALL
        SELECT attnum, attname, declared, typbasetype, typtypmod, attnotnull OR typnotnull, is_generated, takes_copy
        FROM a JOIN pg_type ON pg_type.oid = atttypid WHERE typtype = 'd')
    SELECT attname, declared, atttypid, atttypmod, attnotnull, is_generated, takes_copy,
           CASE typcategory WHEN 'A' THEN typelem END, format_type(atttypid, -1)
    FROM a JOIN pg_type ON pg_type.oid = atttypid WHERE typtype <> 'd' ORDER BY attnum";

/// The types whose binary form is read and written here. Any other travels as text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wire {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    Text,
    Json,
    Jsonb,
    Bytea,
    Date,
    Timestamp,
    Timestamptz,
}

/// What writing needs to know of a table.
#[derive(Default)]
pub(super) struct Table {
    /// Views, rules and row security need `INSERT`.
    pub(super) takes_copy: bool,
    pub(super) columns: Vec<Native>,
}

pub(super) struct Native {
    pub(super) name: String,
    pub(super) oid: u32,
    /// Its type without a length, since a cast to one would cut text short.
    pub(super) cast: String,
    pub(super) wire: Option<Wire>,
}

pub(super) async fn describe(client: &Client, target: &Target) -> Result<(Vec<Column>, Table), Fault> {
    let (mut columns, mut table) = (Vec::new(), Table::default());
    for row in client.query_typed(COLUMNS, &[(&DIALECT.table(target), Type::TEXT)]).await? {
        let (name, oid, modifier): (String, _, _) = (row.try_get(0)?, row.try_get(2)?, row.try_get(3)?);
        let kind = match row.try_get(7)? {
            Some(element) => Kind::Array(Box::new(kind_of(element, modifier))),
            None => kind_of(oid, modifier),
        };
        table.takes_copy = row.try_get(6)?;
        table.columns.push(Native { name: name.clone(), oid, cast: row.try_get(8)?, wire: Wire::of(oid) });
        let (is_nullable, is_generated) = (!row.try_get::<_, bool>(4)?, row.try_get(5)?);
        columns.push(Column { name, declared: row.try_get(1)?, kind, is_nullable, is_generated });
    }
    Ok((columns, table))
}

/// The `modifier` is what stands in a type's parentheses, or -1.
pub(super) fn kind_of(oid: u32, modifier: i32) -> Kind {
    let float = |is_single| Kind::Float { is_single, has_infinity: true, has_nan: true };
    let text = |chars, bytes| Kind::Text { chars, bytes, has_nul: false };
    let (size, digits) =
        (Some(i64::from(modifier) - 4).filter(|&size| size >= 0), (modifier & 0xFFFF).min(6) as u32);
    match Type::from_oid(oid).unwrap_or(Type::UNKNOWN) {
        Type::BOOL => Kind::Bool,
        Type::INT2 => Kind::integer(16, true),
        Type::INT4 => Kind::integer(32, true),
        Type::INT8 => Kind::integer(64, true),
        Type::FLOAT4 => float(true),
        Type::FLOAT8 => float(false),
        // The scale is a signed number of 11 bits.
        Type::NUMERIC => Kind::Decimal(size.map(|size| (size >> 16, ((size & 0x7FF) ^ 0x400) - 0x400))),
        Type::TEXT | Type::VARCHAR | Type::BPCHAR => {
            text(size.map_or(usize::MAX, |size| size as usize), usize::MAX)
        }
        Type::NAME => text(usize::MAX, 63),
        Type::CHAR => text(1, 1),
        Type::BYTEA => Kind::Bytes(usize::MAX),
        Type::JSON | Type::JSONB => Kind::Json { converts: false },
        Type::DATE => Kind::Time { step: DAY_MICROS, range: COMMON_ERA },
        Type::TIMESTAMP | Type::TIMESTAMPTZ => Kind::time(digits, COMMON_ERA),
        Type::TIME | Type::TIMETZ | Type::INTERVAL => Kind::Parsed { digits: digits as usize },
        Type::MONEY => Kind::Parsed { digits: 2 },
        _ => Kind::PARSED,
    }
}

impl Wire {
    pub(super) fn of(oid: u32) -> Option<Self> {
        Some(match Type::from_oid(oid)? {
            Type::BOOL => Self::Bool,
            Type::INT2 => Self::Int2,
            Type::INT4 => Self::Int4,
            Type::INT8 => Self::Int8,
            Type::FLOAT4 => Self::Float4,
            Type::FLOAT8 => Self::Float8,
            Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME => Self::Text,
            Type::JSON => Self::Json,
            Type::JSONB => Self::Jsonb,
            Type::BYTEA => Self::Bytea,
            Type::DATE => Self::Date,
            Type::TIMESTAMP => Self::Timestamp,
            Type::TIMESTAMPTZ => Self::Timestamptz,
            _ => return None,
        })
    }

    /// Appends a length and the binary form, unless the value was fitted to another type.
    #[inline(always)]
    pub(super) fn encode(self, value: Value<'_>, out: &mut Vec<u8>) -> Option<()> {
        #[inline(always)]
        fn put(out: &mut Vec<u8>, head: &[u8], rest: &[u8]) {
            out.extend_from_slice(&((head.len() + rest.len()) as u32).to_be_bytes());
            out.extend_from_slice(head);
            out.extend_from_slice(rest);
        }
        match (self, value) {
            (_, Value::Null) => out.extend_from_slice(&(-1_i32).to_be_bytes()),
            (Self::Bool, Value::Bool(truth)) => put(out, &[truth.into()], &[]),
            (Self::Int2, Value::Int(n)) => put(out, &i16::try_from(n).ok()?.to_be_bytes(), &[]),
            (Self::Int4, Value::Int(n)) => put(out, &i32::try_from(n).ok()?.to_be_bytes(), &[]),
            (Self::Int8, Value::Int(n)) => put(out, &n.to_be_bytes(), &[]),
            (Self::Float4, Value::Float(x)) => put(out, &(x as f32).to_be_bytes(), &[]),
            (Self::Float8, Value::Float(x)) => put(out, &x.to_be_bytes(), &[]),
            (Self::Text | Self::Json, Value::Text(text) | Value::Json(text) | Value::Decimal(text)) => {
                put(out, &[], text.as_bytes())
            }
            (Self::Jsonb, Value::Json(text)) => put(out, &[1], text.as_bytes()),
            (Self::Bytea, Value::Bytes(bytes)) => put(out, &[], bytes),
            (Self::Date, Value::Time(micros)) => {
                put(out, &(((micros - EPOCH_MICROS) / DAY_MICROS) as i32).to_be_bytes(), &[])
            }
            (Self::Timestamp | Self::Timestamptz, Value::Time(micros)) => {
                put(out, &(micros - EPOCH_MICROS).to_be_bytes(), &[])
            }
            _ => return None,
        }
        Some(())
    }

    /// Appends the value that `bytes` stand for, if they are well formed.
    #[inline]
    pub(super) fn decode(self, bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
        let int4 = || bytes.try_into().ok().map(i32::from_be_bytes);
        let int8 = || bytes.try_into().ok().map(i64::from_be_bytes);
        let time = |micros: i64, make: fn(i64) -> Value<'static>| match micros {
            i64::MIN => Value::Text("-infinity"),
            _ => micros.checked_add(EPOCH_MICROS).map_or(Value::Text("infinity"), make),
        };
        match self {
            Self::Bool => Value::Bool(*bytes.first()? != 0).put(out),
            Self::Int2 => Value::Int(i16::from_be_bytes(bytes.try_into().ok()?).into()).put(out),
            Self::Int4 => Value::Int(int4()?.into()).put(out),
            Self::Int8 => Value::Int(int8()?).put(out),
            Self::Float4 => Value::Float(widen(f32::from_be_bytes(bytes.try_into().ok()?))).put(out),
            Self::Float8 => Value::Float(f64::from_be_bytes(bytes.try_into().ok()?)).put(out),
            Self::Text => put_bytes(TEXT, bytes, out),
            Self::Json => put_bytes(JSON, bytes, out),
            Self::Jsonb => put_bytes(JSON, bytes.strip_prefix(&[1])?, out),
            Self::Bytea => Value::Bytes(bytes).put(out),
            Self::Date => {
                let text = time(i64::from(int4()?).saturating_mul(DAY_MICROS), Value::LocalTime).to_string();
                Value::Text(text.trim_end_matches("T00:00:00")).put(out);
            }
            Self::Timestamp => time(int8()?, Value::LocalTime).put(out),
            Self::Timestamptz => time(int8()?, Value::Time).put(out),
        }
        Some(())
    }
}
