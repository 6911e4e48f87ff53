//! Reads SQL text with sqlparser, and takes the relational steps that it stands for.
//!
//! Every struct of sqlparser's is taken apart with no `..`, so a clause cannot be parsed and then ignored.

mod expression;
mod from;
mod literal;
mod query;

use super::place::Place;
use super::relation::Origin;
use super::table::Table;
use super::term::Term;
use proc_macro2::Span;
use sqlparser::ast::{self, Spanned};
use sqlparser::dialect::Dialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer, Whitespace};
use std::fmt::Display;
use syn::{Error, LitStr, Result};

const MANUAL: &str = "docs/sql.md lists what a query can have";

#[derive(Debug)]
struct Flink;

impl Dialect for Flink {
    fn is_identifier_start(&self, letter: char) -> bool {
        letter.is_alphabetic() || letter == '_'
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        letter.is_alphanumeric() || letter == '_' || letter == '$'
    }

    fn supports_filter_during_aggregation(&self) -> bool {
        true
    }

    /// Otherwise `1_000` would be a 1 that is called `_000`.
    fn supports_numeric_literal_underscores(&self) -> bool {
        true
    }

    /// So that `ROLLUP` and its like are refused by name.
    fn supports_group_by_expr(&self) -> bool {
        true
    }

    /// It brings `TRIM(LEADING FROM x)`.
    fn supports_comma_separated_trim(&self) -> bool {
        true
    }

    /// The argument `TABLE t PARTITION BY a, b` of a window becomes `TABLE (t, a, b)`.
    fn parse_prefix(&self, parser: &mut Parser) -> Option<std::result::Result<ast::Expr, ParserError>> {
        let start = parser.peek_token().span;
        parser.parse_keyword(Keyword::TABLE).then(|| {
            let mut parts = vec![ast::Expr::Identifier(parser.parse_identifier()?)];
            if parser.parse_keywords(&[Keyword::PARTITION, Keyword::BY]) {
                parts.push(parser.parse_expr()?);
                while parser.peek_token().token == Token::Comma && !is_next_argument(parser) {
                    parser.next_token();
                    parts.push(parser.parse_expr()?);
                }
            }
            let prefix = ast::Ident::with_span(start, "TABLE");
            Ok(ast::Expr::Prefixed { prefix, value: Box::new(ast::Expr::Tuple(parts)) })
        })
    }
}

fn is_next_argument(parser: &Parser) -> bool {
    matches!(parser.peek_nth_token(2).token, Token::LParen | Token::RArrow)
}

/// Each of these can make the syntax tree one level deeper, and the compiler's stack is small.
const MAX_LINKS: usize = 400;

fn is_a_link(token: &Token) -> bool {
    use Keyword::{AND, JOIN, OR, UNION, WHEN};
    matches!(token, Token::Word(word) if [AND, JOIN, OR, UNION, WHEN].contains(&word.keyword))
        || matches!(
            token,
            Token::Plus | Token::Minus | Token::Mul | Token::Div | Token::Mod | Token::StringConcat
        )
}

struct Text {
    sql: String,
    span: Span,
}

/// Gives the stream or table that has a name in the pipeline.
pub(super) type Catalog<'a> = &'a mut dyn FnMut(&str, &Place) -> Result<Table>;

pub(super) fn query(literal: &LitStr, origin: &Origin, catalog: Catalog<'_>) -> Result<Table> {
    let text = Text::of(literal);
    let tokens = text.tokens()?;
    let mention = |three: &[TokenWithSpan]| match [&three[0].token, &three[1].token, &three[2].token] {
        [Token::Word(table), Token::Period, Token::Word(column)] => {
            Some((table.value.clone(), column.value.clone()))
        }
        _ => None,
    };
    let mentions = tokens.windows(3).filter_map(mention).collect();
    let query = text.parse(tokens, |parser| {
        parser.parse_query().inspect(|_| _ = parser.consume_token(&Token::SemiColon))
    })?;
    query::Reader { text: &text, origin, catalog, mentions, views: Vec::new() }.query(&query)
}

/// One expression, for the Table API.
pub(super) fn term(literal: &LitStr) -> Result<Term> {
    let text = Text::of(literal);
    text.term(&text.parse(text.tokens()?, Parser::parse_expr)?)
}

impl Text {
    fn of(literal: &LitStr) -> Self {
        Self { sql: literal.value(), span: literal.span() }
    }

    fn tokens(&self) -> Result<Vec<TokenWithSpan>> {
        let tokens = Tokenizer::new(&Flink, &self.sql).tokenize_with_location();
        let tokens = tokens.map_err(|error| self.malformed(&error.message, self.offset(error.location)))?;
        for TokenWithSpan { token, span } in &tokens {
            if matches!(token, Token::Whitespace(Whitespace::MultiLineComment(text)) if text.starts_with('+'))
            {
                return Err(self.at(self.offset(span.start), token).unsupported("remove the hint"));
            }
        }
        if let Some(TokenWithSpan { token, span }) =
            tokens.iter().filter(|next| is_a_link(&next.token)).nth(MAX_LINKS)
        {
            let problem = format!("a query may have {MAX_LINKS} operators, `WHEN`s, joins and unions");
            return Err(self
                .at(self.offset(span.start), token)
                .error(problem, "use `IN`, a join or a Rust function"));
        }
        Ok(tokens)
    }

    fn parse<T>(
        &self,
        tokens: Vec<TokenWithSpan>,
        parse: impl FnOnce(&mut Parser<'static>) -> std::result::Result<T, ParserError>,
    ) -> Result<T> {
        let mut parser = Parser::new(&Flink).with_tokens_with_locations(tokens);
        let parsed = parse(&mut parser).and_then(|parsed| match parser.peek_token() {
            TokenWithSpan { token: Token::EOF, .. } => Ok(parsed),
            extra => parser.expected("the end of the query", extra),
        });
        parsed.map_err(|error| {
            let message = match &error {
                ParserError::ParserError(message) | ParserError::TokenizerError(message) => message,
                ParserError::RecursionLimitExceeded => "it is nested too deeply",
            };
            let located = message.rsplit_once(" at Line: ").and_then(|(message, location)| {
                let (line, column) = location.split_once(", Column: ")?;
                Some((message, self.offset(Location::new(line.parse().ok()?, column.parse().ok()?))))
            });
            let (message, at) = located.unwrap_or((message, self.sql.trim_end().len()));
            self.malformed(message, at)
        })
    }

    fn malformed(&self, message: &str, at: usize) -> Error {
        let word = self.sql[at..].split(|letter: char| !letter.is_alphanumeric()).next().unwrap_or("");
        let message =
            message.replace("Expected:", "expected").replace("found:", "found").replace("EOF", "its end");
        let help = format!("put a name that is a keyword in backticks; {MANUAL}");
        self.at(at, word).error(format!("this query does not parse: {message}"), help)
    }

    fn offset(&self, Location { line, column }: Location) -> usize {
        let start = self.sql.split_inclusive('\n').take(line.saturating_sub(1) as usize).map(str::len).sum();
        let within = self.sql[start..].char_indices().nth(column.saturating_sub(1) as usize);
        within.map_or(self.sql.len(), |(at, _)| start + at)
    }

    fn at(&self, offset: usize, quote: impl Display) -> Place {
        Place::within(&self.sql, self.span, offset, &quote.to_string())
    }

    /// sqlparser's spans leave out leading keywords, and some are empty, so it looks for the first word nearby.
    fn place(&self, node: &(impl Spanned + Display)) -> Place {
        self.near(node.span().start, node)
    }

    fn near(&self, location: Location, quote: impl Display) -> Place {
        let (quote, sql, at) = (quote.to_string(), self.sql.to_ascii_lowercase(), self.offset(location));
        let length = quote.find(|letter: char| !letter.is_alphanumeric()).unwrap_or(quote.len());
        let word = quote[..quote.ceil_char_boundary(length.max(1))].to_ascii_lowercase();
        let before = sql[..sql.ceil_char_boundary(at + word.len())].rfind(&word);
        self.at(before.or_else(|| sql.find(&word)).unwrap_or(at), quote)
    }

    fn name(&self, name: &ast::Ident) -> Place {
        self.at(self.offset(name.span.start), name)
    }

    /// The first `keyword` from `location` on.
    fn keyword(&self, location: Location, keyword: &str) -> Place {
        let from = self.offset(location);
        self.at(self.sql.to_ascii_uppercase()[from..].find(keyword).map_or(from, |at| from + at), keyword)
    }

    /// Refuses the first of the clauses that is there.
    fn refuse<const N: usize>(&self, location: Location, clauses: [(bool, &str); N]) -> Result<()> {
        let present = clauses.into_iter().find(|clause| clause.0);
        present.map_or(Ok(()), |(_, keyword)| Err(self.keyword(location, keyword).unsupported(MANUAL)))
    }

    fn path(&self, name: &ast::ObjectName) -> Result<Vec<String>> {
        let part = |part: &ast::ObjectNamePart| part.as_ident().map(|name| name.value.clone());
        name.0.iter().map(part).collect::<Option<_>>().ok_or_else(|| self.place(name).unsupported(MANUAL))
    }
}
