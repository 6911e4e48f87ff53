//! The rounds of a job in a cluster: each stage by itself, with records encoded between them.
//!
//! The loops are those of a staged round, written against `__private::cluster`, which has its own parcels and drafts. A
//! record goes straight to the stage of its step, under a tag for that step and input.

mod windows;

use super::Emitter;
use super::glue::Glue;
use super::names::{Resource, blamed, local, type_of};
use crate::cluster::{OptIn, may_be_exact};
use crate::graph::{Edge, Kind, NodeId, Port};
use crate::plan::{Plan, Stage};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use std::collections::BTreeMap;

/// rustc shows this name when a record that has crossed the network is to outlive its round.
const MAIL: &str = "records_from_the_network_are_only_lent_so_map_to_an_owned_record_before_sending_it";

/// What a step can be sent.
#[derive(Clone, Copy)]
enum Cargo {
    Records(Edge),
    /// For a step that reads a broadcast.
    Rules(NodeId),
    /// The entries of a draft, or a subtotal.
    Partials(NodeId),
}

impl Cargo {
    fn node(self) -> NodeId {
        let (Self::Records(Edge { node, .. }) | Self::Rules(node) | Self::Partials(node)) = self;
        node
    }
}

fn wire_of(port: Port) -> Ident {
    format_ident!("wire_{}_{}", port.node, port.index, span = Span::mixed_site())
}

impl Emitter<'_> {
    /// Comes before all bindings, so that records can borrow from it.
    pub(super) fn declare_mail(&self, OptIn { span, print }: OptIn) -> TokenStream {
        let (variable, (span, sf)) = (Ident::new(MAIL, span), self.at(Span::call_site()));
        quote_spanned!(span=> let #variable = #sf::cluster::mail(round, #print); let mail = &#variable;)
    }

    /// A match arm.
    pub(super) fn cluster_round(&self) -> TokenStream {
        let emitter = Emitter { plan: &Plan::for_a_cluster(self.graph), ..*self };
        let (span, sf) = emitter.at(Span::call_site());
        let (wires, scatter, stages) = (emitter.wires(), emitter.scatter_any(), emitter.later_stages());
        let combiners = self.graph.ids().filter(|&id| emitter.plan.is_combiner(self.graph, id));
        let terms = combiners.map(|id| emitter.remote_terms(id));
        quote_spanned! {span=>
            #sf::Task::Cluster(duty) => {
                #wires
                match duty {
                    #sf::Duty::Scatter { source } => { #scatter }
                    #sf::Duty::Recall { everything } => { #(#sf::Terms::recall(&#terms, everything, round)?;)* }
                    #stages
                    _ => {}
                }
            }
        }
    }

    /// All that comes over the network.
    fn cargoes(&self) -> Vec<Cargo> {
        let Self { graph, plan, .. } = self;
        let records = graph.edges().filter(|&edge| {
            graph.nodes[edge.node].is_a_destination()
                && plan.is_made_before(graph.input(edge).port.node, edge.node)
        });
        let rules =
            graph.ids().filter(|&id| self.rules_of(id).is_some_and(|rules| plan.is_made_before(rules, id)));
        let partials = graph.ids().filter(|&id| plan.is_combiner(graph, id)).chain(self.remote_totals());
        records
            .map(Cargo::Records)
            .chain(rules.map(Cargo::Rules))
            .chain(partials.map(Cargo::Partials))
            .collect()
    }

    fn rules_of(&self, id: NodeId) -> Option<NodeId> {
        self.graph.nodes[id].stateful()?.rules
    }

    fn remote_totals(&self) -> impl Iterator<Item = NodeId> {
        let is_total = |&id: &NodeId| matches!(self.graph.nodes[id].kind, Kind::Total(_));
        self.graph.ids().filter(is_total).filter(|&id| may_be_exact(&self.graph.nodes[id]))
    }

    /// The edge whose records `cargo` is.
    fn edge_of(&self, cargo: Cargo) -> Option<Edge> {
        match cargo {
            Cargo::Records(edge) => Some(edge),
            Cargo::Rules(id) => Some(Edge { node: self.rules_of(id)?, input: 0 }),
            Cargo::Partials(_) => None,
        }
    }

    fn is_timed(&self, cargo: Cargo) -> bool {
        self.edge_of(cargo).is_some_and(|edge| self.graph.input(edge).time.is_timed)
    }

    fn wire(&self, cargo: Cargo) -> Ident {
        self.edge_of(cargo)
            .map_or_else(|| local("partials", cargo.node()), |edge| wire_of(self.graph.input(edge).port))
    }

    /// Asks for serde once for each type, at the first exchange that needs it.
    fn wires(&self) -> TokenStream {
        let mut wires = BTreeMap::new();
        for cargo in self.cargoes() {
            let (name, node) = (self.wire(cargo), &self.graph.nodes[cargo.node()]);
            let value = if let Some(edge) = self.edge_of(cargo) {
                let input = self.graph.input(edge);
                let exchange = input.key.as_ref().map_or(&self.graph.nodes[edge.node].name, |key| &key.step);
                let ((span, sf), records) =
                    (self.at(exchange.span()), blamed(type_of(input.port), exchange.span()));
                quote_spanned!(span=> #sf::wire(#records, ()))
            } else {
                let (span, sf) = self.at(node.name.span());
                let constructor = Ident::new(
                    if node.stateful().is_some() { "partial_wire" } else { "subtotal_wire" },
                    span,
                );
                let state = blamed(Resource::State(cargo.node()).name(), span);
                quote_spanned!(span=> #sf::#constructor(&*#state))
            };
            wires.entry(name).or_insert(value);
        }
        wires.into_iter().map(|(name, value)| quote!(let #name = #value;)).collect()
    }

    fn tag(&self, cargo: Cargo) -> u32 {
        let before: usize = self.graph.nodes[..cargo.node()].iter().map(|node| node.inputs.len() + 1).sum();
        // No step has both rules and partial results.
        (before + if let Cargo::Records(edge) = cargo { edge.input + 1 } else { 0 }) as u32
    }

    fn address(&self, cargo: Cargo) -> TokenStream {
        let (node, tag) = (&self.graph.nodes[cargo.node()], self.tag(cargo));
        let ((span, sf), label) = (self.at(node.name.span()), node.label());
        let stage = self.plan.index_of(self.plan.stages[cargo.node()]);
        quote_spanned!(span=> #sf::Address { step: #label, stage: #stage, tag: #tag })
    }

    pub(super) fn remote_terms(&self, id: NodeId) -> TokenStream {
        let (node, cargo) = (&self.graph.nodes[id], Cargo::Partials(id));
        let ((span, sf), is_at_end) = (self.at(node.name.span()), node.is_at_end());
        let (state, step, address, wire) =
            (Resource::State(id), local("step", id), self.address(cargo), self.wire(cargo));
        quote_spanned!(span=> #sf::Terms::new((&*#state, &#step), (#address, #wire), #is_at_end, round))
    }

    /// Runs `work`, which is a `Flow`, and sends the tail the subtotals that it deposits.
    fn with_deposits(&self, work: TokenStream) -> TokenStream {
        let (span, sf) = self.at(Span::call_site());
        self.remote_totals().fold(quote!((#work)?;), |work, id| {
            let (deposits, step, cargo) = (local("deposits", id), local("step", id), Cargo::Partials(id));
            let (address, wire) = (self.address(cargo), self.wire(cargo));
            quote_spanned! {span=>
                let #deposits = &#sf::Deposits::new(&#step);
                #work
                #sf::send_subtotal(round, #address, #wire, #deposits)?;
            }
        })
    }

    fn scatter_any(&self) -> TokenStream {
        let (span, sf) = self.at(Span::call_site());
        let (indexes, scatters) =
            (0..self.plan.sources.len(), self.plan.sources.iter().map(|&id| self.scatter(id)));
        self.with_deposits(
            quote_spanned!(span=> match source { #(#indexes => #scatters,)* _ => #sf::Ok(()) }),
        )
    }

    fn later_stages(&self) -> TokenStream {
        let (span, sf) = self.at(Span::call_site());
        let arms = self.plan.all_stages().into_iter().enumerate().skip(1).map(|(index, stage)| {
            let work = if stage == Stage::Tail { self.remote_tail() } else { self.remote_layer(stage) };
            quote_spanned!(span=> #sf::Duty::Stage(#index) => { #work })
        });
        arms.collect()
    }

    fn remote_tail(&self) -> TokenStream {
        let ((span, sf), mut glue) = (self.at(Span::call_site()), Glue::fused(self));
        let (arrive, resources) = glue.tracking(|glue| {
            let advance = glue.call_advance(true);
            glue.match_arrival(quote_spanned!(span=> let tide = *tide; #advance), &[])
        });
        let replay = quote_spanned!(span=> #sf::Mail::replay(mail, #[inline(always)] |arrival| { #arrive }));
        let (closures, replay) = (glue.closures(), self.with_locals(&resources, true, replay));
        quote_spanned!(span=> #closures (#replay)?;)
    }

    fn remote_layer(&self, stage: Stage) -> TokenStream {
        let ((span, sf), mut glue) = (self.at(Span::call_site()), Glue::staged(self, stage));
        let steps = self.plan.staged_in(self.graph, stage);
        let (arrive, resources) = glue.tracking(|glue| {
            let sweeps = steps.iter().map(|&id| glue.sweep(id)).collect();
            glue.match_arrival(sweeps, &steps)
        });
        let drain = quote_spanned!(span=> #sf::Inbox::drain(inbox, out, #[inline(always)] |arrival, out| { #arrive }));
        let (mut lanes, mut own) = (quote_spanned!(span=> #sf::repeat(())), quote!(()));
        for state in steps.iter().map(|&id| Resource::State(id)) {
            (lanes, own) = (
                quote_spanned!(span=> #sf::zip(#sf::Keyed::lend(#state, mail), #lanes)),
                quote!((#state, #own)),
            );
        }
        let (closures, work) = (glue.closures(), self.with_subtotals(&resources, drain));
        let layer = self.with_deposits(
            quote_spanned!(span=> #sf::layer(mail, round, #lanes, |#own, inbox, out| { #closures #work })),
        );
        let (states, operators) =
            (steps.iter().map(|&id| Resource::State(id)), steps.iter().map(|&id| local("step", id)));
        quote_spanned!(span=> #layer #(#sf::Keyed::rejoin(#states, &#operators);)*)
    }
}

impl Glue<'_> {
    /// Takes `arrival` to its step, or else runs `on_tide`. The state of each of `partitioned` is prefetched.
    fn match_arrival(&mut self, on_tide: TokenStream, partitioned: &[NodeId]) -> TokenStream {
        let (emitter, stage) = (self.emitter, self.stage);
        let (span, sf) = emitter.at(Span::call_site());
        let cargoes =
            emitter.cargoes().into_iter().filter(|cargo| emitter.plan.stages[cargo.node()] == stage);
        let (tags, arms): (Vec<_>, Vec<_>) =
            cargoes.map(|cargo| (emitter.tag(cargo), self.unload(cargo))).unzip();
        let (states, operators): (Vec<_>, Vec<_>) =
            partitioned.iter().map(|&id| (Resource::State(id), local("step", id))).unzip();
        quote_spanned! {span=>
            let offset = 0u32;
            match arrival {
                #sf::Arrival::Tide(tide) => { #on_tide }
                #sf::Arrival::Record(#sf::Entry { tag, time, stamp, coming: [sooner, later], values }) => {
                    #(#sf::Partition::prefetch(#states, &#operators, sooner, later);)*
                    match tag { #(#tags => { #arms })* _ => {} }
                }
            }
            #sf::Ok(())
        }
    }

    fn unload(&mut self, cargo: Cargo) -> TokenStream {
        let (id, emitter, is_tail) = (cargo.node(), self.emitter, self.stage == Stage::Tail);
        let node = &emitter.graph.nodes[id];
        let ((span, sf), label, wire) = (emitter.at(node.name.span()), node.label(), emitter.wire(cargo));
        let (state, step) = (Resource::State(id), local("step", id));
        let rest = match cargo {
            Cargo::Partials(_) if !is_tail => {
                return quote_spanned!(span=> #sf::Partition::import(#state, #label, &#step, (#wire, values), (seed, stamp, time), out)?;);
            }
            Cargo::Partials(_) => {
                quote_spanned!(span=> #sf::Total::collect(#state, &#step, &#sf::Deposits::of(record));)
            }
            Cargo::Rules(_) => {
                let update = local("step", emitter.rules_of(id).expect("the step reads a broadcast"));
                let holder = Ident::new(if is_tail { "Keyed" } else { "Partition" }, span);
                quote_spanned!(span=> #sf::process::update_rules(#sf::#holder::states(#state), |rules| #sf::Step::update(&#update, rules, record));)
            }
            Cargo::Records(edge) if is_tail || node.stateful().is_none() => self.arrive(edge),
            Cargo::Records(edge) => {
                let (probe, apply) = (
                    self.probe(edge),
                    self.apply(edge, "Partition", quote_spanned!(span=> (hash, stamp, time))),
                );
                quote_spanned!(span=> let hash = #sf::Parcel::own(out, #label, #sf::hash(#label, &#probe, seed))?; #apply)
            }
        };
        let time = (!emitter.is_timed(cargo)).then(|| quote_spanned!(span=> let time = #sf::NO_TIME;));
        // With `?`, a type that waits for integer fallback would fall back to `!`.
        quote_spanned! {span=>
            match #sf::take(#label, #wire, values) {
                #sf::Ok(record) => { #time #rest }
                #sf::Err(error) => return #sf::Err(error),
            }
        }
    }

    fn sweep(&mut self, id: NodeId) -> TokenStream {
        let node = &self.emitter.graph.nodes[id];
        let ((span, sf), label) = (self.emitter.at(node.name.span()), node.label());
        let (state, step, results) = (Resource::State(id), local("step", id), self.results(id));
        quote_spanned!(span=> #sf::Partition::sweep(#state, #label, &#step, tide, #[inline(always)] |record, time| { #results #sf::Ok(()) })?;)
    }

    fn ship_to(&mut self, cargo: Cargo, to: TokenStream) -> TokenStream {
        let (emitter, out) = (self.emitter, self.uses(Resource::Out));
        let (span, sf) = emitter.at(emitter.graph.nodes[cargo.node()].name.span());
        let (address, wire) = (emitter.address(cargo), emitter.wire(cargo));
        let to = if emitter.plan.stages[cargo.node()] == Stage::Tail {
            quote_spanned!(span=> #sf::To::Tail)
        } else {
            to
        };
        let time = (!emitter.is_timed(cargo))
            .then(|| quote_spanned!(span=> let time = #sf::Parcel::time_of_arrival(#out);));
        quote_spanned!(span=> { let to = #to; #time #sf::Parcel::send(#out, #address, to, (time, offset), #wire, &record)?; })
    }

    /// Sends `record` to the lane that has its step.
    pub(super) fn ship(&mut self, edge: Edge) -> TokenStream {
        let node = &self.emitter.graph.nodes[edge.node];
        let ((span, sf), label, probe) = (self.emitter.at(node.name.span()), node.label(), self.probe(edge));
        let to = match node.kind {
            Kind::Cut { spreads: true, .. } => quote_spanned!(span=> #sf::To::Next),
            Kind::Cut { .. } => quote_spanned!(span=> #sf::To::Here),
            _ => quote_spanned!(span=> #sf::To::Key(#sf::hash(#label, &#probe, seed))),
        };
        self.ship_to(Cargo::Records(edge), to)
    }

    /// Sends `record` to every partition of each step that reads the broadcast `id`.
    pub(super) fn ship_rules(&mut self, id: NodeId) -> TokenStream {
        let ((span, sf), readers) = (self.emitter.at(Span::call_site()), self.emitter.graph.readers(id));
        readers
            .into_iter()
            .map(|reader| self.ship_to(Cargo::Rules(reader), quote_spanned!(span=> #sf::To::All)))
            .collect()
    }

    /// Adds `record` to its lane's draft, or else sends it. Uses up `key`.
    pub(super) fn add_or_ship(&mut self, edge: Edge) -> TokenStream {
        let node = &self.emitter.graph.nodes[edge.node];
        let ((span, sf), label) = (self.emitter.at(node.name.span()), node.label());
        let (drafts, out) = (self.uses(Resource::Drafts(edge.node)), self.uses(Resource::Out));
        let ship = self.ship_to(Cargo::Records(edge), quote_spanned!(span=> #sf::To::Key(hash)));
        quote_spanned! {span=>
            let place = #sf::Drafts::locate(#drafts, #label, (key, hash), (time, offset), #out);
            if let #sf::Some(record) = #sf::Drafts::add(#drafts, #label, place, record, time)? { #ship }
        }
    }
}
