//! The variables of emitted code. None of them is visible to the user's closures.

use crate::graph::{NodeId, Port};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident};

pub(crate) fn hidden(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// The variable that holds one node's `what`.
pub(super) fn local(what: &str, node: NodeId) -> Ident {
    format_ident!("{what}_{node}", span = Span::mixed_site())
}

/// The same variable, for an error about it to be blamed on `span`.
pub(super) fn blamed(mut name: Ident, span: Span) -> Ident {
    name.set_span(hidden(span));
    name
}

/// The variable that stands for the type of a port's records.
pub(crate) fn type_of(port: Port) -> Ident {
    format_ident!("type_{}_{}", port.node, port.index, span = Span::mixed_site())
}

/// Something that glue changes. Its variable is always a `&mut`, and closures take it as a parameter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Resource {
    State(NodeId),
    Gauge(NodeId),
    Subtotal(NodeId),
    /// Before the drafts, which its records are released to.
    DelayLine(NodeId),
    Drafts(NodeId),
    Printer,
    /// Where a stage puts what it sends on.
    Out,
    /// The queue of an `iterate`. This and what follows are local to each loop over records.
    Feedback(NodeId),
    Dealer(NodeId),
    /// Encodes for a sink.
    Pen(NodeId),
    /// By its index among the plan's counters.
    Count(usize),
}

impl Resource {
    pub(super) fn is_local(self) -> bool {
        matches!(self, Self::Gauge(_) | Self::Feedback(_) | Self::Dealer(_) | Self::Pen(_) | Self::Count(_))
    }

    pub(super) fn name(self) -> Ident {
        match self {
            Self::State(node) => local("state", node),
            Self::Gauge(node) => local("gauge", node),
            Self::Subtotal(node) => local("subtotal", node),
            Self::DelayLine(node) => local("line", node),
            Self::Drafts(node) => local("drafts", node),
            Self::Feedback(node) => local("feedback", node),
            Self::Dealer(node) => local("dealer", node),
            Self::Pen(node) => local("pen", node),
            Self::Count(counter) => local("count", counter),
            Self::Printer => Ident::new("printer", Span::mixed_site()),
            Self::Out => Ident::new("out", Span::mixed_site()),
        }
    }
}

impl ToTokens for Resource {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.name().to_tokens(tokens);
    }
}
