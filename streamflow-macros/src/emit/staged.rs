//! A staged round: the morsels, each layer inside the one before it, and the tail inside the last.
//!
//! Between two stages, all records travel in one sequence, as nested `Either`s with a case for each
//! edge. A record for a later stage passes through the layers between, and so keeps its place.

use super::Emitter;
use super::glue::Glue;
use super::names::{Resource, local, type_of};
use crate::graph::{Edge, Kind, Node, NodeId};
use crate::plan::Stage;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use std::collections::BTreeSet;

impl Emitter<'_> {
    /// A match arm, unless every source is serial.
    pub(super) fn staged_round(&self, tail: &mut Glue<'_>) -> TokenStream {
        let (span, sf) = self.at(Span::call_site());
        let sources = self.plan.sources.iter().enumerate().filter(|&(_, &id)| !self.plan.is_serial(id));
        let (indexes, scatters): (Vec<_>, Vec<_>) =
            sources.map(|(index, &id)| (index, self.scatter(id))).unzip();
        if indexes.is_empty() {
            return TokenStream::new();
        }
        let (deposits, folds): (Vec<_>, Vec<_>) =
            self.totals().map(|id| (local("deposits", id), local("step", id))).unzip();
        let (rest, collect) = (self.receive(Stage::Morsels, tail), self.collect_deposits());
        let sheets = self.declare_sheets();
        quote_spanned! {span=>
            #sf::Task::Stage { source, .. } => {
                #sheets
                #(let #deposits = &#sf::Deposits::new(&#folds);)*
                #sf::Round::enter_stage(round, 0);
                let inbound = match source { #(#indexes => #scatters,)* _ => #sf::serial_source() };
                let round = &*round;
                #rest
                #collect
            }
        }
    }

    fn totals(&self) -> impl Iterator<Item = NodeId> {
        let tail = self.plan.staged_in(self.graph, Stage::Tail);
        tail.into_iter().filter(|&id| matches!(self.graph.nodes[id].kind, Kind::Total(_)))
    }

    fn collect_deposits(&self) -> TokenStream {
        let (span, sf) = self.at(Span::call_site());
        let each = self.totals().map(|id| {
            let (state, step, deposits) = (Resource::State(id), local("step", id), local("deposits", id));
            quote_spanned!(span=> #sf::Total::collect(#state, &#step, #deposits);)
        });
        each.collect()
    }

    /// Runs `work` with its local resources and a subtotal for each total among them, and then deposits those.
    pub(super) fn with_subtotals(&self, resources: &BTreeSet<Resource>, work: TokenStream) -> TokenStream {
        let (span, sf) = self.at(Span::call_site());
        let totals: Vec<_> =
            self.totals().filter(|&id| resources.contains(&Resource::Subtotal(id))).collect();
        let subtotals: Vec<_> = totals.iter().map(|&id| Resource::Subtotal(id)).collect();
        let [folds, deposits] =
            ["step", "deposits"].map(|what| totals.iter().map(|&id| local(what, id)).collect::<Vec<_>>());
        let work = self.with_locals(resources, false, work);
        quote_spanned! {span=>
            #(let #subtotals = &mut #sf::Subtotal::new(&#folds);)*
            (#work)?;
            #(#sf::Deposits::add(#deposits, &#folds, #sf::Subtotal::take(#subtotals));)*
            #sf::Ok(())
        }
    }

    /// An iterator that gives each lane its own partition of each step, and the code that names those.
    fn lend(&self, steps: &[NodeId]) -> (TokenStream, TokenStream) {
        let (span, sf) = self.at(Span::call_site());
        let (mut parts, mut pattern) = (quote_spanned!(span=> #sf::repeat(())), quote!(()));
        for &id in steps {
            let state = Resource::State(id);
            (parts, pattern) = (
                quote_spanned!(span=> #sf::zip(#sf::Keyed::split(#state, &inbound, round), #parts)),
                quote!((#state, #pattern)),
            );
        }
        let states = steps.iter().map(|&id| Resource::State(id));
        (parts, quote_spanned!(span=> let #pattern = own; #(let #states = &mut **#states;)*))
    }

    /// The stages after `sender`, whose output is in the variable `inbound`.
    fn receive(&self, sender: Stage, tail: &mut Glue<'_>) -> TokenStream {
        let (span, sf) = self.at(Span::call_site());
        let stage = self.plan.after(sender);
        if stage != Stage::Tail {
            let exchange = (sender != Stage::Morsels)
                .then(|| quote_spanned!(span=> let inbound = #sf::Merge::exchange(inbound, pools);));
            let layer = self.layer(sender, stage, tail);
            return quote!(#exchange #layer);
        }
        let ((records, advance), resources) =
            tail.tracking(|tail| (self.unpack(sender, |edge| tail.deliver(edge)), tail.call_advance(true)));
        let collect = self.collect_deposits();
        let replay = quote_spanned! {span=>
            inbound.replay(round, #[inline(always)] |arrival| {
                let offset = 0u32;
                match arrival {
                    #sf::Arrival::Record(item) => { #records }
                    #sf::Arrival::Tide(tide) => { #collect #advance }
                }
                #sf::Ok(())
            })
        };
        let (enter, replay) =
            (self.enter_stage(stage), self.with_sheets(self.with_locals(&resources, true, replay)));
        quote_spanned!(span=> #enter #replay)
    }

    fn enter_stage(&self, stage: Stage) -> Option<TokenStream> {
        let ((span, sf), index) = (self.at(Span::call_site()), self.plan.index_of(stage));
        self.plan
            .stages
            .contains(&stage)
            .then(|| quote_spanned!(span=> #sf::Round::enter_stage(round, #index);))
    }

    fn layer(&self, sender: Stage, stage: Stage, tail: &mut Glue<'_>) -> TokenStream {
        let (span, sf) = self.at(Span::call_site());
        let steps = self.plan.staged_in(self.graph, stage);
        let mut glue = Glue::staged(self, stage);
        let (on_record, mut resources) = glue.tracking(|glue| {
            self.unpack(sender, |edge| match steps.contains(&edge.node) {
                true => glue.apply(edge, "Partition", quote_spanned!(span=> (hash, position, time))),
                false if self.plan.stages[edge.node] == stage => glue.arrive(edge),
                false => glue.send(edge),
            })
        });
        let (on_tide, more) = glue.tracking(|glue| {
            (1..).zip(&steps).map(|(index, &id)| glue.advance_lane(index, id)).collect::<TokenStream>()
        });
        resources.extend(more);
        resources.remove(&Resource::Out);
        let (names, indexes): (Vec<_>, Vec<_>) =
            resources.iter().copied().zip((0..).map(syn::Index::from)).unzip();
        let unpack = quote_spanned!(span=> let offset = 0u32; #(let #names = &mut *context.#indexes;)*);
        let (states, operators): (Vec<_>, Vec<_>) =
            steps.iter().map(|&id| (Resource::State(id), local("step", id))).unzip();
        let arriving =
            self.plan.crossing(self.graph, sender).into_iter().filter(|edge| steps.contains(&edge.node));
        let (patterns, types): (Vec<_>, Vec<_>) =
            arriving.map(|edge| (self.pack(sender, edge), type_of(self.graph.input(edge).port))).unzip();
        let drain = quote_spanned! {span=>
            #sf::Lane::drain(
                lane,
                &mut (#(&mut *#names,)*),
                #[inline(always)] |context, item, sooner, later| {
                    match item { #(#patterns => #sf::Referent::of(#types, record).prefetch(),)* _ => {} }
                    #(let #names = &*context.#indexes;)*
                    #(#sf::Partition::prefetch(#states, &#operators, sooner, later);)*
                },
                #[inline(always)] |context, #sf::Routed { hash, position, item }, out| { #unpack #on_record #sf::Ok(()) },
                #[inline(always)] |context, tide, out| { #unpack #on_tide #sf::Ok(true) },
            )
        };
        let (lanes, own) = self.lend(&steps);
        let is_watching = |id: NodeId| self.graph.nodes[id].watches_time() && self.plan.stages[id] > stage;
        let forwards_every_tide = self.graph.ids().any(is_watching);
        let (closures, work, next) =
            (glue.closures(), self.with_subtotals(&resources, drain), self.receive(stage, tail));
        let enter = self.enter_stage(stage);
        quote_spanned! {span=>
            #enter
            let lanes = #lanes;
            #sf::layer(inbound, (round, pools), #forwards_every_tide, lanes, |lane, own| { #own #closures #work }, |inbound| {
                #next
                #enter
                #sf::Ok(())
            })?;
            #(#sf::Keyed::rejoin(#states, &#operators);)*
        }
    }

    /// A match on `item`, which came from `sender`, that sets `record` and `time` for each edge's `arm`.
    fn unpack(&self, sender: Stage, mut arm: impl FnMut(Edge) -> TokenStream) -> TokenStream {
        let (span, sf) = self.at(Span::call_site());
        let edges = self.plan.crossing(self.graph, sender);
        let arms = edges.iter().map(|&edge| {
            let (pattern, records, body) =
                (self.pack(sender, edge), type_of(self.graph.input(edge).port), arm(edge));
            let time = (!self.needs_time(edge)).then(|| quote_spanned!(span=> let time = #sf::NO_TIME;));
            let sheets = local("sheets", edge.node);
            let record = match self.is_delivered(edge) {
                true => quote_spanned!(span=> #sf::Sheets::of(#sheets, #records, record)),
                false => quote_spanned!(span=> #sf::Type::of(#records, record)),
            };
            quote_spanned!(span=> #pattern => { let record = #record; #time #body })
        });
        let arms: TokenStream = arms.collect();
        let none = self.nest(edges.len(), quote_spanned!(span=> none));
        quote_spanned!(span=> match item { #arms #none => #sf::unnamed(none) })
    }

    /// The item for an edge, as an expression and as a pattern.
    pub(super) fn pack(&self, sender: Stage, edge: Edge) -> TokenStream {
        let (span, sf) = self.at(self.graph.nodes[edge.node].name.span());
        let time = self.needs_time(edge).then(|| quote_spanned!(span=> time));
        let index = self.plan.crossing(self.graph, sender).iter().position(|&other| other == edge);
        self.nest(index.expect("the edge crosses"), quote_spanned!(span=> #sf::Either::Left((record, #time))))
    }

    fn nest(&self, depth: usize, inner: TokenStream) -> TokenStream {
        let (span, sf) = self.at(Span::call_site());
        (0..depth).fold(inner, |inner, _| quote_spanned!(span=> #sf::Either::Right(#inner)))
    }

    fn needs_time(&self, edge: Edge) -> bool {
        let node = &self.graph.nodes[edge.node];
        self.graph.input(edge).time.is_timed
            && !matches!(node.kind, Kind::Sink(_) | Kind::Total(_))
            && !node.is_at_end()
    }
}

impl Glue<'_> {
    /// Gets `record` to a step of a later stage, unless that step can take it here.
    pub(super) fn hand_over(&mut self, edge: Edge) -> TokenStream {
        let Emitter { graph, plan, .. } = self.emitter;
        let (id, Node { name, kind, .. }) = (edge.node, &graph.nodes[edge.node]);
        let ((span, sf), step) = (self.emitter.at(name.span()), local("step", id));
        if matches!(kind, Kind::Total(_)) && plan.may_send_partials(&graph.nodes[id]) {
            let (subtotal, send) = (self.uses(Resource::Subtotal(id)), self.send(edge));
            return quote_spanned!(span=> if let #sf::Some(record) = #sf::Subtotal::add(#subtotal, &#step, record) { #send });
        }
        if self.emitter.is_delivered(edge) {
            return self.encode(edge);
        }
        if plan.is_combiner(graph, id) { self.combine(edge) } else { self.send_after_runs(edge) }
    }

    pub(super) fn send(&mut self, edge: Edge) -> TokenStream {
        if self.emitter.plan.is_clustered {
            return self.ship(edge);
        }
        let Emitter { graph, plan, .. } = self.emitter;
        let name = &graph.nodes[edge.node].name;
        let ((span, sf), next) = (self.emitter.at(name.span()), plan.after(self.stage));
        let (item, out) = (self.emitter.pack(self.stage, edge), self.uses(Resource::Out));
        let hash = if plan.stages[edge.node] != next || next == Stage::Tail {
            quote!(0u64)
        } else if graph.nodes[edge.node].is_a_cut() {
            let dealer = self.uses(Resource::Dealer(edge.node));
            quote_spanned!(span=> #sf::Dealer::deal(#dealer))
        } else {
            let (label, probe) = (graph.nodes[edge.node].label(), self.probe(edge));
            quote_spanned!(span=> #sf::hash(#label, &#probe, seed))
        };
        match (self.stage, next) {
            (Stage::Morsels, Stage::Tail) => quote_spanned!(span=> #sf::Parcel::pass(#out, offset, #item);),
            (Stage::Morsels, _) => {
                quote_spanned!(span=> let hash = #hash; #sf::Parcel::route(#out, offset, hash, #item);)
            }
            (_, Stage::Tail) => quote_spanned!(span=> #sf::Outflow::push(#out, #item);),
            _ => quote_spanned!(span=> let hash = #hash; #sf::Outflow::push(#out, (hash, #item));),
        }
    }

    /// Gives `tide` to the `index`th step of a layer, and pauses the lane if that has more to fire.
    fn advance_lane(&mut self, index: u16, id: NodeId) -> TokenStream {
        let name = &self.emitter.graph.nodes[id].name;
        let ((span, sf), label) = (self.emitter.at(name.span()), self.emitter.graph.nodes[id].label());
        let (state, step, results) = (self.uses(Resource::State(id)), local("step", id), self.results(id));
        quote_spanned! {span=>
            if !#sf::Partition::advance(#state, #label, &#step, (tide, #index), out, #[inline(always)] |record, time, out| {
                #results
                #sf::Ok(())
            })? {
                return #sf::Ok(false);
            }
        }
    }
}
