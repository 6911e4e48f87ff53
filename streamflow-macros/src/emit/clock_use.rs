//! Whether a step's closures may ask for processing time.
//!
//! An open job reads the clock for each push if any may, and that takes several times as long as the push.

use crate::graph::{Function, Node, Operation, Windowing};
use crate::parse::flatten;
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{ExprClosure, Pat};

/// The methods of a context that never need the clock, and those that do not on a stream with event time.
const TIMELESS: &[&str] =
    &["broadcast", "clear", "emit", "is_ending", "key", "side", "side2", "watermark", "window"];
const IN_EVENT_TIME: &[&str] = &["delete_timer", "set_timer", "time"];

pub(super) fn may_ask_the_time(node: &Node) -> bool {
    let is_timed = node.time.is_timed;
    let is_safe = |method: &Ident| {
        TIMELESS.iter().chain(IN_EVENT_TIME.iter().filter(|_| is_timed)).any(|name| method == name)
    };
    let asks = |function: &Function| !only_calls(function, &is_safe);
    // It is given each record's time.
    let evicts_by_the_clock =
        |windowing: &Windowing| !is_timed && windowing.modifiers.iter().any(|it| it.name == "evictor");
    match node.stateful().map(|step| &step.operation) {
        Some(Operation::Process { functions, on_timer, .. }) => {
            functions.iter().chain(on_timer.iter().map(|(_, function)| function)).any(asks)
        }
        Some(Operation::ProcessWith(_)) => true,
        Some(Operation::WindowFunction { windowing, function, .. }) => {
            evicts_by_the_clock(windowing) || asks(function) && node.name == "process"
        }
        Some(Operation::WindowAggregate(windowing, _)) => evicts_by_the_clock(windowing),
        _ => false,
    }
}

/// Whether `function` is a closure that does nothing with its last parameter but call methods that are safe.
fn only_calls(function: &Function, is_safe: &impl Fn(&Ident) -> bool) -> bool {
    let Ok(closure) = syn::parse2::<ExprClosure>(function.to_token_stream()) else { return false };
    match closure.inputs.last() {
        Some(Pat::Wild(_)) => true,
        Some(Pat::Ident(context)) => is_only_called(&context.ident, closure.body.to_token_stream(), is_safe),
        _ => false,
    }
}

fn is_only_called(context: &Ident, tokens: TokenStream, is_safe: &impl Fn(&Ident) -> bool) -> bool {
    let tokens = flatten(tokens);
    (0..tokens.len()).all(|at| match &tokens[at..] {
        [TokenTree::Group(group), ..] => is_only_called(context, group.stream(), is_safe),
        [TokenTree::Ident(name), TokenTree::Punct(dot), TokenTree::Ident(method), ..] if name == context => {
            dot.as_char() == '.' && is_safe(method)
        }
        [TokenTree::Ident(name), ..] => name != context,
        _ => true,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use quote::quote;

    #[test]
    fn any_other_use_of_a_context_counts_as_asking() {
        let is_safe = |body| is_only_called(&syn::parse_quote!(ctx), body, &|method| method == "emit");
        assert!(is_safe(quote!(if n > 0 {
            ctx.emit((n, context.now()))
        })));
        for body in [
            quote!(ctx.emit(ctx.now())),
            quote!(helper(ctx)),
            quote!({
                let it = &ctx;
            }),
            quote!(m!(ctx, emit)),
        ] {
            assert!(!is_safe(body));
        }
    }
}
