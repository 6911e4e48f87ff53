//! The glue of `iterate`. Whatever enters a loop is followed by running all that it has fed back.

use super::glue::{ClosureKey, Glue};
use super::names::Resource;
use crate::graph::{Edge, NodeId, Port};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

impl Glue<'_> {
    /// Empties each loop that `edge` leads into, the innermost first.
    pub(super) fn finish_loops(&mut self, edge: Edge) -> TokenStream {
        let graph = self.emitter.graph;
        let before = &graph.nodes[graph.input(edge).port.node].loops;
        let entered = graph.nodes[edge.node].loops.iter().filter(|head| !before.contains(head));
        entered.map(|&head| self.finish_loop(head)).collect()
    }

    fn finish_loop(&mut self, head: NodeId) -> TokenStream {
        let (span, sf) = self.emitter.at(self.emitter.graph.nodes[head].name.span());
        let header = (quote!(#[inline]), quote_spanned!(span=> offset: u32), quote_spanned!(span=> offset));
        self.call(ClosureKey::Loop(head), header, |glue| {
            let (queue, turn) =
                (glue.uses(Resource::Feedback(head)), glue.leave_by_closure(Port { node: head, index: 0 }));
            quote_spanned!(span=> while let #sf::Some((record, time)) = #sf::Feedback::pop(#queue)? { #turn })
        })
    }

    /// Follows the firing of a loop's `steps`: runs what they fed back, and fires what that makes due.
    pub(super) fn settle_loop(&mut self, head: NodeId, steps: &[NodeId]) -> TokenStream {
        let (span, sf) = self.emitter.at(self.emitter.graph.nodes[head].name.span());
        let graph = self.emitter.graph;
        let inside = |id: &&NodeId| graph.nodes[**id].loops.contains(&head);
        let (queue, finish) = (self.uses(Resource::Feedback(head)), self.finish_loop(head));
        let refire =
            self.fire_in_order(&steps.iter().filter(inside).copied().collect::<Vec<_>>(), Some(head));
        quote_spanned!(span=> while #sf::Feedback::has_fired(#queue)? { #finish #refire })
    }
}
