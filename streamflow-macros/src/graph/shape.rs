//! What a step's state is for, in words. A checkpoint is restored only into a step with the same words, so they
//! are part of its format.

use super::{Aggregate, Kind, Node, Operation};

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
