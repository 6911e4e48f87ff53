//! The compiler behind streamflow's `pipeline!`. Use it through the `streamflow` crate.
//!
//! The passes are `parse`, `graph` (which calls `check` on each step), `plan` and `emit`.
//! The macro knows the shape of each stream, and leaves every question of type to rustc.

mod check;
mod cluster;
mod emit;
mod graph;
mod parse;
mod plan;
mod steps;
mod suggest;

use proc_macro::TokenStream;

/// Compiles the path of the `streamflow` crate, a semicolon, and the body of a `pipeline!`.
#[doc(hidden)]
#[proc_macro]
pub fn compile(input: TokenStream) -> TokenStream {
    let mut errors = Vec::new();
    let body = parse::body(input.into(), &mut errors);
    let graph = graph::build(&body, &mut errors);
    body.cluster.into_iter().for_each(|opt_in| cluster::check(opt_in, &graph, &mut errors));
    if errors.is_empty() {
        emit::job(&body, &graph, &plan::Plan::of(&graph)).into()
    } else {
        emit::fallback(&body, &graph, errors).into()
    }
}
