//! Binds each of the user's closures once, source first, against the type of its input.
//!
//! So inference runs forward as on an iterator, and a mistake in a closure is reported once.

use super::Emitter;
use super::clock_use::may_ask_the_time;
use super::names::{Resource, blamed, hidden, local, type_of};
use crate::graph::{Call, Edge, Kind, Modifier, Node, NodeId, Port, Sink};
use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

/// rustc shows this name when a record that borrows from the input is kept beyond its round.
const BATCHES: &str = "input_is_only_lent_so_map_to_an_owned_record_before_keeping_it";

impl Emitter<'_> {
    pub(super) fn bindings(&self) -> TokenStream {
        self.graph.ids().flat_map(|id| [self.binding(id), self.require_send(id)]).collect()
    }

    /// Asks for `Send` where a record is made, and not where it happens to change threads.
    fn require_send(&self, id: NodeId) -> TokenStream {
        let node = &self.graph.nodes[id];
        if node.passes_records_on() || node.inputs.is_empty() {
            return TokenStream::new();
        }
        let ((span, sf), step) = (self.at(node.name.span()), local("step", id));
        let ports = (0..node.outputs).map(|index| Port { node: id, index });
        let checks = ports.filter(|&port| self.plan.is_sent(self.graph, port)).map(|port| {
            let records = blamed(type_of(port), span);
            quote_spanned!(span=> let (#step, #records) = #sf::sendable(#records, (#step, #records), ());)
        });
        checks.collect()
    }

    fn binding(&self, id: NodeId) -> TokenStream {
        let node = &self.graph.nodes[id];
        let (span, sf) = self.at(node.name.span());
        let (step, label) = (local("step", id), node.label());
        let input = node.inputs.first().map(|input| type_of(input.port));
        let [output, second] = [0, 1].map(|index| type_of(Port { node: id, index }));
        let simple = |constructor: &str, function| {
            let constructor = Ident::new(constructor, span);
            quote_spanned!(span=> let (#step, #output) = #sf::#constructor(#input, #label, #function);)
        };
        match &node.kind {
            Kind::Source { parses, .. } => {
                // rustc shows the name only of a variable that the user seems to have written.
                let (batches, inlet) = (Ident::new(BATCHES, node.name.span()), local("inlet", id));
                let variable = quote_spanned!(node.name.span()=> mut #batches);
                let parsing = parses.as_ref().map_or(quote!(#sf::Type::<()>::UNKNOWN), |record| {
                    let (span, sf) = self.at(record.span());
                    quote_spanned!(span=> #sf::parsing(#sf::Type::<#record>::UNKNOWN))
                });
                quote_spanned! {span=>
                    let (_, #variable) = #sf::Inlet::lend(#inlet, &push);
                    let (#step, #output) = #sf::Morsels::new(#label, #parsing, &mut #batches.0);
                    let #second = #sf::Type::<#sf::BadRecord>::UNKNOWN;
                }
            }
            Kind::Map(function) => simple("map", function),
            Kind::Filter(function) => simple("filter", function),
            Kind::FlatMap(function) => simple("flat_map", function),
            Kind::FilterMap(function) => simple("filter_map", function),
            Kind::Inspect(function) => simple("inspect", function),
            Kind::EventTime(function) => simple("event_time", function),
            Kind::Partition(function) => {
                let filter = simple("filter", function);
                quote_spanned!(span=> #filter let #second = #output;)
            }
            Kind::Collecting(function) => {
                let (collecting, outputs) =
                    (simple("collecting", function), self.split_outputs(id, node.outputs));
                quote!(#collecting #outputs)
            }
            Kind::TryMap(function) => {
                quote_spanned!(span=> let (#step, #output, #second) = #sf::try_map(#input, #label, #function);)
            }
            Kind::Union => {
                let conversions = node.inputs.iter().map(|other| {
                    let (span, sf) = self.at(other.span);
                    let other = blamed(type_of(other.port), other.span);
                    quote_spanned!(span=> #sf::union(#input, #other, ()))
                });
                quote_spanned!(span=> let (#step, #output) = ((#(#conversions,)*), #input);)
            }
            Kind::Watermark { .. } | Kind::Cut { .. } => quote_spanned!(span=> let #output = #input;),
            Kind::Iterate { limits } => {
                let limits = limits.iter().map(method_call);
                quote_spanned!(span=> let (#step, #output) = (#sf::Limits::new(#label) #(#limits)*, #input);)
            }
            Kind::Feedback(head) => {
                let (start, input) =
                    (type_of(Port { node: *head, index: 0 }), input.map(|input| blamed(input, span)));
                quote_spanned!(span=> let #step = #sf::feedback(#start, #input, ());)
            }
            Kind::Call(Call { function, .. }) => {
                let (state, inlet, batches) =
                    (Resource::State(id), local("inlet", id + 1), local("batches", id));
                let (constructor, [results, failures]) = (
                    blamed(node.name.clone(), span),
                    [0, 1].map(|index| type_of(Port { node: id + 1, index })),
                );
                quote_spanned! {span=>
                    let (#step, #results, #failures) = #sf::calls::#constructor(#input, #function);
                    let (#state, mut #batches) = #sf::Inlet::lend(#inlet, &push);
                    let #state = #sf::calls::Calls::of(#state, #input, #results);
                }
            }
            Kind::Results(call) => {
                let batches = local("batches", *call);
                quote_spanned!(span=> let (#step, _) = #sf::Morsels::new(#label, #sf::Type::<()>::UNKNOWN, &mut #batches.0);)
            }
            Kind::Broadcast { initial, update, .. } => {
                let initial = self.initial_state(initial);
                quote_spanned!(span=> let #step = #sf::broadcast(#input, #label, #initial, #update);)
            }
            Kind::Stateful(stateful) => {
                let lock = stateful.queryable.map(|handle| {
                    let ((span, sf), step, state) =
                        (self.at(handle.span), blamed(step, handle.span), Resource::State(id));
                    quote_spanned! {span=>
                        #sf::Shared::publish(#state, &#step, &*#handle, round);
                        let #state = &mut *#sf::Shared::lock(#state);
                    }
                });
                self.operator(id, stateful).into_iter().chain(lock.into_iter().flatten()).collect()
            }
            Kind::Total(aggregate) => {
                let fold = self.fold(aggregate, node.inputs[0].port);
                quote_spanned!(span=> let #step = #fold; let #output = #sf::value_of(#input, &#step); let #step = #sf::Folding::new(#input, #label, #step);)
            }
            Kind::Sink(sink) => self.sink(id, sink),
        }
    }

    fn sink(&self, id: NodeId, sink: &Sink) -> TokenStream {
        let Node { name, inputs, .. } = &self.graph.nodes[id];
        let (span, sf) = self.at(name.span());
        let (step, state, input) = (local("step", id), Resource::State(id), type_of(inputs[0].port));
        match sink {
            Sink::Collect => quote_spanned!(span=> #sf::Collected::of(#state, #input);),
            Sink::Call(function) => {
                let constructor = Ident::new(&name.to_string(), span);
                quote_spanned!(span=> let #state = &mut #sf::#constructor(#input, #function);)
            }
            Sink::Print => quote_spanned!(span=> let #step = #sf::Printed(#input).style();),
            Sink::Custom(sink) => {
                let (span, sf) = self.at(sink.span());
                let (input, here) = (blamed(input, span), blamed(state.name(), span));
                quote_spanned!(span=> let #state = #sf::writable(#input, #here);)
            }
            Sink::Discard => TokenStream::new(),
        }
    }

    /// Turns the type of the first port, which is an `Emitted`, into those of `count` ports.
    pub(super) fn split_outputs(&self, id: NodeId, count: usize) -> TokenStream {
        let (span, sf) = self.at(self.graph.nodes[id].name.span());
        let ports = (0..count).map(|index| type_of(Port { node: id, index }));
        let (first, constructor) = (
            blamed(type_of(Port { node: id, index: 0 }), span),
            ["one_output", "two_outputs", "three_outputs"][count - 1],
        );
        let constructor = Ident::new(constructor, span);
        let is_discarded = |port: &Port| {
            let discards =
                |edge: &Edge| matches!(self.graph.nodes[edge.node].kind, Kind::Sink(Sink::Discard));
            self.graph.consumers(*port).iter().all(discards)
        };
        let discarded = (0..count).map(|index| Port { node: id, index }).filter(is_discarded).map(type_of);
        quote_spanned! {span=>
            let (#(#ports,)*) = #sf::#constructor(#first, ());
            #(#sf::may_be_empty(#discarded, || #sf::never());)*
        }
    }

    /// What every round starts with. It includes the checks of the first round, and the life of the sinks.
    pub(super) fn begin_round(&self) -> TokenStream {
        let mut tokens: TokenStream = self.graph.ids().map(|id| self.begin(id)).collect();
        if let Some(print) = self.first_print() {
            let ((span, sf), label, printer) = (self.at(print.name.span()), print.label(), Resource::Printer);
            tokens.extend(
                quote_spanned!(span=> #sf::tend((#sf::PRINTED, #sf::Type::<()>::UNKNOWN), (#label, usize::MAX), #printer, round)?;),
            );
        }
        tokens
    }

    fn begin(&self, id: NodeId) -> TokenStream {
        let node = &self.graph.nodes[id];
        let (span, sf) = self.at(node.name.span());
        let (step, state, label) = (local("step", id), Resource::State(id), node.label());
        let wiring = || {
            let clocks = self.clocks(&node.time.clocks);
            let inputs = node.inputs.iter().map(|input| self.clocks(&input.time.clocks));
            let shape = node.shape();
            let may_ask_the_time = may_ask_the_time(node);
            quote_spanned!(span=> &#sf::Wiring { step: #label, node: #id, shape: #shape, clocks: #clocks, inputs: &[#(#inputs),*], may_ask_the_time: #may_ask_the_time })
        };
        let limit = node.limit.as_ref().map(|(threads, _)| {
            let (stage, threads) =
                (self.plan.index_of(self.plan.stages[id]), quote_spanned!(hidden(threads.span)=> &*#threads));
            quote_spanned!(span=> #sf::Round::declare_limit(round, #label, #stage, #threads)?;)
        });
        let begin = match &node.kind {
            Kind::Call(Call { options, .. }) => {
                let (wiring, input, options) =
                    (wiring(), type_of(node.inputs[0].port), options.iter().map(method_call));
                quote_spanned!(span=> #sf::calls::Calls::begin(#state, || #sf::calls::Options::new(#input) #(#options)*, #wiring, round)?;)
            }
            Kind::Watermark { delay, policy, options } => {
                let options = options.iter().map(method_call);
                let policy = quote_spanned!(hidden(policy.span)=> *#policy);
                let delay = quote_spanned!(hidden(delay.span)=> &*#delay);
                quote_spanned! {span=>
                    #sf::Round::declare_watermark(round, || #sf::Watermark::new(#delay, #policy) #(#options)*)?;
                }
            }
            Kind::Stateful(_) => {
                let wiring = wiring();
                quote_spanned!(span=> #sf::Keyed::begin(#state, &#step, #wiring, round)?;)
            }
            Kind::Total(_) => {
                let wiring = wiring();
                quote_spanned!(span=> #sf::Total::begin(#state, &#step, #wiring, round);)
            }
            Kind::Sink(Sink::Custom(_)) => {
                let input = type_of(node.inputs[0].port);
                quote_spanned!(span=> #sf::tend((#input, #sf::probe(#input, &*#state).specimen()), (#label, #id), #state, round)?;)
            }
            _ => TokenStream::new(),
        };
        quote!(#begin #limit)
    }

    pub(super) fn end_round(&self) -> TokenStream {
        let ends = self.graph.nodes.iter().enumerate().map(|(id, node)| {
            let ((span, sf), step, state) =
                (self.at(node.name.span()), local("step", id), Resource::State(id));
            match node.kind {
                Kind::Stateful(_) => quote_spanned!(span=> #sf::Keyed::end(#state, &#step, round);),
                Kind::Call(_) => quote_spanned!(span=> #sf::calls::Calls::start(#state, &#step);),
                _ => TokenStream::new(),
            }
        });
        ends.collect()
    }

    pub(super) fn report(&self) -> TokenStream {
        let reports = self.graph.nodes.iter().enumerate().map(|(id, node)| {
            let ((span, sf), step, state) =
                (self.at(node.name.span()), local("step", id), Resource::State(id));
            match node.kind {
                Kind::Stateful(_) => {
                    quote_spanned!(span=> #sf::Keyed::report(#state, &#step, #id, counts_state, round);)
                }
                Kind::Call(_) => quote_spanned!(span=> #sf::calls::Calls::report(#state, #id, round);),
                _ => TokenStream::new(),
            }
        });
        reports.collect()
    }
}

pub(super) fn method_call(Modifier { name, argument }: &Modifier) -> TokenStream {
    let argument = argument.map(|argument| quote_spanned!(hidden(argument.span)=> &*#argument));
    let name = blamed(name.clone(), name.span());
    quote_spanned!(name.span()=> .#name(#argument))
}
