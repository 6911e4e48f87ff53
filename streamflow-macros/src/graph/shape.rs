//! How a checkpoint knows a step again.
//!
//! A *shape* says in words what a step's state is for. A checkpoint is restored only into a step with the same
//! words, so they are part of its format. *Prints* only tell that steps have changed places, so they are free to change.

use super::{Aggregate, Graph, Kind, Node, NodeId, Operation};
use crate::parse::Call;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

impl Graph {
    /// Gives two hashes to the nodes from `first` on that `call` has added: one of how the step and its keys are
    /// written, and one of that and all the steps before it.
    pub(super) fn take_prints(&mut self, first: NodeId, call: &Call) {
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let arguments = Vec::from_iter(call.arguments.iter().map(|argument| argument.tokens.to_string()));
        for id in first..self.nodes.len() {
            let Node { name, inputs, prints: None, .. } = &self.nodes[id] else { continue };
            let keys = inputs.iter().filter_map(|input| Some(input.key.as_ref()?.function.0.to_string()));
            // The number of a hoisted argument says nothing of it.
            let keys = Vec::from_iter(keys.map(|key| key.split("argument_").next().map(str::to_owned)));
            let own = hasher.hash_one((name, &arguments, keys));
            let before = inputs.iter().map(|input| (self.nodes[input.port.node].prints, input.port.index));
            self.nodes[id].prints = Some([own, hasher.hash_one((own, Vec::from_iter(before)))]);
        }
    }
}

impl Node {
    /// The operator adds its settings, such as the size of a window.
    pub(crate) fn shape(&self) -> String {
        let operation = match &self.kind {
            Kind::Total(aggregate) => return format!("{} of all records", words(aggregate)),
            Kind::Stateful(step) => &step.operation,
            _ => return String::new(),
        };
        match operation {
            Operation::Rolling(aggregate) => format!("rolling {}", words(aggregate)),
            Operation::AtEnd(aggregate) => format!("{} in", words(aggregate)),
            Operation::WindowAggregate(windowing, _)
                if windowing.modifiers.iter().any(|modifier| modifier.name == "evictor") =>
            {
                "records under an evictor in".to_owned()
            }
            Operation::WindowAggregate(_, aggregate) => format!("{} in", words(aggregate)),
            Operation::WindowFunction { constructor, .. } if self.inputs.len() == 2 => {
                format!("{constructor} in")
            }
            Operation::WindowFunction { .. } => "records in".to_owned(),
            _ => self.name.to_string(),
        }
    }
}

fn words(aggregate: &Aggregate) -> String {
    match aggregate {
        Aggregate::BuiltIn { name, .. } if aggregate.keeps_the_record() => format!("{name} of records"),
        Aggregate::BuiltIn { name, .. } => name.to_string(),
        Aggregate::Custom(_) => "aggregate".to_owned(),
        Aggregate::Together(parts, _) => {
            format!("({})", parts.iter().map(words).collect::<Vec<_>>().join(", "))
        }
    }
}
