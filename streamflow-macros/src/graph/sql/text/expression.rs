//! SQL's expressions as terms.

use super::{MANUAL, Text};
use crate::graph::sql::expr::Literal;
use crate::graph::sql::place::Place;
use crate::graph::sql::term::{Aggregation, Form, Sort, Term};
use sqlparser::ast::{self, BinaryOperator as Binary, Expr as Sql, UnaryOperator as Unary};
use syn::Result;

impl Text {
    pub(super) fn terms<'a>(&self, exprs: impl IntoIterator<Item = &'a Sql>) -> Result<Vec<Term>> {
        exprs.into_iter().map(|expr| self.term(expr)).collect()
    }

    pub(super) fn term(&self, expr: &Sql) -> Result<Term> {
        let place = &self.place(expr);
        let of = |name: &str, arguments: &[&Sql]| -> Result<Term> {
            Ok(Term::operator(name, self.terms(arguments.iter().copied())?, place))
        };
        let unless = |is_negated: bool, test: Result<Term>| -> Result<Term> {
            Ok(if is_negated { Term::operator("NOT", vec![test?], place) } else { test? })
        };
        let named = |path: &[ast::Ident]| {
            Ok(Term {
                form: Form::Name(path.iter().map(|part| part.value.clone()).collect()),
                place: place.clone(),
            })
        };
        match expr {
            Sql::Identifier(name) => named(std::slice::from_ref(name)),
            Sql::CompoundIdentifier(path) => named(path),
            Sql::CompoundFieldAccess { root, access_chain } => {
                self.field_of_variable(root, access_chain, place)
            }
            Sql::Nested(inner) => self.term(inner),
            Sql::Value(_) | Sql::TypedString(_) | Sql::Interval(_) => self.constant(expr, place),
            Sql::UnaryOp { op: Unary::Not, expr } => of("NOT", &[expr]),
            Sql::UnaryOp { op: op @ (Unary::Minus | Unary::Plus), expr } => of(&format!("{op}x"), &[expr]),
            Sql::BinaryOp { left, op, right } if is_supported(op) => of(&op.to_string(), &[left, right]),
            Sql::IsNull(value) => of("IS_NULL", &[value]),
            Sql::IsNotNull(value) => of("IS_NOT_NULL", &[value]),
            Sql::IsUnknown(test) | Sql::IsNotUnknown(test) => {
                let is_null = Term::operator("IS_NULL", vec![of("NOT", &[test])?], place);
                unless(matches!(expr, Sql::IsNotUnknown(_)), Ok(is_null))
            }
            Sql::IsTrue(test) | Sql::IsNotTrue(test) => {
                unless(matches!(expr, Sql::IsNotTrue(_)), of("IS_TRUE", &[test]))
            }
            Sql::IsFalse(test) | Sql::IsNotFalse(test) => {
                unless(matches!(expr, Sql::IsNotFalse(_)), of("IS_FALSE", &[test]))
            }
            Sql::IsDistinctFrom(a, b) | Sql::IsNotDistinctFrom(a, b) => {
                unless(matches!(expr, Sql::IsNotDistinctFrom(..)), of("IS_DISTINCT_FROM", &[a, b]))
            }
            Sql::In { expr, target: ast::InTarget::List(list), negated, global: false } => {
                unless(*negated, of("IN", &[&**expr].into_iter().chain(list).collect::<Vec<_>>()))
            }
            Sql::Between { expr, negated, low, high } => unless(*negated, of("BETWEEN", &[expr, low, high])),
            Sql::Like { negated, any: false, expr, pattern, escape_char } => unless(
                *negated,
                of("LIKE", &[&**expr, pattern].into_iter().chain(escape_char.as_deref()).collect::<Vec<_>>()),
            ),
            Sql::Case { case_token: _, end_token: _, operand, conditions, else_result } => {
                let otherwise = else_result.as_ref().map(|last| self.term(last));
                let otherwise = otherwise.unwrap_or(Ok(Term::literal(Literal::Null, place.clone())))?;
                conditions.iter().try_rfold(otherwise, |otherwise, ast::CaseWhen { condition, result }| {
                    let test = operand
                        .as_ref()
                        .map_or_else(|| self.term(condition), |value| of("=", &[value, condition]))?;
                    Ok(Term::operator("IF", vec![test, self.term(result)?, otherwise], place))
                })
            }
            Sql::Cast {
                kind: kind @ (ast::CastKind::Cast | ast::CastKind::TryCast),
                expr,
                data_type,
                format: None,
            } => cast(self.term(expr)?, data_type, *kind == ast::CastKind::TryCast, place),
            Sql::Extract { field, syntax: _, expr } => of(extraction(&field.to_string(), place)?, &[expr]),
            Sql::Floor { expr: value, field: ast::CeilFloorKind::DateTimeField(unit) }
            | Sql::Ceil { expr: value, field: ast::CeilFloorKind::DateTimeField(unit) } => {
                let [of_number, of_time] =
                    if let Sql::Floor { .. } = expr { ["FLOOR", "(floor)"] } else { ["CEIL", "(ceil)"] };
                if *unit == ast::DateTimeField::NoDateTime {
                    return of(of_number, &[value]);
                }
                let unit = Term::literal(Literal::unit(&unit.to_string(), place)?, place.clone());
                Ok(Term::operator(of_time, vec![self.term(value)?, unit], place))
            }
            Sql::Position { expr, r#in } => of("POSITION", &[expr, r#in]),
            Sql::Substring { expr, substring_from: Some(start), substring_for, special: _, shorthand: _ } => {
                of(
                    "SUBSTRING",
                    &[&**expr, start].into_iter().chain(substring_for.as_deref()).collect::<Vec<_>>(),
                )
            }
            Sql::Trim { trim_where, trim_what, expr, trim_characters } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "LTRIM",
                    Some(ast::TrimWhereField::Trailing) => "RTRIM",
                    Some(ast::TrimWhereField::Both) | None => "TRIM",
                };
                let sets = trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
                of(name, &[&**expr].into_iter().chain(sets).collect::<Vec<_>>())
            }
            Sql::Function(function) => self.function(function, place),
            Sql::In { .. } | Sql::Exists { .. } | Sql::Subquery(_) => {
                Err(place.error("a subquery can only come in `FROM` or `WITH`", "join with it"))
            }
            _ => Err(place.unsupported(MANUAL)),
        }
    }

    fn function(&self, function: &ast::Function, place: &Place) -> Result<Term> {
        let ast::Function {
            name,
            uses_odbc_syntax: false,
            parameters: ast::FunctionArguments::None,
            args:
                ast::FunctionArguments::List(ast::FunctionArgumentList { duplicate_treatment, args, clauses }),
            within_group,
            filter,
            null_treatment: None,
            over,
        } = function
        else {
            return Err(place.unsupported("for the time now, pass a `:variable` or call a Rust function"));
        };
        let is_called = |known: &str| name.to_string().eq_ignore_ascii_case(known);
        if !clauses.is_empty() || !within_group.is_empty() {
            return Err(place.unsupported(MANUAL));
        } else if let Some(over) = over {
            return match over {
                ast::WindowType::WindowSpec(ast::WindowSpec {
                    window_name: None,
                    partition_by,
                    order_by,
                    window_frame: None,
                }) if is_called("ROW_NUMBER")
                    && args.is_empty()
                    && duplicate_treatment.is_none()
                    && filter.is_none()
                    && !order_by.is_empty() =>
                {
                    let form = Form::RowNumber {
                        partition: self.terms(partition_by)?,
                        order: self.sorts(order_by)?,
                    };
                    Ok(Term { form, place: place.clone() })
                }
                _ => Err(place.unsupported(
                    "the only use of `OVER` is `ROW_NUMBER() OVER (PARTITION BY .. ORDER BY ..)`",
                )),
            };
        }
        let arguments = args.iter().filter_map(|argument| match argument {
            ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(argument)) => Some(self.term(argument)),
            ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Wildcard)
                if is_called("COUNT") && args.len() == 1 && duplicate_treatment.is_none() =>
            {
                None
            }
            _ => Some(Err(place.unsupported("give each argument as a plain value"))),
        });
        let mut call = Term::call(&self.path(name)?, arguments.collect::<Result<_>>()?, place.clone())?;
        match &mut call.form {
            Form::Aggregate { function, argument, is_distinct } => {
                *is_distinct = *duplicate_treatment == Some(ast::DuplicateTreatment::Distinct)
                    && !matches!(function, Aggregation::Min | Aggregation::Max);
                if let Some(filter) = filter {
                    let (test, null) = (self.term(filter)?, Term::literal(Literal::Null, place.clone()));
                    **argument =
                        Term::operator("IF", vec![test.clone(), (**argument).clone(), null], &test.place);
                }
            }
            _ if duplicate_treatment.is_some() || filter.is_some() => {
                return Err(place
                    .unsupported("only `COUNT`, `SUM`, `AVG`, `MIN` and `MAX` take `DISTINCT` or `FILTER`"));
            }
            _ => {}
        }
        Ok(call)
    }

    /// NULL is the least value.
    pub(super) fn sorts(&self, sorts: &[ast::OrderByExpr]) -> Result<Vec<Sort<Term>>> {
        let sort = |whole @ ast::OrderByExpr {
                        expr,
                        options: ast::OrderByOptions { sort, nulls_first },
                        with_fill,
                    }: &_| {
            if with_fill.is_some() || matches!(sort, Some(ast::OrderBySort::Using(_))) {
                return Err(self.place(whole).unsupported(MANUAL));
            }
            let descends = *sort == Some(ast::OrderBySort::Desc);
            Ok(Sort { by: self.term(expr)?, descends, nulls_first: nulls_first.unwrap_or(!descends) })
        };
        sorts.iter().map(sort).collect()
    }
}

fn is_supported(operator: &Binary) -> bool {
    use Binary::{
        And, Divide, Eq, Gt, GtEq, Lt, LtEq, Minus, Modulo, Multiply, NotEq, Or, Plus, StringConcat,
    };
    matches!(operator, Plus | Minus | Multiply | Divide | Modulo | StringConcat | And | Or)
        || matches!(operator, Gt | Lt | GtEq | LtEq | Eq | NotEq)
}

/// The function for a field of `EXTRACT`.
fn extraction(field: &str, place: &Place) -> Result<&'static str> {
    let same = ["YEAR", "QUARTER", "MONTH", "WEEK", "HOUR", "MINUTE", "SECOND"].map(|name| (name, name));
    let others = [
        ("DAY", "DAYOFMONTH"),
        ("DOY", "DAYOFYEAR"),
        ("DOW", "DAYOFWEEK"),
        ("MILLISECOND", "(millisecond)"),
        ("EPOCH", "(epoch)"),
    ];
    let fields = || same.into_iter().chain(others);
    let help = || format!("the fields are {}", fields().map(|known| known.0).collect::<Vec<_>>().join(", "));
    fields().find(|known| known.0 == field).map(|known| known.1).ok_or_else(|| place.unsupported(help()))
}

fn cast(value: Term, to: &ast::DataType, is_tried: bool, place: &Place) -> Result<Term> {
    let name = to.to_string().to_uppercase();
    let length = name.strip_prefix("VARCHAR(").and_then(|rest| rest.strip_suffix(')')?.parse().ok());
    let function = match &*name {
        "TINYINT" => "(i8)",
        "SMALLINT" => "(i16)",
        "INT" | "INTEGER" => "(i32)",
        "BIGINT" => "(i64)",
        "FLOAT" | "REAL" => "(f32)",
        "DOUBLE" | "DOUBLE PRECISION" => "(f64)",
        "BOOLEAN" => "(bool)",
        "DATE" => "(Date)",
        "TIMESTAMP" | "TIMESTAMP(3)" | "TIMESTAMP_LTZ" | "TIMESTAMP_LTZ(3)" => "(Timestamp)",
        _ if name == "STRING" || name == "VARCHAR" || length.is_some() => "(String)",
        _ => {
            let help = "the types are TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, BOOLEAN, STRING, VARCHAR(n), DATE \
                        and TIMESTAMP(3); for decimal places, use `ROUND`";
            return Err(place.error(format!("the type `{name}` is not supported"), help));
        }
    };
    let mut cast = Term::operator(function, vec![value], place);
    if is_tried {
        cast = Term::operator("(try)", vec![cast], place);
    }
    let cut = |cast, length| {
        Term::operator("LEFT", vec![cast, Term::literal(Literal::Integer(length), place.clone())], place)
    };
    Ok(length.into_iter().fold(cast, cut))
}
