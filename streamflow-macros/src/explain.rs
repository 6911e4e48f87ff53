//! The plan as the text that `explain()` returns.

use crate::graph::{Graph, Kind, NodeId};
use crate::plan::{Plan, Stage};
use std::collections::BTreeSet;
use std::fmt::Write;

pub(crate) fn text(graph: &Graph, plan: &Plan) -> String {
    let mut text = String::new();
    for (number, stage) in (1..).zip(plan.stages.iter().copied().collect::<BTreeSet<_>>()) {
        let how = match stage {
            Stage::Morsels => "in parallel by batch",
            Stage::Layer(_) => "in parallel by key, after an exchange",
            Stage::Tail => "in order, on the calling thread",
        };
        let _ = writeln!(text, "stage {number}: one loop, {how}");
        for id in graph.ids().filter(|&id| plan.stages[id] == stage) {
            let _ = writeln!(text, "  {}", line(graph, plan, id));
        }
    }
    text + "On one thread, all stages are one loop.\n"
}

fn line(graph: &Graph, plan: &Plan, id: NodeId) -> String {
    let node = &graph.nodes[id];
    let mut line = format!("#{} {} (line {})", id + 1, node.name, node.name.span().start().line);
    let rules = node.stateful().and_then(|stateful| stateful.rules);
    let inputs: Vec<_> = node.inputs.iter().map(|input| input.port.node).chain(rules).collect();
    if inputs.len() > 1 || inputs.first().is_some_and(|input| input + 1 != id) {
        let numbers: Vec<_> = inputs.iter().map(|input| format!("#{}", input + 1)).collect();
        let _ = write!(line, ", from {}", numbers.join(" and "));
    }
    if plan.is_combiner(graph, id) || matches!(node.kind, Kind::Total(_)) {
        line.push_str(", combined in the first stage where that is exact");
    }
    if plan.is_serial(id) {
        line.push_str(", always on one thread");
    }
    line
}
