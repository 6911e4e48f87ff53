//! Literals, and `:variable`s.

use super::{MANUAL, Text};
use crate::graph::sql::expr::{Expr, Literal, Tokens, identifier};
use crate::graph::sql::place::Place;
use crate::graph::sql::term::{Form, Term};
use quote::{ToTokens, quote_spanned};
use sqlparser::ast::{self, Expr as Sql, Value, ValueWithSpan};
use syn::Result;

impl Text {
    /// `:settings.least`.
    pub(super) fn field_of_variable(
        &self,
        root: &Sql,
        path: &[ast::AccessExpr],
        place: &Place,
    ) -> Result<Term> {
        let Form::Constant(Expr::Variable(Tokens(mut value))) = self.term(root)?.form else {
            return Err(place.unsupported(MANUAL));
        };
        for step in path {
            let ast::AccessExpr::Dot(Sql::Identifier(name)) = step else {
                return Err(place.unsupported(MANUAL));
            };
            let field = identifier(&name.value, place)?;
            value.extend(quote_spanned!(place.span=> .#field));
        }
        Ok(Term { form: Form::Constant(Expr::Variable(Tokens(value))), place: place.clone() })
    }

    pub(super) fn constant(&self, expr: &Sql, place: &Place) -> Result<Term> {
        let literal = match expr {
            Sql::Value(ValueWithSpan { value, span: _ }) => match value {
                Value::Null => Literal::Null,
                Value::Boolean(truth) => Literal::Boolean(*truth),
                Value::SingleQuotedString(text) => Literal::Text(text.clone()),
                Value::Number(digits, false) => Literal::number(&digits.replace('_', ""), place)?,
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
            }) => Literal::time(&data_type.to_string(), text).ok_or_else(|| {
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
