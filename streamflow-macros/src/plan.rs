//! Cuts the graph into the stages of a staged round.
//!
//! Stateless steps run wherever their input is made. A keyed step runs one layer after the last
//! step with state before it. What must be serial, and all that follows it, is the tail.

use crate::graph::{Edge, Graph, Kind, Node, NodeId, Operation, Port, Sink, Stateful};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Morsels,
    /// From 1.
    Layer(usize),
    Tail,
}

pub(crate) struct Plan {
    pub(crate) sources: Vec<NodeId>,
    pub(crate) watermarks: Vec<NodeId>,
    /// For each node, the last stage that it runs in.
    pub(crate) stages: Vec<Stage>,
    /// For each node, the first stage of a staged round that its output is made in, if any.
    first_stages: Vec<Option<Stage>>,
    /// The sources whose rounds are always fused.
    serial: BTreeSet<NodeId>,
}

/// Whether records have to be sent to this node, as opposed to it running where they are.
pub(crate) fn is_a_destination(node: &Node) -> bool {
    match node.kind {
        Kind::Sink(Sink::Discard) => false,
        Kind::Sink(_) | Kind::Stateful(_) | Kind::Total(_) => true,
        _ => false,
    }
}

impl Plan {
    pub(crate) fn of(graph: &Graph) -> Self {
        let all = |wanted: fn(&Kind) -> bool| {
            graph.ids().filter(|&id| wanted(&graph.nodes[id].kind)).collect::<Vec<_>>()
        };
        let sources = all(|kind| matches!(kind, Kind::Source { .. }));
        let is_broadcast = |node: &Node| matches!(node.kind, Kind::Broadcast { .. });
        let serial = sources.iter().copied().filter(|&source| graph.reaches(source, is_broadcast)).collect();
        let watermarks = all(|kind| matches!(kind, Kind::Watermark { .. }));
        let mut plan = Self { sources, watermarks, stages: Vec::new(), first_stages: Vec::new(), serial };
        for (id, node) in graph.nodes.iter().enumerate() {
            let inputs = || node.inputs.iter().map(|input| input.port.node);
            let rules = node.stateful().and_then(|stateful| stateful.rules);
            let before =
                inputs().chain(rules).map(|input| plan.stages[input]).max().unwrap_or(Stage::Morsels);
            let stage = match (&node.kind, before) {
                (Kind::Stateful(_), Stage::Morsels) if graph.reaches(id, Node::is_keyed) => Stage::Layer(1),
                (Kind::Stateful(_), Stage::Layer(layer)) if graph.reaches(id, Node::is_keyed) => {
                    Stage::Layer(layer + 1)
                }
                _ if is_a_destination(node) => Stage::Tail,
                _ => before,
            };
            let first = match inputs().filter_map(|input| plan.first_stages[input]).min() {
                Some(_) if is_a_destination(node) => Some(stage),
                None if node.inputs.is_empty() && !plan.is_serial(id) => Some(Stage::Morsels),
                first => first,
            };
            plan.stages.push(stage);
            plan.first_stages.push(first);
        }
        plan
    }

    pub(crate) fn is_serial(&self, source: NodeId) -> bool {
        self.serial.contains(&source)
    }

    /// The number that the runtime knows a source or a `watermark` by.
    pub(crate) fn clock(&self, node: NodeId) -> usize {
        self.sources.iter().chain(&self.watermarks).position(|&id| id == node).expect("the node is a clock")
    }

    /// The steps with state that a staged round runs in `stage`.
    pub(crate) fn staged_in(&self, graph: &Graph, stage: Stage) -> Vec<NodeId> {
        graph
            .ids()
            .filter(|&id| graph.nodes[id].keeps_state() && self.first_stages[id] == Some(stage))
            .collect()
    }

    /// The stage of a staged round that comes after `stage`.
    pub(crate) fn after(&self, stage: Stage) -> Stage {
        self.first_stages
            .iter()
            .flatten()
            .copied()
            .filter(|&later| later > stage)
            .min()
            .unwrap_or(Stage::Tail)
    }

    /// The edges whose records leave `stage` for a later one, or pass through it on their way.
    pub(crate) fn crossing(&self, graph: &Graph, stage: Stage) -> Vec<Edge> {
        let crosses = |&edge: &Edge| {
            let sent = self.first_stages[graph.input(edge).port.node];
            is_a_destination(&graph.nodes[edge.node])
                && sent.is_some_and(|sent| sent <= stage)
                && stage < self.stages[edge.node]
        };
        graph.edges().filter(crosses).collect()
    }

    /// Whether the records of `port` go from one stage to another.
    pub(crate) fn is_sent(&self, graph: &Graph, port: Port) -> bool {
        graph.consumers(port).into_iter().any(|edge| {
            let node = &graph.nodes[edge.node];
            let mut outputs = (0..node.outputs).map(|index| Port { node: edge.node, index });
            node.passes_records_on() && outputs.any(|output| self.is_sent(graph, output))
                || self.first_stages[port.node]
                    .is_some_and(|stage| self.crossing(graph, stage).contains(&edge))
        })
    }

    /// Whether the node may combine records in the first stage. Its types decide whether it does.
    pub(crate) fn is_combiner(&self, graph: &Graph, id: NodeId) -> bool {
        let combines = |step: &Stateful| match &step.operation {
            Operation::AtEnd(_) => true,
            Operation::WindowAggregate(windowing, _) => windowing.modifiers.is_empty() && !step.with_late,
            _ => false,
        };
        self.first_stages[id] == Some(Stage::Layer(1)) && graph.nodes[id].stateful().is_some_and(combines)
    }

    /// The first filter after `source`, if each record before it becomes exactly one.
    pub(crate) fn sieve(graph: &Graph, source: NodeId) -> Option<NodeId> {
        let [only] = graph.consumers(Port { node: source, index: 0 })[..] else { return None };
        match graph.nodes[only.node].kind {
            _ if graph.nodes[source].outputs > 1 => None,
            Kind::Filter(_) => Some(only.node),
            Kind::Map(_) | Kind::TryMap(_) | Kind::Inspect(_) | Kind::EventTime(_) => {
                Self::sieve(graph, only.node)
            }
            _ => None,
        }
    }

    /// The sources whose event time meets that of `source` in some step.
    pub(crate) fn peers(&self, graph: &Graph, source: NodeId) -> BTreeSet<usize> {
        let meetings = graph
            .nodes
            .iter()
            .filter(|node| node.stateful().is_some() && node.time.sources.contains(&source));
        meetings
            .flat_map(|node| &node.time.sources)
            .filter(|&&peer| peer != source)
            .map(|&peer| self.clock(peer))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{graph, parse};
    use quote::quote;

    fn planned(body: proc_macro2::TokenStream) -> (Graph, Plan) {
        let mut errors = Vec::new();
        let graph = graph::build(&parse::body(quote!(krate; #body), &mut errors), &mut errors);
        assert!(errors.is_empty(), "{errors:?}");
        let plan = Plan::of(&graph);
        (graph, plan)
    }

    #[test]
    fn each_key_by_adds_a_layer_and_a_fork_passes_through_them() {
        let (graph, plan) = planned(quote! {
            let all = source(x);
            all.key_by(a).count().key_by(b).count().print();
            all.print()
        });
        assert_eq!(plan.stages, [Stage::Morsels, Stage::Layer(1), Stage::Layer(2), Stage::Tail, Stage::Tail]);
        let targets = |stage| plan.crossing(&graph, stage).iter().map(|edge| edge.node).collect::<Vec<_>>();
        assert_eq!([Stage::Morsels, Stage::Layer(1), Stage::Layer(2)].map(targets), [[1, 4], [2, 4], [3, 4]]);
    }

    #[test]
    fn a_step_with_no_key_is_in_the_tail_unless_keyed_work_follows() {
        let (_, plan) = planned(quote!(source(x).process(0, f).key_by(a).count().process(0, f).print()));
        assert_eq!(plan.stages[1..4], [Stage::Layer(1), Stage::Layer(2), Stage::Tail]);
    }
}
