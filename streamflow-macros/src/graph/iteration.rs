//! `iterate`: a loop whose body is a pipeline of its own.
//!
//! The graph stays acyclic. The stream that is fed back ends in a `Feedback` node, which names the loop.

use super::build::{Builder, Step};
use super::value::{Stream, Value};
use super::{Graph, Kind, NodeId, Operation, Time};
use crate::{check, parse};
use std::collections::BTreeSet;
use syn::Result;

const USAGE: &str = "write `.iterate(|stream| stream.map(..).partition(|record| goes_round_again))`, or end a \
                     block with `(feedback, output)`";

impl Builder<'_> {
    pub(super) fn iterate(&mut self, stream: Stream, step: &Step<'_>) -> Result<Value> {
        let (call, argument) = (step.call, &step.call.arguments[0]);
        check::has_no_ttl(&stream, call)?;
        let Some((name, block)) = parse::closure(argument.tokens.clone(), self.errors) else {
            return Err(check::error(
                argument.span(),
                "`iterate` takes a closure from one stream to two",
                USAGE,
            ));
        };
        let limits = self.modifiers(step, &["max_turns", "max_pending"]);
        let head = self.add(&call.name, Kind::Iterate { limits }, &[&stream], 1);
        let (value, span) = self
            .scoped(name, self.outputs_of(head), &block)
            .unwrap_or((Value::Tuple(vec![]), argument.span()));
        let (feedback, mut output) = match value {
            Value::Unknown => return Ok(Value::Unknown),
            Value::Tuple(parts) if let Ok([feedback, output]) = <[_; 2]>::try_from(parts.clone()) => {
                (feedback, output)
            }
            _ => return Err(check::error(span, "the body of `iterate` must give two streams", USAGE)),
        };
        if matches!(feedback, Value::Unknown) {
            return Ok(Value::Unknown);
        }
        let feedback = check::is_a_stream(feedback, call, span)?;
        check::has_no_ttl(&feedback, call)?;
        self.check_loop(head, &feedback)?;
        let name = syn::Ident::new("feedback", feedback.span);
        let end = self.add(&name, Kind::Feedback(head), &[&feedback], 0);
        self.graph.close_loop(head, end, &feedback.time);
        output.for_each_stream(&mut |stream| stream.time = self.graph.nodes[stream.port.node].time.clone());
        Ok(output)
    }

    fn check_loop(&self, head: NodeId, feedback: &Stream) -> Result<()> {
        let (graph, inside) = (&self.graph, self.graph.downstream(head));
        if !inside.contains(&feedback.port.node) {
            return Err(match inside.iter().find(|&&id| matches!(graph.nodes[id].kind, Kind::Call(_))) {
                Some(&call) => {
                    let name = &graph.nodes[call].name;
                    let help = "move it before or after the loop, or loop inside its future";
                    check::error(name.span(), format!("the results of `{name}` cannot be fed back"), help)
                }
                None => check::error(
                    feedback.span,
                    "this feedback does not come from the loop's own stream",
                    USAGE,
                ),
            });
        }
        if graph.nodes[head].time.is_timed && !feedback.time.is_timed {
            let help = "give every stream that joins the loop an `.event_time(..)`";
            return Err(check::error(
                feedback.span,
                "the loop has event time, but this feedback has none",
                help,
            ));
        }
        let waits = |&id: &NodeId| match &graph.nodes[id].kind {
            Kind::Stateful(step) => match step.operation {
                Operation::AtEnd(_) | Operation::WindowAggregate(..) | Operation::WindowFunction { .. } => {
                    true
                }
                Operation::Join(_) => graph.nodes[id].name == "left_join",
                _ => false,
            },
            kind => matches!(kind, Kind::Total(_)),
        };
        match graph.cycle(head, feedback.port.node).iter().find(|id| waits(id)) {
            None => Ok(()),
            Some(&id) => {
                let name = &graph.nodes[id].name;
                let problem = format!(
                    "this `{name}` waits for its input to be complete, so its results cannot be fed back into it"
                );
                Err(check::error(
                    name.span(),
                    problem,
                    "use a rolling aggregate or `process` inside the loop",
                ))
            }
        }
    }
}

impl Graph {
    /// The nodes on the way from `head` to `end`.
    fn cycle(&self, head: NodeId, end: NodeId) -> BTreeSet<NodeId> {
        self.downstream(head).into_iter().filter(|&id| self.downstream(id).contains(&end)).collect()
    }

    fn close_loop(&mut self, head: NodeId, end: NodeId, fed_back: &Time) {
        // Whatever joins the loop further on comes round to its start, and so holds time back there too.
        let (inside, fed_back) = (self.downstream(head), Time { is_timed: true, ..fed_back.clone() });
        for &id in &inside {
            let node = &mut self.nodes[id];
            let inputs = node.inputs.iter_mut().filter(|input| inside.contains(&input.port.node));
            for time in inputs.map(|input| &mut input.time).chain([&mut node.time]) {
                *time = time.clone().merged(&fed_back);
            }
        }
        let cycle = self.cycle(head, end);
        let is_serial = cycle.iter().any(|&id| {
            let node = &self.nodes[id];
            node.is_a_destination()
                || id != head && node.inputs.iter().any(|input| !cycle.contains(&input.port.node))
        });
        for &id in &cycle {
            self.nodes[id].loops.push(head);
            self.nodes[id].is_in_serial_loop |= is_serial;
        }
    }

    /// The `Feedback` of a loop, unless a mistake came before it.
    pub(crate) fn end_of_loop(&self, head: NodeId) -> Option<NodeId> {
        self.ids().find(|&id| matches!(self.nodes[id].kind, Kind::Feedback(of) if of == head))
    }

    /// Sorts nodes so that those of a loop stay together, after all that feeds it and before all that it feeds.
    pub(crate) fn flow_order(&self, id: NodeId) -> Vec<(NodeId, bool)> {
        let heads = self.ids().filter(|&head| matches!(self.nodes[head].kind, Kind::Iterate { .. }));
        let around = heads.filter(|&head| self.downstream(head).contains(&id));
        let place = |head| {
            Some((self.end_of_loop(head).filter(|&end| end > id)?, !self.nodes[id].loops.contains(&head)))
        };
        around.filter_map(place).chain([(id, false)]).collect()
    }
}
