//! What the first stage of a cluster does for a window that combines.
//!
//! Its draft lasts for a whole stripe, and so can outgrow the cache. Records then wait in a delay line, as under `at_end`.

use crate::emit::Emitter;
use crate::emit::glue::Glue;
use crate::emit::names::{Resource, type_of};
use crate::graph::{Edge, NodeId};
use crate::plan::Stage;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote_spanned;

impl Emitter<'_> {
    /// A delay would let records for any other step overtake one that fails.
    pub(in crate::emit) fn delays_in_windows(&self, combiner: NodeId) -> bool {
        let Self { graph, plan, .. } = self;
        plan.is_clustered
            && !graph.nodes[combiner].is_at_end()
            && plan.crossing(graph, Stage::Morsels).len() == 1
    }

    /// Runs `work` with the delay line of the step `id`, and then empties that.
    pub(in crate::emit) fn with_window_delay(&self, id: NodeId, work: TokenStream) -> TokenStream {
        let (node, line) = (&self.graph.nodes[id], Resource::DelayLine(id));
        let ((span, sf), label, records) =
            (self.at(node.name.span()), node.label(), type_of(node.inputs[0].port));
        let release = Glue::staged(self, Stage::Morsels).release(id);
        quote_spanned! {span=> {
            let #line = &mut #sf::DelayLine::timed(#records);
            let flow = #sf::DelayLine::feed(#line, #label, |#line| #work);
            #release
            flow
        }}
    }

    /// How a parcel notes a rise of the watermark `id`. Every process handles each one that is kept, so they are thinned
    /// out if a single plain window is all that sees them: it fires the same results in the same order.
    pub(in crate::emit) fn rise_method(&self, id: NodeId, span: Span) -> Ident {
        let Self { graph, plan, .. } = self;
        let sees_each = |&step: &NodeId| {
            let node = &graph.nodes[step];
            node.watches_time() && !node.is_at_end() && node.time.clocks.contains(&id)
        };
        let watchers: Vec<_> = graph.ids().filter(sees_each).collect();
        let thins = plan.is_clustered && matches!(watchers[..], [only] if plan.is_combiner(graph, only));
        Ident::new(if thins { "note_outer_rise" } else { "note_rise" }, span)
    }
}

impl Glue<'_> {
    /// Puts `record` in the delay line if the draft wants that, and otherwise runs `at_once`.
    pub(in crate::emit) fn delay_in_window(&mut self, edge: Edge, at_once: TokenStream) -> TokenStream {
        let node = &self.emitter.graph.nodes[edge.node];
        let ((span, sf), label, probe) = (self.emitter.at(node.name.span()), node.label(), self.probe(edge));
        let (drafts, line) = (Resource::Drafts(edge.node), self.uses(Resource::DelayLine(edge.node)));
        let add = self.add_delayed(edge);
        quote_spanned! {span=>
            if #sf::Drafts::delays(#drafts, time) {
                let hash = #sf::hash(#label, &#probe, seed);
                #sf::Drafts::prefetch(#drafts, #sf::DelayLine::halfway(#line), hash);
                let oldest = #sf::DelayLine::shift(#line, ((record, time), hash, offset));
                if let #sf::Some(((record, time), hash, offset)) = oldest { #add }
            } else {
                #at_once
            }
        }
    }

    /// Empties the delay line of the combiner `id`, if it has one, before `watermark` closes a window.
    pub(in crate::emit) fn release_if_due(&mut self, id: NodeId) -> Option<TokenStream> {
        let (span, sf) = self.emitter.at(self.emitter.graph.nodes[id].name.span());
        let (drafts, release) =
            (Resource::Drafts(id), self.emitter.delays_in_windows(id).then(|| self.release(id))?);
        Some(quote_spanned!(span=> if #sf::Drafts::is_due(#drafts, watermark) { #release }))
    }

    fn release(&mut self, id: NodeId) -> TokenStream {
        let node = &self.emitter.graph.nodes[id];
        let ((span, sf), records) = (self.emitter.at(node.name.span()), type_of(node.inputs[0].port));
        let (line, add) = (self.uses(Resource::DelayLine(id)), self.add_delayed(Edge { node: id, input: 0 }));
        quote_spanned! {span=>
            while let #sf::Some(((record, time), hash, offset)) = #sf::DelayLine::release(#line) {
                let record = #sf::Type::of(#records, record);
                #add
            }
        }
    }
}
