//! One record that is pushed into an open job: the body of a fused round, and as little else as can be.

use super::Emitter;
use super::glue::Glue;
use super::names::{Resource, local, type_of};
use crate::graph::{Kind, NodeId, Sink};
use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;

impl Emitter<'_> {
    /// A statement that returns from the job's closure if that was called for a push.
    pub(super) fn push(&self, glue: &mut Glue<'_>) -> TokenStream {
        let (span, sf) = self.at(Span::call_site());
        let may_be_an_input = |&(_, &id): &(usize, &NodeId)| {
            matches!(self.graph.nodes[id].kind, Kind::Source { parses: None, .. })
        };
        let sources = self.plan.sources.iter().enumerate().filter(may_be_an_input);
        let arms: TokenStream = sources.map(|(index, &id)| self.push_into(glue, index, id)).collect();
        let gauges = self.plan.watermarks.iter().map(|&id| Resource::Gauge(id));
        let (counts, after) = ((0..self.plan.counters.len()).map(Resource::Count), self.after_a_push());
        quote_spanned! {span=>
            if let #sf::Some(#sf::Push { source, record, offset }) = push {
                let ([#(#gauges),*], [#(#counts),*]) = #sf::Round::streak(round);
                match source { #arms _ => {} }
                #after
                return #sf::Ok(());
            }
        }
    }

    fn push_into(&self, glue: &mut Glue<'_>, index: usize, id: NodeId) -> TokenStream {
        let ((span, sf), morsels) = (self.at(self.graph.nodes[id].name.span()), local("step", id));
        let (body, mut resources) = glue.tracking(|glue| glue.leave_source(id));
        resources.retain(|resource| !matches!(resource, Resource::Count(_)));
        let work = self.with_locals(&resources, true, quote_spanned!(span=> #body #sf::Ok(())));
        quote_spanned!(span=> #index => if let #sf::Some(row) = #sf::Morsels::take_pushed(#morsels, record) { (#work)?; },)
    }

    fn after_a_push(&self) -> TokenStream {
        let steps = self.graph.nodes.iter().enumerate().map(|(id, node)| {
            let ((span, sf), state, label) = (self.at(node.name.span()), Resource::State(id), node.label());
            match node.kind {
                Kind::Stateful(_) => quote_spanned!(span=> #sf::Keyed::count_late(#state, round);),
                Kind::Sink(Sink::Custom(_)) => {
                    let records = type_of(node.inputs[0].port);
                    quote_spanned!(span=> #sf::flush(#records, #label, #state)?;)
                }
                Kind::Sink(Sink::Print) => {
                    let printer = Resource::Printer;
                    quote_spanned!(span=> #sf::flush(#sf::PRINTED, #label, #printer)?;)
                }
                _ => TokenStream::new(),
            }
        });
        steps.collect()
    }
}
