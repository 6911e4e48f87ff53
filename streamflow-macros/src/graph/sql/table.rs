//! A relation with names for its columns, and the relational steps that SQL and the Table API share.

use super::expr::{Edge, Expr, Library, Literal, ONLY, identifier};
use super::functions;
use super::join::Join;
use super::place::{Place, near_miss};
use super::relation::{Group, Kind, Origin, Rank, Relation, Shape, Timing, Window};
use super::select::Binder;
use super::term::{Sort, Term};
use proc_macro2::TokenStream;
use std::rc::Rc;
use syn::Result;

#[derive(Clone)]
pub(crate) struct Table {
    pub(super) relation: Relation,
    pub(super) columns: Vec<Column>,
    pub(super) origin: Origin,
    /// Each `table.column` that the query mentions, which tells whose column a bare name is.
    pub(super) mentions: Rc<[(String, String)]>,
    pub(super) row_type: Option<TokenStream>,
    /// From an `ORDER BY`, for `collect()`.
    pub(super) order: Vec<Sort<Expr>>,
    /// An `ORDER BY` with no `LIMIT`, which nothing but `collect()` can honour.
    pub(super) sorts_all: Option<Place>,
    /// From a `group_by` that waits for its `select`.
    pub(super) grouping: Option<Vec<Term>>,
    /// Whether it is straight from `sql(..)`, and so is a stream as well.
    pub(super) is_query: bool,
}

#[derive(Clone)]
pub(super) struct Column {
    /// The names that can qualify it.
    pub(super) tables: Vec<String>,
    pub(super) name: Name,
    pub(super) expr: Expr,
    pub(super) place: Place,
}

#[derive(Clone, PartialEq)]
pub(super) enum Name {
    Given(String),
    Missing,
    /// All the fields of a record, which only rustc knows. It holds what their table is called.
    Fields(String),
}

impl Table {
    pub(super) fn new(relation: Relation, columns: Vec<Column>, origin: &Origin) -> Self {
        let (mentions, order) = (Rc::default(), Vec::new());
        Self {
            relation,
            columns,
            origin: origin.clone(),
            mentions,
            row_type: None,
            order,
            sorts_all: None,
            grouping: None,
            is_query: false,
        }
    }

    /// Whether its rows can be passed on as they come.
    pub(super) fn can_stream(&self) -> Result<()> {
        if let Some(place) = &self.sorts_all {
            let problem = "a stream has no last row, so this `ORDER BY` needs a `LIMIT`";
            return Err(
                place.error(problem, "add one, or follow the outermost query straight with `.collect()`")
            );
        }
        self.is_finished()
    }

    pub(super) fn is_finished(&self) -> Result<()> {
        let unfinished =
            |_| self.origin.place.error("`group_by` has no `select` yet", "follow it with `.select(..)`");
        self.grouping.as_ref().map(unfinished).map_or(Ok(()), Err)
    }

    /// The same rows, as the input of what `origin` does.
    pub(super) fn input_to(self, origin: &Origin) -> Self {
        Self::new(self.relation, self.columns, origin)
    }

    pub(super) fn called(mut self, name: &str) -> Self {
        for column in &mut self.columns {
            column.tables = vec![name.to_owned()];
            if column.expr == Expr::Record {
                column.name = Name::Fields(name.to_owned());
            }
        }
        self
    }

    /// Names the columns by position. Those of a stream are the elements of a tuple, or its one value.
    pub(super) fn with_columns(mut self, names: Vec<(String, Place)>, place: &Place) -> Result<Self> {
        if let [whole @ Column { name: Name::Fields(_), .. }] = &self.columns[..] {
            let member = |index: usize| if names.len() == 1 { ONLY.to_owned() } else { index.to_string() };
            let element = |(index, (_, place)): (usize, &(String, Place))| Column {
                expr: whole.expr.clone().field(&member(index), place),
                name: Name::Missing,
                ..whole.clone()
            };
            self.columns = names.iter().enumerate().map(element).collect();
        }
        if names.len() != self.columns.len() || self.columns.iter().any(Column::is_record) {
            return Err(place
                .error("these names do not match the table's columns", "give each listed column one name"));
        }
        self.columns.iter_mut().zip(names).for_each(|(column, (name, _))| column.name = Name::Given(name));
        Ok(self)
    }

    pub(super) fn resolve(&self, path: &[String], place: &Place) -> Result<Expr> {
        let is_qualified =
            path.len() > 1 && self.columns.iter().any(|column| column.tables.contains(&path[0]));
        let (table, path) = path.split_at(usize::from(is_qualified));
        let candidates =
            || self.columns.iter().filter(|column| table.iter().all(|table| column.tables.contains(table)));
        let name = &path[0];
        let mut found: Vec<_> =
            candidates().filter(|column| column.name == Name::Given(name.clone())).collect();
        found.dedup_by_key(|column| &column.expr);
        let skipped = usize::from(!found.is_empty());
        if found.is_empty() {
            found.extend(candidates().filter(|column| column.is_record()));
            let is_mentioned = |column: &&Column| {
                let tables = column.tables.iter().chain(column.name.of_table());
                tables.into_iter().any(|table| self.mentions.contains(&(table.clone(), name.clone())))
            };
            if found.iter().any(is_mentioned) {
                found.retain(is_mentioned);
            }
        }
        match found[..] {
            [only] => path[skipped..].iter().try_fold(only.expr.clone(), |expr, name| {
                if name.parse::<u16>().is_err() {
                    identifier(name, place)?;
                }
                Ok(expr.field(name, place))
            }),
            [] => {
                let known: Vec<_> = candidates().filter_map(|column| column.name.given()).collect();
                let help = near_miss(name, known.iter().copied())
                    .unwrap_or_else(|| format!("the columns here are `{}`", known.join("`, `")));
                Err(place.error(format!("there is no column called `{}`", place.quote), help))
            }
            _ => {
                let mut ways: Vec<_> = found
                    .iter()
                    .filter_map(|column| Some(format!("`{}.{name}`", column.tables.last()?)))
                    .collect();
                ways.dedup();
                let help = match ways.len() {
                    0 | 1 => "list it in the subquery, with its table and a name of its own".to_owned(),
                    _ => format!("write {}", ways.join(" or ")),
                };
                Err(place.error(format!("`{name}` could be a column of more than one table"), help))
            }
        }
    }

    pub(super) fn bind(&self, term: &Term) -> Result<Expr> {
        Binder::plain(self).bind(term)
    }

    pub(super) fn filter(mut self, condition: &Term) -> Result<Self> {
        let bound = functions::condition(self.bind(condition)?, &condition.place);
        self.relation = self.relation.filter(bound);
        Ok(self)
    }

    /// `keeps` says for each side whether its rows with no partner stay.
    pub(super) fn join(self, other: Self, keeps: [bool; 2], on: Option<&Term>) -> Result<Self> {
        let is_swapped = keeps == [false, true];
        let of = |table: &Self, side: usize| {
            let side = side ^ usize::from(is_swapped);
            table
                .columns
                .clone()
                .into_iter()
                .map(move |column| Column { expr: column.expr.side(side), ..column })
        };
        let mut sides = [self.relation.clone(), other.relation.clone()];
        let mut joined = Self { columns: of(&self, 0).chain(of(&other, 1)).collect(), ..self };
        let on = on.map(|on| joined.bind(on).map(|bound| functions::condition(bound, &on.place).conjuncts()));
        sides.rotate_left(is_swapped.into());
        let join = Join::new(
            sides,
            if is_swapped { [true, false] } else { keeps },
            on.transpose()?.unwrap_or_default(),
        );
        joined.relation = Relation::new(Kind::Join(join), &joined.origin);
        Ok(joined)
    }

    pub(super) fn union_all(self, other: Self, place: &Place) -> Result<Self> {
        let layout = |table: &Self| table.columns.iter().map(Column::is_record).collect::<Vec<_>>();
        if layout(&self) != layout(&other) {
            let help = "select as many columns on each side, and a `*` of a stream on both or neither";
            return Err(place.error("the two sides of this union have different columns", help));
        }
        let merge = |(a, b): (Column, Column)| Column {
            expr: Expr::Either(Box::new([a.expr, b.expr]), b.place),
            ..a
        };
        let columns: Vec<_> = self.columns.into_iter().zip(other.columns).map(merge).collect();
        let mut relation = Relation::new(Kind::Union([self.relation, other.relation]), &self.origin);
        relation.checks =
            columns.iter().filter(|column| !column.is_record()).map(|column| column.expr.clone()).collect();
        Ok(Self::new(relation, columns, &self.origin))
    }

    pub(super) fn distinct(mut self) -> Self {
        let keys = self.columns.iter_mut().enumerate();
        let keys =
            keys.map(|(index, column)| std::mem::replace(&mut column.expr, Expr::Key(index))).collect();
        let group = Group { input: self.relation, keys, aggregates: Vec::new() };
        Self { relation: Relation::new(Kind::Group(group), &self.origin), ..self }
    }

    /// `ORDER BY` and `LIMIT`.
    pub(super) fn first(self, order: Vec<Sort<Expr>>, limit: Expr, place: &Place) -> Self {
        let rank = Rank {
            input: self.relation,
            partition: Vec::new(),
            order: order.clone(),
            is_newest_first: false,
            limit: Some(limit),
            place: place.clone(),
        };
        Self { relation: Relation::new(Kind::Rank(rank), &self.origin), order, ..self }
    }

    /// Adds the columns `window_start`, `window_end` and `window_time`, in place of any that it has.
    pub(super) fn window(mut self, time: &Term, shape: &Shape<Term>) -> Result<Self> {
        let edges = self.assign_windows(time, shape)?;
        let tables = self.columns[0].tables.clone();
        for (name, expr) in ["window_start", "window_end", "window_time"].into_iter().zip(edges) {
            let name = Name::Given(name.to_owned());
            self.columns.retain(|column| column.name != name);
            self.columns.push(Column { tables: tables.clone(), name, expr, place: time.place.clone() });
        }
        Ok(self)
    }

    /// Gives the start, the end and the time of each row's window.
    pub(super) fn assign_windows(&mut self, time: &Term, shape: &Shape<Term>) -> Result<[Expr; 3]> {
        let (column, place, input) = (self.bind(time)?, &time.place, self.relation.clone());
        let lag = match input.timing(&column) {
            _ if input.node.is_updating => {
                let help = "put the window before the `GROUP BY`, top-N or outer join that makes them change";
                return Err(place.error("a window cannot take a table whose rows change", help));
            }
            Timing::Lags(lag) => lag,
            Timing::Unrelated if input.node.has_watermark => {
                let help = "use the field that `event_time` reads, or `window_time`; only interval joins and \
                            deduplication keep it";
                return Err(place
                    .error(format!("`{}` is not the time that the watermark follows", place.quote), help));
            }
            _ => 0,
        };
        let shape = match shape {
            Shape::Tumble { size, offset } => {
                Shape::Tumble { size: self.length(size, 1)?, offset: self.length(offset, i64::MIN)? }
            }
            Shape::Hop { size, slide, offset } => Shape::Hop {
                size: self.length(size, 1)?,
                slide: self.length(slide, 1)?,
                offset: self.length(offset, i64::MIN)?,
            },
            Shape::Session { gap, partition } => Shape::Session {
                gap: self.length(gap, 1)?,
                partition: partition.iter().map(|key| self.bind(key)).collect::<Result<_>>()?,
            },
        };
        let time = AS_TIME.of([column], place);
        self.relation = Relation::new(Kind::Window(Window { input, time, lag, shape }), &self.origin);
        Ok([Edge::Start, Edge::End, Edge::Time].map(|edge| Expr::Edge(self.relation.node.height, edge)))
    }

    fn length(&self, term: &Term, least: i64) -> Result<Expr> {
        match self.bind(term)? {
            Expr::Literal(Literal::Millis(count)) if count < least => Err(term
                .place
                .error("this length of a window must be above zero", "make it at least a millisecond")),
            length @ (Expr::Literal(Literal::Millis(_)) | Expr::Variable(_)) => Ok(length),
            _ => {
                let help =
                    "write an interval of days or less, such as `INTERVAL '5' SECOND`, or a `:variable`";
                Err(term.place.error(format!("`{}` is not a fixed length of time", term.place.quote), help))
            }
        }
    }
}

/// It refuses a value that may be NULL.
pub(super) const AS_TIME: Library = Library::new("AsTime").lenient();

impl Column {
    pub(super) fn is_record(&self) -> bool {
        self.name.of_table().is_some()
    }
}

impl Name {
    pub(super) fn given(&self) -> Option<&str> {
        if let Self::Given(name) = self { Some(name) } else { None }
    }

    fn of_table(&self) -> Option<&String> {
        if let Self::Fields(table) = self { Some(table) } else { None }
    }
}
