//! Where a piece of a query was written.
//!
//! A span cannot point into a string, so an error in SQL text carries its own excerpt.

use proc_macro2::Span;
use quote::ToTokens;
use std::rc::Rc;
use syn::Error;
use syn::spanned::Spanned;

const MAX_QUOTE: usize = 70;

/// All places are equal, so that an expression is the same wherever it stands.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) span: Span,
    pub(super) quote: Rc<str>,
    /// Its line of the query, and a line that marks it.
    pub(super) excerpt: Option<Rc<str>>,
}

impl PartialEq for Place {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

fn shortened(quote: &str) -> Rc<str> {
    let cut = quote.char_indices().nth(MAX_QUOTE);
    cut.map_or(quote.into(), |(at, _)| format!("{}..", &quote[..at]).into())
}

impl Place {
    pub(super) fn of(tokens: &impl ToTokens) -> Self {
        let quote = tokens.to_token_stream().to_string();
        Self { span: tokens.span(), quote: shortened(&quote), excerpt: None }
    }

    /// `quote`, which starts at the byte `at` of `query`.
    pub(super) fn within(query: &str, span: Span, at: usize, quote: &str) -> Self {
        let before = query[..at].rsplit('\n').next().unwrap_or("").trim_start();
        let before = &before[before.char_indices().nth_back(MAX_QUOTE).map_or(0, |(at, _)| at)..];
        let after = shortened(query[at..].lines().next().unwrap_or("").trim_end());
        let marks = "^".repeat(quote.chars().count().min(after.chars().count()).max(1));
        let excerpt = format!("| {before}{after}\n| {}{marks}", " ".repeat(before.chars().count()));
        Self { span, quote: shortened(quote), excerpt: Some(excerpt.replace('\t', " ").into()) }
    }

    pub(super) fn error(&self, problem: impl AsRef<str>, help: impl AsRef<str>) -> Error {
        let excerpt = self.excerpt.iter().flat_map(|excerpt| ["\n", excerpt]);
        crate::check::error(
            self.span,
            [problem.as_ref()].into_iter().chain(excerpt).collect::<String>(),
            help,
        )
    }

    pub(super) fn unsupported(&self, help: impl AsRef<str>) -> Error {
        self.error(format!("`{}` is not supported", self.quote), help)
    }
}

/// "did you mean ..", if one of `known` is close to `name`.
pub(super) fn near_miss<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let distance = |other: &str| strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
    let best = known.into_iter().min_by_key(|other| distance(other))?;
    (distance(best) <= name.len() / 3).then(|| format!("did you mean `{best}`?"))
}
