//! Literals, and `:variable`s.

use super::{MANUAL, Text};
use crate::graph::sql::expr::{Expr, Literal, Tokens, identifier};
use crate::graph::sql::place::Place;
use crate::graph::sql::term::{Form, Term};
use jiff::civil::DateTime;
use jiff::tz::Offset;
use quote::ToTokens;
use sqlparser::ast::{self, Expr as Sql, Value, ValueWithSpan};
use syn::Result;

impl Text {
    pub(super) fn constant(&self, expr: &Sql, place: &Place) -> Result<Term> {
        let literal = match expr {
            Sql::Value(ValueWithSpan { value, span: _ }) => match value {
                Value::Null => Literal::Null,
                Value::Boolean(truth) => Literal::Boolean(*truth),
                Value::SingleQuotedString(text) => Literal::Text(text.clone()),
                Value::Number(digits, false) => Literal::number(digits, place)?,
                Value::Placeholder(name) if let Some(name) = name.strip_prefix(':') => {
                    let variable = Expr::Variable(Tokens(identifier(name, place)?.into_token_stream()));
                    return Ok(Term { form: Form::Constant(variable), place: place.clone() });
                }
                _ => {
                    return Err(
                        place.unsupported("write text in single quotes, and a Rust variable as `:name`")
                    );
                }
            },
            Sql::TypedString(ast::TypedString {
                data_type,
                value: ValueWithSpan { value: Value::SingleQuotedString(text), span: _ },
                uses_odbc_syntax: false,
            }) => time(&data_type.to_string(), text).ok_or_else(|| {
                let help = "write `TIMESTAMP '2024-05-17 09:30:00.250'` or `DATE '2024-05-17'`";
                place.error(format!("`{}` is not a time", place.quote), help)
            })?,
            Sql::Interval(ast::Interval {
                value,
                leading_field: Some(unit),
                // It only limits how many digits the value may have.
                leading_precision: _,
                last_field: None,
                fractional_seconds_precision: None | Some(3),
            }) if let Sql::Value(ValueWithSpan {
                value: Value::SingleQuotedString(count) | Value::Number(count, false),
                span: _,
            }) = &**value =>
            {
                interval(count.trim(), Literal::unit(&unit.to_string(), place)?).ok_or_else(|| {
                    place.error(
                        format!("`{}` is not a length of time", place.quote),
                        "only seconds take a fraction, of up to 3 digits",
                    )
                })?
            }
            Sql::Interval(_) => {
                return Err(place.unsupported("write one number and one unit, as in `INTERVAL '90' SECOND`"));
            }
            _ => return Err(place.unsupported(MANUAL)),
        };
        Ok(Term::literal(literal, place.clone()))
    }
}

impl Literal {
    pub(in crate::graph::sql) fn number(digits: &str, place: &Place) -> Result<Self> {
        let number = match digits.contains(['.', 'e', 'E']) {
            true => digits.parse().ok().filter(|float: &f64| float.is_finite()).map(Self::Float),
            false => digits.parse().ok().map(Self::Integer),
        };
        number.ok_or_else(|| place.error(format!("`{digits}` is too large a number"), "write a smaller one"))
    }
}

fn time(kind: &str, text: &str) -> Option<Literal> {
    // jiff would skip a zone.
    let is_plain = text.get(10..)?.bytes().all(|byte| byte.is_ascii_digit() || b" T:.".contains(&byte));
    let time =
        text.parse::<DateTime>().ok().filter(|time| is_plain && time.subsec_nanosecond() % 1_000_000 == 0)?;
    match kind {
        "DATE" if text.len() == 10 => Some(Literal::Date(time.date())),
        "TIMESTAMP" | "TIMESTAMP(3)" => {
            Some(Literal::Time(Offset::UTC.to_timestamp(time).ok()?.as_millisecond()))
        }
        _ => None,
    }
}

fn interval(count: &str, unit: Literal) -> Option<Literal> {
    let times = |each: i64| count.parse::<i64>().ok()?.checked_mul(each).filter(|&total| total != i64::MIN);
    match (unit, count.split_once('.')) {
        (Literal::Millis(1000), Some((whole, fraction))) if fraction.len() <= 3 => {
            interval(&format!("{whole}{fraction:0<3}"), Literal::Millis(1))
        }
        (Literal::Millis(each), _) => times(each).map(Literal::Millis),
        (Literal::Months(each), _) => times(each).map(Literal::Months),
        _ => None,
    }
}
