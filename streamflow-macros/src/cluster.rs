//! `#![cluster]`, with which a pipeline asks for the code that runs it on several processes.

use crate::check;
use crate::graph::{Aggregate, Graph, Kind, Node, Operation};
use crate::parse::flatten;
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use syn::Error;

#[derive(Clone, Copy)]
pub(crate) struct OptIn {
    pub(crate) span: Span,
    /// A hash of the pipeline's text, which the processes compare.
    pub(crate) print: u64,
}

/// Takes the attribute from the start of a body, which may be in braces.
pub(crate) fn opt_in(tokens: &mut Vec<TokenTree>, errors: &mut Vec<Error>) -> Option<OptIn> {
    let body = match &tokens[..] {
        [TokenTree::Group(block)] if block.delimiter() == Delimiter::Brace => flatten(block.stream()),
        _ => tokens.clone(),
    };
    let (is_inner, attribute, rest) = match &body[..] {
        [TokenTree::Punct(hash), TokenTree::Punct(_), TokenTree::Group(it), rest @ ..]
            if hash.as_char() == '#' =>
        {
            (true, it, rest)
        }
        [TokenTree::Punct(hash), TokenTree::Group(it), rest @ ..] if hash.as_char() == '#' => {
            (false, it, rest)
        }
        _ => return None,
    };
    *tokens = rest.to_vec();
    let (problem, help) = if !is_inner || attribute.stream().to_string() != "cluster" {
        ("a pipeline has no such attribute", "to run it on several machines, write `#![cluster]`")
    } else if !cfg!(feature = "cluster") {
        let help = "in Cargo.toml, add `features = [\"cluster\"]` to the streamflow dependency";
        ("`#![cluster]` needs streamflow's `cluster` feature", help)
    } else {
        let text = rest.iter().cloned().collect::<TokenStream>().to_string();
        let print = BuildHasherDefault::<DefaultHasher>::new().hash_one(text);
        return Some(OptIn { span: attribute.span(), print });
    };
    errors.push(check::error(attribute.span(), problem, help));
    None
}

/// Reports the steps that cannot work across processes.
pub(crate) fn check(opt_in: OptIn, graph: &Graph, errors: &mut Vec<Error>) {
    if graph.is_a_source {
        let problem =
            "a pipeline that ends in `into_source()` runs inside the job that reads it, on one process";
        errors.push(check::error(opt_in.span, problem, "move `#![cluster]` to the pipeline that reads it"));
    }
    errors.extend(graph.nodes.iter().filter_map(|node| match &node.kind {
        Kind::Call(_) => Some(check::error(
            node.name.span(),
            format!("`{}` cannot run in a cluster", node.name),
            "move it to a pipeline that ends in `into_source()`, which process 0 runs, or make a blocking call in \
             `map` after `rebalance()`",
        )),
        Kind::Stateful(step) => step.queryable.map(|handle| {
            let problem = "`queryable` cannot be used in a cluster, where each process has only some of the keys";
            check::error(handle.span, problem, "keep the step's results in a `for_each`, which runs on process 0")
        }),
        _ => None,
    }));
}

/// Whether the step's aggregate can be exact, and so send partial results. Only then must those be serde.
pub(crate) fn may_be_exact(node: &Node) -> bool {
    fn is_plain(aggregate: &Aggregate) -> bool {
        match aggregate {
            Aggregate::BuiltIn { name, .. } => {
                ["count", "sum", "mean", "min", "max"].iter().any(|plain| name == plain)
                    && !aggregate.keeps_the_record()
            }
            Aggregate::Together(parts, _) => parts.iter().all(is_plain),
            Aggregate::Custom(_) => false,
        }
    }
    match (&node.kind, node.stateful().map(|step| &step.operation)) {
        (Kind::Total(it), _) | (_, Some(Operation::AtEnd(it) | Operation::WindowAggregate(_, it))) => {
            is_plain(it)
        }
        _ => false,
    }
}
