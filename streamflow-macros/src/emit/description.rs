//! The plan as a constant: what the runtime, the metrics and `explain` know of a job.

use super::Emitter;
use crate::graph::{Kind, Node, NodeId, Sink};
use crate::plan::{Counter, Stage};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use std::collections::BTreeSet;

impl Emitter<'_> {
    pub(super) fn constant_plan(&self) -> TokenStream {
        let (span, sf) = self.outside(Span::call_site());
        let Self { graph, plan, .. } = self;
        let sources = plan.sources.iter().map(|&id| self.source_plan(id));
        let watermarks = plan.watermarks.iter().map(|&id| {
            let (step, sources) = (graph.nodes[id].label(), self.clocks(&graph.nodes[id].time.sources));
            quote_spanned!(span=> #sf::WatermarkPlan { step: #step, sources: #sources })
        });
        let steps = graph.ids().map(|id| self.step_plan(id));
        let stages = plan.all_stages().into_iter().map(|stage| {
            let is_keyed = graph.ids().any(|id| plan.stages[id] == stage && graph.nodes[id].keeps_state());
            let kind = match stage {
                Stage::Morsels => "Morsels",
                Stage::Layer(_) if is_keyed => "Keyed",
                Stage::Layer(_) => "Dealt",
                Stage::Tail => "Tail",
            };
            Ident::new(kind, span)
        });
        let counters = plan.counters.iter().map(|counter| match *counter {
            Counter::Errors(step) => quote_spanned!(span=> #sf::Counter::Errors { step: #step }),
            Counter::Edge(edge) => {
                let (from, to) = (graph.input(edge).port.node, edge.node);
                let is_to_a_sink = matches!(graph.nodes[to].kind, Kind::Sink(_) | Kind::Call(_));
                quote_spanned!(span=> #sf::Counter::Edge { from: #from, to: #to, is_to_a_sink: #is_to_a_sink })
            }
        });
        let kept = self.kept_state().into_iter().map(|(id, _)| id);
        let sinks = graph.ids().filter(|&id| matches!(graph.nodes[id].kind, Kind::Sink(Sink::Custom(_))));
        let has_effects =
            graph.nodes.iter().any(|node| matches!(node.kind, Kind::Sink(Sink::Call(_) | Sink::Print)));
        let needs_flushing =
            graph.nodes.iter().any(|node| matches!(node.kind, Kind::Sink(Sink::Custom(_) | Sink::Print)));
        quote_spanned! {span=>
            &#sf::Plan {
                sources: &[#(#sources),*],
                watermarks: &[#(#watermarks),*],
                steps: &[#(#steps),*],
                stages: &[#(#sf::StageKind::#stages),*],
                counters: &[#(#counters),*],
                kept: &[#(#kept),*],
                sinks: &[#(#sinks),*],
                has_effects: #has_effects,
                needs_flushing: #needs_flushing,
            }
        }
    }

    pub(super) fn clocks(&self, nodes: &BTreeSet<NodeId>) -> TokenStream {
        let clocks = nodes.iter().map(|&node| self.plan.clock(node));
        quote!(&[#(#clocks),*])
    }

    fn optional(&self, value: Option<impl ToTokens>) -> TokenStream {
        let (span, sf) = self.outside(Span::call_site());
        value.map_or(quote_spanned!(span=> #sf::None), |value| quote_spanned!(span=> #sf::Some(#value)))
    }

    fn source_plan(&self, id: NodeId) -> TokenStream {
        let (span, sf) = self.outside(Span::call_site());
        let Self { graph, plan, .. } = self;
        let (step, peers, is_serial) =
            (graph.nodes[id].label(), plan.peers(graph, id).into_iter(), plan.is_serial(id));
        let is_preloaded = graph.nodes.iter().any(|node| {
            matches!(node.kind, Kind::Broadcast { is_preloaded: true, .. })
                && graph.with_feeders(&node.time.sources).contains(&id)
        });
        let is_cut = graph
            .downstream(id)
            .into_iter()
            .any(|later| graph.nodes[later].is_a_cut() && plan.stages[later] != Stage::Tail);
        let relay = self.optional(match graph.nodes[id].kind {
            Kind::Results(call) => {
                let (time, clock) = (&graph.nodes[call].time, plan.clock(call));
                let (sources, clocks) = (self.clocks(&time.sources), self.clocks(&time.clocks));
                Some(quote_spanned!(span=> #sf::RelayPlan { sources: #sources, clocks: #clocks, clock: #clock }))
            }
            _ => None,
        });
        quote_spanned! {span=>
            #sf::SourcePlan {
                step: #step,
                node: #id,
                peers: &[#(#peers),*],
                is_preloaded: #is_preloaded,
                is_serial: #is_serial,
                is_cut: #is_cut,
                relay: #relay,
            }
        }
    }

    fn step_plan(&self, id: NodeId) -> TokenStream {
        let (span, sf) = self.outside(Span::call_site());
        let node = &self.graph.nodes[id];
        let (operation, name, label) =
            (node.name.to_string(), self.optional(node.alias.as_ref()), node.label());
        let (line, stage) = (node.name.span().start().line as u32, self.plan.index_of(self.plan.stages[id]));
        let also = if let Kind::Results(call) = node.kind {
            Some(call)
        } else {
            node.stateful().and_then(|step| step.rules)
        };
        let inputs = node.inputs.iter().map(|input| input.port.node).chain(also);
        let (feedback, notes) = (self.optional(self.graph.end_of_loop(id)), self.notes(id, node));
        let prints = node.prints.unwrap_or_default();
        quote_spanned! {span=>
            #sf::StepPlan {
                operation: #operation,
                name: #name,
                label: #label,
                line: #line,
                prints: [#(#prints),*],
                stage: #stage,
                inputs: &[#(#inputs),*],
                feedback: #feedback,
                notes: &[#(#notes),*],
            }
        }
    }

    fn notes(&self, id: NodeId, node: &Node) -> Vec<String> {
        let is_in_the_tail = self.plan.stages[id] == Stage::Tail;
        let note = match node.kind {
            Kind::Cut { .. } if is_in_the_tail => Some("no effect in this stage"),
            Kind::Cut { is_needed: false, .. } => Some("no effect before an exchange or a sink"),
            Kind::Cut { spreads: true, .. } => Some("spreads records over the threads"),
            Kind::Cut { .. } => Some("keeps each batch together"),
            Kind::Call(_) => Some("starts the calls"),
            Kind::Results(_) => Some("gives their results"),
            _ if matches!(node.kind, Kind::Total(_)) || self.plan.is_combiner(self.graph, id) => {
                Some("combined in the first stage where that is exact")
            }
            _ => None,
        };
        let serial = self.plan.is_serial(id).then_some("always on one thread");
        let queryable = node.stateful().and_then(|step| step.queryable).map(|_| "queryable");
        let limit =
            node.limit.as_ref().map(|(_, threads)| format!("with a parallelism of at most {threads}"));
        [note, serial, queryable].into_iter().flatten().map(str::to_owned).chain(limit).collect()
    }
}
