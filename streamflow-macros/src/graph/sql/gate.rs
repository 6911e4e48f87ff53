//! A bound that a query can miss, as a local trait whose message quotes the query. So a type mismatch is one error,
//! in the words of SQL.

use super::code::library;
use super::place::Place;
use crate::emit::names::hidden;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use std::cell::Cell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

thread_local! {
    /// How many gates this pipeline has so far.
    static COUNT: Cell<u32> = const { Cell::new(0) };
}

pub(super) fn start_pipeline() {
    COUNT.set(0);
}

/// rustc prints the path of a trait, with every closure around it, unless no other in the crate has its name. The
/// name depends only on this pipeline, so that editing another does not rebuild it.
fn name(place: &Place) -> Ident {
    let count = COUNT.replace(COUNT.get() + 1);
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((count, &place.quote, &place.excerpt));
    format_ident!("QueryCheck{}", hash % 100_000, span = hidden(place.span))
}

/// What a gate knows besides the type `A` of its value.
pub(super) enum Target {
    None,
    /// A witness of the type `T`, which comes out beside the value.
    Beside(TokenStream),
    /// The same for `(T, R)`, where `R` is inferred.
    Routed(TokenStream),
}

/// `value`, if `bound` holds. `problem` may name `{Self}` and `{T}`.
pub(super) fn gate(
    place: &Place,
    (value, target): (TokenStream, Target),
    bound: TokenStream,
    (problem, help): (&str, &str),
) -> TokenStream {
    let (span, sql) = (hidden(place.span), library(place.span));
    let escaped = |text: &str| text.replace('{', "{{").replace('}', "}}");
    let message = format!("`{}` {problem}", escaped(&place.quote));
    let excerpt =
        place.excerpt.as_deref().map(|excerpt| format!("in the query\n{}", escaped(excerpt))).into_iter();
    let (generics, holes, beside) = match target {
        Target::None => (quote!(), quote!(), None),
        Target::Beside(witness) => (quote!(T,), quote!(_,), Some((witness, quote!(T)))),
        Target::Routed(witness) => (quote!(T, R,), quote!(_, _,), Some((witness, quote!((T, R))))),
    };
    // The witness comes first, or rustc would infer `T` from the value.
    let (witness, parameters, then, result) = match beside {
        None => (quote!(), quote!(value: Self), quote!(A), quote!(value)),
        Some((witness, kind)) => (
            quote!(#witness,),
            quote!(_: __streamflow::Type<T>, value: Self),
            quote!((A, __streamflow::Type<#kind>)),
            quote!((value, __streamflow::Type::UNKNOWN)),
        ),
    };
    let items = quote!(type Then = #then; #[inline(always)] fn pass(#parameters) -> Self::Then { #result });
    let name = name(place);
    let target = (!witness.is_empty()).then(|| quote_spanned!(span=> target,));
    quote_spanned! {span=> (match (#witness #value,) { (#target passed,) => {
        #[diagnostic::on_unimplemented(message = #message, label = #help #(, note = #excerpt)*)]
        trait #name<#generics J>: ::core::marker::Sized { type Then; fn pass(#parameters) -> Self::Then; }
        #[diagnostic::do_not_recommend]
        impl<#generics A> #name<#generics #sql::Met> for A where #bound { #items }
        #[diagnostic::do_not_recommend]
        impl<#generics A: #sql::Impossible> #name<#generics #sql::Unmet> for A { #items }
        <_ as #name<#holes _>>::pass(#target passed)
    }})}
}
