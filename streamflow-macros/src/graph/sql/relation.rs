//! The logical plan of a query, and what is known of its rows: whether they change, and how they follow time.

use super::expr::{Edge, Expr, Literal, Tokens};
use super::join::{Join, Strategy};
use super::place::Place;
use super::term::{Aggregation, Sort};
use crate::graph::value::Stream;
use std::cell::OnceCell;
use std::rc::Rc;

/// The rows of a node that meet some conditions.
#[derive(Clone)]
pub(super) struct Relation {
    pub(super) node: Rc<Node>,
    pub(super) filters: Vec<Expr>,
    /// What has been selected from it. rustc has to see these even if nothing uses them.
    pub(super) checks: Vec<Expr>,
}

pub(super) struct Node {
    pub(super) kind: Kind,
    pub(super) origin: Origin,
    /// One more than that of its inputs.
    pub(super) height: usize,
    pub(super) is_updating: bool,
    /// If not, time stands still until the input ends, and no row is late by any column.
    pub(super) has_watermark: bool,
}

/// The `sql(..)` or the method that made a node.
#[derive(Clone)]
pub(super) struct Origin {
    pub(super) place: Place,
    /// From `.name(..)`.
    pub(super) name: Rc<OnceCell<String>>,
}

pub(super) enum Kind {
    /// `time` is the field that `event_time` read, if that is known.
    Scan {
        stream: Stream,
        time: Option<Expr>,
    },
    Window(Window),
    Group(Group),
    Rank(Rank),
    Join(Join),
    Union([Relation; 2]),
}

/// Adds the edges of each row's windows.
pub(super) struct Window {
    pub(super) input: Relation,
    pub(super) time: Expr,
    pub(super) lag: i64,
    pub(super) shape: Shape<Expr>,
}

/// Its lengths are literals or variables.
#[derive(Clone, PartialEq)]
pub(super) enum Shape<E> {
    Tumble { size: E, offset: E },
    Hop { size: E, slide: E, offset: E },
    Session { gap: E, partition: Vec<E> },
}

pub(super) struct Group {
    pub(super) input: Relation,
    pub(super) keys: Vec<Expr>,
    pub(super) aggregates: Vec<Aggregate>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Aggregate {
    pub(super) function: Aggregation,
    pub(super) argument: Expr,
    pub(super) is_distinct: bool,
    pub(super) place: Place,
}

/// Numbers the rows of each partition.
#[derive(Clone)]
pub(super) struct Rank {
    pub(super) input: Relation,
    pub(super) partition: Vec<Expr>,
    /// Empty for the order of arrival.
    pub(super) order: Vec<Sort<Expr>>,
    pub(super) is_newest_first: bool,
    /// A literal or a variable. It comes from a later `WHERE`.
    pub(super) limit: Option<Expr>,
    pub(super) place: Place,
}

pub(super) enum Ranking {
    InWindows(Windows),
    /// The first rows to arrive.
    FirstToArrive,
    /// The one row with the earliest event time, which has this lag.
    Earliest(i64),
    Updating,
}

/// What a column says about event time. A *lag* of `n` means that a row comes before the watermark passes the
/// column's time plus `n` milliseconds. It is above zero after an interval join.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Timing {
    Lags(i64),
    /// The stream has event time, from a field that the macro cannot name.
    Unknown,
    Unrelated,
}

/// The windows that rows are in, by two of their columns.
#[derive(Clone)]
pub(super) struct Windows {
    pub(super) start: Expr,
    pub(super) end: Expr,
    /// Their shape, if they tumble.
    pub(super) tumble: Option<Shape<Expr>>,
    pub(super) lag: i64,
}

impl Origin {
    pub(super) fn new(place: Place) -> Self {
        Self { place, name: Rc::default() }
    }
}

impl Rank {
    pub(super) fn is_deduplication(&self) -> bool {
        self.limit == Some(Expr::Literal(Literal::Integer(1)))
    }

    /// The lag of the event time that it deduplicates by, and whether the latest row wins.
    fn by_event_time(&self) -> Option<(i64, bool)> {
        let [only] = &self.order[..] else { return None };
        let Timing::Lags(lag) = self.input.timing(&only.by) else { return None };
        self.is_deduplication().then_some((lag, only.descends))
    }

    pub(super) fn later_wins(&self) -> bool {
        self.is_newest_first || self.by_event_time().is_some_and(|(_, descends)| descends)
    }

    pub(super) fn ranking(&self) -> Ranking {
        match (self.input.windows_in(&self.partition), self.by_event_time()) {
            _ if self.input.node.is_updating || self.is_newest_first => Ranking::Updating,
            (Some(windows), _) => Ranking::InWindows(windows),
            (_, Some((lag, false))) => Ranking::Earliest(lag),
            _ if self.order.is_empty() => Ranking::FirstToArrive,
            _ => Ranking::Updating,
        }
    }
}

impl Kind {
    fn inputs(&self) -> &[Relation] {
        match self {
            Self::Scan { .. } => &[],
            Self::Window(Window { input, .. })
            | Self::Group(Group { input, .. })
            | Self::Rank(Rank { input, .. }) => std::slice::from_ref(input),
            Self::Join(Join { sides, .. }) | Self::Union(sides) => sides,
        }
    }
}

impl Relation {
    pub(super) fn new(kind: Kind, origin: &Origin) -> Self {
        let inputs = || kind.inputs().iter().map(|input| &input.node);
        let is_updating = inputs().any(|input| input.is_updating)
            || match &kind {
                Kind::Group(Group { input, keys, aggregates }) => {
                    !aggregates.is_empty() && input.windows_in(keys).is_none()
                }
                Kind::Rank(rank) => matches!(rank.ranking(), Ranking::Updating),
                Kind::Join(join) => matches!(join.strategy, Strategy::Regular) && join.keeps != [false; 2],
                _ => false,
            };
        let has_watermark = match &kind {
            Kind::Scan { stream, .. } => stream.time.clocks != stream.time.sources,
            _ => inputs().any(|input| input.has_watermark),
        };
        let height = inputs().map(|input| input.height + 1).max().unwrap_or(0);
        let node = Rc::new(Node { kind, origin: origin.clone(), height, is_updating, has_watermark });
        Self { node, filters: Vec::new(), checks: Vec::new() }
    }

    /// A condition becomes part of a join, or the limit of a top-N, if it can.
    pub(super) fn filter(mut self, condition: Expr) -> Self {
        for conjunct in condition.conjuncts() {
            let (kind, rest) = match &self.node.kind {
                // It must not overtake a condition that guards it.
                _ if conjunct.can_fail() && !self.filters.is_empty() => (None, Some(conjunct)),
                Kind::Join(join) => match join.filtered(&conjunct) {
                    Some(join) => (Some(Kind::Join(join)), None),
                    None => (None, Some(conjunct)),
                },
                Kind::Rank(rank @ Rank { limit: None, .. })
                    if let Some((limit, is_all)) = self.limit_in(&conjunct) =>
                {
                    (
                        Some(Kind::Rank(Rank { limit: Some(limit), ..rank.clone() })),
                        (!is_all).then_some(conjunct),
                    )
                }
                _ => (None, Some(conjunct)),
            };
            if let Some(kind) = kind {
                self.node = Self::new(kind, &self.node.origin).node;
            }
            self.filters.extend(rest);
        }
        self
    }

    /// The greatest row number that `condition` allows, and whether it says no more than that.
    fn limit_in(&self, condition: &Expr) -> Option<(Expr, bool)> {
        let (name, [a, b]) = condition.as_call()? else { return None };
        let number = &Expr::Number(self.node.height);
        let (limit, is_below) = match name {
            "Equal" | "Less" | "LessOrEqual" if a == number => (b, name == "Less"),
            "Equal" | "Greater" | "GreaterOrEqual" if b == number => (a, name == "Greater"),
            _ => return None,
        };
        match limit {
            Expr::Literal(Literal::Integer(n)) => {
                Some((Expr::Literal(Literal::Integer(n - i128::from(is_below))), name != "Equal" || *n == 1))
            }
            Expr::Variable(Tokens(_)) => Some((limit.clone(), name != "Equal" && !is_below)),
            _ => None,
        }
    }

    /// Which edge of its row's window `column` is, if rows come before their windows close.
    pub(super) fn edge(&self, column: &Expr) -> Option<(Edge, Option<Shape<Expr>>, i64)> {
        match (&self.node.kind, column) {
            _ if self.node.is_updating => None,
            (Kind::Window(Window { shape, lag, .. }), Expr::Edge(height, edge))
                if *height == self.node.height =>
            {
                Some((*edge, matches!(shape, Shape::Tumble { .. }).then(|| shape.clone()), *lag))
            }
            (Kind::Group(Group { input, keys, .. }), Expr::Key(index)) => {
                input.windows_in(keys).and(input.edge(&keys[*index]))
            }
            (Kind::Rank(rank), _) if matches!(rank.ranking(), Ranking::InWindows(_)) => {
                rank.input.edge(column)
            }
            (Kind::Join(join), Expr::Side(side, inner)) if !join.keeps[1 - side] => {
                let Strategy::InWindows([windows, _]) = &join.strategy else { return None };
                join.sides[*side].edge(inner).map(|(edge, tumble, _)| (edge, tumble, windows.lag))
            }
            (Kind::Union(sides), Expr::Either(inner, _)) => {
                let (a, b) = (sides[0].edge(&inner[0])?, sides[1].edge(&inner[1])?);
                (a.0 == b.0).then(|| (a.0, a.1.filter(|tumble| Some(tumble) == b.1.as_ref()), a.2.max(b.2)))
            }
            _ => None,
        }
    }

    /// The windows whose start and end are both among `columns`.
    pub(super) fn windows_in(&self, columns: &[Expr]) -> Option<Windows> {
        let edges: Vec<_> = columns.iter().filter_map(|column| Some((column, self.edge(column)?))).collect();
        let find = |wanted| edges.iter().find(|(_, (edge, ..))| *edge == wanted).cloned();
        let ((start, _), (end, (_, tumble, lag))) = (find(Edge::Start)?, find(Edge::End)?);
        Some(Windows { start: start.clone(), end: end.clone(), tumble, lag })
    }

    pub(super) fn timing(&self, column: &Expr) -> Timing {
        match (&self.node.kind, column) {
            _ if self.node.is_updating || !column.is_column() => Timing::Unrelated,
            _ if let Some((Edge::Time, _, lag)) = self.edge(column) => Timing::Lags(lag),
            (Kind::Scan { time: Some(time), .. }, _) if time == column => Timing::Lags(0),
            (Kind::Scan { time: None, stream }, _) if stream.time.is_timed => Timing::Unknown,
            (Kind::Window(Window { input, shape: Shape::Tumble { .. } | Shape::Hop { .. }, .. }), _) => {
                input.timing(column)
            }
            (Kind::Rank(rank), _) => match rank.ranking() {
                Ranking::FirstToArrive => rank.input.timing(column),
                Ranking::Earliest(lag) if rank.order[0].by == *column => Timing::Lags(lag),
                _ => Timing::Unrelated,
            },
            (Kind::Join(join), Expr::Side(side, inner)) => join.timing(*side, inner),
            (Kind::Union(sides), Expr::Either(inner, _)) => {
                match [0, 1].map(|side| sides[side].timing(&inner[side])) {
                    [Timing::Lags(a), Timing::Lags(b)] => Timing::Lags(a.max(b)),
                    [Timing::Unknown | Timing::Lags(0), Timing::Unknown | Timing::Lags(0)] => Timing::Unknown,
                    _ => Timing::Unrelated,
                }
            }
            _ => Timing::Unrelated,
        }
    }

    /// `exprs`, and what tells apart the records among them, which may not be `Hash`. Without that, finding the row
    /// that a change takes back would be a search.
    pub(super) fn with_identity(&self, exprs: Vec<Expr>) -> Vec<Expr> {
        let records = exprs.iter().filter(|expr| self.node.is_updating && expr.is_record());
        let identity: Vec<_> = records.flat_map(|record| self.identity(record, Vec::new())).collect();
        [exprs, identity].concat()
    }

    /// `keys` are the columns of a join that these rows go into.
    fn identity(&self, record: &Expr, keys: Vec<Expr>) -> Vec<Expr> {
        match (&self.node.kind, record) {
            _ if !self.node.is_updating => [keys.clone(), vec![Expr::Serial(keys)]].concat(),
            (Kind::Rank(Rank { input, partition, order, .. }), _) => {
                let own = partition.iter().chain(order.iter().map(|sort| &sort.by)).cloned();
                own.chain(input.with_identity(vec![record.clone()])).collect()
            }
            (Kind::Join(join), Expr::Side(side, inner)) => {
                let keys = join.keys.iter().map(|key| key.sides[*side].clone()).collect();
                join.sides[*side].identity(inner, keys).into_iter().map(|column| column.side(*side)).collect()
            }
            (Kind::Union(sides), Expr::Either(inner, place)) => {
                let of = |side: usize| {
                    sides[side].identity(&inner[side], Vec::new()).into_iter().map(move |column| {
                        let mut both = [column, Expr::Literal(Literal::Null)];
                        both.rotate_left(side);
                        Expr::Either(Box::new(both), place.clone())
                    })
                };
                of(0).chain(of(1)).collect()
            }
            _ => unreachable!("no other node that updates passes records on"),
        }
    }
}
