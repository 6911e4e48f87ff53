//! A pipeline as nodes and edges.
//!
//! A node's inputs are always earlier nodes, so the order of the nodes is an order of the data flow.

mod aggregate;
mod argument;
mod build;
mod calls;
mod chaining;
mod iteration;
mod shape;
#[cfg(feature = "sql")]
mod sql;
mod stateful;
mod stateless;
pub(crate) mod value;

pub(crate) use aggregate::{Aggregate, Operand};
pub(crate) use argument::{Function, Hoisted, Key};
pub(crate) use build::build;

use proc_macro2::{Ident, Span, TokenStream};
use std::collections::BTreeSet;

pub(crate) type NodeId = usize;

#[derive(Default)]
pub(crate) struct Graph {
    pub(crate) nodes: Vec<Node>,
    /// The arguments that are evaluated once, before the job runs.
    pub(crate) hoisted: Vec<TokenStream>,
    pub(crate) outcome: Outcome,
    /// Whether it ends in `into_source`.
    pub(crate) is_a_source: bool,
}

/// The shape of what `run` returns.
pub(crate) enum Outcome {
    Collected(NodeId),
    Tuple(Vec<Outcome>),
}

impl Default for Outcome {
    fn default() -> Self {
        Self::Tuple(Vec::new())
    }
}

/// One of a node's outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Port {
    pub(crate) node: NodeId,
    pub(crate) index: usize,
}

/// One of a node's inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Edge {
    pub(crate) node: NodeId,
    pub(crate) input: usize,
}

pub(crate) struct Node {
    /// The step as the user wrote it.
    pub(crate) name: Ident,
    pub(crate) kind: Kind,
    pub(crate) inputs: Vec<Input>,
    pub(crate) outputs: usize,
    /// That of its outputs.
    pub(crate) time: Time,
    /// What `.name(..)` calls it.
    pub(crate) alias: Option<String>,
    /// Its `parallelism`, and that as it is written.
    pub(crate) limit: Option<(Hoisted, String)>,
    /// Each `iterate` whose records come round to it again, the innermost first.
    pub(crate) loops: Vec<NodeId>,
    /// Whether one of those has state or another way in, and so has to run in the tail.
    pub(crate) is_in_serial_loop: bool,
    /// See [`Graph::take_prints`].
    pub(crate) prints: Option<[u64; 2]>,
}

pub(crate) struct Input {
    pub(crate) port: Port,
    pub(crate) key: Option<Key>,
    pub(crate) time: Time,
    /// Where the user names this input.
    pub(crate) span: Span,
}

#[derive(Clone, Default)]
pub(crate) struct Time {
    /// Whether records have a timestamp.
    pub(crate) is_timed: bool,
    /// The sources and `watermark` steps whose lowest is this stream's watermark.
    pub(crate) clocks: BTreeSet<NodeId>,
    pub(crate) sources: BTreeSet<NodeId>,
    /// Whether it may have left the first stage, where watermarks are taken.
    pub(crate) is_past_state: bool,
}

pub(crate) enum Kind {
    /// `parses` is the `T` of a `.json::<T>()` whose records may borrow.
    Source {
        input: TokenStream,
        parses: Option<TokenStream>,
    },
    Map(Function),
    Filter(Function),
    FlatMap(Function),
    /// `flat_map(|record, out| ..)`.
    Collecting(Function),
    FilterMap(Function),
    TryMap(Function),
    Inspect(Function),
    Partition(Function),
    Union,
    EventTime(Function),
    Watermark {
        delay: Hoisted,
        policy: Hoisted,
        options: Vec<Modifier>,
    },
    Broadcast {
        initial: Hoisted,
        update: Function,
        is_preloaded: bool,
    },
    /// Where the user has asked for a new stage.
    Cut {
        spreads: bool,
        is_needed: bool,
    },
    Iterate {
        limits: Vec<Modifier>,
    },
    /// The end of that `Iterate`.
    Feedback(NodeId),
    Call(Call),
    /// The source of that `Call`'s results, which is always the next node.
    Results(NodeId),
    Stateful(Box<Stateful>),
    /// `at_end` without a key.
    Total(Aggregate),
    Sink(Sink),
}

/// An async step.
pub(crate) struct Call {
    pub(crate) function: Function,
    pub(crate) options: Vec<Modifier>,
}

pub(crate) enum Sink {
    Collect,
    /// `for_each` or `try_for_each`.
    Call(Function),
    Print,
    Discard,
    Custom(TokenStream),
}

/// A call that becomes the method of the same name.
#[derive(Clone)]
pub(crate) struct Modifier {
    pub(crate) name: Ident,
    pub(crate) argument: Option<Hoisted>,
}

/// A step that is an `Operator`. Its outputs are the main one, any side outputs, and the late records.
pub(crate) struct Stateful {
    pub(crate) operation: Operation,
    pub(crate) ttl: Option<Hoisted>,
    /// The broadcast that it reads.
    pub(crate) rules: Option<NodeId>,
    pub(crate) with_late: bool,
    pub(crate) queryable: Option<Hoisted>,
}

pub(crate) enum Operation {
    Rolling(Aggregate),
    AtEnd(Aggregate),
    WindowAggregate(Windowing, Aggregate),
    /// `constructor` is in `window::build`.
    WindowFunction {
        windowing: Windowing,
        constructor: &'static str,
        function: Function,
    },
    Distinct,
    /// With a function for each input.
    MapWithState {
        initial: Hoisted,
        functions: Vec<Function>,
    },
    Process {
        initial: Hoisted,
        functions: Vec<Function>,
        on_timer: Option<(Ident, Function)>,
    },
    ProcessWith(Hoisted),
    IntervalJoin {
        lower: Hoisted,
        upper: Hoisted,
        function: Function,
    },
    /// `join` or `left_join`, without windows.
    Join(Function),
    /// A process function of a query. `constructor` is in `sql::build`.
    #[cfg(feature = "sql")]
    Relational {
        constructor: &'static str,
        arguments: TokenStream,
    },
}

#[derive(Clone)]
pub(crate) struct Windowing {
    pub(crate) windows: Windows,
    pub(crate) modifiers: Vec<Modifier>,
}

#[derive(Clone)]
pub(crate) enum Windows {
    Given(Hoisted),
    /// `session_by(f)`, whose closure has to be checked against the stream.
    SessionBy {
        gap: Function,
        is_processing_time: bool,
        span: Span,
    },
}

impl Operation {
    /// Whether its function has a collector, and so may have side outputs.
    pub(crate) fn has_collector(&self) -> bool {
        match self {
            Self::WindowFunction { constructor, .. } => !matches!(*constructor, "join" | "left_join"),
            #[cfg(feature = "sql")]
            Self::Relational { .. } => true,
            operation => matches!(operation, Self::Process { .. } | Self::ProcessWith(_)),
        }
    }
}

impl Time {
    pub(crate) fn merged(mut self, other: &Self) -> Self {
        self.is_timed &= other.is_timed;
        self.clocks.extend(&other.clocks);
        self.sources.extend(&other.sources);
        self.is_past_state |= other.is_past_state;
        self
    }
}

impl Node {
    pub(crate) fn stateful(&self) -> Option<&Stateful> {
        match &self.kind {
            Kind::Stateful(stateful) => Some(stateful),
            _ => None,
        }
    }

    pub(crate) fn keeps_state(&self) -> bool {
        matches!(self.kind, Kind::Stateful(_) | Kind::Total(_) | Kind::Call(_))
    }

    /// Whether records have to be sent to it, as opposed to it running where they are.
    pub(crate) fn is_a_destination(&self) -> bool {
        let is_a_sink = matches!(&self.kind, Kind::Sink(sink) if !matches!(sink, Sink::Discard));
        is_a_sink || self.keeps_state() || self.is_a_cut() || self.is_in_serial_loop
    }

    pub(crate) fn is_a_cut(&self) -> bool {
        matches!(self.kind, Kind::Cut { is_needed: true, .. })
    }

    /// Whether it acts on every watermark, and not only on the last.
    pub(crate) fn watches_time(&self) -> bool {
        matches!(self.kind, Kind::Stateful(_) | Kind::Call(_))
    }

    /// How errors name it.
    pub(crate) fn label(&self) -> String {
        match &self.alias {
            Some(alias) => format!("{alias:?} ({})", label(&self.name)),
            None => label(&self.name),
        }
    }

    /// Whether it emits the very records that it takes.
    pub(crate) fn passes_records_on(&self) -> bool {
        use Kind::{Cut, EventTime, Filter, Inspect, Iterate, Partition, Union, Watermark};
        matches!(self.kind, Filter(_) | Inspect(_) | Partition(_) | Union | EventTime(_) | Watermark { .. })
            || matches!(self.kind, Cut { .. } | Iterate { .. })
    }

    pub(crate) fn is_at_end(&self) -> bool {
        self.stateful().is_some_and(|step| matches!(step.operation, Operation::AtEnd(_)))
    }

    pub(crate) fn is_keyed(&self) -> bool {
        self.stateful().is_some() && self.inputs[0].key.is_some()
    }
}

impl Graph {
    pub(crate) fn ids(&self) -> std::ops::Range<NodeId> {
        0..self.nodes.len()
    }

    pub(crate) fn input(&self, edge: Edge) -> &Input {
        &self.nodes[edge.node].inputs[edge.input]
    }

    pub(crate) fn edges(&self) -> impl Iterator<Item = Edge> {
        self.ids().flat_map(|node| (0..self.nodes[node].inputs.len()).map(move |input| Edge { node, input }))
    }

    /// Where a port's records go, in order.
    pub(crate) fn consumers(&self, port: Port) -> Vec<Edge> {
        self.edges().filter(|&edge| self.input(edge).port == port).collect()
    }

    /// The steps that read a broadcast.
    pub(crate) fn readers(&self, broadcast: NodeId) -> Vec<NodeId> {
        let reads =
            |id: &NodeId| self.nodes[*id].stateful().is_some_and(|step| step.rules == Some(broadcast));
        self.ids().filter(reads).collect()
    }

    /// `start`, and every node that its records can reach.
    pub(crate) fn downstream(&self, start: NodeId) -> BTreeSet<NodeId> {
        let mut reached = BTreeSet::from([start]);
        for id in start..self.nodes.len() {
            if self.nodes[id].inputs.iter().any(|input| reached.contains(&input.port.node)) {
                reached.insert(id);
            }
        }
        reached
    }

    pub(crate) fn reaches(&self, start: NodeId, wanted: impl Fn(&Node) -> bool) -> bool {
        self.downstream(start).into_iter().any(|id| wanted(&self.nodes[id]))
    }
}

/// How errors name a step: `` `map` at src/main.rs:12 ``.
pub(crate) fn label(name: &Ident) -> String {
    format!("`{name}` at {}:{}", name.span().file(), name.span().start().line)
}
