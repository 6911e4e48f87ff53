//! Reads a pipeline's body as statements of chained calls.
//!
//! Parsing never gives up. What cannot be read is reported and skipped, and an argument that is not
//! an expression yet stays as tokens, so that `|bid| bid.` reaches the editor.

use crate::cluster::{self, OptIn};
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::discouraged::Speculative;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, Token};

pub(crate) struct Body {
    /// `$crate`, which names streamflow however the user's manifest does.
    pub(crate) krate: TokenTree,
    pub(crate) is_move: bool,
    pub(crate) cluster: Option<OptIn>,
    pub(crate) block: Block,
}

pub(crate) struct Block {
    pub(crate) statements: Vec<Statement>,
    pub(crate) result: Option<Chain>,
}

pub(crate) struct Statement {
    pub(crate) pattern: Option<Pattern>,
    pub(crate) value: Chain,
}

pub(crate) enum Pattern {
    /// A name, or `_`.
    Name(Ident),
    Tuple(Vec<Pattern>, Span),
}

pub(crate) struct Chain {
    pub(crate) head: Head,
    pub(crate) calls: Vec<Call>,
    /// Whether something unreadable followed the calls.
    pub(crate) is_cut_short: bool,
}

pub(crate) enum Head {
    Call(Call),
    Name(Ident),
    Tuple(Vec<Chain>, Span),
    Unreadable,
}

pub(crate) struct Call {
    pub(crate) name: Ident,
    pub(crate) arguments: Vec<Argument>,
    /// The `T` of `sql::<T>(..)` and of the steps of a table that name their rows.
    #[cfg_attr(not(feature = "sql"), expect(dead_code, reason = "only tables have it"))]
    pub(crate) row_type: Option<TokenStream>,
}

pub(crate) struct Argument {
    pub(crate) tokens: TokenStream,
    /// Without any parentheses around it. An error means that `tokens` has all the remaining arguments.
    pub(crate) expression: Result<Expr, Error>,
}

impl Pattern {
    pub(crate) fn names(&self) -> Vec<Ident> {
        match self {
            Self::Name(name) => vec![name.clone()],
            Self::Tuple(parts, _) => parts.iter().flat_map(Self::names).collect(),
        }
    }
}

impl Statement {
    /// The name in a `let` whose value is no stream at all.
    pub(crate) fn stray_name(&self) -> Option<&Ident> {
        match (&self.pattern, &self.value.head) {
            (Some(Pattern::Name(name)), Head::Unreadable) => Some(name),
            (Some(Pattern::Name(name)), Head::Call(call)) if call.name != "source" && call.name != "sql" => {
                Some(name)
            }
            _ => None,
        }
    }
}

impl Chain {
    /// The token to blame for what the chain as a whole is.
    pub(crate) fn span(&self) -> Span {
        match (self.calls.last(), &self.head) {
            (Some(call), _) | (None, Head::Call(call)) => call.name.span(),
            (None, Head::Name(name)) => name.span(),
            (None, Head::Tuple(_, span)) => *span,
            (None, Head::Unreadable) => Span::call_site(),
        }
    }
}

impl Argument {
    pub(crate) fn of(expression: Expr) -> Self {
        Self { tokens: expression.to_token_stream(), expression: Ok(unwrapped(expression)) }
    }

    pub(crate) fn span(&self) -> Span {
        flatten(self.tokens.clone()).first().map_or_else(Span::call_site, TokenTree::span)
    }
}

pub(crate) fn body(input: TokenStream, errors: &mut Vec<Error>) -> Body {
    let mut input = input.into_iter();
    let krate = input.next().expect("`pipeline!` passes the path of its crate");
    let mut tokens = flatten(input.skip(1).collect());
    let is_move =
        matches!(&tokens[..], [word, a, b, ..] if is_word(word, "move") && is(a, '|') && is(b, '|'));
    if is_move {
        tokens.drain(..3);
    }
    let cluster = cluster::opt_in(&mut tokens, errors);
    Body { krate, is_move, cluster, block: block(tokens, errors) }
}

/// `|name| ..` with a body of streams.
pub(crate) fn closure(tokens: TokenStream, errors: &mut Vec<Error>) -> Option<(Ident, Block)> {
    match &flatten(tokens)[..] {
        [open, TokenTree::Ident(name), close, body @ ..] if is(open, '|') && is(close, '|') => {
            Some((name.clone(), block(body.to_vec(), errors)))
        }
        _ => None,
    }
}

fn block(mut tokens: Vec<TokenTree>, errors: &mut Vec<Error>) -> Block {
    if let [TokenTree::Group(block)] = &tokens[..]
        && block.delimiter() == Delimiter::Brace
    {
        tokens = flatten(block.stream());
    }
    let mut pieces: Vec<_> = tokens.split(|token| is(token, ';')).collect();
    let last = pieces.pop_if(|last| last.first().is_some_and(|first| !is_word(first, "let")));
    pieces.retain(|piece| !piece.is_empty());
    let statements = pieces.into_iter().map(|piece| statement(piece, errors)).collect();
    Block { statements, result: last.map(|last| chain(last, errors)) }
}

/// Removes the invisible groups that `macro_rules!` puts around its fragments.
pub(crate) fn flatten(tokens: TokenStream) -> Vec<TokenTree> {
    let flat = tokens.into_iter().flat_map(|token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => flatten(group.stream()),
        token => vec![token],
    });
    flat.collect()
}

fn is(token: &TokenTree, symbol: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == symbol)
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

fn parenthesized(token: &TokenTree) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis => Some(group),
        _ => None,
    }
}

/// The elements of a tuple, or `Err` with the contents of mere parentheses.
fn elements(group: &Group) -> Result<Vec<Vec<TokenTree>>, Vec<TokenTree>> {
    let tokens = flatten(group.stream());
    if !tokens.is_empty() && !tokens.iter().any(|token| is(token, ',')) {
        return Err(tokens);
    }
    Ok(tokens.split(|token| is(token, ',')).filter(|part| !part.is_empty()).map(<[_]>::to_vec).collect())
}

fn statement(tokens: &[TokenTree], errors: &mut Vec<Error>) -> Statement {
    if !is_word(&tokens[0], "let") {
        return Statement { pattern: None, value: chain(tokens, errors) };
    }
    let equals = tokens.iter().position(|token| is(token, '=')).filter(|&at| at > 1 && at + 1 < tokens.len());
    let Some(equals) = equals else {
        errors.push(Error::new(tokens[0].span(), "expected `let name = stream;`"));
        return Statement {
            pattern: None,
            value: Chain { head: Head::Unreadable, calls: vec![], is_cut_short: true },
        };
    };
    Statement {
        pattern: Some(pattern(&tokens[1..equals], errors)),
        value: chain(&tokens[equals + 1..], errors),
    }
}

fn pattern(tokens: &[TokenTree], errors: &mut Vec<Error>) -> Pattern {
    match tokens {
        [TokenTree::Ident(name)] => Pattern::Name(name.clone()),
        [only] if let Some(group) = parenthesized(only) => match elements(group) {
            Ok(parts) => {
                Pattern::Tuple(parts.iter().map(|part| pattern(part, errors)).collect(), group.span())
            }
            Err(inner) => pattern(&inner, errors),
        },
        _ => {
            let message = "a stream is named without `mut` or a type\n\
                           help: write `let name = ..;`, or `let (first, second) = ..;`";
            errors.push(Error::new_spanned(tokens.iter().cloned().collect::<TokenStream>(), message));
            // The name is still of use, so that its later mentions are not errors too.
            match tokens.iter().find(|token| !is_word(token, "mut")) {
                Some(name @ (TokenTree::Ident(_) | TokenTree::Group(_))) if tokens.len() > 1 => {
                    pattern(std::slice::from_ref(name), errors)
                }
                _ => Pattern::Name(Ident::new("_", tokens[0].span())),
            }
        }
    }
}

/// `tokens` is not empty.
pub(crate) fn chain(tokens: &[TokenTree], errors: &mut Vec<Error>) -> Chain {
    let (mut chain, mut rest) = match tokens {
        _ if let Some((call, rest)) = named_call(tokens) => (starting(Head::Call(call)), rest),
        [TokenTree::Ident(name), rest @ ..] if rest.first().is_none_or(|next| is(next, '.')) => {
            (starting(Head::Name(name.clone())), rest)
        }
        [first, rest @ ..] if let Some(group) = parenthesized(first) => match elements(group) {
            Ok(parts) => (
                starting(Head::Tuple(parts.iter().map(|part| chain(part, errors)).collect(), group.span())),
                rest,
            ),
            Err(inner) => (chain(&inner, errors), rest),
        },
        _ => {
            errors.push(Error::new(tokens[0].span(), crate::check::EXPECTED_A_STREAM));
            return Chain { is_cut_short: true, ..starting(Head::Unreadable) };
        }
    };
    while !rest.is_empty() && !chain.is_cut_short {
        match call(rest) {
            Ok((call, after)) => {
                chain.calls.push(call);
                rest = after;
            }
            Err(error) => {
                errors.push(error);
                chain.is_cut_short = true;
            }
        }
    }
    chain
}

fn starting(head: Head) -> Chain {
    Chain { head, calls: Vec::new(), is_cut_short: false }
}

/// `name(..)`, `name::<T>(..)` for the calls that take the type of a row, or `collect::<Vec<_>>()`.
fn named_call(tokens: &[TokenTree]) -> Option<(Call, &[TokenTree])> {
    let [TokenTree::Ident(name), rest @ ..] = tokens else { return None };
    let (row_type, rest) = match rest {
        _ if name == "collect"
            && let Some((generics, rest)) = rest.split_at_checked(8)
            && String::from_iter(generics.iter().map(TokenTree::to_string)) == "::<Vec<_>>" =>
        {
            (None, rest)
        }
        [a, b, open, rest @ ..]
            if is(a, ':')
                && is(b, ':')
                && is(open, '<')
                && ["sql", "select", "to_stream", "to_changelog"].iter().any(|typed| name == typed) =>
        {
            let close =
                rest.windows(2).position(|pair| is(&pair[0], '>') && parenthesized(&pair[1]).is_some())?;
            (Some(rest[..close].iter().cloned().collect()), &rest[close + 1..])
        }
        _ => (None, rest),
    };
    let arguments = arguments(parenthesized(rest.first()?)?.stream());
    Some((Call { name: name.clone(), arguments, row_type }, &rest[1..]))
}

fn call(tokens: &[TokenTree]) -> Result<(Call, &[TokenTree]), Error> {
    match tokens {
        [dot, rest @ ..]
            if is(dot, '.')
                && let Some(call) = named_call(rest) =>
        {
            Ok(call)
        }
        [dot, TokenTree::Ident(name), colon, ..] if is(dot, '.') && is(colon, ':') => {
            let message = format!("a step takes no type arguments\nhelp: remove the `::<..>` after `{name}`");
            Err(Error::new(name.span(), message))
        }
        [dot, TokenTree::Ident(name), ..] if is(dot, '.') => {
            Err(Error::new(name.span(), format!("a step is a call\nhelp: write `.{name}(..)`")))
        }
        [dot, ..] if is(dot, '.') => {
            Err(Error::new(dot.span(), "expected the name of a step after this `.`"))
        }
        _ => Err(Error::new(tokens[0].span(), "expected `.` and a step here, or a `;` before this")),
    }
}

fn arguments(tokens: TokenStream) -> Vec<Argument> {
    let parser = |input: ParseStream<'_>| {
        let mut arguments = Vec::new();
        while !input.is_empty() {
            let ahead = input.fork();
            let parsed = ahead.parse::<Expr>().and_then(|expression| {
                if ahead.is_empty() { Ok(expression) } else { ahead.parse::<Token![,]>().map(|_| expression) }
            });
            match parsed {
                Ok(expression) => {
                    input.advance_to(&ahead);
                    arguments.push(Argument::of(expression));
                }
                Err(error) => arguments.push(Argument { tokens: input.parse()?, expression: Err(error) }),
            }
        }
        Ok(arguments)
    };
    parser.parse2(tokens.clone()).unwrap_or_else(|error| vec![Argument { tokens, expression: Err(error) }])
}

fn unwrapped(expression: Expr) -> Expr {
    match expression {
        Expr::Group(group) => unwrapped(*group.expr),
        Expr::Paren(paren) => unwrapped(*paren.expr),
        expression => expression,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use quote::quote;

    #[test]
    fn commas_inside_closures_and_generics_do_not_split_arguments() {
        assert_eq!(arguments(quote!(HashMap::<u8, u8>::new(), |a, b| a + b,)).len(), 2);
    }

    #[test]
    fn a_half_typed_closure_keeps_its_tokens() {
        let parsed = arguments(quote!(0, |sum, bid| bid.));
        assert!(parsed[1].expression.is_err());
        assert_eq!(parsed[1].tokens.to_string(), quote!(|sum, bid| bid.).to_string());
    }
}
