//! Top-N and deduplication.

use super::{Lowered, Lowering, Rows};
use crate::graph::sql::code::{self, Code};
use crate::graph::sql::expr::{Expr, Literal, Tokens};
use crate::graph::sql::relation::{Node, Rank, Ranking, Relation};
use crate::graph::sql::table::AS_TIME;
use crate::graph::sql::term::Sort;
use crate::graph::{Aggregate, Function, Hoisted, Kind, Operand, Operation};
use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::Result;

impl Lowering<'_, '_> {
    pub(super) fn rank(&mut self, node: &Node, rank: &Rank, mut wanted: Vec<Expr>) -> Result<Lowered> {
        let (span, sql, ranking, number) =
            (self.span, self.sql.clone(), rank.ranking(), Expr::Number(node.height));
        let Some(limit) = &rank.limit else {
            let help = "select it in a subquery, and put `WHERE number <= 10` straight around that";
            return Err(rank.place.error("`ROW_NUMBER` needs a limit", help));
        };
        let is_numbered = wanted.contains(&number) && !rank.is_deduplication();
        wanted.retain(|column| *column != number);
        let mut partition = rank.partition.clone();
        let time = match &ranking {
            Ranking::InWindows(windows) => {
                partition.retain(|key| !windows.implies(key));
                Some((self.time_in(&rank.input, windows), windows.lag))
            }
            Ranking::Earliest(lag) if node.has_watermark => {
                Some((AS_TIME.of([rank.order[0].by.clone()], &rank.place), *lag))
            }
            _ => None,
        };
        let (keys, sorts) = (0..partition.len(), partition.len()..partition.len() + rank.order.len());
        let mut exprs = partition;
        exprs.extend(
            rank.order.iter().map(|sort| sort.by.clone()).chain(rank.input.with_identity(wanted.clone())),
        );
        exprs.extend(time.as_ref().map(|time| time.0.clone()));
        let mut rows = self.lower(&rank.input, &mut exprs)?;
        if let Some((_, lag)) = time {
            rows = self.stamp(rows, &mut exprs, lag);
        }
        let rows = match ranking {
            Ranking::FirstToArrive => {
                self.extend(rows, &mut exprs, |index, key| keys.contains(&index) && !key.is_column())
            }
            _ => self.narrow(rows, &mut exprs),
        };
        let rows = self.keyed(rows, &exprs[keys.clone()]);
        let order = self.sort_key(&rank.order, &exprs[sorts.clone()]);
        let built_in = |name, setting, function| Aggregate::BuiltIn {
            name: Ident::new(name, span),
            setting,
            operand: Some(Operand::Function(Function(function))),
        };
        let greatest = quote_spanned!(span=> |row| #sql::sorted_first(#order));
        let (rows, root) = match ranking {
            Ranking::Updating if rank.is_deduplication() && !rows.is_updating => {
                let later_wins = rank.later_wins();
                let arguments = quote_spanned!(span=> #later_wins, |row| #order);
                let operation = Operation::Relational { constructor: "best_row", arguments };
                (self.stateful("best_row", operation, &[&rows], true), None)
            }
            Ranking::Updating => {
                let (input, limit, later_wins) = (self.input(&rows), self.limit(limit), rank.later_wins());
                let arguments =
                    quote_spanned!(span=> #input, (&*#limit, #is_numbered, #later_wins), |row| #order);
                let rows = self.stateful(
                    "top",
                    Operation::Relational { constructor: "rank", arguments },
                    &[&rows],
                    true,
                );
                (self.or_fail("top", rows), Some("0"))
            }
            Ranking::FirstToArrive => (self.first_rows("first_rows", &rows, limit), Some("0")),
            Ranking::InWindows(windows) => {
                let windowing = self.windowing(windows.tumble.as_ref(), windows.lag);
                let (best, numbered) = match rank.later_wins() {
                    true => {
                        (built_in("max_by_last", None, greatest), quote_spanned!(span=> [(best.value, 1i64)]))
                    }
                    false => {
                        let top = built_in("top", Some(self.limit(limit)), greatest);
                        (top, quote_spanned!(span=> __streamflow::zip(best.value, 1i64..)))
                    }
                };
                let rows = self.stateful("top", Operation::WindowAggregate(windowing, best), &[&rows], false);
                (
                    self.step(
                        "top",
                        Kind::FlatMap(Function(quote_spanned!(span=> |best| #numbered))),
                        &[&rows],
                        false,
                    ),
                    Some("0"),
                )
            }
            // Windows of one millisecond close in order of time, so the first that a key is in holds its earliest row.
            Ranking::Earliest(_) if node.has_watermark => {
                let first = built_in("reduce", None, quote_spanned!(span=> |first, _| first));
                let operation = Operation::WindowAggregate(self.windowing(None, 0), first);
                let rows = self.stateful("in_order", operation, &[&rows], false);
                let mut keys = exprs[keys].to_vec();
                keys.iter_mut().for_each(|key| key.nest("value"));
                let rows = self.keyed(rows, &keys);
                (self.stateful("distinct", Operation::Distinct, &[&rows], false), Some("value"))
            }
            Ranking::Earliest(_) => (self.at_end(rows, built_in("max_by", None, greatest)), None),
        };
        let mut slots = exprs[sorts.end..][..wanted.len()].to_vec();
        slots.iter_mut().for_each(|slot| root.into_iter().for_each(|root| slot.nest(root)));
        if is_numbered || rank.is_deduplication() {
            let one = Expr::Variable(Tokens(quote!(1i64)));
            slots.push(if is_numbered { Expr::stored([1]) } else { one });
            wanted.push(number);
        }
        Ok(Lowered { rows, columns: wanted, slots })
    }

    /// Each key's first rows, as `(row, number)`.
    fn first_rows(&mut self, name: &str, rows: &Rows, limit: &Expr) -> Rows {
        let limit = self.limit(limit);
        let operation = Operation::Relational { constructor: "first_rows", arguments: quote!(&*#limit) };
        self.stateful(name, operation, &[rows], false)
    }

    /// Lowers `exprs`, among which is an [`Expr::Serial`].
    pub(super) fn with_serials(&mut self, relation: &Relation, exprs: &mut [Expr]) -> Result<Rows> {
        let keys_of = |expr: &Expr| if let Expr::Serial(keys) = expr { Some(keys.clone()) } else { None };
        let mut slots: Vec<_> = exprs.iter().filter(|expr| keys_of(expr).is_none()).cloned().collect();
        let count = slots.len();
        slots.extend(exprs.iter().find_map(keys_of).unwrap_or_default());
        let rows = self.lower(relation, &mut slots)?;
        let rows = self.narrow(rows, &mut slots);
        let rows = self.keyed(rows, &slots.split_off(count));
        slots.iter_mut().for_each(|slot| slot.nest("0"));
        for expr in exprs {
            *expr = if keys_of(expr).is_some() { Expr::stored([1]) } else { slots.remove(0) };
        }
        Ok(self.first_rows("number_rows", &rows, &Expr::Literal(Literal::Integer(i128::MAX))))
    }

    fn at_end(&mut self, rows: Rows, aggregate: Aggregate) -> Rows {
        match rows.stream.key {
            Some(_) => self.stateful("top", Operation::AtEnd(aggregate), &[&rows], false),
            None => self.step("top", Kind::Total(aggregate), &[&rows], false),
        }
    }

    fn limit(&mut self, limit: &Expr) -> Hoisted {
        let sql = self.builder.queries.library(self.span);
        let count = match limit {
            Expr::Literal(Literal::Integer(count)) => quote!(#count),
            Expr::Variable(variable) => variable.0.clone(),
            _ => unreachable!("a limit is a literal or a variable"),
        };
        self.hoist(quote_spanned!(self.span=> #sql::limit(#count)))
    }

    /// A value that is less for a `row` that comes earlier. `slots` are those of `order`.
    pub(super) fn sort_key(&self, order: &[Sort<Expr>], slots: &[Expr]) -> TokenStream {
        let (span, sql) = (self.span, &self.sql);
        let parts = order.iter().zip(slots).map(|(Sort { descends, nulls_first, .. }, slot)| {
            let value = Code::new(span, false).value(slot);
            quote_spanned!(span=> #sql::sorted::<#descends, #nulls_first, _>(#value))
        });
        code::tuple(parts.collect())
    }
}
