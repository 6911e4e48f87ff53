//! `WITH`, `SELECT`, `UNION`, `ORDER BY` and `LIMIT`.

use super::{Catalog, MANUAL, Text};
use crate::graph::sql::expr::{Expr, Literal};
use crate::graph::sql::place::Place;
use crate::graph::sql::relation::Origin;
use crate::graph::sql::select::Selection;
use crate::graph::sql::table::Table;
use crate::graph::sql::term::{Form, Item, Sort, Term};
use sqlparser::ast::{self, Spanned};
use std::rc::Rc;
use syn::Result;

pub(super) struct Reader<'a, 'b> {
    pub(super) text: &'a Text,
    pub(super) origin: &'a Origin,
    pub(super) catalog: Catalog<'b>,
    pub(super) mentions: Rc<[(String, String)]>,
    pub(super) views: Vec<View>,
}

/// A table that `WITH` names.
pub(super) struct View {
    pub(super) name: ast::Ident,
    pub(super) table: Table,
    pub(super) is_used: bool,
}

impl Reader<'_, '_> {
    pub(super) fn query(&mut self, query: &ast::Query) -> Result<Table> {
        let ast::Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        let (start, outer) = (query.span().start, self.views.len());
        self.text.refuse(
            start,
            [
                (fetch.is_some(), "FETCH"),
                (!locks.is_empty() || for_clause.is_some(), "FOR"),
                (settings.is_some(), "SETTINGS"),
                (format_clause.is_some(), "FORMAT"),
                (!pipe_operators.is_empty(), "|>"),
            ],
        )?;
        if let Some(ast::With { with_token: _, recursive, cte_tables }) = with {
            self.text.refuse(start, [(*recursive, "RECURSIVE")])?;
            cte_tables.iter().try_for_each(|view| self.view(view))?;
        }
        let order = order_by.as_ref().map_or(Ok(Vec::new()), |order| self.order(order))?;
        let limit = limit_clause.as_ref().map(|limit| self.limit(limit)).transpose()?;
        let sorts_all = order.first().map(|first| first.by.place.clone());
        let table = self.body(body, order)?;
        if let Some(View { name, .. }) = self.views.drain(outer..).find(|view| !view.is_used) {
            return Err(self.text.name(&name).error(format!("`{}` is never used", name.value), "remove it"));
        }
        Ok(match limit {
            Some((limit, place)) => table.clone().first(table.order, limit, &place),
            None => Table { sorts_all, ..table },
        })
    }

    pub(super) fn subquery(&mut self, query: &ast::Query) -> Result<Table> {
        let table = self.query(query)?;
        table.can_stream().map(|()| table)
    }

    fn view(
        &mut self,
        ast::Cte { alias, query, from, materialized, closing_paren_token: _ }: &ast::Cte,
    ) -> Result<()> {
        self.text.refuse(
            alias.name.span.start,
            [(from.is_some(), "FROM"), (materialized.is_some(), "MATERIALIZED")],
        )?;
        let table = self.subquery(query)?;
        let table = self.aliased(table, Some(alias))?;
        self.views.push(View { name: alias.name.clone(), table, is_used: false });
        Ok(())
    }

    fn order(&self, order: &ast::OrderBy) -> Result<Vec<Sort<Term>>> {
        let ast::OrderBy { kind: ast::OrderByKind::Expressions(sorts), interpolate: None } = order else {
            return Err(self.text.place(order).unsupported(MANUAL));
        };
        self.text.sorts(sorts)
    }

    fn limit(&self, clause: &ast::LimitClause) -> Result<(Expr, Place)> {
        let help = "write `LIMIT 10` or `LIMIT :variable`; to skip rows, use `ROW_NUMBER`";
        if let ast::LimitClause::LimitOffset { limit: Some(limit), offset: None, limit_by } = clause
            && limit_by.is_empty()
            && let Term {
                form: Form::Constant(limit @ (Expr::Literal(Literal::Integer(_)) | Expr::Variable(_))),
                place,
            } = self.text.term(limit)?
        {
            return Ok((limit, place));
        }
        Err(self.text.near(clause.span().start, clause.to_string().trim()).unsupported(help))
    }

    /// The result has `order` resolved, and not yet applied.
    fn body(&mut self, body: &ast::SetExpr, order: Vec<Sort<Term>>) -> Result<Table> {
        let table = match body {
            ast::SetExpr::Select(select) => return self.select(select, order),
            ast::SetExpr::Query(query) => self.subquery(query)?,
            ast::SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let place = self.text.near(right.span().start, format!("{op} {set_quantifier}").trim());
                let is_distinct = match (op, set_quantifier) {
                    (ast::SetOperator::Union, ast::SetQuantifier::All) => false,
                    (ast::SetOperator::Union, ast::SetQuantifier::None | ast::SetQuantifier::Distinct) => {
                        true
                    }
                    _ => return Err(place.unsupported("use a join")),
                };
                let all = self.body(left, Vec::new())?.union_all(self.body(right, Vec::new())?, &place)?;
                if is_distinct { all.distinct() } else { all }
            }
            other => {
                return Err(self
                    .text
                    .place(other)
                    .unsupported("a query is a `SELECT` from the pipeline's streams"));
            }
        };
        self.sorted(table, order)
    }

    fn select(&mut self, select: &ast::Select, mut order: Vec<Sort<Term>>) -> Result<Table> {
        let ast::Select {
            select_token,
            optimizer_hints,
            distinct,
            select_modifiers,
            top,
            top_before_distinct: _,
            projection,
            exclude,
            into,
            from,
            lateral_views,
            prewhere,
            selection,
            connect_by,
            group_by,
            cluster_by,
            distribute_by,
            sort_by,
            having,
            named_window,
            qualify,
            window_before_qualify: _,
            value_table_mode,
            flavor,
        } = select;
        let (text, start) = (self.text, select_token.0.span.start);
        let keys = match group_by {
            ast::GroupByExpr::Expressions(keys, modifiers) if modifiers.is_empty() => keys,
            _ => return Err(text.place(group_by).unsupported("list the columns")),
        };
        text.refuse(
            start,
            [
                (
                    !optimizer_hints.is_empty()
                        || select_modifiers.is_some()
                        || *flavor != ast::SelectFlavor::Standard,
                    "SELECT",
                ),
                (matches!(distinct, Some(ast::Distinct::On(_))), "DISTINCT ON"),
                (top.is_some(), "TOP"),
                (exclude.is_some(), "EXCLUDE"),
                (into.is_some(), "INTO"),
                (!lateral_views.is_empty(), "LATERAL VIEW"),
                (prewhere.is_some(), "PREWHERE"),
                (!connect_by.is_empty(), "CONNECT BY"),
                (!cluster_by.is_empty(), "CLUSTER BY"),
                (!distribute_by.is_empty(), "DISTRIBUTE BY"),
                (!sort_by.is_empty(), "SORT BY"),
                (!named_window.is_empty(), "WINDOW"),
                (value_table_mode.is_some(), "AS"),
            ],
        )?;
        let mut tables = from.iter().map(|table| self.joins(table)).collect::<Result<Vec<_>>>()?.into_iter();
        let missing = || {
            text.keyword(start, "SELECT")
                .error("this `SELECT` has no `FROM`", "name a stream of the pipeline")
        };
        let first = tables.next().ok_or_else(missing)?;
        let mut table = tables.try_fold(first, |all, next| all.join(next, [false; 2], None))?;
        if let Some(condition) = selection {
            table = table.filter(&text.term(condition)?)?;
        }
        let optional = |term: &Option<ast::Expr>| term.as_ref().map(|term| text.term(term)).transpose();
        let keys = keys
            .iter()
            .flat_map(|key| if let ast::Expr::Tuple(keys) = key { keys } else { std::slice::from_ref(key) });
        table = table.select(&Selection {
            items: projection.iter().map(|item| self.item(item)).collect::<Result<_>>()?,
            keys: keys.map(|key| text.term(key)).collect::<Result<_>>()?,
            having: optional(having)?,
            qualify: optional(qualify)?,
            order: order.clone(),
        })?;
        if *distinct != Some(ast::Distinct::Distinct) {
            return Ok(table);
        }
        // Only the results are left to sort by, and they become the keys of a group.
        for (sort, bound) in order.iter_mut().zip(&table.order) {
            if let Some(index) = table.columns.iter().position(|column| column.expr == bound.by) {
                sort.by.form = Form::Constant(Expr::Key(index));
            }
        }
        self.sorted(table.distinct(), order)
    }

    fn sorted(&self, table: Table, order: Vec<Sort<Term>>) -> Result<Table> {
        if order.is_empty() {
            return Ok(table);
        }
        let items = vec![Item::All(None, self.origin.place.clone())];
        table.select(&Selection { items, order, ..Selection::default() })
    }

    fn item(&self, item: &ast::SelectItem) -> Result<Item> {
        let place = self.text.place(item);
        let (table, options) = match item {
            ast::SelectItem::UnnamedExpr(expr) => return Ok(Item::Term(self.text.term(expr)?, None)),
            ast::SelectItem::ExprWithAlias { expr, alias } => {
                return Ok(Item::Term(self.text.term(expr)?, Some(alias.value.clone())));
            }
            ast::SelectItem::Wildcard(options) => (None, options),
            ast::SelectItem::QualifiedWildcard(
                ast::SelectItemQualifiedWildcardKind::ObjectName(name),
                options,
            ) => (Some(self.text.path(name)?.join(".")), options),
            _ => return Err(place.unsupported(MANUAL)),
        };
        // Tokens are all equal, so this finds any option.
        if *options != ast::WildcardAdditionalOptions::default() {
            return Err(place.unsupported("list the columns"));
        }
        Ok(Item::All(table, place))
    }
}
