//! Resolves a `SELECT` with its `GROUP BY`, `HAVING` and `ROW_NUMBER`.

use super::expr::{Expr, Literal, Operator, intern};
use super::functions;
use super::place::Place;
use super::relation::{Aggregate, Group, Kind, Rank, Relation, Shape};
use super::table::{Column, Name, Table};
use super::term::{Form, Item, Sort, Term};
use syn::Result;

/// A name stands for its expression, so subqueries that each use a column twice double the code each time.
const MAX_OPERATIONS: usize = 1000;

#[derive(Default)]
pub(super) struct Selection {
    pub(super) items: Vec<Item>,
    pub(super) keys: Vec<Term>,
    pub(super) having: Option<Term>,
    /// These two may use the names of the items.
    pub(super) qualify: Option<Term>,
    pub(super) order: Vec<Sort<Term>>,
}

pub(super) struct Binder<'a> {
    table: &'a Table,
    grouping: Option<Grouping>,
    /// The height of the node that a `ROW_NUMBER` would add, if one may come here.
    rank_height: Option<usize>,
    rank: Option<Rank>,
    /// The results that can be named.
    results: Vec<Column>,
}

#[derive(Default)]
struct Grouping {
    keys: Vec<Expr>,
    aggregates: Vec<Aggregate>,
    /// The name and arguments of a `GROUP BY TUMBLE(..)`, whose edges are the first three keys.
    window: Option<(String, Vec<Expr>)>,
}

fn is_aggregate(form: &Form) -> bool {
    matches!(form, Form::Aggregate { .. })
}

/// Whether it means something only for a group, or for a whole partition.
fn needs_many_rows(form: &Form) -> bool {
    matches!(form, Form::Call(name, _) if ["TUMBLE_", "HOP_", "SESSION_"].iter().any(|kind| name.starts_with(kind)))
        || matches!(form, Form::Aggregate { .. } | Form::RowNumber { .. })
}

impl<'a> Binder<'a> {
    pub(super) fn plain(table: &'a Table) -> Self {
        Self { table, grouping: None, rank_height: None, rank: None, results: Vec::new() }
    }

    fn all(&mut self, terms: &[Term]) -> Result<Vec<Expr>> {
        terms.iter().map(|term| self.bind(term)).collect()
    }

    pub(super) fn bind(&mut self, term: &Term) -> Result<Expr> {
        let bound = self.bind_any(term)?;
        if bound.operations() > MAX_OPERATIONS {
            let problem =
                format!("with its names written out, this has more than {MAX_OPERATIONS} operations");
            let help = "make a subquery a stream of its own, with `let name = sql(..).to_stream();`, or call a Rust function";
            return Err(term.place.error(problem, help));
        }
        Ok(bound)
    }

    fn bind_any(&mut self, term: &Term) -> Result<Expr> {
        let Term { form, place } = term;
        if let Form::Name(path) = form
            && let Some(result) =
                self.results.iter().find(|result| result.name.given() == Some(&path.join(".")))
        {
            return Ok(result.expr.clone());
        }
        if let Some(Grouping { keys, .. }) = &self.grouping
            && !term.has(needs_many_rows)
            && let Ok(expr) = self.table.bind(term)
            && let Some(index) = keys.iter().position(|key| *key == expr)
        {
            return Ok(Expr::Key(index));
        }
        match form {
            Form::Name(path) => self.of_the_group(self.table.resolve(path, place)?, place),
            Form::Constant(constant) => Ok(constant.clone()),
            Form::Call(name, arguments) => match self.window_edge(name, arguments) {
                Some(edge) => Ok(edge),
                None if needs_many_rows(form) => functions::call(name, Vec::new(), place),
                None => functions::call(name, self.all(arguments)?, place),
            },
            Form::Rust(path, arguments) => {
                Ok(Expr::Apply(Operator::Rust(path.clone()), self.all(arguments)?, place.clone()))
            }
            Form::Aggregate { function, argument, is_distinct } => {
                let Some(Grouping { aggregates, .. }) = &mut self.grouping else {
                    let help = "an aggregate goes in `SELECT` or `HAVING`, and not inside another";
                    return Err(place.error(format!("`{}` cannot come here", place.quote), help));
                };
                let (argument, place) = (self.table.bind(argument)?, place.clone());
                let aggregate = Aggregate { function: *function, argument, is_distinct: *is_distinct, place };
                Ok(Expr::Aggregate(intern(aggregates, aggregate)))
            }
            Form::RowNumber { partition, order } => self.row_number(partition, order, place),
        }
    }

    /// `column` in terms of the keys, if there is a `GROUP BY`.
    fn of_the_group(&self, mut column: Expr, place: &Place) -> Result<Expr> {
        let Some(Grouping { keys, .. }) = &self.grouping else { return Ok(column) };
        let mut is_grouped = true;
        column.replace(&mut |part| {
            let key = keys.iter().position(|key| key == part).map(Expr::Key);
            is_grouped &= key.is_some() || !part.is_column() || matches!(part, Expr::Field(..));
            key
        });
        let help = "add it to `GROUP BY`, or put it in an aggregate; `GROUP BY` and `HAVING` cannot use a name that \
                    this `SELECT` gives";
        let problem = || place.error(format!("`{}` is not in `GROUP BY`", place.quote), help);
        is_grouped.then_some(column).ok_or_else(problem)
    }

    /// `TUMBLE_START(..)` and its like.
    fn window_edge(&self, name: &str, arguments: &[Term]) -> Option<Expr> {
        let (kind, given) = self.grouping.as_ref()?.window.as_ref()?;
        let index =
            ["_START", "_END", "_ROWTIME"].iter().position(|edge| name.strip_prefix(kind) == Some(edge))?;
        (Self::plain(self.table).all(arguments).ok()? == *given).then_some(Expr::Key(index))
    }

    fn sort(&mut self, Sort { by, descends, nulls_first }: &Sort<Term>) -> Result<Sort<Expr>> {
        Ok(Sort { by: self.bind(by)?, descends: *descends, nulls_first: *nulls_first })
    }

    /// A part of a query's own `ORDER BY`, where a number is the position of a result.
    fn sort_of_results(&mut self, sort: &Sort<Term>) -> Result<Sort<Expr>> {
        let mut bound = self.sort(sort)?;
        let position = match sort.by.form {
            Form::Constant(Expr::Literal(Literal::Integer(position))) => position,
            Form::Constant(Expr::Literal(_) | Expr::Variable(_)) => 0,
            _ => return Ok(bound),
        };
        let mut listed = (1..).zip(self.results.iter().take_while(|result| !result.is_record()));
        let Some((_, result)) = listed.find(|(own, _)| *own == position) else {
            let problem = format!("`{}` is not the position of a listed column", sort.by.place.quote);
            return Err(sort.by.place.error(problem, "write the column's name"));
        };
        bound.by = result.expr.clone();
        Ok(bound)
    }

    fn row_number(&mut self, partition: &[Term], order: &[Sort<Term>], place: &Place) -> Result<Expr> {
        let help =
            "select one `ROW_NUMBER` in a subquery, and limit it in the `WHERE` of the query around that";
        let height =
            self.rank_height.take().ok_or_else(|| place.error("`ROW_NUMBER` cannot come here", help))?;
        let (order, is_newest_first) = match order {
            [Sort { by: Term { form: Form::Call(name, arguments), .. }, descends, .. }]
                if name == "PROCTIME" && arguments.is_empty() =>
            {
                (Vec::new(), *descends)
            }
            _ => (order.iter().map(|sort| self.sort(sort)).collect::<Result<_>>()?, false),
        };
        let (input, partition) = (self.table.relation.clone(), self.all(partition)?);
        self.rank =
            Some(Rank { input, partition, order, is_newest_first, limit: None, place: place.clone() });
        Ok(Expr::Number(height))
    }

    fn columns(&mut self, item: &Item) -> Result<Vec<Column>> {
        match item {
            Item::Term(term, alias) => {
                let own = if let Form::Name(path) = &term.form { path.last() } else { None };
                let name = alias.as_ref().or(own).cloned().map_or(Name::Missing, Name::Given);
                Ok(vec![Column {
                    tables: Vec::new(),
                    name,
                    expr: self.bind(term)?,
                    place: term.place.clone(),
                }])
            }
            Item::All(table, place) => {
                let columns = self
                    .table
                    .columns
                    .iter()
                    .filter(|column| table.iter().all(|name| column.tables.contains(name)));
                let columns = columns.map(|column| {
                    let expr = self.of_the_group(column.expr.clone(), place)?;
                    Ok(Column { expr, place: place.clone(), ..column.clone() })
                });
                let columns = columns.collect::<Result<Vec<_>>>()?;
                let problem = || {
                    place
                        .error(format!("`{}` names no table in `FROM`", place.quote), "use the table's alias")
                };
                Some(columns).filter(|columns| !columns.is_empty()).ok_or_else(problem)
            }
        }
    }
}

impl Table {
    pub(super) fn select(
        mut self,
        Selection { items, keys, having, qualify, order }: &Selection,
    ) -> Result<Self> {
        let terms =
            items.iter().filter_map(|item| if let Item::Term(term, _) = item { Some(term) } else { None });
        let is_grouped = !keys.is_empty()
            || having.is_some()
            || terms
                .chain(qualify)
                .chain(order.iter().map(|sort| &sort.by))
                .any(|term| term.has(is_aggregate));
        let grouping = is_grouped.then(|| self.grouping_by(keys)).transpose()?;
        let mut binder = Binder { grouping, ..Binder::plain(&self) };
        let condition = |binder: &mut Binder<'_>, term: &Term| {
            binder.bind(term).map(|bound| functions::condition(bound, &term.place))
        };

        let having = having.as_ref().map(|term| condition(&mut binder, term)).transpose()?;
        binder.rank_height = Some(self.relation.node.height + usize::from(is_grouped) + 1);
        binder.results = items.iter().map(|item| binder.columns(item)).collect::<Result<Vec<_>>>()?.concat();
        let qualify = qualify.as_ref().map(|term| condition(&mut binder, term)).transpose()?;
        let order = order.iter().map(|sort| binder.sort_of_results(sort)).collect::<Result<_>>()?;

        let Binder { grouping, rank, results, .. } = binder;
        let mut relation = self.relation;
        if let Some(Grouping { keys, aggregates, .. }) = grouping {
            relation = Relation::new(Kind::Group(Group { input: relation, keys, aggregates }), &self.origin);
        }
        relation = having.into_iter().fold(relation, Relation::filter);
        if let Some(rank) = rank {
            relation = Relation::new(Kind::Rank(Rank { input: relation, ..rank }), &self.origin);
        }
        relation = qualify.into_iter().fold(relation, Relation::filter);
        for column in results.iter().filter(|column| column.expr.needs_checking()) {
            intern(&mut relation.checks, column.expr.clone());
        }
        Ok(Self { order, ..Self::new(relation, results, &self.origin) })
    }

    fn grouping_by(&mut self, terms: &[Term]) -> Result<Grouping> {
        let mut grouping = Grouping::default();
        let mut windows = Vec::new();
        let mut partition = Vec::new();
        for term in terms {
            match &term.form {
                Form::Call(name, arguments) if ["TUMBLE", "HOP", "SESSION"].contains(&&**name) => {
                    windows.push((name, arguments, &term.place))
                }
                Form::Constant(Expr::Literal(Literal::Integer(_))) => {
                    return Err(term
                        .place
                        .error("`GROUP BY` does not take a position", "repeat the expression"));
                }
                _ => partition.push(term.clone()),
            }
        }
        for (name, arguments, place) in windows {
            let offset = Term::literal(Literal::Millis(0), place.clone());
            let shape = match (&**name, &arguments[..]) {
                _ if grouping.window.is_some() => return Err(place.unsupported("group by one window")),
                ("TUMBLE", [_, size]) => Shape::Tumble { size: size.clone(), offset },
                ("HOP", [_, slide, size]) => Shape::Hop { size: size.clone(), slide: slide.clone(), offset },
                ("SESSION", [_, gap]) => Shape::Session { gap: gap.clone(), partition: partition.clone() },
                _ => {
                    return Err(place.unsupported(
                        "write `TUMBLE(time, size)`, `HOP(time, slide, size)` or `SESSION(time, gap)`",
                    ));
                }
            };
            grouping.window = Some((name.clone(), Binder::plain(self).all(arguments)?));
            grouping.keys.extend(self.assign_windows(&arguments[0], &shape)?);
        }
        for key in Binder::plain(self).all(&partition)? {
            intern(&mut grouping.keys, key);
        }
        Ok(grouping)
    }
}

impl Expr {
    /// Whether it may name something that does not exist, or mix types.
    pub(super) fn needs_checking(&self) -> bool {
        match self {
            Self::Side(_, inner) => inner.needs_checking(),
            Self::Either(..) => !self.is_record(),
            expr => matches!(expr, Self::Field(..) | Self::Apply(..) | Self::Variable(_)),
        }
    }
}
