//! Joins. Each side keeps a tuple of the columns that are wanted, and a pair is a tuple of those.

use super::{Lowered, Lowering, Rows, rows};
use crate::emit::names::type_of;
use crate::graph::sql::code::Code;
use crate::graph::sql::expr::{Expr, columns};
use crate::graph::sql::functions::{IS_NULL, NOT};
use crate::graph::sql::gate::{Target, gate};
use crate::graph::sql::join::{Join, Strategy};
use crate::graph::sql::relation::Node;
use crate::graph::sql::table::AS_TIME;
use crate::graph::{Function, Kind, Operation};
use quote::quote_spanned;
use syn::Result;

struct Side {
    rows: Rows,
    keys: Vec<Expr>,
    /// Those of the join's columns that it holds, and their slots.
    columns: Vec<Expr>,
    slots: Vec<Expr>,
}

impl Lowering<'_, '_> {
    pub(super) fn join(&mut self, node: &Node, join: &Join, wanted: Vec<Expr>) -> Result<Lowered> {
        let (span, sql) = (self.span, self.sql.clone());
        let needed = columns(wanted.iter().chain(&join.residue));
        let sides = [self.side(join, 0, &needed)?, self.side(join, 1, &needed)?];
        let inputs = self.key_both(join, &sides);
        let inputs = [&inputs[0], &inputs[1]];
        // The library's inner joins take no condition, so the rest of theirs is a filter after them.
        let filters_later = !node.is_updating && !join.keeps[0];
        let wanted = if filters_later { needed } else { wanted };
        let over_sides = |exprs: &[Expr], is_padded: [bool; 2]| -> Vec<_> {
            let rooted = |side: usize| {
                sides[side]
                    .slots
                    .iter()
                    .map(move |slot| slot.clone().rooted(["left", "right"][side], is_padded[side]))
            };
            let (from, to) = (
                [&sides[0].columns[..], &sides[1].columns].concat(),
                rooted(0).chain(rooted(1)).collect::<Vec<_>>(),
            );
            exprs
                .iter()
                .cloned()
                .map(|mut expr| {
                    expr.substitute(&from, &to);
                    expr
                })
                .collect()
        };
        let row = Code::new(span, false).stored(&over_sides(&wanted, [join.keeps[1], join.keeps[0]]));
        let mut code = Code::new(span, false);
        let test = code.test(&over_sides(&join.residue, [false; 2]));
        let (test, pair) = (code.block(test, true), quote_spanned!(span=> |left, right| #row));
        let matches = quote_spanned!(span=> |left, right| #test);
        let (operation, can_fail) = match &join.strategy {
            Strategy::Regular if filters_later => (Operation::Join(Function(pair)), false),
            Strategy::Regular => {
                let ([left, right], keeps) = (inputs.map(|rows| self.input(rows)), join.keeps);
                let present =
                    [(keeps[1], quote_spanned!(span=> left)), (keeps[0], quote_spanned!(span=> right))];
                let present = present
                    .into_iter()
                    .filter(|side| !side.0)
                    .map(|(_, root)| quote_spanned!(span=> let #root = #sql::present(#root);));
                let pair = quote_spanned!(span=> |left, right| { #(#present)* #row });
                let arguments = quote_spanned!(span=> (#left, #right), [#(#keeps),*], #matches, #pair);
                (Operation::Relational { constructor: "join", arguments }, true)
            }
            Strategy::InWindows([windows, _]) => {
                let (constructor, function) = match (filters_later, join.residue.is_empty()) {
                    (true, _) => ("join", pair),
                    (false, true) => ("left_join", pair),
                    (false, false) => (
                        "co_group",
                        quote_spanned!(span=> |_, _, lefts, rights, out| #sql::pad_window((lefts, rights), out, #matches, #pair)),
                    ),
                };
                let windowing = self.windowing(windows.tumble.as_ref(), windows.lag);
                (
                    Operation::WindowFunction { windowing, constructor, function: Function(function) },
                    constructor == "co_group",
                )
            }
            Strategy::Interval { times: [left, right], lower, upper } => {
                let [lower, upper] = [lower, upper].map(|bound| bound + right.1 - left.1);
                if filters_later {
                    let outside = self.builder.queries.library(span);
                    let [lower, upper] = [lower, upper]
                        .map(|bound| self.hoist(quote_spanned!(span=> #outside::millis(#bound))));
                    (Operation::IntervalJoin { lower, upper, function: Function(pair) }, false)
                } else {
                    let arguments =
                        quote_spanned!(span=> (#sql::millis(#lower), #sql::millis(#upper)), #matches, #pair);
                    (Operation::Relational { constructor: "left_interval_join", arguments }, true)
                }
            }
        };
        let name = match join.strategy {
            Strategy::Regular if filters_later => "join",
            Strategy::Regular => "updating_join",
            Strategy::InWindows(_) => "window_join",
            Strategy::Interval { .. } => "interval_join",
        };
        let mut rows = self.stateful(name, operation, &inputs, node.is_updating);
        let slots = rows::slots(wanted.len());
        if can_fail {
            rows = self.or_fail(name, rows);
        } else if filters_later {
            let mut residue = join.residue.clone();
            residue.iter_mut().for_each(|condition| condition.substitute(&wanted, &slots));
            rows = self.filter(rows, &residue);
        }
        Ok(Lowered { rows, columns: wanted, slots })
    }

    fn side(&mut self, join: &Join, side: usize, needed: &[Expr]) -> Result<Side> {
        let own = |column: &Expr| match column {
            Expr::Side(own, inner) if *own == side => Some((column.clone(), (**inner).clone())),
            _ => None,
        };
        let (columns, inner): (Vec<_>, Vec<_>) = needed.iter().filter_map(own).unzip();
        let mut relation = join.sides[side].clone();
        for key in join.keys.iter().filter(|key| !key.matches_null && !join.keeps[side]) {
            relation.filters.push(NOT.of([IS_NULL.of([key.sides[side].clone()], &key.place)], &key.place));
        }
        let time = match &join.strategy {
            Strategy::Regular => None,
            Strategy::InWindows(windows) => {
                Some((self.time_in(&relation, &windows[side]), windows[side].lag))
            }
            Strategy::Interval { times, .. } => {
                Some((AS_TIME.of([times[side].0.clone()], &self.origin.place), times[side].1))
            }
        };
        let mut keys: Vec<_> = join.keys.iter().map(|key| key.sides[side].clone()).collect();
        keys.extend(
            relation.with_identity(inner).into_iter().chain(time.as_ref().map(|time| time.0.clone())),
        );
        let mut rows = self.lower(&relation, &mut keys)?;
        if let Some((_, lag)) = time {
            rows = self.stamp(rows, &mut keys, lag);
        }
        let rows = self.narrow(rows, &mut keys);
        let slots = keys.split_off(join.keys.len())[..columns.len()].to_vec();
        Ok(Side { rows, keys, columns, slots })
    }

    /// Each part of the key takes the type that both sides share. Only the left is checked, for one error.
    fn key_both(&mut self, join: &Join, sides: &[Side; 2]) -> [Rows; 2] {
        let (span, sql) = (self.span, self.sql.clone());
        let mut inputs = sides.each_ref().map(|side| side.rows.clone());
        let pairs = |this: &Self, inputs: &[Rows; 2], side: usize| -> Vec<_> {
            let keys = sides[side].keys.iter().zip(&sides[1 - side].keys);
            let own = &inputs[side];
            keys.map(|(key, other)| {
                (Code::new(span, false).value(key), this.type_in(own, &inputs[1 - side], other))
            })
            .collect()
        };
        let mut verdicts = None;
        if !join.keys.is_empty() {
            let complaint = (
                "joins `{Self}` with `{T}`, which cannot be one key",
                "`CAST` one of them; a type of your own must be `Hash + Eq`",
            );
            let gates = join.keys.iter().zip(pairs(self, &inputs, 0)).map(|(key, (value, other))| {
                let bound = quote_spanned!(span=> (A, __streamflow::Type<T>): #sql::Comparable);
                gate(&key.place, (value, Target::Beside(other)), bound, complaint)
            });
            let row = self.row_of(&inputs[0]);
            let check = quote_spanned! {span=> |record| {
                let verdicts = { let row = &record; #row (#(#sql::checked(#gates),)*) };
                (record, verdicts)
            }};
            let is_updating = inputs[0].is_updating;
            let checked = self.step("key_by", Kind::Map(Function(check)), &[&inputs[0]], is_updating);
            let record = Function(quote_spanned!(span=> |(record, _)| record));
            inputs[0] = self.step("key_by", Kind::Map(record), &[&checked], is_updating);
            verdicts = Some(type_of(checked.stream.port));
        }
        [0, 1].map(|side| {
            let part = |(index, (own, other))| {
                let index = syn::Index { index, span };
                let verdict = quote_spanned!(span=> #sql::column_type(#verdicts, |(_, all)| &all.#index));
                quote_spanned!(span=> #sql::key_like(#verdict, (#own, #other)))
            };
            let mut parts: Vec<_> = (0..).zip(pairs(self, &inputs, side)).map(part).collect();
            // Both sides of a full join keep their rows with a NULL key, which must not meet.
            if join.keeps[1] {
                let keys = sides[side].keys.iter().zip(&join.keys).filter(|(_, key)| !key.matches_null);
                let (values, apart) =
                    (keys.map(|(key, _)| Code::new(span, false).value(key)), side as u8 + 1);
                let has_null = quote_spanned!(span=> false #(|| #sql::is_null(#values))*);
                parts.push(quote_spanned!(span=> #sql::key(if #has_null { #apart } else { 0 })));
            }
            self.keyed_by_parts(inputs[side].clone(), &sides[side].keys, parts)
        })
    }
}
