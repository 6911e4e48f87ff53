//! The stateless nodes that every relational step is put together with.

use super::{Lowering, Rows};
use crate::graph::sql::code::{self, Code};
use crate::graph::sql::expr::{Expr, Slot, intern};
use crate::graph::{Function, Key, Kind, Operation, Stateful};
use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};

/// The parts of a row that is a tuple of `count` values.
pub(super) fn slots(count: usize) -> Vec<Expr> {
    (0..count).map(|index| Expr::stored(code::path(index, count))).collect()
}

/// The parts of a key that is at `root` in a row. One value is a key by itself, which is faster for text.
pub(super) fn key_slots(count: usize, root: &str) -> Vec<Expr> {
    let path = |index| if count == 1 { Vec::new() } else { code::path(index, count) };
    (0..count).map(|index| Expr::stored([root.to_owned()].into_iter().chain(path(index)))).collect()
}

impl Lowering<'_, '_> {
    pub(super) fn step(&mut self, name: &str, kind: Kind, inputs: &[&Rows], is_updating: bool) -> Rows {
        let inputs: Vec<_> = inputs.iter().map(|rows| &rows.stream).collect();
        let id = self.builder.add(&Ident::new(name, self.origin.place.span), kind, &inputs, 1);
        if self.builder.graph.nodes[id].keeps_state() {
            self.take_name(id);
        }
        Rows { stream: self.builder.output(id, 0), is_updating, stamp: None }
    }

    /// The first step has the name that `.name(..)` gave, and later ones a number after it.
    pub(super) fn take_name(&mut self, id: usize) {
        let (Some(name), nodes) = (self.origin.name.get(), &mut self.builder.graph.nodes) else { return };
        let mut aliases = [name.clone()].into_iter().chain((2..).map(|number| format!("{name} {number}")));
        nodes[id].alias = aliases.find(|alias| nodes.iter().all(|node| node.alias.as_ref() != Some(alias)));
    }

    pub(super) fn stateful(
        &mut self,
        name: &str,
        operation: Operation,
        inputs: &[&Rows],
        is_updating: bool,
    ) -> Rows {
        let step = Stateful { operation, ttl: None, rules: None, with_late: false, queryable: None };
        self.step(name, Kind::Stateful(Box::new(step)), inputs, is_updating)
    }

    /// Takes the rows out of the `Result`s that the last step emits.
    pub(super) fn or_fail(&mut self, name: &str, rows: Rows) -> Rows {
        self.step(
            name,
            Kind::TryMap(Function(quote_spanned!(self.span=> |row| row))),
            &[&rows],
            rows.is_updating,
        )
    }

    /// A statement that leaves `row` a reference to a row, where it was one to a record.
    pub(super) fn row_of(&self, rows: &Rows) -> Option<TokenStream> {
        let sql = &self.sql;
        rows.is_updating.then(|| quote_spanned!(self.span=> let row = #sql::row_of(row);))
    }

    /// Which of the library's `Input`s they are.
    pub(super) fn input(&self, rows: &Rows) -> TokenStream {
        let (sql, name) =
            (&self.sql, Ident::new(if rows.is_updating { "Updates" } else { "Appends" }, self.span));
        quote_spanned!(self.span=> #sql::#name)
    }

    /// Replaces each row with `result`, which `code` has written.
    pub(super) fn map(&mut self, name: &str, rows: Rows, code: &Code, result: TokenStream) -> Rows {
        let (span, sql, body) = (self.span, &self.sql, code.block(result, code.can_fail));
        let function = Function(match (rows.is_updating, code.can_fail) {
            (false, _) => quote_spanned!(span=> |row| #body),
            (true, false) => quote_spanned!(span=> |change| #sql::Change::map(change, |row| #body)),
            (true, true) => quote_spanned!(span=> |change| #sql::try_map(change, |row| #body)),
        });
        self.step(
            name,
            if code.can_fail { Kind::TryMap(function) } else { Kind::Map(function) },
            &[&rows],
            rows.is_updating,
        )
    }

    pub(super) fn changes(&mut self, rows: Rows) -> Rows {
        let sql = &self.sql;
        let insert = Function(quote_spanned!(self.span=> |row| #sql::Change::Insert(row)));
        if rows.is_updating { rows } else { self.step("to_changelog", Kind::Map(insert), &[&rows], true) }
    }

    pub(super) fn filter(&mut self, mut rows: Rows, mut conditions: &[Expr]) -> Rows {
        let (span, sql, stamp) = (self.span, self.sql.clone(), rows.stamp.clone());
        let test = |conditions, is_fallible| {
            let mut code = Code::new(span, false);
            let test = code.test(conditions);
            code.block(test, is_fallible)
        };
        let sure =
            conditions.iter().take_while(|condition| !rows.is_updating && !condition.can_fail()).count();
        if let Some(sure @ [_, ..]) = conditions.split_off(..sure) {
            let test = test(sure, false);
            rows = self.step(
                "where",
                Kind::Filter(Function(quote_spanned!(span=> |row| #test))),
                &[&rows],
                false,
            );
        }
        if !conditions.is_empty() {
            let (test, filter) = (
                test(conditions, true),
                Ident::new(if rows.is_updating { "try_filter" } else { "try_keep" }, span),
            );
            let judge = Function(quote_spanned!(span=> |record| #sql::#filter(record, |row| #test)));
            rows = self.step("where", Kind::TryMap(judge), &[&rows], rows.is_updating);
            rows = self.step(
                "where",
                Kind::FilterMap(Function(quote_spanned!(span=> |kept| kept))),
                &[&rows],
                rows.is_updating,
            );
        }
        Rows { stamp, ..rows }
    }

    /// Shows rustc expressions that nothing needs. They are never evaluated.
    pub(super) fn check(&mut self, rows: Rows, exprs: &[Expr]) -> Rows {
        if exprs.is_empty() {
            return rows;
        }
        let (span, mut code) = (self.span, Code::new(self.span, false));
        let values: Vec<_> = exprs.iter().map(|expr| code.value(expr)).collect();
        let (row, body) =
            (self.row_of(&rows), code.block(quote_spanned!(span=> { #(let _ = #values;)* }), true));
        let function = Function(quote_spanned!(span=> |row| { #row let _unused = || #body; }));
        Rows {
            stamp: rows.stamp.clone(),
            ..self.step("select", Kind::Inspect(function), &[&rows], rows.is_updating)
        }
    }

    /// Makes each row a tuple that owns the values of `exprs`.
    pub(super) fn narrow(&mut self, rows: Rows, exprs: &mut [Expr]) -> Rows {
        let (mut kept, mut code) = (Vec::new(), Code::new(self.span, true));
        exprs.iter().for_each(|expr| _ = intern(&mut kept, expr.clone()));
        exprs.iter_mut().for_each(|expr| expr.substitute(&kept, &slots(kept.len())));
        let (sql, row) = (&self.sql, code.stored(&kept));
        let row = if rows.is_updating { quote_spanned!(self.span=> #sql::retractable(#row)) } else { row };
        self.map("select", rows, &code, row)
    }

    /// Computes those of `exprs` that are `chosen` by their index, and keeps the row beside them if the rest need it.
    pub(super) fn extend(
        &mut self,
        rows: Rows,
        exprs: &mut [Expr],
        chosen: impl Fn(usize, &Expr) -> bool,
    ) -> Rows {
        let mut computed = Vec::new();
        let indexes: Vec<_> = exprs
            .iter()
            .enumerate()
            .map(|(index, expr)| chosen(index, expr).then(|| intern(&mut computed, expr.clone())))
            .collect();
        if computed.is_empty() {
            return rows;
        }
        let mut needs_row = false;
        for (expr, index) in exprs.iter_mut().zip(indexes) {
            needs_row |= index.is_none() && expr.any(&Expr::is_column);
            *expr = index.map_or(expr.clone(), |index| Expr::stored(code::path(index, computed.len())));
            expr.nest(if index.is_some() { "0" } else { "1" });
        }
        let (span, sql, mut code) = (self.span, &self.sql, Code::new(self.span, true));
        let values = computed
            .iter()
            .map(|expr| code.result(expr))
            .map(|value| quote_spanned!(span=> #sql::store(#value)));
        let (values, row) = (code::tuple(values.collect()), needs_row.then(|| quote_spanned!(span=> row)));
        self.map("select", rows, &code, quote!((#values, #row)))
    }

    /// Takes the last of `exprs`, and makes that, plus `lag`, the timestamp. The watermark stays as it is.
    pub(super) fn stamp(&mut self, rows: Rows, exprs: &mut Vec<Expr>, lag: i64) -> Rows {
        let last = exprs.len() - 1;
        let rows = self.extend(rows, exprs, |index, time| index == last && time.can_fail());
        let time = exprs.remove(last).shifted(lag, &self.origin.place);
        if rows.stamp.as_ref() == Some(&time) {
            return rows;
        }
        let mut code = Code::new(self.span, false);
        let time = code.value(&time);
        let time = code.block(time, false);
        let mut rows = self.step(
            "event_time",
            Kind::EventTime(Function(quote_spanned!(self.span=> |row| #time))),
            &[&rows],
            false,
        );
        self.builder.graph.nodes[rows.stream.port.node].time.is_timed = true;
        rows.stream.time.is_timed = true;
        rows
    }

    /// `keys` are columns.
    pub(super) fn keyed(&mut self, rows: Rows, keys: &[Expr]) -> Rows {
        let (span, sql, mut code) = (self.span, &self.sql, Code::new(self.span, false));
        let parts = keys
            .iter()
            .map(|key| code.value(key))
            .map(|key| quote_spanned!(span=> #sql::key(#key)))
            .collect();
        self.keyed_by_parts(rows, keys, parts)
    }

    /// `parts` are what the key is made of, which depend only on the columns `keys`.
    pub(super) fn keyed_by_parts(
        &mut self,
        mut rows: Rows,
        keys: &[Expr],
        mut parts: Vec<TokenStream>,
    ) -> Rows {
        let (span, sql) = (self.span, self.sql.clone());
        let key = match parts.len() {
            0 => return rows,
            1 => parts.remove(0),
            _ => code::tuple(parts),
        };
        if rows.is_updating {
            let are_the_same = keys.iter().map(|key| {
                let [before, after] = ["left", "right"]
                    .map(|root| Code::new(span, false).value(&key.clone().rooted(root, false)));
                quote_spanned!(span=> #sql::same_key(#before, #after))
            });
            let split = Function(
                quote_spanned!(span=> |change| #sql::split(change, |left, right| true #(&& #are_the_same)*)),
            );
            rows = self.step("key_by", Kind::FlatMap(split), &[&rows], true);
        }
        let row = self.row_of(&rows);
        let function = Function(quote_spanned!(span=> |row| { #row #sql::ready(#key) }));
        rows.stream.key = Some(Key {
            step: Ident::new("key_by", self.origin.place.span),
            function,
            elements: None,
            fits_other_side: true,
            span,
        });
        rows
    }
}

impl Expr {
    /// The same slots of another variable.
    pub(super) fn rooted(mut self, root: &'static str, is_padded: bool) -> Self {
        self.replace(&mut |part| {
            let Self::Slot(slot) = part else { return None };
            Some(Self::Slot(Slot { root, is_padded, ..slot.clone() }))
        });
        self
    }
}
