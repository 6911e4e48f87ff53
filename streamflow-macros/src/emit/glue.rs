//! The code that carries one record from a step to the next, as far as its stage goes.
//!
//! It works on the variables `record`, `time` and `offset`. Where paths meet, or an output has two
//! causes, what follows is a local closure, so the code grows no faster than the graph. Closures take
//! the [`Resource`]s that they change as parameters, since several of them need the same ones.

use super::Emitter;
use super::names::{Resource, blamed, local, type_of};
use crate::graph::{Edge, Kind, Node, NodeId, Port, Sink, Stateful};
use crate::plan::{Counter, Stage};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use std::collections::BTreeSet;

pub(super) struct Glue<'a> {
    pub(super) emitter: &'a Emitter<'a>,
    /// [`Stage::Tail`] also stands for a fused round, since neither sends anything on.
    pub(super) stage: Stage,
    /// The filter at which the code ends, by returning the record and its verdict.
    pub(super) sieve: Option<NodeId>,
    /// The port at which the code ends, by returning the record.
    pub(super) last_port: Option<Port>,
    /// In an order in which each comes after those that it calls.
    closures: Vec<Closure>,
    /// The resources of the code that is being written.
    used: BTreeSet<Resource>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ClosureKey {
    Output(Port),
    /// Runs what has been fed back to an `iterate`.
    Loop(NodeId),
    AdvanceTail,
    Advance,
}

struct Closure {
    key: ClosureKey,
    definition: TokenStream,
    resources: BTreeSet<Resource>,
}

impl<'a> Glue<'a> {
    pub(super) fn fused(emitter: &'a Emitter<'a>) -> Self {
        Self::staged(emitter, Stage::Tail)
    }

    pub(super) fn staged(emitter: &'a Emitter<'a>, stage: Stage) -> Self {
        Self { emitter, stage, sieve: None, last_port: None, closures: Vec::new(), used: BTreeSet::new() }
    }

    pub(super) fn closures(self) -> TokenStream {
        self.closures.into_iter().map(|closure| closure.definition).collect()
    }

    pub(super) fn uses(&mut self, resource: Resource) -> Resource {
        self.used.insert(resource);
        resource
    }

    /// What `write` writes, and the resources that it needs.
    pub(super) fn tracking<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> (T, BTreeSet<Resource>) {
        let outer = std::mem::take(&mut self.used);
        let tokens = write(self);
        (tokens, std::mem::replace(&mut self.used, outer))
    }

    /// Calls a local closure, and defines it as `header` and `body` if this is the first call.
    pub(super) fn call(
        &mut self,
        key: ClosureKey,
        (attribute, parameters, arguments): (TokenStream, TokenStream, TokenStream),
        body: impl FnOnce(&mut Self) -> TokenStream,
    ) -> TokenStream {
        let (span, sf) = self.emitter.at(Span::call_site());
        let name = match key {
            ClosureKey::Loop(head) => format_ident!("finish_loop_{head}", span = span),
            ClosureKey::Output(port) => {
                format_ident!("after_{}_{}", port.node, port.index, span = span)
            }
            ClosureKey::AdvanceTail => format_ident!("advance_tail", span = span),
            ClosureKey::Advance => format_ident!("advance", span = span),
        };
        let index = self.closures.iter().position(|closure| closure.key == key).unwrap_or_else(|| {
            let (body, resources) = self.tracking(body);
            let names = resources.iter();
            let definition = quote_spanned! {span=>
                let #name = #sf::closure(#attribute |#parameters, #(#names: &mut _),*| -> #sf::Flow { #body #sf::Ok(()) });
            };
            self.closures.push(Closure { key, definition, resources });
            self.closures.len() - 1
        });
        let resources = &self.closures[index].resources;
        self.used.extend(resources);
        let resources = resources.iter();
        quote_spanned!(span=> #name(#arguments, #(&mut *#resources),*)?;)
    }

    /// As [`leave`](Self::leave), by way of a closure.
    pub(super) fn leave_by_closure(&mut self, port: Port) -> TokenStream {
        let graph = self.emitter.graph;
        let (span, sf) = self.emitter.at(graph.nodes[port.node].name.span());
        let follows = |wanted: fn(&Node) -> bool| {
            graph.consumers(port).iter().any(|edge| graph.reaches(edge.node, wanted))
        };
        // Forcing every closure inline would double the code at each level that has two callers.
        let is_short =
            !follows(|node| matches!(node.kind, Kind::Stateful(_) | Kind::Union | Kind::Iterate { .. }));
        let attribute = if is_short { quote!(#[inline(always)]) } else { quote!(#[inline]) };
        let parameters = quote_spanned!(span=> record, time: i64, offset: u32);
        let header = (attribute, parameters, quote_spanned!(span=> record, time, offset));
        self.call(ClosureKey::Output(port), header, |glue| {
            let (records, rest) = (type_of(port), glue.leave(port));
            quote_spanned!(span=> let record = #sf::Type::of(#records, record); #rest)
        })
    }

    /// Takes `record` from a port to everything that reads it.
    pub(super) fn leave(&mut self, port: Port) -> TokenStream {
        if self.last_port == Some(port) {
            let ((span, sf), record) = (self.emitter.at(Span::call_site()), self.timed_record(port.node));
            return quote_spanned!(span=> #sf::Ok(#record));
        }
        let consumers = self.emitter.graph.consumers(port);
        let Some((&last, earlier)) = consumers.split_last() else { return TokenStream::new() };
        let blame = self.emitter.graph.input(last).span;
        let (span, sf) = self.emitter.at(blame);
        let label = self.emitter.graph.nodes[port.node].label();
        let earlier: Vec<_> = earlier.iter().map(|&edge| self.enter(edge)).collect();
        let last = self.enter(last);
        quote_spanned!(span=> #({ let record = #sf::fork(#label, &record); #earlier })* { #last })
    }

    pub(super) fn leave_source(&mut self, id: NodeId) -> TokenStream {
        let node = &self.emitter.graph.nodes[id];
        let (span, sf) = self.emitter.at(node.name.span());
        let good = self.leave(Port { node: id, index: 0 });
        let unreadable = quote_spanned!(span=> return #sf::Err(#sf::From::from(record)););
        let bad = (node.outputs > 1).then(|| self.leave_as_an_error(id));
        if let Kind::Results(_) = node.kind {
            let failed = bad.unwrap_or(quote_spanned!(span=> return #sf::Err(record.error);));
            return quote_spanned! {span=>
                match row {
                    #sf::Ok((#sf::Ok(record), time)) => { #good }
                    #sf::Ok((#sf::Err(record), time)) => { #failed }
                    #sf::Err(record) => { #unreadable }
                }
            };
        }
        let bad = bad.unwrap_or(unreadable);
        quote_spanned! {span=>
            let time = #sf::NO_TIME;
            match row { #sf::Ok(record) => { #good } #sf::Err(record) => { #bad } }
        }
    }

    fn leave_as_an_error(&mut self, id: NodeId) -> TokenStream {
        let (count, rest) = (self.count(Counter::Errors(id)), self.leave(Port { node: id, index: 1 }));
        quote!(#count #rest)
    }

    fn count(&mut self, counter: Counter) -> Option<TokenStream> {
        let (span, sf) = self.emitter.at(Span::call_site());
        let count = self
            .uses(Resource::Count(self.emitter.plan.counters.iter().position(|&other| other == counter)?));
        Some(quote_spanned!(span=> #sf::Count::add(#count);))
    }

    /// Gives `record` to a step, or sends it to the stage of that step.
    fn enter(&mut self, edge: Edge) -> TokenStream {
        let is_elsewhere =
            self.stage != Stage::Tail && self.emitter.graph.nodes[edge.node].is_a_destination();
        let (count, rest) = (
            self.count(Counter::Edge(edge)),
            if is_elsewhere { self.hand_over(edge) } else { self.arrive(edge) },
        );
        quote!(#count #rest)
    }

    /// Gives `record` to a step of this stage.
    pub(super) fn arrive(&mut self, edge: Edge) -> TokenStream {
        let (step, loops) = (self.step(edge), self.finish_loops(edge));
        if loops.is_empty() { step } else { quote!({ #step } #loops) }
    }

    fn step(&mut self, edge: Edge) -> TokenStream {
        let (id, node) = (edge.node, &self.emitter.graph.nodes[edge.node]);
        let (span, sf) = self.emitter.at(node.name.span());
        let step = blamed(local("step", id), span);
        let [first, second] = [0, 1].map(|index| Port { node: id, index });
        let call = quote_spanned!(span=> #sf::Step::call(&#step, record));
        let peek = quote_spanned!(span=> #sf::Step::call(&#step, &record));
        if self.sieve == Some(id) {
            let record = self.timed_record(id);
            return quote_spanned!(span=> let passes = #peek; #sf::Ok((#record, passes)));
        }
        let rest = match node.kind {
            Kind::Collecting(_) => self.sort_emitted(id, node.outputs, Self::leave),
            Kind::Union | Kind::Iterate { .. } => self.leave_by_closure(first),
            Kind::Total(_) | Kind::Stateful(_) => TokenStream::new(),
            _ => self.leave(first),
        };
        match &node.kind {
            Kind::Map(_) => quote_spanned!(span=> let record = #call; #rest),
            Kind::Filter(_) => quote_spanned!(span=> if #peek { #rest }),
            Kind::Inspect(_) => quote_spanned!(span=> #peek; #rest),
            Kind::FilterMap(_) => quote_spanned!(span=> if let #sf::Some(record) = #call { #rest }),
            Kind::EventTime(_) => {
                quote_spanned!(span=> let time = #sf::Step::time_of(&#step, &record); #rest)
            }
            Kind::FlatMap(_) => {
                quote_spanned!(span=> #sf::Step::flatten(&#step, record, #[inline(always)] |record| { #rest #sf::Ok(()) })?;)
            }
            Kind::Collecting(_) => {
                quote_spanned!(span=> #sf::Step::collect(&#step, record, #[inline] |record| { #rest #sf::Ok(()) })?;)
            }
            Kind::Partition(_) => {
                let others = self.leave(second);
                quote_spanned!(span=> if #peek { #rest } else { #others })
            }
            Kind::TryMap(_) => {
                let failed = match node.outputs {
                    1 => quote_spanned!(span=> return #sf::Err(#sf::Step::fail(&#step, record));),
                    _ => self.leave_as_an_error(id),
                };
                quote_spanned!(span=> match #call { #sf::Ok(record) => { #rest } #sf::Err(record) => { #failed } })
            }
            Kind::Union => {
                let input = syn::Index::from(edge.input);
                quote_spanned!(span=> let record = #step.#input.of(record); #rest)
            }
            Kind::Watermark { .. } => {
                let observe = self.observe(id);
                quote!(#rest #observe)
            }
            Kind::Broadcast { .. } => self.broadcast(id),
            Kind::Total(_) => {
                let state = self.uses(Resource::State(id));
                quote_spanned!(span=> #sf::Total::add(#state, &#step, record);)
            }
            Kind::Stateful(_) => self.apply(edge, "Keyed", quote_spanned!(span=> (seed, time))),
            Kind::Sink(sink) => self.write(id, sink),
            Kind::Cut { .. } | Kind::Iterate { .. } => rest,
            Kind::Feedback(head) => {
                let queue = self.uses(Resource::Feedback(*head));
                quote_spanned!(span=> #sf::Feedback::push(#queue, #step.of(record), time)?;)
            }
            Kind::Call(_) => {
                let state = self.uses(Resource::State(id));
                quote_spanned!(span=> #sf::calls::Calls::take(#state, record, time);)
            }
            Kind::Source { .. } | Kind::Results(_) => unreachable!("a source has no input"),
        }
    }

    /// What `id` gives, with its time if it has one, as an expression and as a pattern.
    pub(super) fn timed_record(&self, id: NodeId) -> TokenStream {
        let node = &self.emitter.graph.nodes[id];
        let (span, _) = self.emitter.at(node.name.span());
        let time = node.time.is_timed.then(|| quote_spanned!(span=> time));
        quote_spanned!(span=> (record, #time))
    }

    fn observe(&mut self, id: NodeId) -> TokenStream {
        let (span, sf) = self.emitter.at(self.emitter.graph.nodes[id].name.span());
        let gauge = self.uses(Resource::Gauge(id));
        if self.stage == Stage::Morsels {
            return self.note_rise(id);
        }
        let advance = self.call_advance(false);
        quote_spanned!(span=> if let #sf::Some(tide) = #sf::Gauge::observe(#gauge, time, offset) { #advance })
    }

    fn broadcast(&mut self, id: NodeId) -> TokenStream {
        if self.stage != Stage::Tail && self.emitter.plan.is_clustered {
            return self.ship_rules(id);
        }
        let name = &self.emitter.graph.nodes[id].name;
        let ((span, sf), step, label) =
            (self.emitter.at(name.span()), local("step", id), self.emitter.graph.nodes[id].label());
        let readers = self.emitter.graph.readers(id);
        let updates = readers.iter().map(|&reader| {
            let state = self.uses(Resource::State(reader));
            let fork = (Some(&reader) != readers.last()).then(|| quote_spanned!(span=> let record = #sf::fork(#label, &record);));
            quote_spanned! {span=> {
                #fork
                #sf::process::update_rules(#sf::Keyed::states(#state), |rules| #sf::Step::update(&#step, rules, record));
            }}
        });
        updates.collect()
    }

    fn write(&mut self, id: NodeId, sink: &Sink) -> TokenStream {
        let name = &self.emitter.graph.nodes[id].name;
        let ((span, sf), step, label) =
            (self.emitter.at(name.span()), local("step", id), self.emitter.graph.nodes[id].label());
        match sink {
            Sink::Discard => quote_spanned!(span=> let _discarded = record;),
            Sink::Print => {
                let printer = self.uses(Resource::Printer);
                quote_spanned!(span=> #sf::print(#label, #printer, #step, &record)?;)
            }
            _ => {
                let state = self.uses(Resource::State(id));
                quote_spanned!(span=> #sf::write(#label, #state, record)?;)
            }
        }
    }

    /// Gives `record` to an operator, whose state is a `holder` that locates by `circumstances`.
    pub(super) fn apply(&mut self, edge: Edge, holder: &str, circumstances: TokenStream) -> TokenStream {
        let (id, node) = (edge.node, &self.emitter.graph.nodes[edge.node]);
        let (span, sf) = self.emitter.at(node.name.span());
        let (state, step, label) = (self.uses(Resource::State(id)), local("step", id), node.label());
        let (holder, probe) = (format_ident!("{holder}", span = span), self.probe(edge));
        let located = quote_spanned!(span=> let located = #sf::#holder::locate(#state, #label, &#step, #probe, #circumstances););
        let (input, record) = match (node.inputs.len(), edge.input) {
            (1, input) => (input, quote_spanned!(span=> record)),
            (_, 0) => (0, quote_spanned!(span=> #sf::Either::Left(record))),
            (_, input) => (input, quote_spanned!(span=> #sf::Either::Right(record))),
        };
        let results = self.results(id);
        let emit = quote_spanned!(span=> #[inline(always)] |record, time| { #results #sf::Ok(()) });
        if !node.stateful().is_some_and(|stateful| stateful.with_late) {
            return quote_spanned!(span=> #located #sf::Located::apply(located, #input, #record, #emit)?;);
        }
        let late = self.leave_by_closure(Port { node: id, index: node.outputs - 1 });
        quote_spanned!(span=> #located if let #sf::Some(record) = #sf::Located::apply_with_late(located, #record, #emit)? { #late })
    }

    pub(super) fn probe(&self, edge: Edge) -> TokenStream {
        let input = self.emitter.graph.input(edge);
        let (span, _) = self.emitter.at(input.span);
        self.emitter.probe(input, &quote_spanned!(span=> &record))
    }

    /// Takes `record`, which a step with state has emitted, to the right one of its outputs.
    pub(super) fn results(&mut self, id: NodeId) -> TokenStream {
        let node = &self.emitter.graph.nodes[id];
        match node.stateful() {
            Some(Stateful { operation, with_late, .. }) if operation.has_collector() => {
                self.sort_emitted(id, node.outputs - usize::from(*with_late), Self::leave_by_closure)
            }
            _ => self.leave_by_closure(Port { node: id, index: 0 }),
        }
    }

    fn sort_emitted(
        &mut self,
        id: NodeId,
        outputs: usize,
        leave: fn(&mut Self, Port) -> TokenStream,
    ) -> TokenStream {
        let (span, sf) = self.emitter.at(self.emitter.graph.nodes[id].name.span());
        let [main, side, second] = [0, 1, 2].map(|index| match index < outputs {
            true => leave(self, Port { node: id, index }),
            false => quote_spanned!(span=> let _never = record;),
        });
        quote_spanned! {span=>
            match record {
                #sf::Emitted::Main(record) => { #main }
                #sf::Emitted::Side(record) => { #side }
                #sf::Emitted::SecondSide(record) => { #second }
            }
        }
    }
}
