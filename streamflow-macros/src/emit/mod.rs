//! Lays a plan out as Rust: control flow around library calls, and nothing else.
//!
//! A job is its state, as a plain tuple, and one closure that performs a round. That closure first
//! [binds](bindings) the user's closures, source first, and then joins them with [`glue`], once for a
//! [`fused`] round and once for a [`staged`] one.

mod bindings;
mod clock_use;
mod cluster;
mod description;
mod fused;
mod glue;
mod loops;
mod morsels;
pub(crate) mod names;
mod operator;
mod push;
mod sinks;
mod staged;

use crate::graph::{Graph, Hoisted, Kind, Node, NodeId, Outcome, Port, Sink};
use crate::parse::{Body, Statement};
use crate::plan::Plan;
use names::{Resource, hidden, local, type_of};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use std::collections::BTreeSet;

struct Emitter<'a> {
    krate: &'a TokenTree,
    graph: &'a Graph,
    plan: &'a Plan,
}

pub(crate) fn job(body: &Body, graph: &Graph, plan: &Plan) -> TokenStream {
    let emitter = Emitter { krate: &body.krate, graph, plan };
    let (span, sf) = emitter.at(Span::call_site());
    let (begin, end) = (emitter.begin_round(), emitter.end_round());
    let mut glue = glue::Glue::fused(&emitter);
    let (fused, (advance, resources)) =
        (emitter.fused_rounds(&mut glue), glue.tracking(|glue| glue.call_advance(false)));
    let (advance, report) = (
        emitter.with_locals(&resources, true, quote_spanned!(span=> #advance #sf::Ok(()))),
        emitter.report(),
    );
    let staged = emitter.staged_round(&mut glue);
    let (push, closures) = (emitter.push(&mut glue), glue.closures());
    let cluster = body.cluster.map(|_| emitter.cluster_round());
    let work = quote_spanned! {span=>
        let seed = &#sf::Round::seed(round);
        #closures
        #push
        #begin
        match round.task {
            #fused
            #staged
            #cluster
            #sf::Task::Advance(tide) => { (#advance)?; }
            #sf::Task::Report { counts_state } => { #report }
            _ => {}
        }
        #end
        #sf::Ok(())
    };
    let (job, (span, sf)) = (emitter.assemble(body, work), emitter.outside(span));
    if graph.is_a_source { quote_spanned!(span=> #sf::into_source(#job)) } else { job }
}

/// The errors, and the steps before each of them, so that an editor still knows their closures' types.
pub(crate) fn fallback(body: &Body, graph: &Graph, errors: Vec<syn::Error>) -> TokenStream {
    let errors: Vec<_> = errors.into_iter().map(syn::Error::into_compile_error).collect();
    let (first, others) = (&errors[0], &errors[1..]);
    let emitter = Emitter { krate: &body.krate, graph, plan: &Plan::of(graph) };
    let begin = emitter.begin_round();
    let job = emitter.assemble(body, quote!(#begin (#first)));
    // As an expression an error has no type, so rustc says nothing more about what is done with the job.
    // A `let` that was meant as ordinary Rust still declares its name.
    let strays = body.block.statements.iter().filter_map(Statement::stray_name);
    quote!({ #(#others)* #(let #strays = (#first);)* let _ = #job; (#first) })
}

impl Emitter<'_> {
    /// A span for tokens that are blamed on `span`, and with it the path of what emitted code may name.
    ///
    /// The path is an alias that a round declares. With `$crate` in it, rustc would blame the whole macro.
    fn at(&self, span: Span) -> (Span, TokenStream) {
        let module = self.plan.is_clustered.then(|| quote_spanned!(hidden(span)=> ::cluster));
        (hidden(span), quote_spanned!(hidden(span)=> __streamflow #module))
    }

    /// As [`at`](Self::at), for code that is not in a round.
    fn outside(&self, span: Span) -> (Span, TokenStream) {
        let krate = crate::parse::flatten(self.krate.to_token_stream()).into_iter().map(|mut token| {
            token.set_span(token.span().located_at(span));
            token
        });
        (hidden(span), quote_spanned!(hidden(span)=> #(#krate)*::__private))
    }

    /// One expression and no block, so that temporaries in arguments live as long as those of any call.
    fn assemble(&self, body: &Body, work: TokenStream) -> TokenStream {
        let (span, sf) = self.outside(Span::call_site());
        let (mut inlets, mut inlet_names) = (quote!(()), quote!(()));
        for &id in self.plan.sources.iter().rev() {
            let (inlet, name) = (self.inlet(&self.graph.nodes[id]), local("inlet", id));
            (inlets, inlet_names) = (quote!((#inlet, #inlets)), quote!((#name, #inlet_names)));
        }
        let (names, values): (Vec<_>, Vec<_>) = self.passing_state().into_iter().unzip();
        let (mut kept, mut kept_names) = (quote!(()), quote!(()));
        for (id, value) in self.kept_state().into_iter().rev() {
            let name = Resource::State(id);
            (kept, kept_names) = (quote!((#value, #kept)), quote!((#name, #kept_names)));
        }
        let (plan, bindings, outcome) =
            (self.constant_plan(), self.bindings(), outcome(&sf, &self.graph.outcome));
        let (keyword, mail) =
            (body.is_move.then(|| quote!(move)), body.cluster.map(|it| self.declare_mail(it)));
        quote_spanned! {span=>
            #sf::assemble(
                #plan,
                #inlets,
                ((#(#values,)*), #kept),
                #[inline(always)] #keyword |#inlet_names, ((#(#names,)*), #kept_names), round: &mut #sf::Round, pools, push| {
                    use #sf as __streamflow;
                    use #sf::{ByDebug as _, ByReference as _, ByValue as _, NoReferent as _};
                    #mail
                    #bindings
                    #work
                },
                |(_, #kept_names)| #outcome,
            )
        }
    }

    fn inlet(&self, source: &Node) -> TokenStream {
        let (span, sf) = self.outside(source.name.span());
        let Kind::Source { input, parses } = &source.kind else {
            return quote_spanned!(span=> #sf::calls::Calls::inlet());
        };
        match parses {
            Some(record) => {
                quote_spanned!(span=> #sf::parsing_inlet(#sf::Expected::<#record>::RECORD.by(#input)))
            }
            None => quote_spanned!(span=> #sf::inlet(#sf::readable(#input))),
        }
    }

    /// The first value of all that a checkpoint keeps, by node.
    fn kept_state(&self) -> Vec<(NodeId, TokenStream)> {
        let (span, sf) = self.outside(Span::call_site());
        let holder = |node: &Node| match &node.kind {
            Kind::Stateful(step) => Some(if step.queryable.is_some() { "Shared" } else { "Keyed" }),
            Kind::Total(_) => Some("Total"),
            Kind::Sink(Sink::Collect) => Some("Collected"),
            _ => None,
        };
        let holders =
            self.graph.ids().filter_map(|id| Some((id, Ident::new(holder(&self.graph.nodes[id])?, span))));
        holders.map(|(id, holder)| (id, quote_spanned!(span=> #sf::#holder::empty()))).collect()
    }

    /// The name and first value of everything else that outlives a round.
    fn passing_state(&self) -> Vec<(TokenStream, TokenStream)> {
        let (span, sf) = self.outside(Span::call_site());
        let arguments = self.graph.hoisted.iter().enumerate();
        let mut state: Vec<_> = arguments
            .map(|(index, value)| (Hoisted { index, span }.to_token_stream(), value.clone()))
            .collect();
        for handle in self.graph.nodes.iter().filter_map(|node| node.stateful()?.queryable) {
            let ((span, sf), given) = (self.outside(handle.span), &state[handle.index].1);
            state[handle.index].1 = quote_spanned!(span=> #sf::own_handle(&#given));
        }
        for (id, node) in self.graph.nodes.iter().enumerate() {
            if let Kind::Sink(Sink::Custom(sink)) = &node.kind {
                state.push((Resource::State(id).to_token_stream(), sink.clone()));
            }
        }
        if self.first_print().is_some() {
            state.push((Resource::Printer.to_token_stream(), quote_spanned!(span=> #sf::printer())));
        }
        state
    }

    /// All `print` steps share one writer, so that their lines stay in order.
    fn first_print(&self) -> Option<&Node> {
        self.graph.nodes.iter().find(|node| matches!(node.kind, Kind::Sink(Sink::Print)))
    }

    /// Runs `work`, which is a `Flow`, with those of its `resources` that are local to it.
    fn with_locals(&self, resources: &BTreeSet<Resource>, is_alone: bool, work: TokenStream) -> TokenStream {
        let (span, sf) = self.at(Span::call_site());
        let (mut before, mut after) = (TokenStream::new(), TokenStream::new());
        let hand_in = Ident::new(if is_alone { "hand_in_alone" } else { "hand_in" }, span);
        for resource in resources {
            let value = match *resource {
                Resource::Feedback(id) => {
                    let (records, limits) = (type_of(Port { node: id, index: 0 }), local("step", id));
                    quote_spanned!(span=> #sf::Feedback::new(#records, #limits))
                }
                Resource::Dealer(id) => {
                    let spreads = matches!(self.graph.nodes[id].kind, Kind::Cut { spreads: true, .. });
                    quote_spanned!(span=> #sf::Dealer::new(pools, #spreads))
                }
                Resource::Pen(id) => {
                    let sheets = local("sheets", id);
                    quote_spanned!(span=> #sf::Sheets::pen(#sheets))
                }
                Resource::Count(counter) => {
                    after.extend(quote_spanned!(span=> #sf::Count::#hand_in(#resource, #counter, pools);));
                    quote_spanned!(span=> { #sf::Count::ZERO })
                }
                _ => continue,
            };
            before.extend(quote_spanned!(span=> let #resource = &mut #value;));
        }
        quote_spanned!(span=> { #before let flow: #sf::Flow = { #work }; #after flow })
    }
}

fn outcome(sf: &TokenStream, shape: &Outcome) -> TokenStream {
    match shape {
        Outcome::Collected(id) => {
            let state = Resource::State(*id);
            quote!(#sf::Collected::take(#state))
        }
        Outcome::Tuple(parts) => {
            let parts = parts.iter().map(|part| outcome(sf, part));
            quote!((#(#parts,)*))
        }
    }
}
