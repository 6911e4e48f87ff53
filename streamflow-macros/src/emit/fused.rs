//! A fused round: one loop from a source to the sinks, which fires windows as the watermark rises.

use super::Emitter;
use super::glue::{ClosureKey, Glue};
use super::names::{Resource, local};
use crate::graph::{NodeId, label};
use crate::plan::Stage;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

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
        let states: Vec<_> =
            resources.iter().filter(|resource| !matches!(resource, Resource::Gauge(_))).collect();
        let morsels = local("step", id);
        quote_spanned! {span=>
            #sf::Task::Fuse { source: #index, morsel } => {
                #sf::closure(#[inline(never)] |#(#states),*| -> #sf::Flow {
                    #(let #states: &mut _ = #states;)*
                    let records = #sf::Morsels::open(#morsels, round, morsel)?;
                    let seed = &#sf::Round::seed(round);
                    #(let #gauges = &mut #sf::Round::gauge(round, #clocks, morsel);)*
                    #sf::Records::each(records, #[inline(always)] |row, offset| { #body #sf::Ok(()) })?;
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
        steps.sort_by_key(|&id| plan.stages[id]);
        let key = if only_the_tail { ClosureKey::AdvanceTail } else { ClosureKey::Advance };
        let header = (quote!(#[inline]), quote_spanned!(span=> tide: #sf::Tide), quote_spanned!(span=> tide));
        self.call(key, header, |glue| {
            let steps: TokenStream = steps.into_iter().map(|id| glue.advance(id)).collect();
            let tail = (!only_the_tail).then(|| glue.call_advance(true));
            quote_spanned!(span=> let offset = 0u32; #steps #tail)
        })
    }

    fn advance(&mut self, id: NodeId) -> TokenStream {
        let node = &self.emitter.graph.nodes[id];
        let (span, sf) = self.emitter.at(node.name.span());
        let holder =
            format_ident!("{}", if node.stateful().is_some() { "Keyed" } else { "Total" }, span = span);
        let (state, step, label) = (self.uses(Resource::State(id)), local("step", id), label(&node.name));
        let results = self.results(id);
        quote_spanned! {span=>
            #sf::#holder::advance(#state, #label, &#step, &tide, #[inline(always)] |record, time| { #results #sf::Ok(()) })?;
        }
    }
}
