//! Makes the rows that the user gets: their own struct or tuple, a stream's own records, or a generated `Row`.

use super::{Lowering, Rows};
use crate::graph::build::Builder;
use crate::graph::sql::code::Code;
use crate::graph::sql::expr::{Expr, Operator, columns, identifier};
use crate::graph::sql::gate::{Target, gate};
use crate::graph::sql::place::Place;
use crate::graph::sql::table::{Column, Name, Table};
use crate::graph::value::Stream;
use crate::graph::{Aggregate, Function, Kind};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{PathArguments, Result, Type};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::graph::sql) enum Wanted {
    /// Of a table that only grows.
    Rows,
    Changes,
    FinalTable,
}

impl Builder<'_> {
    pub(in crate::graph::sql) fn results(&mut self, table: &Table, wanted: Wanted) -> Result<Stream> {
        if wanted == Wanted::FinalTable { table.is_finished() } else { table.can_stream() }?;
        let first = self.graph.nodes.len();
        let mut lowering = Lowering::new(self, &table.origin);
        let mut exprs: Vec<_> = table.columns.iter().map(|column| column.expr.clone()).collect();
        let mut rows = match wanted {
            Wanted::FinalTable => lowering.final_table(table, &mut exprs)?,
            _ => lowering.lower(&table.relation, &mut exprs)?,
        };
        rows = lowering.project(rows, table, &exprs[..table.columns.len()])?;
        if wanted == Wanted::Changes {
            rows = lowering.changes(rows);
        }
        let nodes = &lowering.builder.graph.nodes;
        if rows.stream.port.node >= first
            && nodes.iter().all(|node| node.alias.as_ref() != table.origin.name.get())
        {
            lowering.take_name(rows.stream.port.node);
        }
        Ok(Stream { span: table.origin.place.span, ..rows.stream })
    }
}

/// What each column is called in a generated row. Flink names the others in the same way.
fn names(columns: &[Column]) -> Vec<String> {
    let mut names = Vec::new();
    for (index, column) in columns.iter().enumerate() {
        let name = match &column.name {
            Name::Given(name) | Name::Fields(name) => name.clone(),
            Name::Missing => format!("EXPR${index}"),
        };
        let mut spellings = [name.clone()].into_iter().chain((0..).map(|number| format!("{name}{number}")));
        names.extend(spellings.find(|spelling| !names.contains(spelling)));
    }
    names
}

impl Lowering<'_, '_> {
    /// Applies the changes to a table, whose rows come in its order at the end of input.
    fn final_table(&mut self, table: &Table, exprs: &mut Vec<Expr>) -> Result<Rows> {
        let (span, sql, count) = (self.span, self.sql.clone(), exprs.len());
        exprs.extend(table.order.iter().map(|sort| sort.by.clone()));
        *exprs = table.relation.with_identity(std::mem::take(exprs));
        let rows = self.lower(&table.relation, exprs)?;
        // A division may fail for a row that is later replaced, so it waits for the final ones. A Rust function
        // does not, since the table might be unable to tell its arguments apart.
        let calls_rust = |part: &Expr| matches!(part, Expr::Apply(Operator::Rust(_), ..));
        let needed = exprs.iter().enumerate().flat_map(|(index, expr)| {
            let waits = index < count && expr.can_fail() && !expr.any(&calls_rust);
            if waits { columns([expr]) } else { vec![expr.clone()] }
        });
        let needed: Vec<_> = needed.collect();
        let mut slots = needed.clone();
        let mut rows = self.narrow(rows, &mut slots);
        if !rows.is_updating {
            let add = Function(quote_spanned!(span=> |row| #sql::Added(row)));
            rows = self.step("collect", Kind::Map(add), &[&rows], false);
        }
        exprs.iter_mut().for_each(|expr| expr.substitute(&needed, &slots));
        let fold = Aggregate::BuiltIn { name: Ident::new("final_table", span), setting: None, operand: None };
        let (rows, order) = (
            self.step("collect", Kind::Total(fold), &[&rows], false),
            self.sort_key(&table.order, &exprs[count..]),
        );
        let sorted = if table.order.is_empty() {
            quote_spanned!(span=> rows)
        } else {
            quote_spanned!(span=> #sql::in_order(rows, |row| #order))
        };
        Ok(self.step(
            "collect",
            Kind::FlatMap(Function(quote_spanned!(span=> |rows| #sorted))),
            &[&rows],
            false,
        ))
    }

    fn project(&mut self, rows: Rows, table: &Table, exprs: &[Expr]) -> Result<Rows> {
        let (span, sql, mut code) = (self.span, self.sql.clone(), Code::new(self.span, true));
        let row_type = table.row_type.clone().map(syn::parse2::<Type>).transpose()?;
        let plain =
            |code: &mut Code| code.results(exprs, |_, _, value| quote_spanned!(span=> #sql::plain(#value)));
        let row = match (&table.columns[..], row_type) {
            ([only], row_type) if only.is_record() => {
                let record = match (&exprs[0], &row_type) {
                    (Expr::Slot(slot), None) if slot.is_foreign && slot.path.is_empty() => return Ok(rows),
                    (Expr::Slot(slot), _) if slot.is_foreign => code.place(slot),
                    _ => {
                        let (statements, columns) = plain(&mut code);
                        quote_spanned!(span=> { #statements #(#columns)* })
                    }
                };
                row_type
                    .map_or(record.clone(), |named| quote_spanned!(span=> #sql::whole::<#named, _>(#record)))
            }
            (columns, None) => {
                let (statements, values) = plain(&mut code);
                let row = self.generated_row(columns, &values);
                quote_spanned!(span=> { #statements #row })
            }
            (columns, Some(named)) => {
                let complaint = (
                    "has the type `{Self}`, which does not fit a field of the type `{T}`",
                    "change the field or `CAST` the column; one that can be NULL needs an `Option` or a `COALESCE`",
                );
                let types: Vec<_> = (0..exprs.len()).map(|index| code.variable("field", index)).collect();
                let (statements, values) = code.results(exprs, |code, index, value| {
                    let (place, field) = (&columns[index].place, &types[index]);
                    let bound = quote_spanned!(span=> A: #sql::Assign<T, R>);
                    let value = gate(place, (value, Target::Routed(quote!(#field))), bound, complaint);
                    code.or_fail(quote_spanned!(span=> #sql::assign(#value)), place)
                });
                // The row is written out first, so that the types of its fields are known.
                let typed: Vec<_> = types
                    .iter()
                    .zip(&values)
                    .map(|(field, value)| quote_spanned!(span=> __streamflow::Type::of(#field, #value)))
                    .collect();
                let row = self.named_row(named, columns, &typed)?;
                quote_spanned! {span=> {
                    #(let #types = __streamflow::Type::UNKNOWN;)*
                    let row_of = |#(#values),*| #row;
                    #statements
                    row_of(#(#values),*)
                }}
            }
        };
        Ok(self.map("select", rows, &code, row))
    }

    fn named_row(&self, named: Type, columns: &[Column], values: &[TokenStream]) -> Result<TokenStream> {
        let mut path = match named {
            Type::Group(inner) => return self.named_row(*inner.elem, columns, values),
            Type::Tuple(tuple) if tuple.elems.len() == values.len() => {
                return Ok(
                    quote_spanned!(self.span=> __streamflow::Type::<#tuple>::UNKNOWN.of((#(#values,)*))),
                );
            }
            Type::Path(path) => path,
            other => {
                let problem =
                    format!("this is not a struct, or a tuple of the query's {} columns", values.len());
                return Err(Place::of(&other).error(problem, "name a struct with a field for each column"));
            }
        };
        for segment in &mut path.path.segments {
            if let PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
                arguments.colon2_token.get_or_insert_default();
            }
        }
        let field = |(Column { name, place, .. }, spelling): (&Column, String)| match name {
            Name::Given(_) => identifier(
                &spelling,
                &Place { span: crate::emit::names::hidden(place.span), ..place.clone() },
            ),
            Name::Missing => {
                Err(place
                    .error(format!("`{}` has no name, so it fits no field", place.quote), "add `AS field`"))
            }
            Name::Fields(table) => {
                let problem =
                    format!("the macro cannot list the fields of `{table}`, to put them in another struct");
                Err(place.error(problem, "list the columns, or leave out the type to get a generated row"))
            }
        };
        let fields = columns.iter().zip(names(columns)).map(field).collect::<Result<Vec<_>>>()?;
        Ok(quote_spanned!(self.span=> #path { #(#fields: #values),* }))
    }

    /// A lone record in it is flattened: its fields can be read through `Deref`, and are serialized as columns.
    fn generated_row(&self, columns: &[Column], values: &[TokenStream]) -> TokenStream {
        let (span, sql, names) = (self.span, &self.sql, names(columns));
        let place = Place { span, ..self.origin.place.clone() };
        let field = |(index, name): (usize, &String)| {
            let is_reserved = ["self", "super", "crate", "Self"].contains(&&**name);
            identifier(name, &place)
                .ok()
                .filter(|_| !is_reserved)
                .unwrap_or(format_ident!("column_{index}", span = span))
        };
        let fields: Vec<_> = names.iter().enumerate().map(field).collect();
        let types: Vec<_> = (0..fields.len()).map(|index| format_ident!("C{index}")).collect();
        let records: Vec<_> = (0..columns.len()).filter(|&index| columns[index].is_record()).collect();
        let options = names
            .iter()
            .enumerate()
            .map(|(index, name)| if records == [index] { quote!(flatten) } else { quote!(rename = #name) });
        let deref = records.first().filter(|_| records.len() == 1).map(|&index| {
            let (field, target) = (&fields[index], &types[index]);
            quote! {
                impl<#(#types),*> ::core::ops::Deref for Row<#(#types),*> {
                    type Target = #target;
                    fn deref(&self) -> &#target { &self.#field }
                }
            }
        });
        let (name, serde) = (quote!(Row), format!("{sql}::serde"));
        quote_spanned! {span=> {
            #[derive(Clone, Debug, PartialEq, Eq, Hash, #sql::serde::Serialize, #sql::serde::Deserialize)]
            #[serde(crate = #serde)]
            #[allow(non_snake_case, unreachable_pub, dead_code)]
            pub struct #name<#(#types),*> { #(#[serde(#options)] pub #fields: #types),* }
            #deref
            #name { #(#fields: #values),* }
        }}
    }
}
