//! `GROUP BY` and `DISTINCT`.

use super::rows::key_slots;
use super::{Lowered, Lowering, Rows, edges};
use crate::graph::sql::code::{self, Code};
use crate::graph::sql::expr::{Edge, Expr, Literal};
use crate::graph::sql::gate::{Target, gate};
use crate::graph::sql::relation::{Aggregate, Group, Kind, Relation, Shape, Window, Windows};
use crate::graph::sql::term::Aggregation;
use crate::graph::{self, Function, Operand, Operation};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::Result;

/// The input of a hopping or session window that a window step can take as it is, since the group uses the window's
/// edges only as keys. As in Flink, a `WHERE` then comes before sessions are formed.
fn before_windows(Group { input, keys, aggregates }: &Group) -> Option<(Relation, &Window)> {
    let (Kind::Window(window), edges) = (&input.node.kind, edges(&input.node)) else { return None };
    let keys: Vec<_> = keys.iter().filter(|key| !edges.contains(key)).collect();
    let mut others = aggregates
        .iter()
        .map(|aggregate| &aggregate.argument)
        .chain(&input.filters)
        .chain(keys.iter().copied());
    let fits = match &window.shape {
        Shape::Session { partition, .. } => {
            keys.iter().all(|key| partition.contains(key)) && partition.iter().all(|key| keys.contains(&key))
        }
        shape => matches!(shape, Shape::Hop { .. }),
    };
    let mut inner = window.input.clone();
    inner.filters.extend_from_slice(&input.filters);
    for mut check in input.checks.iter().cloned() {
        check.substitute(&edges, &[0; 3].map(|time| Expr::Literal(Literal::Time(time))));
        inner.checks.push(check);
    }
    (fits && !others.any(|expr| expr.any(&|part| edges.contains(part)))).then_some((inner, window))
}

fn value_slots(count: usize, root: &str) -> impl Iterator<Item = Expr> {
    (0..count).map(move |index| Expr::stored([root.to_owned()].into_iter().chain(code::path(index, count))))
}

impl Lowering<'_, '_> {
    pub(super) fn group(&mut self, group: &Group) -> Result<Lowered> {
        let Group { input, keys, aggregates } = group;
        let (rows, slots) = match input.windows_in(keys) {
            Some(windows) => self.group_in_windows(group, &windows)?,
            None if aggregates.is_empty() && !input.node.is_updating => {
                let mut slots = keys.clone();
                let rows = self.lower(input, &mut slots)?;
                let rows = self.extend(rows, &mut slots, |_, key| !key.is_column());
                let rows = self.keyed(rows, &slots);
                (self.stateful("distinct", Operation::Distinct, &[&rows], false), slots)
            }
            None => {
                let mut exprs = keys
                    .iter()
                    .chain(aggregates.iter().map(|aggregate| &aggregate.argument))
                    .cloned()
                    .collect();
                let rows = self.lower(input, &mut exprs)?;
                let (rows, add) = self.accumulate(rows, &mut exprs, aggregates);
                let input = self.input(&rows);
                let operation =
                    Operation::Relational { constructor: "group", arguments: quote!(#input, #add) };
                let rows = self.stateful("group_by", operation, &[&rows], true);
                let slots = key_slots(keys.len(), "0").into_iter().chain(value_slots(aggregates.len(), "1"));
                (self.or_fail("group_by", rows), slots.collect())
            }
        };
        let columns =
            (0..keys.len()).map(Expr::Key).chain((0..aggregates.len()).map(Expr::Aggregate)).collect();
        Ok(Lowered { rows, columns, slots })
    }

    fn group_in_windows(&mut self, group: &Group, windows: &Windows) -> Result<(Rows, Vec<Expr>)> {
        let Group { input, keys, aggregates } = group;
        let (source, time, shape) = match before_windows(group) {
            Some((source, window)) => (source, window.time.clone(), Some(&window.shape)),
            None => (input.clone(), self.time_in(input, windows), windows.tumble.as_ref()),
        };
        let edge = |key: &Expr| {
            input.edge(key).map(|edge| edge.0).filter(|edge| shape.is_some() || *edge != Edge::Start)
        };
        let mut exprs: Vec<_> = keys.iter().filter(|key| edge(key).is_none()).cloned().collect();
        let mut others = key_slots(exprs.len(), "key").into_iter();
        exprs.extend(aggregates.iter().map(|aggregate| &aggregate.argument).chain([&time]).cloned());
        let rows = self.lower(&source, &mut exprs)?;
        let rows = self.stamp(rows, &mut exprs, windows.lag);
        let (rows, add) = self.accumulate(rows, &mut exprs, aggregates);
        let (name, operand) = (Ident::new("accumulators", self.span), Some(Operand::Function(Function(add))));
        let operation = Operation::WindowAggregate(
            self.windowing(shape, windows.lag),
            graph::Aggregate::BuiltIn { name, setting: None, operand },
        );
        let rows = self.stateful("group_by", operation, &[&rows], false);
        let bound =
            |name, earlier: i64| Expr::stored([name]).shifted(-windows.lag - earlier, &self.origin.place);
        let keys = keys.iter().filter_map(|key| match edge(key) {
            Some(Edge::Start) => Some(bound("start", 0)),
            Some(Edge::End) => Some(bound("end", 0)),
            Some(Edge::Time) => Some(bound("end", 1)),
            None => others.next(),
        });
        Ok((rows, keys.chain(value_slots(aggregates.len(), "value")).collect()))
    }

    /// Keys the rows, and writes the closure that adds one to the aggregates. `exprs` are the keys, then the arguments.
    fn accumulate(
        &mut self,
        rows: Rows,
        exprs: &mut [Expr],
        aggregates: &[Aggregate],
    ) -> (Rows, TokenStream) {
        let (span, sql, count) = (self.span, self.sql.clone(), exprs.len() - aggregates.len());
        let rows = self.extend(
            rows,
            exprs,
            |index, expr| if index < count { !expr.is_column() } else { expr.can_fail() },
        );
        let (rows, mut code) = (self.keyed(rows, &exprs[..count]), Code::new(span, false));
        let mut states: Vec<_> = (0..aggregates.len())
            .map(|index| code.variable("state", index))
            .map(|name| quote!(#name))
            .collect();
        let retracts = rows.is_updating;
        let mut adds = TokenStream::new();
        for ((Aggregate { function, is_distinct, place, .. }, argument), state) in
            aggregates.iter().zip(&exprs[count..]).zip(&states)
        {
            let name = format_ident!("{}", format!("{function:?}"), span = span);
            let (function, help) = match (function, is_distinct) {
                (Aggregation::Count, false) => {
                    (quote_spanned!(span=> #sql::Skipping<#sql::Count>), "`CAST` it")
                }
                (Aggregation::Count, true) => (
                    quote_spanned!(span=> #sql::Skipping<#sql::CountDistinct>),
                    "the value must be `Hash + Eq + Clone`",
                ),
                (Aggregation::Min | Aggregation::Max, _) => (
                    quote_spanned!(span=> #sql::OrNull<#sql::#name<#retracts>>),
                    "the value must be `Ord + Clone`",
                ),
                (_, false) => {
                    (quote_spanned!(span=> #sql::OrNull<#sql::#name<#retracts>>), "it takes numbers")
                }
                (_, true) => (
                    quote_spanned!(span=> #sql::OrNull<#sql::Distinct<#sql::#name<#retracts>>>),
                    "it takes numbers",
                ),
            };
            let (value, bound) =
                (code.value(argument), quote_spanned!(span=> #function: #sql::Aggregation<A>));
            let value =
                gate(place, (value, Target::None), bound, ("cannot take a value of the type `{Self}`", help));
            adds.extend(quote_spanned!(span=> #sql::accumulate::<#function, _>(#value, #state, weight);));
        }
        let pattern = code::tuple(states.clone());
        states.fill(quote!(_));
        let (shape, body) = (code::tuple(states), code.block(adds, false));
        (rows, quote_spanned!(span=> |#pattern: &mut #shape, row, weight| #body))
    }
}
