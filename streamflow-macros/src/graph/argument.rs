//! What becomes of a step's arguments.
//!
//! Closures and paths stay where they are used, so that they are checked against the stream and may
//! borrow from it. Everything else is hoisted: evaluated once, before the job runs.

use super::build::Builder;
use crate::check;
use crate::parse::{Argument, flatten};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote_spanned};
use syn::{Expr, Lit, Result, Stmt};

/// A closure expression.
#[derive(Clone)]
pub(crate) struct Function(pub(super) TokenStream);

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.0.to_tokens(tokens);
    }
}

/// As tokens, the name of a reference to the argument's value.
#[derive(Clone, Copy)]
pub(crate) struct Hoisted {
    pub(crate) index: usize,
    pub(crate) span: Span,
}

impl ToTokens for Hoisted {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        format_ident!("argument_{}", self.index, span = hidden(self.span)).to_tokens(tokens);
    }
}

#[derive(Clone)]
pub(crate) struct Key {
    pub(crate) step: Ident,
    pub(crate) function: Function,
    /// How many elements it has, if it is a literal tuple. Each of those may borrow.
    pub(crate) elements: Option<usize>,
    /// Whether it is sure to have the type of the other side's key. Asking would need that type to be known early.
    pub(crate) fits_other_side: bool,
    pub(crate) span: Span,
}

/// Out of reach of the user's code, yet blamed on `span`.
fn hidden(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

impl Function {
    /// `|record| (record.a, record.b)`.
    pub(super) fn projection(fields: &[TokenStream], span: Span) -> Self {
        Self(quote_spanned!(hidden(span)=> |record| (#(record.#fields,)*)))
    }
}

impl Builder<'_> {
    pub(super) fn hoist(&mut self, argument: &Argument) -> Hoisted {
        self.graph.hoisted.push(argument.tokens.clone());
        Hoisted { index: self.graph.hoisted.len() - 1, span: argument.span() }
    }

    /// `argument` as a closure of `arity` parameters.
    pub(super) fn function(&mut self, argument: &Argument, arity: usize) -> Result<Function> {
        let span = hidden(argument.span());
        let callee = match &argument.expression {
            Ok(Expr::Closure(closure)) => {
                if let (Some(keyword), false) = (closure.capture, self.is_move) {
                    let problem =
                        "a step cannot be `move`: it is made anew for each batch, and would change a copy";
                    let help = "remove `move` to borrow, or make the whole job own what it uses: \
                                `pipeline!(move || { .. })`";
                    return Err(check::error(keyword.span, problem, help));
                }
                let mut closure = closure.clone();
                closure.capture = None;
                return Ok(Function(closure.into_token_stream()));
            }
            Err(_) => return Ok(Function(completed(argument.tokens.clone()))),
            Ok(Expr::Lit(literal)) => {
                let problem = "expected a closure or the name of a function";
                let body = match &literal.lit {
                    Lit::Str(name) if let Ok(field) = name.parse::<Ident>() => format!("&record.{field}"),
                    _ => "record.0".to_owned(),
                };
                let help = format!(
                    "write a closure, such as `|record| {body}`; only aggregates and `project` take a bare field"
                );
                return Err(check::error(literal.lit.span(), problem, help));
            }
            Ok(Expr::Path(path)) => path.to_token_stream(),
            Ok(_) => {
                let hoisted = self.hoist(argument);
                quote_spanned!(span=> (*#hoisted))
            }
        };
        // Called from a closure, a generic function is free to take a new lifetime each time.
        let parameters: Vec<_> =
            (0..arity).map(|index| format_ident!("input_{index}", span = span)).collect();
        Ok(Function(quote_spanned!(span=> |#(#parameters),*| #callee(#(#parameters),*))))
    }

    pub(super) fn key(&mut self, step: &Ident, argument: &Argument) -> Result<Key> {
        let (elements, span) = match &argument.expression {
            Ok(Expr::Closure(closure)) => {
                let span =
                    flatten(closure.body.to_token_stream()).last().map_or(step.span(), TokenTree::span);
                (tuple_length(&closure.body), span)
            }
            _ => (None, argument.span()),
        };
        Ok(Key {
            step: step.clone(),
            function: self.function(argument, 1)?,
            elements,
            fits_other_side: false,
            span,
        })
    }
}

/// Gives a closure that stops at a `.` a field. It then parses, and the one error lists the real fields.
fn completed(mut closure: TokenStream) -> TokenStream {
    if let Some(TokenTree::Punct(dot)) = closure.clone().into_iter().last()
        && dot.as_char() == '.'
    {
        Ident::new("your_field_or_method", dot.span()).to_tokens(&mut closure);
    }
    closure
}

fn tuple_length(body: &Expr) -> Option<usize> {
    match body {
        Expr::Tuple(tuple) => Some(tuple.elems.len()).filter(|length| (1..=12).contains(length)),
        Expr::Paren(inner) => tuple_length(&inner.expr),
        Expr::Group(inner) => tuple_length(&inner.expr),
        Expr::Block(block) => match block.block.stmts.last()? {
            Stmt::Expr(last, None) => tuple_length(last),
            _ => None,
        },
        _ => None,
    }
}

/// The argument, if it is a field such as `price`, `1` or `order.price`.
pub(super) fn field(argument: &Argument) -> Option<TokenStream> {
    let tokens = flatten(argument.tokens.clone());
    let is_part = |(index, token): (usize, &TokenTree)| match token {
        TokenTree::Punct(dot) => index % 2 == 1 && dot.as_char() == '.',
        TokenTree::Ident(_) => index % 2 == 0,
        TokenTree::Literal(number) => {
            index % 2 == 0 && number.to_string().chars().all(|digit| digit.is_ascii_digit() || digit == '.')
        }
        TokenTree::Group(_) => false,
    };
    (tokens.len() % 2 == 1 && tokens.iter().enumerate().all(is_part)).then(|| tokens.into_iter().collect())
}

/// How many parameters the argument has, if it is written as a closure.
pub(super) fn written_arity(argument: &Argument) -> Option<usize> {
    if let Ok(expression) = &argument.expression {
        return if let Expr::Closure(closure) = expression { Some(closure.inputs.len()) } else { None };
    }
    let symbols = flatten(argument.tokens.clone()).into_iter().filter_map(|token| match token {
        TokenTree::Punct(punct) => Some(punct.as_char()),
        _ => None,
    });
    Some(symbols.skip(1).take_while(|&symbol| symbol != '|').filter(|&symbol| symbol == ',').count() + 1)
}

/// The `T` of a `.json::<T>()`, `.csv::<T>()` or `.query::<T>(..)` in a source, if each round has to choose its lifetime.
pub(super) fn parsed_type(input: &Expr) -> Option<TokenStream> {
    let Expr::MethodCall(call) = input else { return None };
    let record = call
        .turbofish
        .as_ref()
        .filter(|_| ["json", "csv", "parquet", "query"].iter().any(|name| call.method == name));
    let Some(record) = record.and_then(|generics| generics.args.first()).map(ToTokens::to_token_stream)
    else {
        return parsed_type(&call.receiver);
    };
    // A lifetime may be left out, as in `Order` for `Order<'_>`, but a user's own source may have a `json` too.
    (is_a_place(&call.receiver) || record.to_string().contains(['\'', '&'])).then_some(record)
}

fn is_a_place(receiver: &Expr) -> bool {
    match receiver {
        Expr::MethodCall(option) => is_a_place(&option.receiver),
        _ => called(receiver).is_some_and(|(name, _)| {
            ["file", "files", "kafka", "objects", "s3", "socket", "stdin"].iter().any(|place| name == place)
        }),
    }
}

/// The name and arguments of a call such as `count()` or `window::session_by(f)`.
pub(super) fn called(expression: &Expr) -> Option<(&Ident, Vec<Argument>)> {
    let Expr::Call(call) = expression else { return None };
    let Expr::Path(path) = &*call.func else { return None };
    let mut segments = path.path.segments.iter().rev().map(|segment| &segment.ident);
    let name = segments.next()?;
    let is_ours = segments
        .next()
        .is_none_or(|module| ["prelude", "connector", "window"].iter().any(|ours| module == ours));
    is_ours.then(|| (name, call.args.iter().cloned().map(Argument::of).collect()))
}
