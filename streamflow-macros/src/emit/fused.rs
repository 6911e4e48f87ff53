//! A fused round: one loop from a source to the sinks, which fires windows as the watermark rises.

use super::Emitter;
use super::glue::{ClosureKey, Glue};
use super::names::{Resource, local};
use crate::graph::{Kind, NodeId};
use crate::plan::Stage;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

impl Emitter<'_> {
    /// A match arm for each source.
    pub(super) fn fused_rounds(&self, glue: &mut Glue<'_>) -> TokenStream {
        self.plan.sources.iter().enumerate().map(|(index, &id)| self.fused_round(glue, index, id)).collect()
    }

    fn fused_round(&self, glue: &mut Glue<'_>, index: usize, id: NodeId) -> TokenStream {
        let (span, sf) = self.at(self.graph.nodes[id].name.span());
        let (body, resources) = glue.tracking(|glue| glue.leave_source(id));
        let watermarks =
            self.plan.watermarks.iter().copied().filter(|&id| resources.contains(&Resource::Gauge(id)));
        let (gauges, clocks): (Vec<_>, Vec<_>) =
            watermarks.map(|id| (Resource::Gauge(id), self.plan.clock(id))).unzip();
        // As parameters of a function, these are known to overlap nothing, and can stay in registers.
        let states: Vec<_> = resources.iter().filter(|resource| !resource.is_local()).collect();
        let morsels = local("step", id);
        let each = quote_spanned!(span=> #sf::Records::each(records, #[inline(always)] |row, offset| { #body #sf::Ok(()) }));
        let each = self.with_locals(&resources, true, each);
        quote_spanned! {span=>
            #sf::Task::Fuse { source: #index, morsel } => {
                #sf::closure(#[inline(never)] |#(#states),*| -> #sf::Flow {
                    #(let #states: &mut _ = #states;)*
                    let records = #sf::Morsels::open(#morsels, round, morsel)?;
                    let seed = &#sf::Round::seed(round);
                    #(let #gauges = &mut #sf::Round::gauge(round, #clocks, morsel);)*
                    (#each)?;
                    #(#sf::Round::keep(round, *#gauges);)*
                    #sf::Ok(())
                })(#(&mut *#states),*)?;
            }
        }
    }
}

impl Glue<'_> {
    /// Gives `tide` to every step with state, or only to those of the tail.
    ///
    /// They take it in the order of their stages, so each has had all that the earlier ones release.
    pub(super) fn call_advance(&mut self, only_the_tail: bool) -> TokenStream {
        let Emitter { graph, plan, .. } = self.emitter;
        let (span, sf) = self.emitter.at(Span::call_site());
        let is_here =
            |&id: &NodeId| graph.nodes[id].keeps_state() && (plan.stages[id] == Stage::Tail) == only_the_tail;
        let mut steps: Vec<_> = graph.ids().filter(is_here).collect();
        steps.sort_by_cached_key(|&id| (plan.stages[id], graph.flow_order(id)));
        let key = if only_the_tail { ClosureKey::AdvanceTail } else { ClosureKey::Advance };
        let header = (quote!(#[inline]), quote_spanned!(span=> tide: #sf::Tide), quote_spanned!(span=> tide));
        self.call(key, header, |glue| {
            let steps = glue.fire_in_order(&steps, None);
            let tail = (!only_the_tail).then(|| glue.call_advance(true));
            quote_spanned!(span=> let offset = 0u32; #steps #tail)
        })
    }

    /// Gives `tide` to each of `steps`. Within the loop `settling` they have had it, and only catch up.
    pub(super) fn fire_in_order(&mut self, steps: &[NodeId], settling: Option<NodeId>) -> TokenStream {
        let (graph, mut tokens) = (self.emitter.graph, TokenStream::new());
        for (index, &id) in steps.iter().enumerate() {
            tokens.extend(self.advance(id, settling.is_some()));
            for &head in graph.nodes[id].loops.iter().take_while(|&&head| Some(head) != settling) {
                if !steps[index + 1..].iter().any(|&later| graph.nodes[later].loops.contains(&head)) {
                    tokens.extend(self.settle_loop(head, steps));
                }
            }
        }
        tokens
    }

    fn advance(&mut self, id: NodeId, only_catches_up: bool) -> TokenStream {
        let node = &self.emitter.graph.nodes[id];
        let (span, sf) = self.emitter.at(node.name.span());
        let (state, step, label) = (self.uses(Resource::State(id)), local("step", id), node.label());
        if let Kind::Call(_) = node.kind {
            return quote_spanned!(span=> #sf::calls::Calls::advance(#state, &tide););
        }
        let results = self.results(id);
        let emit = quote_spanned!(span=> #[inline(always)] |record, time| { #results #sf::Ok(()) });
        match node.kind {
            Kind::Total(_) => {
                quote_spanned!(span=> #sf::Total::advance(#state, #label, &#step, &tide, #emit)?;)
            }
            _ if only_catches_up => {
                quote_spanned!(span=> #sf::Keyed::catch_up(#state, #label, &#step, #emit)?;)
            }
            _ => quote_spanned!(span=> #sf::Keyed::advance(#state, #label, &#step, &tide, #emit)?;),
        }
    }
}
