//! The arguments of the Table API, which are Rust expressions over columns, as terms.

use super::expr::{Expr, Literal, Tokens};
use super::place::Place;
use super::relation::Shape;
use super::term::{Form, Item, Term};
use super::text;
use crate::graph::build::Builder;
use crate::parse::Argument;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{BinOp, Expr as Rust, Lit, Member, Result, Stmt, UnOp};

const FORMS: &str = "write columns, literals, operators and calls, \
                     a Rust value as `{value}`, and anything else as `sql(\"..\")`";

/// The names in `a.b.c`.
pub(super) fn field_path(expr: &Rust) -> Option<Vec<String>> {
    match expr {
        Rust::Path(path) => Some(vec![path.path.get_ident()?.unraw().to_string()]),
        Rust::Group(inner) => field_path(&inner.expr),
        Rust::Field(field) => {
            let mut path = field_path(&field.base)?;
            path.push(match &field.member {
                Member::Named(name) => name.unraw().to_string(),
                Member::Unnamed(index) => index.index.to_string(),
            });
            Some(path)
        }
        _ => None,
    }
}

pub(super) fn parsed(argument: &Argument) -> Result<&Rust> {
    argument.expression.as_ref().map_err(Clone::clone)
}

fn as_call(expr: &Rust) -> Option<(Vec<String>, Vec<&Rust>)> {
    match expr {
        Rust::Call(call) if let Rust::Path(path) = &*call.func => {
            let is_plain =
                path.qself.is_none() && path.path.segments.iter().all(|part| part.arguments.is_none());
            let names = path.path.segments.iter().map(|part| part.ident.unraw().to_string());
            is_plain.then(|| (names.collect(), call.args.iter().collect()))
        }
        Rust::MethodCall(call) if call.turbofish.is_none() => Some((
            vec![call.method.unraw().to_string()],
            [&*call.receiver].into_iter().chain(&call.args).collect(),
        )),
        _ => None,
    }
}

/// The milliseconds of `secs(5)` and its like.
fn literal_length(expr: &Rust) -> Option<i64> {
    let units =
        [("millis", 1), ("secs", 1000), ("minutes", 60_000), ("hours", 3_600_000), ("days", 86_400_000)];
    let (name, arguments) = as_call(expr)?;
    let (_, each) = units.into_iter().find(|(unit, _)| name == [*unit])?;
    let [count] = arguments[..] else { return None };
    count
        .to_token_stream()
        .to_string()
        .replace([' ', '_'], "")
        .parse::<i32>()
        .ok()
        .map(|count| i64::from(count) * each)
}

fn only_expression(block: &syn::Block) -> Option<&Rust> {
    if let [Stmt::Expr(only, None)] = &block.stmts[..] { Some(only) } else { None }
}

fn symbol(operator: &BinOp) -> Option<String> {
    let written = operator.to_token_stream().to_string();
    Some(match &*written {
        "&&" => "AND".to_owned(),
        "||" => "OR".to_owned(),
        "==" => "=".to_owned(),
        "!=" => "<>".to_owned(),
        "+" | "-" | "*" | "/" | "%" | "<" | "<=" | ">" | ">=" => written,
        _ => return None,
    })
}

impl Builder<'_> {
    pub(super) fn item(&mut self, expr: &Rust) -> Result<Item> {
        match expr {
            Rust::Range(range) if range.start.is_none() && range.end.is_none() => {
                Ok(Item::All(None, Place::of(expr)))
            }
            Rust::Assign(named) if let Some([name]) = field_path(&named.left).as_deref() => {
                Ok(Item::Term(self.term(&named.right)?, Some(name.clone())))
            }
            _ => Ok(Item::Term(self.term(expr)?, None)),
        }
    }

    pub(super) fn terms<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Rust>) -> Result<Vec<Term>> {
        exprs.into_iter().map(|expr| self.term(expr)).collect()
    }

    pub(super) fn term(&mut self, expr: &Rust) -> Result<Term> {
        let place = Place::of(expr);
        let literal = |literal| Ok(Term::literal(literal, place.clone()));
        let (name, arguments): (String, Vec<&Rust>) = match expr {
            Rust::Paren(inner) => return self.term(&inner.expr),
            Rust::Group(inner) => return self.term(&inner.expr),
            Rust::Path(path) if path.path.is_ident("None") => return literal(Literal::Null),
            _ if let Some(path) = field_path(expr) => return Ok(Term { form: Form::Name(path), place }),
            _ if let Some(millis) = literal_length(expr) => return literal(Literal::Millis(millis)),
            Rust::Lit(given) => match &given.lit {
                Lit::Bool(truth) => return literal(Literal::Boolean(truth.value)),
                Lit::Str(text) => return literal(Literal::Text(text.value())),
                Lit::Int(n) if n.suffix().is_empty() => {
                    return literal(Literal::number(n.base10_digits(), &place)?);
                }
                Lit::Float(x) if x.suffix().is_empty() => {
                    return literal(Literal::number(x.base10_digits(), &place)?);
                }
                _ => return Err(place.unsupported(FORMS)),
            },
            Rust::Block(block) if let Some(value) = only_expression(&block.block) => {
                let value = match value {
                    Rust::Path(path) => path.to_token_stream(),
                    _ => {
                        let hoisted = self.hoist(&Argument::of(value.clone()));
                        quote!((*#hoisted))
                    }
                };
                return Ok(Term { form: Form::Constant(Expr::Variable(Tokens(value))), place });
            }
            Rust::Unary(unary) if let UnOp::Not(_) = unary.op => ("NOT".to_owned(), vec![&unary.expr]),
            Rust::Unary(unary) if let UnOp::Neg(_) = unary.op => ("-x".to_owned(), vec![&unary.expr]),
            Rust::Binary(binary) if let Some(name) = symbol(&binary.op) => {
                (name, vec![&binary.left, &binary.right])
            }
            Rust::Cast(cast) => (format!("({})", cast.ty.to_token_stream()), vec![&cast.expr]),
            Rust::If(choice)
                if let (Some(then), Some((_, otherwise))) =
                    (only_expression(&choice.then_branch), &choice.else_branch) =>
            {
                let inner =
                    if let Rust::Block(block) = &**otherwise { only_expression(&block.block) } else { None };
                ("IF".to_owned(), vec![&choice.cond, then, inner.unwrap_or(otherwise)])
            }
            _ => match as_call(expr).ok_or_else(|| place.unsupported(FORMS))? {
                (name, arguments)
                    if name == ["sql"]
                        && let [Rust::Lit(syn::ExprLit { lit: Lit::Str(sql), .. })] = arguments[..] =>
                {
                    return text::term(sql);
                }
                (name, arguments) => return Term::call(&name, self.terms(arguments)?, place),
            },
        };
        Ok(Term::operator(&name, self.terms(arguments)?, &place))
    }

    /// `tumbling(..)`, `sliding(..)` or `session(..)`, whose lengths are Rust values.
    pub(super) fn window_shape(&mut self, expr: &Rust) -> Result<Shape<Term>> {
        let length = |expr: &Rust| {
            let variable = || Expr::Variable(Tokens(quote!((#expr))));
            let length =
                literal_length(expr).map_or_else(variable, |millis| Expr::Literal(Literal::Millis(millis)));
            Term { form: Form::Constant(length), place: Place::of(expr) }
        };
        let help = "write `tumbling(size)` or `sliding(size, slide)`, with any `.offset(..)`, or \
                    `session(gap).partition_by(column, ..)`";
        let misuse = || Place::of(expr).unsupported(help);
        let (name, arguments) = as_call(expr).ok_or_else(misuse)?;
        let offset = Term::literal(Literal::Millis(0), Place::of(expr));
        Ok(match (name.last().map_or("", String::as_str), &arguments[..]) {
            ("tumbling", [size]) => Shape::Tumble { size: length(size), offset },
            ("sliding", [size, slide]) => Shape::Hop { size: length(size), slide: length(slide), offset },
            ("session", [gap]) => Shape::Session { gap: length(gap), partition: Vec::new() },
            (option, [inner @ Rust::Call(_), rest @ ..]) => match (option, self.window_shape(inner)?, rest) {
                ("offset", Shape::Tumble { size, .. }, [by]) => Shape::Tumble { size, offset: length(by) },
                ("offset", Shape::Hop { size, slide, .. }, [by]) => {
                    Shape::Hop { size, slide, offset: length(by) }
                }
                ("partition_by", Shape::Session { gap, .. }, keys) => {
                    Shape::Session { gap, partition: self.terms(keys.iter().copied())? }
                }
                _ => return Err(misuse()),
            },
            _ => return Err(misuse()),
        })
    }
}
