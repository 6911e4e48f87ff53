//! SQL and the Table API. This file is where they meet a chain.
//!
//! [`text`] and [`api`] turn what is written into [`term`]s and the steps of a [`Table`], which build a logical
//! [`relation`]. Once a table's rows are wanted, [`lower`] adds ordinary nodes to the graph, with closures that
//! [`code`] writes. The macro never sees a record's type, so rustc checks the fields and the types.

#![expect(clippy::large_enum_variant, reason = "a plan has few nodes")]

mod api;
mod code;
mod expr;
mod functions;
mod gate;
mod join;
mod lower;
mod place;
mod relation;
mod select;
mod table;
mod term;
#[cfg(test)]
mod tests;
mod text;

pub(super) use lower::Queries;
pub(crate) use table::Table;

use super::build::{Builder, take_modifiers};
use super::value::{Stream, Value};
use super::{Kind, Port, Sink};
use crate::parse::{self, Argument, Call, Chain, Head};
use crate::{check, steps};
use api::{field_path, parsed};
use expr::Expr;
use lower::Wanted;
use place::{Place, near_miss};
use proc_macro2::{Ident, Span};
use relation::{Origin, Relation};
use select::Selection;
use syn::{Expr as Rust, ExprLit, Lit, Result};
use table::{Column, Name};

/// The steps of a table, with their arguments.
const STEPS: &[(&str, &str)] = &[
    ("table", ""),
    ("select", "column, name = value, .."),
    ("filter", "condition"),
    ("group_by", "column, .."),
    ("window", "windows, time"),
    ("join", "table, condition"),
    ("left_join", "table, condition"),
    ("right_join", "table, condition"),
    ("full_join", "table, condition"),
    ("union_all", "table"),
    ("distinct", ""),
    ("alias", "name"),
    ("name", "\"name\""),
    ("to_stream", ""),
    ("to_changelog", ""),
];

const SINKS: &[&str] = &["collect", "print", "discard", "sink"];

fn changing(span: Span, user: &str) -> syn::Error {
    let problem =
        format!("the rows of this table change after they are emitted, and {user} cannot take rows back");
    let help = "`GROUP BY`, top-N and outer joins update their results, unless they are by window; take the \
                changes with `.to_changelog()`, the final table with `.collect()`, or write to a database's `upsert`";
    check::error(span, problem, help)
}

impl Builder<'_> {
    pub(super) fn sql(&mut self, call: &Call) -> Result<Value> {
        let [Argument { expression: Ok(Rust::Lit(ExprLit { lit: Lit::Str(query), .. })), .. }] =
            &call.arguments[..]
        else {
            let help = "write it in quotes, with `:name` for a Rust variable";
            return Err(check::error(call.name.span(), "a query is fixed when it is compiled", help));
        };
        let origin = Origin::new(Place::of(&call.name));
        let table = text::query(query, &origin, &mut |name, place| self.table_called(name, place, &origin))?;
        Ok(Value::Table(Box::new(Table { row_type: call.row_type.clone(), is_query: true, ..table })))
    }

    fn table_called(&mut self, name: &str, place: &Place, origin: &Origin) -> Result<Table> {
        let names: Vec<_> = self.names().map(|name| syn::ext::IdentExt::unraw(name).to_string()).collect();
        let Some(mut known) =
            names.iter().position(|known| known == name).and_then(|at| self.names().nth(at).cloned())
        else {
            let advice = format!("name a stream before the query: `let {name} = source(..);`");
            let help = near_miss(name, names.iter().map(String::as_str)).unwrap_or(advice);
            return Err(place.error(format!("there is no table called `{name}`"), help));
        };
        known.set_span(place.span);
        let value = self.named(&known)?;
        Ok(self.as_table(value, None, origin)?.called(name))
    }

    /// `name` is one more name for it.
    fn as_table(&mut self, value: Value, name: Option<&Ident>, origin: &Origin) -> Result<Table> {
        let call =
            &Call { name: Ident::new("table", origin.place.span), arguments: Vec::new(), row_type: None };
        let mut table = match value {
            // Its mistake has been reported, and one error is as good as the same one twice.
            Value::Unknown => return Err(self.errors.pop().expect("only a mistake gives an unknown value")),
            Value::Table(table) => table.can_stream().map(|()| table.input_to(origin))?,
            value => {
                let stream = check::is_a_stream(value, call, origin.place.span)?;
                check::has_no_ttl(&stream, call)?;
                let time = self.time_field(stream.port, &origin.place);
                let scan = relation::Kind::Scan { stream: Stream { key: None, ..stream }, time };
                let name = Name::Fields(name.map_or("record".to_owned(), Ident::to_string));
                let record =
                    Column { tables: Vec::new(), name, expr: Expr::Record, place: origin.place.clone() };
                Table::new(Relation::new(scan, origin), vec![record], origin)
            }
        };
        table.columns.iter_mut().for_each(|column| column.tables.extend(name.map(Ident::to_string)));
        Ok(table)
    }

    /// The field that is the event time of a port's records, if an `event_time` plainly says so.
    fn time_field(&self, port: Port, place: &Place) -> Option<Expr> {
        fn unconverted(time: &Rust) -> &Rust {
            match time {
                Rust::Cast(syn::ExprCast { expr, .. })
                | Rust::Reference(syn::ExprReference { expr, .. })
                | Rust::Paren(syn::ExprParen { expr, .. }) => unconverted(expr),
                Rust::Call(call)
                    if let Rust::Path(path) = &*call.func
                        && path.path.segments.last().is_some_and(|last| last.ident == "from_millis") =>
                {
                    call.args.first().map_or(time, unconverted)
                }
                time => time,
            }
        }
        let node = &self.graph.nodes[port.node];
        let Kind::EventTime(function) = &node.kind else {
            let mut fields = node
                .inputs
                .iter()
                .filter(|_| node.passes_records_on())
                .map(|input| self.time_field(input.port, place));
            let first = fields.next()??;
            return fields.all(|other| other.as_ref() == Some(&first)).then_some(first);
        };
        let closure = syn::parse2::<syn::ExprClosure>(function.0.clone()).ok()?;
        let record = match closure.inputs.first()? {
            syn::Pat::Type(typed) => &typed.pat,
            pattern => pattern,
        };
        let path = field_path(unconverted(&closure.body))
            .filter(|path| matches!(record, syn::Pat::Ident(record) if record.ident == path[0]))?;
        Some(path[1..].iter().fold(Expr::Record, |outer, name| outer.field(name, place)))
    }

    /// For a step that takes `value` as its other stream.
    pub(super) fn as_stream(&mut self, value: Value, span: Span) -> Value {
        let Value::Table(table) = value else { return value };
        let rows = match table.relation.node.is_updating {
            true => Err(changing(span, "a stream")),
            false => self.results(&table, Wanted::Rows).map(Value::Stream),
        };
        self.report(rows)
    }

    /// Takes `call` if it is a step of a table. Otherwise it makes a stream of any table, for `call` to follow.
    pub(super) fn takes_table_step(
        &mut self,
        value: &mut Value,
        chain: &Chain,
        call: &Call,
        rest: &mut &[Call],
    ) -> bool {
        let name = call.name.to_string();
        let is_relational = STEPS.iter().any(|step| step.0 == name);
        let (outcome, is_taken) = match &*value {
            Value::Table(table) if !is_relational || is_stream_filter(table, call) => {
                self.leave_table(table, call, rest)
            }
            Value::Stream(_)
                if is_relational
                    && steps::named(&name).next().is_none()
                    && name != "table"
                    && name != "group_by" =>
            {
                let problem = format!("`{name}` is a step of a table, and this is a stream");
                (
                    Err(check::error(
                        call.name.span(),
                        problem,
                        "add `.table()` before it, or use `.map(..)`",
                    )),
                    true,
                )
            }
            Value::Table(_) => (self.table_step(value.clone(), chain, call), true),
            _ if name == "table" => (self.table_step(value.clone(), chain, call), true),
            _ => return false,
        };
        *value = self.report(outcome);
        is_taken || matches!(value, Value::Unknown)
    }

    /// The stream that `call` takes, or what it gives and `true`.
    fn leave_table(&mut self, table: &Table, call: &Call, rest: &mut &[Call]) -> (Result<Value>, bool) {
        let (name, span) = (call.name.to_string(), call.name.span());
        let wanted = match (&*name, table.relation.node.is_updating) {
            (name, _) if !table.is_query && !SINKS.contains(&name) => {
                let known = STEPS
                    .iter()
                    .map(|step| step.0)
                    .chain(SINKS.iter().copied())
                    .filter(|known| *known != name);
                let help = near_miss(name, known)
                    .unwrap_or("add `.to_stream()` or `.to_changelog()` before it".to_owned());
                return (
                    Err(check::error(span, format!("a table has no step `{name}` like this"), help)),
                    true,
                );
            }
            ("collect", is_updating) if is_updating || table.sorts_all.is_some() => Wanted::FinalTable,
            (_, false) => Wanted::Rows,
            ("print" | "discard", true) => Wanted::Changes,
            ("sink", true) if call.arguments.len() == 1 => return (self.upsert(table, call, rest), true),
            _ => return (Err(changing(span, &format!("`{name}`"))), true),
        };
        (self.results(table, wanted).map(Value::Stream), false)
    }

    fn upsert(&mut self, table: &Table, call: &Call, rest: &mut &[Call]) -> Result<Value> {
        let sink = &call.arguments[0];
        let mut receiver = sink.expression.as_ref().ok();
        while let Some(Rust::MethodCall(option)) = receiver {
            if option.method == "insert" {
                return Err(changing(option.method.span(), "`insert`"));
            }
            receiver = Some(&option.receiver);
        }
        let (modifiers, changes) = (take_modifiers(call, rest)?, self.results(table, Wanted::Changes)?);
        let (path, tokens) = (self.queries.library(sink.span()), &sink.tokens);
        let sink = quote::quote_spanned!(sink.span()=> #path::upserting(#tokens));
        let id = self.add(&call.name, Kind::Sink(Sink::Custom(sink)), &[&changes], 0);
        self.after_step(id, call, modifiers, Value::Ended(id))
    }

    fn other_table(&mut self, argument: &Argument, origin: &Origin) -> Result<Table> {
        let chain = parse::chain(&parse::flatten(argument.tokens.clone()), self.errors);
        let value = self.chain(&chain, 1);
        let is_aliased = chain.calls.iter().any(|call| call.name == "alias");
        self.as_table(value, head_name(&chain).filter(|_| !is_aliased), origin)
    }

    fn table_step(&mut self, mut value: Value, chain: &Chain, call: &Call) -> Result<Value> {
        let (name, origin) = (call.name.to_string(), &Origin::new(Place::of(&call.name)));
        let mut keys = Vec::new();
        if let Value::Table(table) = &mut value {
            match (&*name, &call.arguments[..]) {
                ("select", _) => keys = table.grouping.take().unwrap_or_default(),
                ("name", [alias]) => {
                    let twice = |_| origin.place.error("`name` is given twice", "remove one of them");
                    return table.origin.name.set(self.alias(alias)?).map_err(twice).map(|()| value);
                }
                ("to_stream" | "to_changelog", []) => {
                    table.row_type = call.row_type.clone().or(table.row_type.take());
                    if name == "to_stream" && table.relation.node.is_updating {
                        return Err(changing(call.name.span(), "a stream"));
                    }
                    let wanted = if name == "to_stream" { Wanted::Rows } else { Wanted::Changes };
                    return self.results(table, wanted).map(Value::Stream);
                }
                _ => {}
            }
        }
        let row_type = if let Value::Table(table) = &value { table.row_type.clone() } else { None };
        let is_first = name == "table" || chain.calls.first().is_some_and(|first| std::ptr::eq(first, call));
        let table = self.as_table(value, head_name(chain).filter(|_| is_first), origin)?;
        let arguments = || call.arguments.iter().map(parsed).collect::<Result<Vec<_>>>();
        let mut table = match (&*name, &call.arguments[..]) {
            ("table", []) => table,
            ("select", [_, ..]) => {
                let items = arguments()?.into_iter().map(|item| self.item(item)).collect::<Result<_>>()?;
                table.select(&Selection { items, keys, ..Selection::default() })?
            }
            ("filter", [condition]) => table.filter(&self.term(parsed(condition)?)?)?,
            ("group_by", [_, ..]) => Table { grouping: Some(self.terms(arguments()?)?), ..table },
            ("window", [windows, time]) => {
                table.window(&self.term(parsed(time)?)?, &self.window_shape(parsed(windows)?)?)?
            }
            ("join" | "left_join" | "right_join" | "full_join", [other, on]) => {
                let keeps = ["left_join", "right_join"].map(|outer| name == outer || name == "full_join");
                table.join(self.other_table(other, origin)?, keeps, Some(&self.term(parsed(on)?)?))?
            }
            ("union_all", [other]) => table.union_all(self.other_table(other, origin)?, &origin.place)?,
            ("distinct", []) => table.distinct(),
            ("alias", [alias]) if let Some([alias]) = field_path(parsed(alias)?).as_deref() => {
                table.called(alias)
            }
            _ => {
                let parameters = STEPS.iter().find(|step| step.0 == name).map_or("", |step| step.1);
                let problem = format!("these are not the arguments of a table's `{name}`");
                return Err(origin.place.error(problem, format!("write `.{name}({parameters})`")));
            }
        };
        let keeps_its_columns = ["table", "filter", "distinct", "union_all", "alias"].contains(&&*name);
        table.row_type = call.row_type.clone().or(row_type.filter(|_| keeps_its_columns));
        Ok(Value::Table(Box::new(table)))
    }
}

fn head_name(chain: &Chain) -> Option<&Ident> {
    if let Head::Name(name) = &chain.head { Some(name) } else { None }
}

/// Whether `call` is a `filter` that takes a function of the row, and not a condition.
fn is_stream_filter(table: &Table, call: &Call) -> bool {
    let argument = call.arguments.first().filter(|_| call.name == "filter").map(|only| &only.expression);
    matches!(argument, Some(Ok(Rust::Closure(_)) | Err(_)))
        || table.is_query && matches!(argument, Some(Ok(Rust::Path(_))))
}
