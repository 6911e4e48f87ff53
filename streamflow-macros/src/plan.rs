//! Cuts the graph into the stages of a staged round.
//!
//! Stateless steps run wherever their input is made. A keyed step runs one layer after the last
//! step with state before it. What must be serial, and all that follows it, is the tail.

use crate::graph::{Edge, Graph, Kind, Node, NodeId, Operation, Port, Stateful};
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
    calls: Vec<NodeId>,
    pub(crate) counters: Vec<Counter>,
    /// For each node, the last stage that it runs in.
    pub(crate) stages: Vec<Stage>,
    /// For each node, the first stage of a staged round that its output is made in, if any.
    first_stages: Vec<Option<Stage>>,
    /// The sources whose rounds are always fused.
    serial: BTreeSet<NodeId>,
    /// Whether its stages are those of a cluster, with the network between them.
    pub(crate) is_clustered: bool,
}

/// What one of the job's counters counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Counter {
    Edge(Edge),
    /// The `with_errors` stream of a node.
    Errors(NodeId),
}

impl Plan {
    pub(crate) fn of(graph: &Graph) -> Self {
        Self::new(graph, false)
    }

    pub(crate) fn for_a_cluster(graph: &Graph) -> Self {
        Self::new(graph, true)
    }

    fn new(graph: &Graph, is_clustered: bool) -> Self {
        let all = |wanted: fn(&Kind) -> bool| {
            graph.ids().filter(|&id| wanted(&graph.nodes[id].kind)).collect::<Vec<_>>()
        };
        let sources = all(|kind| matches!(kind, Kind::Source { .. } | Kind::Results(_)));
        let is_broadcast = |node: &Node| !is_clustered && matches!(node.kind, Kind::Broadcast { .. });
        let serial = sources.iter().copied().filter(|&source| graph.reaches(source, is_broadcast)).collect();
        let watermarks = all(|kind| matches!(kind, Kind::Watermark { .. }));
        let calls = all(|kind| matches!(kind, Kind::Call(_)));
        let is_counted = |node: &Node| node.is_a_destination() || matches!(node.kind, Kind::Sink(_));
        let edges = graph.edges().filter(|edge| is_counted(&graph.nodes[edge.node])).map(Counter::Edge);
        let fallible = all(|kind| matches!(kind, Kind::Source { .. } | Kind::Results(_) | Kind::TryMap(_)));
        let errors = fallible.into_iter().filter(|&id| graph.nodes[id].outputs > 1).map(Counter::Errors);
        let counters = edges.chain(errors).collect();
        let mut plan = Self {
            sources,
            watermarks,
            calls,
            counters,
            stages: Vec::new(),
            first_stages: Vec::new(),
            serial,
            is_clustered,
        };
        for (id, node) in graph.nodes.iter().enumerate() {
            let inputs = || node.inputs.iter().map(|input| input.port.node);
            let rules = node.stateful().and_then(|stateful| stateful.rules);
            let before =
                inputs().chain(rules).map(|input| plan.stages[input]).max().unwrap_or(Stage::Morsels);
            let leads_to_parallel_work = || {
                graph.reaches(id, |later| (later.is_keyed() || later.is_a_cut()) && !later.is_in_serial_loop)
            };
            let is_layered = (node.stateful().is_some() || node.is_a_cut())
                && !node.is_in_serial_loop
                && leads_to_parallel_work();
            let stage = match before {
                Stage::Morsels if is_layered => Stage::Layer(1),
                Stage::Layer(layer) if is_layered => Stage::Layer(layer + 1),
                _ if node.is_a_destination() => Stage::Tail,
                _ => before,
            };
            let first = match inputs().filter_map(|input| plan.first_stages[input]).min() {
                Some(_) if node.is_a_destination() => Some(stage),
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

    /// The number that the runtime knows a source, a `watermark` or an async step by.
    pub(crate) fn clock(&self, node: NodeId) -> usize {
        self.sources
            .iter()
            .chain(&self.watermarks)
            .chain(&self.calls)
            .position(|&id| id == node)
            .expect("the node is a clock")
    }

    pub(crate) fn all_stages(&self) -> BTreeSet<Stage> {
        self.stages.iter().copied().collect()
    }

    /// The number that the runtime knows a stage by.
    pub(crate) fn index_of(&self, stage: Stage) -> usize {
        self.all_stages().range(..stage).count()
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
            graph.nodes[edge.node].is_a_destination()
                && sent.is_some_and(|sent| sent <= stage)
                && stage < self.stages[edge.node]
        };
        graph.edges().filter(crosses).collect()
    }

    /// Whether some records of `maker` are made in an earlier stage than that of `taker`.
    pub(crate) fn is_made_before(&self, maker: NodeId, taker: NodeId) -> bool {
        self.first_stages[maker].is_some_and(|stage| stage < self.stages[taker])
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
        self.first_stages[id] == Some(Stage::Layer(1))
            && graph.nodes[id].stateful().is_some_and(combines)
            && self.may_send_partials(&graph.nodes[id])
    }

    pub(crate) fn may_send_partials(&self, node: &Node) -> bool {
        !self.is_clustered || crate::cluster::may_be_exact(node)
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

    /// The last of the `map` and `try_map` steps that follow `step` in a row, if a step with state comes after them.
    pub(crate) fn shaper(graph: &Graph, step: NodeId) -> Option<NodeId> {
        let [only] = graph.consumers(Port { node: step, index: 0 })[..] else { return None };
        let node = &graph.nodes[only.node];
        let is_map = matches!(node.kind, Kind::Map(_) | Kind::TryMap(_)) && node.outputs == 1;
        (is_map && graph.reaches(step, |node| node.stateful().is_some()))
            .then(|| Self::shaper(graph, only.node).unwrap_or(only.node))
    }

    /// The sources whose event time meets that of `source` in some step.
    pub(crate) fn peers(&self, graph: &Graph, source: NodeId) -> BTreeSet<usize> {
        let steps = graph.nodes.iter().filter(|node| node.stateful().is_some());
        let meetings =
            steps.map(|node| graph.with_feeders(&node.time.sources)).filter(|all| all.contains(&source));
        // An async step and its own input never wait for each other's time.
        let feeds = |before, after| graph.with_feeders(&[after].into()).contains(&before);
        meetings
            .flatten()
            .filter(|&peer| !feeds(peer, source) && !feeds(source, peer))
            .map(|peer| self.clock(peer))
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
