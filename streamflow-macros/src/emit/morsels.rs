//! The first stage of a staged round: the loop over one morsel, with its sieve and its combiners.

use super::Emitter;
use super::glue::Glue;
use super::names::{Resource, local, type_of};
use crate::graph::{Edge, NodeId, Port};
use crate::plan::{Plan, Stage};
use proc_macro2::TokenStream;
use quote::quote_spanned;

impl Emitter<'_> {
    /// An expression that runs the morsels of `source`, and gives what they send on.
    pub(super) fn scatter(&self, source: NodeId) -> TokenStream {
        let (span, sf) = self.at(self.graph.nodes[source].name.span());
        let mut glue = Glue::staged(self, Stage::Morsels);
        let (mut work, resources) = glue.tracking(|glue| {
            let work = glue.each_record(source);
            glue.with_last_runs(work)
        });
        let mut before = glue.closures();
        for &resource in &resources {
            match resource {
                Resource::Gauge(id) => {
                    let clock = self.plan.clock(id);
                    before.extend(quote_spanned!(span=> let #resource = #sf::Round::crest(round, #clock);));
                    work = quote_spanned!(span=> { let #resource = &mut { #resource }; #work });
                }
                Resource::DelayLine(id) if self.delays_in_windows(id) => {
                    work = self.with_window_delay(id, work)
                }
                Resource::DelayLine(id) => {
                    let (edge, label) = (Edge { node: id, input: 0 }, self.graph.nodes[id].label());
                    let (records, add) = (
                        type_of(self.graph.input(edge).port),
                        Glue::staged(self, Stage::Morsels).add_delayed(edge),
                    );
                    work = quote_spanned! {span=> {
                        let (#resource, time) = (&mut #sf::DelayLine::new(#records), #sf::NO_TIME);
                        let flow = #sf::DelayLine::feed(#resource, #label, |#resource| #work);
                        while let #sf::Some((record, hash, offset)) = #sf::DelayLine::release(#resource) { #add }
                        flow
                    }};
                }
                Resource::Drafts(id) => {
                    let (state, step) = (Resource::State(id), local("step", id));
                    let is_at_end = self.graph.nodes[id].is_at_end();
                    let terms = match self.plan.is_clustered {
                        true => self.remote_terms(id),
                        false => quote_spanned!(span=> #sf::Keyed::terms(#state, &#step, #is_at_end, round)),
                    };
                    before.extend(quote_spanned!(span=> let #resource = &#terms;));
                    work = quote_spanned! {span=> {
                        let #resource = &mut #sf::Terms::drafts(#resource, out);
                        (#work).map(|()| #sf::Drafts::hand_in(#resource, out))
                    }};
                }
                _ => {}
            }
        }
        work = self.with_subtotals(&resources, work);
        work = quote_spanned! {span=>
            let (records, seed) = (#sf::Claim::open(claim)?, &#sf::Clone::clone(seed));
            #work
        };
        // Only a loop with no state but accumulators can use vector instructions. It opens its morsel itself,
        // so that the size of the records is a constant there.
        if matches!(resources.first(), Some(Resource::Subtotal(_)))
            && !self.graph.reaches(source, |node| node.stateful().is_some())
        {
            work = quote_spanned!(span=> #sf::vectorized(#[inline(always)] || { #work }));
        }
        let (morsels, is_keyed) = (local("step", source), self.plan.after(Stage::Morsels) != Stage::Tail);
        quote_spanned! {span=> {
            #before
            #sf::scatter(#morsels, (round, pools), #is_keyed, |claim, out| { #work })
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
        let (judge, passed) =
            (quote_spanned!(span=> #[inline(always)] |row| { #body }), self.timed_record(filter));
        let last = Plan::shaper(graph, filter);
        self.last_port = last.map(|node| Port { node, index: 0 });
        let rest = self.leave(Port { node: filter, index: 0 });
        let sift = match self.last_port.take() {
            None => {
                quote_spanned!(span=> sift(records, #judge, #[inline(always)] |#passed, offset| { #rest #sf::Ok(()) }))
            }
            Some(port) => {
                let (shaped, keep) = (self.timed_record(port.node), self.leave(port));
                quote_spanned! {span=>
                    sift_and_shape(
                        records,
                        #judge,
                        #[inline(always)] |#passed| { #rest },
                        #[inline(always)] |#shaped, offset| { #keep #sf::Ok(()) },
                    )
                }
            }
        };
        quote_spanned!(span=> { let time = #sf::NO_TIME; #sf::Records::#sift })
    }

    /// Notes `time` if it may move the watermark `id`, after any draft that it could make late.
    pub(super) fn note_rise(&mut self, id: NodeId) -> TokenStream {
        let Emitter { graph, plan, .. } = self.emitter;
        let (span, sf) = self.emitter.at(graph.nodes[id].name.span());
        let (crest, out) = (self.uses(Resource::Gauge(id)), self.uses(Resource::Out));
        let combiners = graph
            .ids()
            .filter(|&step| plan.is_combiner(graph, step) && graph.nodes[step].time.clocks.contains(&id));
        let drafts: Vec<_> = combiners.clone().map(|step| self.uses(Resource::Drafts(step))).collect();
        let note = self.emitter.rise_method(id, span);
        let releases = combiners.filter_map(|step| self.release_if_due(step));
        quote_spanned! {span=>
            if let #sf::Some(watermark) = #sf::Crest::raise(#crest, time) {
                #(#releases)*
                #(#sf::Drafts::pass(#drafts, watermark, #out);)*
                #sf::Parcel::#note(#out, #crest, time, offset);
            }
        }
    }

    /// Adds `record` to a draft of the step's state, or else sends it.
    pub(super) fn combine(&mut self, edge: Edge) -> TokenStream {
        let Emitter { graph, plan, .. } = self.emitter;
        let node = &graph.nodes[edge.node];
        let ((span, sf), label, probe) = (self.emitter.at(node.name.span()), node.label(), self.probe(edge));
        let (find, add) = (
            quote_spanned!(span=> let key = #probe; let hash = #sf::hash(#label, &key, seed);),
            self.add(edge),
        );
        if self.emitter.delays_in_windows(edge.node) {
            return self.delay_in_window(edge, quote_spanned!(span=> #find #add));
        }
        // A delay would let records for any other step overtake one that fails.
        if !node.is_at_end() || plan.crossing(graph, Stage::Morsels).len() > 1 {
            return quote_spanned!(span=> #find #add);
        }
        let (drafts, line) = (Resource::Drafts(edge.node), self.uses(Resource::DelayLine(edge.node)));
        let add_delayed = self.add_delayed(edge);
        quote_spanned! {span=>
            if #sf::Drafts::wants_delay(#drafts) {
                let hash = #sf::hash(#label, &#probe, seed);
                #sf::Drafts::prefetch(#drafts, #sf::DelayLine::halfway(#line), hash);
                if let #sf::Some((record, hash, offset)) = #sf::DelayLine::shift(#line, (record, hash, offset)) { #add_delayed }
            } else {
                #find #add
            }
        }
    }

    pub(super) fn add_delayed(&mut self, edge: Edge) -> TokenStream {
        let (span, _) = self.emitter.at(self.emitter.graph.nodes[edge.node].name.span());
        let (probe, add) = (self.probe(edge), self.add(edge));
        quote_spanned!(span=> let key = #probe; #add)
    }

    /// Uses up `key` and `record`.
    fn add(&mut self, edge: Edge) -> TokenStream {
        if self.emitter.plan.is_clustered {
            return self.add_or_ship(edge);
        }
        let name = &self.emitter.graph.nodes[edge.node].name;
        let ((span, sf), label, item) = (
            self.emitter.at(name.span()),
            self.emitter.graph.nodes[edge.node].label(),
            self.emitter.pack(Stage::Morsels, edge),
        );
        let (drafts, out) = (self.uses(Resource::Drafts(edge.node)), self.uses(Resource::Out));
        quote_spanned! {span=>
            let place = #sf::Drafts::locate(#drafts, #label, key, hash, time);
            if let #sf::Some(record) = #sf::Drafts::add(#drafts, #label, place, record, time)? {
                #sf::Parcel::route(#out, offset, hash, #item);
            }
        }
    }
}
