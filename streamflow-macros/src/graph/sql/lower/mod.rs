//! Adds the nodes of a relation to the graph.
//!
//! Lowering is driven by demand: it is told which expressions are wanted, and rewrites them in place to read the
//! slots of the stream that it makes. So a row carries only the columns that are used, and a stream's own records
//! go as far as they can with nothing copied.

mod group;
mod join;
mod rank;
mod result;
mod rows;

pub(super) use result::Wanted;

use super::code::{self, Code};
use super::expr::{Edge, Expr, Library, Literal, Slot, Tokens, columns};
use super::gate::{self, Target, gate};
use super::relation::{Kind, Node, Origin, Relation, Shape, Window, Windows};
use super::table::AS_TIME;
use crate::emit::names::{hidden, type_of};
use crate::graph::build::Builder;
use crate::graph::value::Stream;
use crate::graph::{self, Function, Hoisted, Operation, Windowing};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use std::rc::Rc;
use syn::Result;

/// What the queries of one pipeline share.
pub(crate) struct Queries {
    krate: TokenTree,
    /// The nodes that have been lowered, so that a table which is used twice is computed once.
    lowered: Vec<(Rc<Node>, Lowered)>,
}

/// A node's rows, and the slots of some of its columns.
#[derive(Clone)]
struct Lowered {
    rows: Rows,
    columns: Vec<Expr>,
    slots: Vec<Expr>,
}

#[derive(Clone)]
struct Rows {
    stream: Stream,
    /// Whether its records are `Change`s of rows.
    is_updating: bool,
    /// What its records' timestamps are known to be.
    stamp: Option<Expr>,
}

/// Adds nodes on behalf of one `sql(..)` or method.
struct Lowering<'a, 'b> {
    builder: &'a mut Builder<'b>,
    origin: Origin,
    span: Span,
    /// The path of the library, within a round.
    sql: TokenStream,
}

impl Queries {
    pub(in crate::graph) fn new(krate: &TokenTree) -> Self {
        gate::start_pipeline();
        Self { krate: krate.clone(), lowered: Vec::new() }
    }

    /// The path of the library, for code that is not in a round.
    pub(super) fn library(&self, span: Span) -> TokenStream {
        let krate = crate::parse::flatten(self.krate.to_token_stream()).into_iter().map(|mut token| {
            token.set_span(token.span().located_at(span));
            token
        });
        quote_spanned!(hidden(span)=> #(#krate)*::__private::sql)
    }
}

impl<'a, 'b> Lowering<'a, 'b> {
    fn new(builder: &'a mut Builder<'b>, origin: &Origin) -> Self {
        let span = hidden(origin.place.span);
        Self { builder, origin: origin.clone(), span, sql: code::library(span) }
    }

    fn lower(&mut self, relation: &Relation, exprs: &mut Vec<Expr>) -> Result<Rows> {
        if exprs.iter().any(|expr| matches!(expr, Expr::Serial(_))) {
            return self.with_serials(relation, exprs);
        }
        let (wanted, filters) = (exprs.len(), relation.filters.len());
        exprs.extend_from_slice(&relation.filters);
        for check in relation.checks.iter().rev() {
            if !exprs.iter().any(|expr| expr.any(&|part| part == check)) {
                exprs.push(check.clone());
            }
        }
        let rows = Lowering::new(self.builder, &relation.node.origin).node(&relation.node, exprs)?;
        let rows = self.check(rows, &exprs.split_off(wanted + filters));
        Ok(self.filter(rows, &exprs.split_off(wanted)))
    }

    fn node(&mut self, node: &Rc<Node>, exprs: &mut Vec<Expr>) -> Result<Rows> {
        let place = &node.origin.place;
        match &node.kind {
            Kind::Scan { stream, time } => {
                let record =
                    [Expr::Slot(Slot { root: "row", path: Vec::new(), is_foreign: true, is_padded: false })];
                let mut stamp = time.clone().map(|time| AS_TIME.of([time], place));
                exprs.iter_mut().chain(&mut stamp).for_each(|expr| expr.substitute(&[Expr::Record], &record));
                return Ok(Rows { stream: stream.clone(), is_updating: false, stamp });
            }
            Kind::Window(window @ Window { shape: Shape::Tumble { size, offset }, .. }) => {
                let start = self.last_start(window, [size, size, offset]);
                let slots = self.edges(start, size);
                exprs.iter_mut().for_each(|expr| expr.substitute(&edges(node), &slots));
                return self.lower(&window.input, exprs);
            }
            _ => {}
        }
        let wanted = columns(&*exprs);
        let has_them = |(known, lowered): &&(Rc<Node>, Lowered)| {
            let is_there = |column: &Expr| column.any(&|part| lowered.columns.contains(part));
            Rc::ptr_eq(known, node) && wanted.iter().all(is_there)
        };
        let lowered = match (self.builder.queries.lowered.iter().find(has_them), &node.kind) {
            (Some((_, lowered)), _) => lowered.clone(),
            (_, Kind::Window(window)) => self.window(node, window, wanted)?,
            (_, Kind::Group(group)) => self.group(group)?,
            (_, Kind::Rank(rank)) => self.rank(node, rank, wanted)?,
            (_, Kind::Join(join)) => self.join(node, join, wanted)?,
            (_, Kind::Union(sides)) => self.union(sides, wanted)?,
            (_, Kind::Scan { .. }) => unreachable!("a scan adds no node"),
        };
        exprs.iter_mut().for_each(|expr| expr.substitute(&lowered.columns, &lowered.slots));
        self.builder.queries.lowered.push((node.clone(), lowered.clone()));
        Ok(lowered.rows)
    }

    /// The start of the last window that holds a row, from the windows' size, slide and offset.
    fn last_start(&self, window: &Window, lengths: [&Expr; 3]) -> Expr {
        let can_fail = lengths.iter().any(|length| !matches!(length, Expr::Literal(_)));
        let [size, slide, offset] = lengths.map(Expr::clone);
        Library { can_fail, ..Library::new("WindowStart") }
            .of([window.time.clone(), size, slide, offset], &self.origin.place)
    }

    /// The start, end and time of a window.
    fn edges(&self, start: Expr, size: &Expr) -> Vec<Expr> {
        let end = Library::new("Shift").of([start.clone(), size.clone()], &self.origin.place);
        vec![start, end.clone(), end.shifted(-1, &self.origin.place)]
    }

    /// Gives each row a copy for every hopping window that it is in, or its session.
    fn window(&mut self, node: &Node, window: &Window, mut wanted: Vec<Expr>) -> Result<Lowered> {
        let (span, sql) = (self.span, self.sql.clone());
        wanted.retain(|column| !edges(node).contains(column));
        let (mut slots, count) = (wanted.clone(), wanted.len());
        let (rows, own) = match &window.shape {
            Shape::Hop { size, slide, offset } => {
                slots.extend([window.time.clone(), self.last_start(window, [size, slide, offset])]);
                let rows = self.lower(&window.input, &mut slots)?;
                let rows = self.narrow(rows, &mut slots);
                let mut code = Code::new(span, true);
                let lengths = [size.clone(), slide.clone()];
                let grid =
                    code::tuple(slots.drain(count..).chain(lengths).map(|part| code.value(&part)).collect());
                let hops = Function(quote_spanned!(span=> |row| #sql::hops(#grid, row)));
                (
                    self.step("hop", graph::Kind::FlatMap(hops), &[&rows], false),
                    self.edges(Expr::stored([0]), size),
                )
            }
            Shape::Session { partition, .. } => {
                slots.extend(partition.iter().chain([&window.time]).cloned());
                let rows = self.lower(&window.input, &mut slots)?;
                let rows = self.stamp(rows, &mut slots, window.lag);
                let rows = self.narrow(rows, &mut slots);
                let rows = self.keyed(rows, &slots.split_off(count));
                let function = Function(quote_spanned! {span=> |rows, ctx| {
                    let edges = (ctx.window().start(), ctx.window().end());
                    rows.iter().for_each(|row| ctx.emit((edges, __streamflow::Clone::clone(row))))
                }});
                let windowing = self.windowing(Some(&window.shape), window.lag);
                let rows = self.stateful(
                    "session",
                    Operation::WindowFunction { windowing, constructor: "process", function },
                    &[&rows],
                    false,
                );
                let edge = |index, earlier: i64| {
                    Expr::stored([0, index]).shifted(-window.lag - earlier, &self.origin.place)
                };
                (rows, vec![edge(0, 0), edge(1, 0), edge(1, 1)])
            }
            Shape::Tumble { .. } => unreachable!("a tumbling window is only an expression"),
        };
        slots.iter_mut().for_each(|slot| slot.nest("1"));
        Ok(Lowered { rows, columns: [wanted, edges(node).into()].concat(), slots: [slots, own].concat() })
    }

    /// Windows of `shape`, or else of one millisecond, for rows that are stamped `lag` late.
    fn windowing(&mut self, shape: Option<&Shape<Expr>>, lag: i64) -> Windowing {
        let (span, sql) = (self.span, self.builder.queries.library(self.span));
        let length = |length: &Expr| match length {
            Expr::Variable(Tokens(variable)) => quote_spanned!(span=> #sql::Interval::from(#variable)),
            Expr::Literal(Literal::Millis(count)) => quote_spanned!(span=> #sql::millis(#count)),
            _ => unreachable!("a length is a literal or a variable"),
        };
        let windows = match shape {
            Some(Shape::Tumble { size, offset }) => {
                let (size, offset) = (length(size), length(offset));
                quote_spanned!(span=> #sql::tumbling(#size).offset(#offset + #sql::millis(#lag)))
            }
            Some(Shape::Hop { size, slide, offset }) => {
                let (size, slide, offset) = (length(size), length(slide), length(offset));
                quote_spanned!(span=> #sql::sliding(#size, #slide).offset(#offset + #sql::millis(#lag)))
            }
            Some(Shape::Session { gap, .. }) => {
                let gap = length(gap);
                quote_spanned!(span=> #sql::session(#gap))
            }
            None => quote_spanned!(span=> #sql::tumbling(#sql::millis(1))),
        };
        Windowing { windows: graph::Windows::Given(self.hoist(windows)), modifiers: Vec::new() }
    }

    /// A time that puts a row of `input` in its window: in `windows.tumble`, or else in its last millisecond.
    fn time_in(&self, input: &Relation, windows: &Windows) -> Expr {
        match &input.node.kind {
            Kind::Window(window) if windows.tumble.is_some() => window.time.clone(),
            _ => windows.end.clone().shifted(-1, &self.origin.place),
        }
    }

    fn hoist(&mut self, value: TokenStream) -> Hoisted {
        self.builder.graph.hoisted.push(value);
        Hoisted { index: self.builder.graph.hoisted.len() - 1, span: self.span }
    }

    /// The type of the slot `column` of `other` rows. It is unknown after a mistake in either, which then has one error.
    fn type_in(&self, own: &Rows, other: &Rows, column: &Expr) -> TokenStream {
        let Expr::Slot(slot) = column else { unreachable!("the rows have been narrowed") };
        let (span, sql, records) = (self.span, &self.sql, type_of(other.stream.port));
        let (row, place) = (self.row_of(other), Code::new(span, false).place(slot));
        let own = type_of(own.stream.port);
        quote_spanned!(span=> #sql::after(#own, #sql::column_type(#records, |row| { #row &#place })))
    }

    /// Each column takes the type that both sides share. The right side follows the left, for one error.
    fn union(&mut self, sides: &[Relation; 2], wanted: Vec<Expr>) -> Result<Lowered> {
        let mut lowered = Vec::new();
        let parts = || {
            wanted.iter().map(|column| {
                if let Expr::Either(sides, place) = column {
                    (sides, place)
                } else {
                    unreachable!("a union has no other columns")
                }
            })
        };
        for (side, relation) in sides.iter().enumerate() {
            let mut slots = parts().map(|(sides, _)| sides[side].clone()).collect();
            let rows = self.lower(relation, &mut slots)?;
            lowered.push((self.narrow(rows, &mut slots), slots));
        }
        let is_updating = sides.iter().any(|side| side.node.is_updating);
        for side in 0..2 {
            let ((rows, slots), (other, other_slots)) = (&lowered[side], &lowered[1 - side]);
            let mut code = Code::new(self.span, true);
            let (statements, columns) = code.results(slots, |_, index, value| {
                let (sql, place) = (&self.sql, parts().nth(index).expect("it is a column").1);
                let value = (
                    quote_spanned!(self.span=> #sql::store(#value)),
                    Target::Beside(self.type_in(rows, other, &other_slots[index])),
                );
                let bound =
                    quote_spanned!(self.span=> #sql::Widen: #sql::Function<(A, __streamflow::Type<T>)>);
                let complaint = (
                    "makes a union of `{Self}` and `{T}`, which have nothing in common",
                    "`CAST` one of them",
                );
                let value = gate(place, value, bound, complaint);
                quote_spanned!(self.span=> #sql::surely(#sql::call::<#sql::Widen, _>(#value)))
            });
            let row = code::tuple(columns);
            let mut rows =
                self.map("union", rows.clone(), &code, quote_spanned!(self.span=> { #statements #row }));
            if is_updating {
                rows = self.changes(rows);
            }
            lowered[side] = (rows, rows::slots(wanted.len()));
        }
        let rows = self.step("union", graph::Kind::Union, &[&lowered[0].0, &lowered[1].0], is_updating);
        Ok(Lowered { rows, slots: rows::slots(wanted.len()), columns: wanted })
    }
}

/// The columns that a window node adds.
fn edges(node: &Node) -> [Expr; 3] {
    [Edge::Start, Edge::End, Edge::Time].map(|edge| Expr::Edge(node.height, edge))
}
