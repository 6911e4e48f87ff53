//! The glue that has a `.sink(..)`'s records encoded in the parallel stage that makes them.
//!
//! The sink's type decides whether that happens. For one that takes only records, all of this folds away.

use super::Emitter;
use super::glue::Glue;
use super::names::{Resource, local, type_of};
use crate::graph::{Edge, Kind, Sink};
use crate::plan::Stage;
use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;

impl Emitter<'_> {
    /// Whether what travels on `edge` is a `Delivery`.
    pub(super) fn is_delivered(&self, edge: Edge) -> bool {
        !self.plan.is_clustered && matches!(self.graph.nodes[edge.node].kind, Kind::Sink(Sink::Custom(_)))
    }

    fn delivered(&self, sender: Stage) -> impl Iterator<Item = Edge> {
        self.plan.crossing(self.graph, sender).into_iter().filter(|&edge| self.is_delivered(edge))
    }

    /// The stage whose output goes to the tail.
    fn last_sender(&self) -> Stage {
        let later = |&stage: &Stage| Some(self.plan.after(stage)).filter(|&next| next != Stage::Tail);
        std::iter::successors(Some(Stage::Morsels), later).last().unwrap_or(Stage::Morsels)
    }

    /// Whether morsels send their records only to sinks, so that nothing can tell a run from its records.
    fn sends_runs(&self) -> bool {
        let is_a_sink = |edge: &Edge| matches!(self.graph.nodes[edge.node].kind, Kind::Sink(_));
        self.last_sender() == Stage::Morsels
            && self.plan.crossing(self.graph, Stage::Morsels).iter().all(is_a_sink)
    }

    /// For each sink that records are sent to: what `write` makes of its sheets and of its scribe.
    fn each_sheets(&self, write: impl Fn(Edge, TokenStream, TokenStream) -> TokenStream) -> TokenStream {
        let (span, sf) = self.at(Span::call_site());
        let each = self.delivered(self.last_sender()).map(|edge| {
            let (sheets, state) = (local("sheets", edge.node), Resource::State(edge.node));
            let records = type_of(self.graph.input(edge).port);
            write(
                edge,
                quote_spanned!(span=> #sheets),
                quote_spanned!(span=> #sf::scribe(#records, &*#state)),
            )
        });
        each.collect()
    }

    pub(super) fn declare_sheets(&self) -> TokenStream {
        let (span, sf) = self.at(Span::call_site());
        self.each_sheets(|_, sheets, scribe| quote_spanned!(span=> let #sheets = &#sf::Sheets::new(#scribe);))
    }

    /// Runs the tail's `replay`, which is a `Flow`, with the sheets that have been filled.
    pub(super) fn with_sheets(&self, replay: TokenStream) -> TokenStream {
        let (span, sf) = self.at(Span::call_site());
        let open = self.each_sheets(|edge, sheets, _| {
            let filled = local("filled", edge.node);
            quote_spanned!(span=> let #filled = &mut #sf::Sheets::filled(#sheets);)
        });
        let renew = (self.last_sender() != Stage::Morsels).then(|| {
            self.each_sheets(|_, sheets, scribe| quote_spanned!(span=> #sf::Sheets::renew(#sheets, #scribe);))
        });
        quote_spanned!(span=> { #open (#replay)?; #renew })
    }
}

impl Glue<'_> {
    /// Encodes `record` if the sink at the end of `edge` can, and sends what stands for it.
    pub(super) fn encode(&mut self, edge: Edge) -> TokenStream {
        let node = &self.emitter.graph.nodes[edge.node];
        let ((span, sf), label) = (self.emitter.at(node.name.span()), node.label());
        let (pen, send) = (self.uses(Resource::Pen(edge.node)), self.send_after_runs(edge));
        if self.emitter.sends_runs() {
            quote_spanned!(span=> if let #sf::Some(record) = #sf::Pen::add(#pen, #label, record) { #send })
        } else {
            quote_spanned!(span=> let record = #sf::Pen::write(#pen, #label, record); #send)
        }
    }

    /// Sends `record`, after what has been encoded before it.
    pub(super) fn send_after_runs(&mut self, edge: Edge) -> TokenStream {
        self.seal_runs().into_iter().chain(self.send(edge)).collect()
    }

    fn seal_runs(&mut self) -> TokenStream {
        let (emitter, (span, sf)) = (self.emitter, self.emitter.at(Span::call_site()));
        let seals = emitter.delivered(Stage::Morsels).filter(|_| emitter.sends_runs()).map(|edge| {
            let (pen, send) = (self.uses(Resource::Pen(edge.node)), self.send(edge));
            quote_spanned!(span=> if let #sf::Some(record) = #sf::Pen::seal(#pen) { #send })
        });
        seals.collect()
    }

    /// Runs a morsel's `work`, which is a `Flow`, and sends its last runs however that ends.
    pub(super) fn with_last_runs(&mut self, mut work: TokenStream) -> TokenStream {
        let ((span, sf), seals) = (self.emitter.at(Span::call_site()), self.seal_runs());
        if seals.is_empty() {
            return work;
        }
        for pen in self.emitter.delivered(Stage::Morsels).map(|edge| Resource::Pen(edge.node)) {
            work = quote_spanned!(span=> #sf::Pen::guard(#pen, #[inline(always)] |#pen| #work));
        }
        quote_spanned!(span=> { let (flow, offset) = (#work, 0u32); #seals flow })
    }

    /// Gives the tail's `record`, which may be a delivery, to its step.
    pub(super) fn deliver(&mut self, edge: Edge) -> TokenStream {
        let arrive = self.arrive(edge);
        if !self.emitter.is_delivered(edge) {
            return arrive;
        }
        let node = &self.emitter.graph.nodes[edge.node];
        let ((span, sf), label) = (self.emitter.at(node.name.span()), node.label());
        let (filled, state) = (local("filled", edge.node), self.uses(Resource::State(edge.node)));
        let records = type_of(self.emitter.graph.input(edge).port);
        quote_spanned! {span=>
            match record {
                #sf::Delivery::Record(record) => { #arrive }
                #sf::Delivery::Encoded(run) => { #sf::Filled::deliver(#filled, #records, #label, #state, run)?; }
            }
        }
    }
}
