//! The first stage of a staged round: the loop over one morsel, with its sieve and its combiners.

use super::Emitter;
use super::glue::Glue;
use super::names::{Resource, local};
use crate::graph::{Edge, NodeId, Port, label};
use crate::plan::{Plan, Stage};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

impl Emitter<'_> {
    /// An expression that runs the morsels of `source`, and gives what they send on.
    pub(super) fn scatter(&self, source: NodeId) -> TokenStream {
        let (span, sf) = self.at(self.graph.nodes[source].name.span());
        let mut glue = Glue::staged(self, Stage::Morsels);
        let (mut work, resources) = glue.tracking(|glue| glue.each_record(source));
        let mut before = glue.closures();
        for &resource in &resources {
            match resource {
                Resource::Gauge(id) => {
                    let clock = self.plan.clock(id);
                    before.extend(quote_spanned!(span=> let #resource = #sf::Round::crest(round, #clock);));
                    work = quote_spanned!(span=> { let #resource = &mut { #resource }; #work });
                }
                Resource::Drafts(id) => {
                    let (state, step, label) =
                        (Resource::State(id), local("step", id), label(&self.graph.nodes[id].name));
                    before.extend(quote_spanned!(span=> let #resource = &#sf::Keyed::terms(#state, #label, &#step, round);));
                    work = quote_spanned! {span=> {
                        let #resource = &mut #sf::Terms::drafts(#resource);
                        (#work).map(|()| #sf::Drafts::post(#resource, out))
                    }};
                }
                _ => {}
            }
        }
        work = self.with_subtotals(&resources, work);
        // Only a loop with no state but accumulators can use vector instructions.
        if matches!(resources.first(), Some(Resource::Subtotal(_)))
            && !self.graph.reaches(source, |node| node.stateful().is_some())
        {
            work = quote_spanned!(span=> #sf::vectorized(#[inline(always)] || { #work }));
        }
        let (morsels, is_keyed) = (local("step", source), self.plan.after(Stage::Morsels) != Stage::Tail);
        quote_spanned! {span=> {
            #before
            #sf::scatter(#morsels, (round, pools), #is_keyed, |claim, out| {
                let (records, seed) = (#sf::Claim::open(claim)?, &#sf::Clone::clone(seed));
                #work
            })
        }}
    }
}

impl Glue<'_> {
    fn each_record(&mut self, source: NodeId) -> TokenStream {
        let graph = self.emitter.graph;
        let (span, sf) = self.emitter.at(graph.nodes[source].name.span());
        self.sieve = Plan::sieve(graph, source);
        let body = self.leave_source(source);
        let Some(filter) = self.sieve else {
            
            return quote_spanned!(span=> #sf::Records::each(records, #[inline(always)] |row, offset| { #body #sf::Ok(()) }));
        };
        let rest = self.leave(Port { node: filter, index: 0 });
        let time = graph.nodes[filter].time.is_timed.then(|| quote_spanned!(span=> time));
        quote_spanned! {span=> {
            let time = #sf::NO_TIME;
            #sf::Records::sift(
                records,
                #[inline(always)] |row| { #body },
                #[inline(always)] |(record, #time), offset| { #rest #sf::Ok(()) },
            )
        }}
    }

    /// Notes `time` if it may move the watermark `id`, after any draft that it could make late.
    pub(super) fn note_rise(&mut self, id: NodeId) -> TokenStream {
        let Emitter { graph, plan, .. } = self.emitter;
        let (span, sf) = self.emitter.at(graph.nodes[id].name.span());
        let (crest, out) = (self.uses(Resource::Gauge(id)), self.uses(Resource::Out));
        let combiners = graph
            .ids()
            .filter(|&step| plan.is_combiner(graph, step) && graph.nodes[step].time.clocks.contains(&id));
        let drafts: Vec<_> = combiners.map(|step| self.uses(Resource::Drafts(step))).collect();
        quote_spanned! {span=>
            if let #sf::Some(watermark) = #sf::Crest::raise(#crest, time) {
                #(#sf::Drafts::pass(#drafts, watermark, #out);)*
                #sf::Parcel::note_rise(#out, #crest, time, offset);
            }
        }
    }

    /// Adds `record` to a draft of the step's state, or else sends it.
    pub(super) fn combine(&mut self, edge: Edge) -> TokenStream {
        let Emitter { graph, plan, .. } = self.emitter;
        let name = &graph.nodes[edge.node].name;
        let ((span, sf), label, probe) = (self.emitter.at(name.span()), label(name), self.probe(edge));
        let (drafts, out) = (self.uses(Resource::Drafts(edge.node)), self.uses(Resource::Out));
        let (item, spreads) = (self.emitter.pack(Stage::Morsels, edge), local("spreads", edge.node));
        let spreads = if plan.may_spread(graph, edge.node) { quote!(#spreads) } else { quote!(false) };
        quote_spanned! {span=>
            let key = #probe;
            let hash = #sf::hash(#label, &key, seed);
            let place = #sf::Drafts::locate(#drafts, key, hash, time);
            if let #sf::Some(record) = #sf::Drafts::add(#drafts, place, record, time)? {
                #sf::Parcel::route(#out, offset, hash, #spreads, #item);
            }
        }
    }
}
