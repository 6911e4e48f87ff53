//! Aggregates, which are written the same on a keyed stream, in a window and at the end.

use super::argument::{self, Function, Hoisted};
use super::build::Builder;
use crate::parse::{Argument, Call};
use crate::{check, steps};
use proc_macro2::{Ident, Span, TokenStream};
use syn::spanned::Spanned;
use syn::{Expr, Result};

pub(crate) enum Aggregate {
    /// `setting` is the `n` of `top`, or the initial value of `fold`.
    BuiltIn {
        name: Ident,
        setting: Option<Hoisted>,
        operand: Option<Operand>,
    },
    Custom(Hoisted),
    Together(Vec<Aggregate>, Span),
}

pub(crate) enum Operand {
    Function(Function),
    Field(TokenStream),
}

impl Aggregate {
    /// Whether its result is a whole record, which needs no key beside it.
    pub(crate) fn keeps_the_record(&self) -> bool {
        let Self::BuiltIn { name, operand, .. } = self else { return false };
        match name.to_string().as_str() {
            "sum" | "min" | "max" => matches!(operand, Some(Operand::Field(_))),
            name => name == "reduce" || name.contains("_by"),
        }
    }
}

impl Builder<'_> {
    pub(super) fn aggregate(&mut self, call: &Call) -> Result<Aggregate> {
        let name = call.name.to_string();
        let signature = check::arguments_fit(call, steps::named(&name))?;
        if name == "aggregate" {
            return self.given_aggregate(&call.arguments[0]);
        }
        let setting = (call.arguments.len() == 2).then(|| self.hoist(&call.arguments[0]));
        let operand = match call.arguments.last() {
            Some(last) => Some(match (argument::field(last), signature.arity(call.arguments.len() - 1)) {
                (Some(field), 1) => Operand::Field(field),
                (_, arity) => Operand::Function(self.function(last, arity)?),
            }),
            None => None,
        };
        Ok(Aggregate::BuiltIn { name: call.name.clone(), setting, operand })
    }

    /// In `aggregate(..)`, the names of the built-in aggregates are syntax, not functions.
    fn given_aggregate(&mut self, given: &Argument) -> Result<Aggregate> {
        match &given.expression {
            Ok(Expr::Tuple(tuple)) => {
                let parts = tuple.elems.iter().map(|part| self.given_aggregate(&Argument::of(part.clone())));
                Ok(Aggregate::Together(parts.collect::<Result<_>>()?, tuple.span()))
            }
            Ok(expression)
                if let Some((name, arguments)) = argument::called(expression)
                    && steps::is_aggregate(&name.to_string()) =>
            {
                self.aggregate(&Call { name: name.clone(), arguments, row_type: None })
            }
            _ => Ok(Aggregate::Custom(self.hoist(given))),
        }
    }
}
