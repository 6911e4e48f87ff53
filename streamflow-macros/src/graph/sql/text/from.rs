//! What comes after `FROM`: tables, subqueries, windows and joins.

use super::MANUAL;
use super::query::Reader;
use crate::graph::sql::expr::Literal;
use crate::graph::sql::place::Place;
use crate::graph::sql::relation::Shape;
use crate::graph::sql::table::Table;
use crate::graph::sql::term::Term;
use sqlparser::ast::{self, JoinConstraint, JoinOperator, TableFactor};
use syn::Result;

/// Each window, with its parameters. A last `OFFSET` may be left out.
const WINDOWS: &[(&str, &[&str])] = &[
    ("TUMBLE", &["DATA", "TIMECOL", "SIZE", "OFFSET"]),
    ("HOP", &["DATA", "TIMECOL", "SLIDE", "SIZE", "OFFSET"]),
    ("SESSION", &["DATA", "TIMECOL", "GAP"]),
];

const WINDOW_FORMS: &str = "write `TUMBLE(TABLE t, DESCRIPTOR(time), size)`, `HOP(TABLE t, DESCRIPTOR(time), slide, \
                            size)` or `SESSION(TABLE t PARTITION BY key, DESCRIPTOR(time), gap)`";

impl Reader<'_, '_> {
    pub(super) fn joins(
        &mut self,
        ast::TableWithJoins { relation, joins }: &ast::TableWithJoins,
    ) -> Result<Table> {
        let mut table = self.factor(relation)?;
        for join @ ast::Join { relation, global, join_operator } in joins {
            let place = self.text.near(ast::Spanned::span(relation).start, join.to_string().trim());
            let (keeps, constraint) = match join_operator {
                _ if *global => return Err(place.unsupported(MANUAL)),
                JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::CrossJoin(on) => {
                    ([false, false], on)
                }
                JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => ([true, false], on),
                JoinOperator::Right(on) | JoinOperator::RightOuter(on) => ([false, true], on),
                JoinOperator::FullOuter(on) => ([true, true], on),
                _ => {
                    return Err(place.unsupported("the joins are inner, `LEFT`, `RIGHT`, `FULL` and `CROSS`"));
                }
            };
            let on = match constraint {
                JoinConstraint::On(condition) => Some(self.text.term(condition)?),
                JoinConstraint::None if matches!(join_operator, JoinOperator::CrossJoin(_)) => None,
                _ => return Err(place.error("this join needs `ON`", "write `ON a.key = b.key`")),
            };
            table = table.join(self.factor(relation)?, keeps, on.as_ref())?;
        }
        Ok(table)
    }

    fn factor(&mut self, factor: &TableFactor) -> Result<Table> {
        let place = self.text.place(factor);
        let (table, alias) = match factor {
            TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                version: None,
                with_ordinality: false,
                partitions,
                json_path: None,
                sample: None,
                index_directives,
                inheritance: None,
            } if with_hints.is_empty() && partitions.is_empty() && index_directives.is_empty() => {
                match args {
                    None => (self.named(&self.text.path(name)?.join("."), &self.text.place(name))?, alias),
                    Some(ast::TableFunctionArgs { args, settings: None }) => {
                        (self.window(name, args, &place)?, alias)
                    }
                    Some(_) => return Err(place.unsupported(MANUAL)),
                }
            }
            TableFactor::TableFunction { expr, alias } if let Some((name, arguments)) = plain_call(expr) => {
                (self.window(name, arguments, &self.text.place(expr))?, alias)
            }
            TableFactor::Derived { lateral: false, subquery, alias, sample: None } => {
                (self.subquery(subquery)?, alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias } => (self.joins(table_with_joins)?, alias),
            _ => return Err(place.unsupported("`FROM` takes a name, a subquery or a window")),
        };
        let table = self.aliased(table, alias.as_ref())?.input_to(self.origin);
        Ok(Table { mentions: self.mentions.clone(), ..table })
    }

    pub(super) fn aliased(&self, table: Table, alias: Option<&ast::TableAlias>) -> Result<Table> {
        let Some(alias @ ast::TableAlias { explicit: _, name, columns, at }) = alias else {
            return Ok(table);
        };
        let place = self.text.name(name);
        let columns = columns.iter().map(|ast::TableAliasColumnDef { name, data_type }| {
            data_type.is_none().then(|| (name.value.clone(), self.text.name(name)))
        });
        match columns.collect::<Option<Vec<_>>>().filter(|_| at.is_none()) {
            Some(columns) if columns.is_empty() => Ok(table.called(&name.value)),
            Some(columns) => table.called(&name.value).with_columns(columns, &place),
            None => Err(self.text.place(alias).unsupported(MANUAL)),
        }
    }

    fn named(&mut self, name: &str, place: &Place) -> Result<Table> {
        let Some(view) = self.views.iter_mut().rev().find(|view| view.name.value == name) else {
            return (self.catalog)(name, place);
        };
        view.is_used = true;
        Ok(view.table.clone())
    }

    fn window(
        &mut self,
        name: &ast::ObjectName,
        arguments: &[ast::FunctionArg],
        place: &Place,
    ) -> Result<Table> {
        let name = name.to_string().to_uppercase();
        let misuse = || place.unsupported(WINDOW_FORMS);
        let (_, parameters) = WINDOWS.iter().find(|(known, _)| *known == name).ok_or_else(misuse)?;
        let mut given = vec![None; parameters.len()];
        for (position, argument) in arguments.iter().enumerate() {
            let (position, argument) = match argument {
                ast::FunctionArg::Unnamed(argument) => (Some(position), argument),
                ast::FunctionArg::Named { name, arg, operator: _ } => {
                    (parameters.iter().position(|known| name.value.eq_ignore_ascii_case(known)), arg)
                }
                ast::FunctionArg::ExprNamed { .. } => return Err(misuse()),
            };
            match (position.and_then(|position| given.get_mut(position)), argument) {
                (Some(vacant @ None), ast::FunctionArgExpr::Expr(argument)) => *vacant = Some(argument),
                _ => return Err(misuse()),
            }
        }
        let (table, partition) = match given[0] {
            Some(ast::Expr::Subquery(query)) => (self.subquery(query)?, &[][..]),
            Some(ast::Expr::Prefixed { prefix: _, value })
                if let ast::Expr::Tuple(parts) = &**value
                    && let [ast::Expr::Identifier(name), partition @ ..] = &parts[..] =>
            {
                (self.named(&name.value, &self.text.name(name))?, partition)
            }
            _ => return Err(misuse()),
        };
        let time = match given[1].and_then(plain_call) {
            Some((name, [ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(time))]))
                if name.to_string().eq_ignore_ascii_case("DESCRIPTOR") =>
            {
                self.text.term(time)?
            }
            _ => return Err(misuse()),
        };
        let length = |index: usize| match given[index] {
            Some(length) => self.text.term(length),
            None if parameters[index] == "OFFSET" => Ok(Term::literal(Literal::Millis(0), place.clone())),
            None => Err(misuse()),
        };
        let shape = match (&*name, partition) {
            ("SESSION", [ast::Expr::Tuple(keys)]) => {
                Shape::Session { gap: length(2)?, partition: self.text.terms(keys)? }
            }
            ("SESSION", keys) => Shape::Session { gap: length(2)?, partition: self.text.terms(keys)? },
            ("TUMBLE", []) => Shape::Tumble { size: length(2)?, offset: length(3)? },
            ("HOP", []) => Shape::Hop { slide: length(2)?, size: length(3)?, offset: length(4)? },
            _ => return Err(misuse()),
        };
        table.input_to(self.origin).window(&time, &shape)
    }
}

/// The name and arguments of a call that has nothing else.
fn plain_call(expr: &ast::Expr) -> Option<(&ast::ObjectName, &[ast::FunctionArg])> {
    let ast::Expr::Function(ast::Function {
        name,
        uses_odbc_syntax: false,
        parameters: ast::FunctionArguments::None,
        args:
            ast::FunctionArguments::List(ast::FunctionArgumentList { duplicate_treatment: None, args, clauses }),
        within_group,
        filter: None,
        null_treatment: None,
        over: None,
    }) = expr
    else {
        return None;
    };
    (clauses.is_empty() && within_group.is_empty()).then_some((name, args))
}
