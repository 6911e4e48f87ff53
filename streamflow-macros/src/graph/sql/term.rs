//! An expression as it is written, in SQL or in the Table API, before its names are resolved.

use super::expr::{Expr, Literal, Tokens};
use super::functions;
use super::place::{Place, near_miss};
use quote::quote;
use syn::Result;

#[derive(Clone)]
pub(super) struct Term {
    pub(super) form: Form,
    pub(super) place: Place,
}

#[derive(Clone)]
pub(super) enum Form {
    /// A column, perhaps after its table and before its fields.
    Name(Vec<String>),
    Constant(Expr),
    /// An operator, or a built-in function in upper case.
    Call(String, Vec<Term>),
    Rust(Tokens, Vec<Term>),
    Aggregate {
        function: Aggregation,
        argument: Box<Term>,
        is_distinct: bool,
    },
    RowNumber {
        partition: Vec<Term>,
        order: Vec<Sort<Term>>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Aggregation {
    Count,
    Sum,
    Avg,
    Min,
    Max,
}

#[derive(Clone)]
pub(super) struct Sort<E> {
    pub(super) by: E,
    pub(super) descends: bool,
    pub(super) nulls_first: bool,
}

/// One entry of a `SELECT`.
pub(super) enum Item {
    Term(Term, Option<String>),
    /// `*`, perhaps of one table.
    All(Option<String>, Place),
}

impl Aggregation {
    fn named(name: &str) -> Option<Self> {
        [Self::Count, Self::Sum, Self::Avg, Self::Min, Self::Max]
            .into_iter()
            .find(|function| format!("{function:?}").eq_ignore_ascii_case(name))
    }
}

impl Term {
    pub(super) fn literal(literal: Literal, place: Place) -> Self {
        Self { form: Form::Constant(Expr::Literal(literal)), place }
    }

    pub(super) fn operator(name: &str, arguments: Vec<Self>, place: &Place) -> Self {
        Self { form: Form::Call(name.to_owned(), arguments), place: place.clone() }
    }

    /// A call of an aggregate, a built-in function, or else a Rust function.
    pub(super) fn call(path: &[String], mut arguments: Vec<Self>, place: Place) -> Result<Self> {
        let name = path.join(".").to_uppercase();
        let form = if let Some(function) = Aggregation::named(&name) {
            let argument = match (arguments.pop(), function) {
                (Some(only), _) if arguments.is_empty() => only,
                (None, Aggregation::Count) => Self::literal(Literal::Integer(1), place.clone()),
                _ => return Err(place.error(format!("`{name}` takes one argument"), "give it one value")),
            };
            Form::Aggregate { function, argument: Box::new(argument), is_distinct: false }
        } else if functions::names().any(|known| known == name) {
            if let ("TIMESTAMPADD" | "TIMESTAMPDIFF", Some(unit)) = (&*name, arguments.first_mut()) {
                *unit = Self::literal(Literal::unit(&unit.place.quote, &unit.place)?, unit.place.clone());
            }
            Form::Call(name, arguments)
        } else if path.join(".") == name {
            let advice = "a name in lower case calls the Rust function of that name".to_owned();
            let help = near_miss(&name, functions::names()).unwrap_or(advice);
            return Err(place.error(format!("there is no function called `{name}`"), help));
        } else {
            let path = path.iter().map(|name| super::expr::identifier(name, &place));
            let path = path.collect::<Result<Vec<_>>>()?;
            Form::Rust(Tokens(quote!(#(#path)::*)), arguments)
        };
        Ok(Self { form, place })
    }

    /// Whether it, or any term in it, has such a form.
    pub(super) fn has(&self, wanted: fn(&Form) -> bool) -> bool {
        wanted(&self.form)
            || match &self.form {
                Form::Name(_) | Form::Constant(_) => false,
                Form::Call(_, arguments) | Form::Rust(_, arguments) => {
                    arguments.iter().any(|term| term.has(wanted))
                }
                Form::Aggregate { argument, .. } => argument.has(wanted),
                Form::RowNumber { partition, order } => {
                    partition.iter().chain(order.iter().map(|sort| &sort.by)).any(|term| term.has(wanted))
                }
            }
    }
}
