//! Walks the statements of a pipeline, giving names their values and each step its node.

use super::argument::{self, Function, Hoisted};
use super::value::{Stream, Value};
use super::{Graph, Kind, Modifier, Node, NodeId, Outcome, Port, Sink, Time};
use crate::parse::{self, Argument, Block, Body, Call, Chain, Head, Pattern};
use crate::steps::{self, Signature};
use crate::{check, suggest};
use proc_macro2::{Ident, Span};
use syn::{Error, Result};

pub(super) struct Builder<'a> {
    pub(super) graph: Graph,
    pub(super) is_move: bool,
    names: Vec<Binding>,
    /// Every name of the outermost block, including those still to come.
    declared: Vec<Ident>,
    /// The values that nothing uses, each of which should have reached a sink.
    loose_ends: Vec<(Value, Span)>,
    pub(super) errors: &'a mut Vec<Error>,
    #[cfg(feature = "sql")]
    pub(super) queries: super::sql::Queries,
}

struct Binding {
    name: Ident,
    value: Value,
    is_used: bool,
}

/// A call, with the calls after it that only modify it.
pub(super) struct Step<'a> {
    pub(super) call: &'a Call,
    pub(super) signature: &'static Signature,
    pub(super) modifiers: &'a [Call],
    /// How many streams the `let` around it names, or 1.
    pub(super) wanted: usize,
}

impl Step<'_> {
    pub(super) fn modifier(&self, name: &str) -> Option<&Call> {
        self.modifiers.iter().find(|modifier| modifier.name == name)
    }
}

/// With errors, the graph has only the steps that came before each mistake.
pub(crate) fn build(body: &Body, errors: &mut Vec<Error>) -> Graph {
    let declared = body
        .block
        .statements
        .iter()
        .flat_map(|statement| &statement.pattern)
        .flat_map(Pattern::names)
        .collect();
    let (graph, names, loose_ends) = Default::default();
    let mut builder = Builder {
        graph,
        is_move: body.is_move,
        names,
        declared,
        loose_ends,
        errors,
        #[cfg(feature = "sql")]
        queries: super::sql::Queries::new(&body.krate),
    };
    if let Some((value, span)) = builder.block(&body.block, 0, 1) {
        builder.graph.outcome = builder.outcome(&value);
        builder.loose_ends.push((value, span));
    }
    // A mistake can leave a stream unused, which is then not a second mistake.
    if builder.errors.is_empty() {
        let ends = builder.loose_ends.iter();
        builder.errors.extend(ends.filter_map(|(value, span)| check::has_ended(value, *span).err()));
    }
    builder.graph.drop_needless_cuts();
    if builder.errors.is_empty() {
        builder.check_results();
    }
    builder.graph
}

impl Builder<'_> {
    /// The value of a block's last expression. All names but the first `outer` end with it.
    fn block(&mut self, block: &Block, outer: usize, wanted: usize) -> Option<(Value, Span)> {
        for statement in &block.statements {
            let wanted =
                if let Some(Pattern::Tuple(parts, _)) = &statement.pattern { parts.len() } else { 1 };
            let value = self.chain(&statement.value, wanted);
            match &statement.pattern {
                Some(pattern) => self.bind(pattern, value),
                None => self.loose_ends.push((value, statement.value.span())),
            }
        }
        let result = block.result.as_ref().map(|result| (self.chain(result, wanted), result.span()));
        let unused = self.names.drain(outer..).filter(|binding| !binding.is_used);
        self.loose_ends.extend(unused.map(|binding| (binding.value, binding.name.span())));
        result
    }

    /// The body of a closure from the stream `name` to two streams.
    pub(super) fn scoped(&mut self, name: Ident, value: Value, body: &Block) -> Option<(Value, Span)> {
        let outer = self.names.len();
        self.bind(&Pattern::Name(name), value);
        self.block(body, outer, 2)
    }

    pub(super) fn report(&mut self, result: Result<Value>) -> Value {
        result.unwrap_or_else(|error| {
            self.errors.push(error);
            Value::Unknown
        })
    }

    fn bind(&mut self, pattern: &Pattern, value: Value) {
        match (pattern, value) {
            (Pattern::Name(name), Value::Stream(stream)) if name == "_" => {
                self.add(&Ident::new("discard", name.span()), Kind::Sink(Sink::Discard), &[&stream], 0);
            }
            (Pattern::Name(name), value) => {
                self.names.push(Binding { name: name.clone(), value, is_used: false })
            }
            (Pattern::Tuple(parts, _), Value::Tuple(values)) if parts.len() == values.len() => {
                parts.iter().zip(values).for_each(|(part, value)| self.bind(part, value));
            }
            (Pattern::Tuple(parts, span), value) => {
                let given = if let Value::Tuple(values) = &value { values.len() } else { 1 };
                let problem =
                    format!("this pattern names {} streams, but the chain gives {given}", parts.len());
                let help = "`partition`, `with_errors` and `with_late` each give one more, and a closure with an \
                            `out` or `ctx` up to two more";
                if !matches!(value, Value::Unknown) {
                    self.errors.push(check::error(*span, problem, help));
                }
                parts.iter().for_each(|part| self.bind(part, Value::Unknown));
            }
        }
    }

    pub(super) fn chain(&mut self, chain: &Chain, wanted: usize) -> Value {
        let (mut calls, first) = (&chain.calls[..], self.graph.nodes.len());
        let head = match &chain.head {
            #[cfg(feature = "sql")]
            Head::Call(call) if call.name == "sql" => self.sql(call),
            Head::Call(call) => self.source(call, &mut calls),
            Head::Name(name) => self.named(name),
            Head::Tuple(parts, _) => Ok(Value::Tuple(parts.iter().map(|part| self.chain(part, 1)).collect())),
            Head::Unreadable => Ok(Value::Unknown),
        };
        if let Head::Call(call) = &chain.head {
            self.graph.take_prints(first, call);
        }
        let mut value = self.report(head);
        while let [call, rest @ ..] = calls
            && !matches!(value, Value::Unknown)
        {
            calls = rest;
            #[cfg(feature = "sql")]
            if self.takes_table_step(&mut value, chain, call, &mut calls) {
                continue;
            }
            let next = check::step_fits(call, &value, self.key_lost_in(&value)).and_then(|signature| {
                let modifiers = take_modifiers(call, &mut calls)?;
                let step =
                    &Step { call, signature, modifiers, wanted: if calls.is_empty() { wanted } else { 1 } };
                let (input, first) = (self.before_step(value, step), self.graph.nodes.len());
                let output = self.step(input, step)?;
                self.after_step(first, call, modifiers, output)
            });
            self.graph.take_prints(first, call);
            value = self.report(next);
        }
        if chain.is_cut_short { Value::Unknown } else { value }
    }

    /// The last step that took a keyed stream, if `value` is a plain one.
    fn key_lost_in(&self, value: &Value) -> Option<&Ident> {
        let Value::Stream(Stream { key: None, port, .. }) = value else { return None };
        let nodes = &self.graph.nodes;
        let mut upstream = std::iter::successors(Some(&nodes[port.node]), |node| {
            Some(&nodes[node.inputs.first()?.port.node])
        });
        upstream
            .find(|node| node.inputs.first().is_some_and(|input| input.key.is_some()))
            .map(|node| &node.name)
    }

    /// The streams and tables that have a name here.
    #[cfg(feature = "sql")]
    pub(super) fn names(&self) -> impl Iterator<Item = &Ident> {
        self.names.iter().map(|binding| &binding.name)
    }

    pub(super) fn named(&mut self, name: &Ident) -> Result<Value> {
        let Some(binding) = self.names.iter_mut().rev().find(|binding| binding.name == *name) else {
            if self.declared.contains(name) {
                let help = format!(
                    "move its `let` up; a cycle is written `.iterate(|stream| (feedback, output))`, and a value is \
                     read with `source({name})`"
                );
                return Err(check::error(
                    name.span(),
                    format!("the stream `{name}` is used before it is made"),
                    help,
                ));
            }
            let help =
                format!("name one with `let {name} = ..;` above, or to read a value, write `source({name})`");
            return Err(check::error(
                name.span(),
                format!("this pipeline has no stream called `{name}`"),
                help,
            ));
        };
        binding.is_used = true;
        Ok(match binding.value.clone() {
            Value::Stream(stream) => Value::Stream(Stream { span: name.span(), ..stream }),
            value => value,
        })
    }

    fn source(&mut self, call: &Call, rest: &mut &[Call]) -> Result<Value> {
        if call.name == "sql" {
            return Err(check::error(call.name.span(), "SQL is not compiled in", suggest::SQL_FEATURE));
        } else if call.name != "source" {
            let help = format!("write `source({}(..))`", call.name);
            return Err(check::error(
                call.name.span(),
                "a chain starts with `source(..)` or the name of a stream",
                help,
            ));
        }
        check::arguments_fit(call, [&steps::SOURCE].into_iter())?;
        let modifiers = take_modifiers(call, rest)?;
        let outputs = 1 + usize::from(modifiers.iter().any(|modifier| modifier.name == "with_errors"));
        let Argument { tokens, expression } = &call.arguments[0];
        let parses = expression.as_ref().ok().and_then(argument::parsed_type);
        let id = self.add(&call.name, Kind::Source { input: tokens.clone(), parses }, &[], outputs);
        self.graph.nodes[id].time = Time { clocks: [id].into(), sources: [id].into(), ..Time::default() };
        self.after_step(id, call, modifiers, self.outputs_of(id))
    }

    fn step(&mut self, value: Value, step: &Step<'_>) -> Result<Value> {
        match value {
            Value::Stream(stream) => self.on_stream(stream, step),
            value => self.on_unfinished(value, step),
        }
    }

    /// The value of an argument that is a chain of its own.
    pub(super) fn nested(&mut self, argument: &Argument) -> Value {
        let chain = parse::chain(&parse::flatten(argument.tokens.clone()), self.errors);
        let value = self.chain(&chain, 1);
        #[cfg(feature = "sql")]
        let value = self.as_stream(value, argument.span());
        value
    }

    /// The stream that is the step's `index`th argument, or `None` after a mistake in it.
    pub(super) fn other_stream(&mut self, step: &Step<'_>, index: usize) -> Result<Option<Stream>> {
        let argument = &step.call.arguments[index];
        match self.nested(argument) {
            Value::Unknown => Ok(None),
            value => check::is_a_stream(value, step.call, argument.span()).map(Some),
        }
    }

    pub(super) fn closure(&mut self, step: &Step<'_>, index: usize) -> Result<Function> {
        self.function(&step.call.arguments[index], step.signature.arity(index))
    }

    pub(super) fn value(&mut self, step: &Step<'_>, index: usize) -> Hoisted {
        self.hoist(&step.call.arguments[index])
    }

    pub(super) fn modifier(&mut self, call: &Call) -> Modifier {
        Modifier { name: call.name.clone(), argument: call.arguments.first().map(|only| self.hoist(only)) }
    }

    /// Those of the step's modifiers that are among `names`.
    pub(super) fn modifiers(&mut self, step: &Step<'_>, names: &[&str]) -> Vec<Modifier> {
        let wanted = step.modifiers.iter().filter(|call| names.iter().any(|name| call.name == name));
        wanted.map(|call| self.modifier(call)).collect()
    }

    pub(super) fn add(&mut self, name: &Ident, kind: Kind, inputs: &[&Stream], outputs: usize) -> NodeId {
        let time = inputs.iter().map(|input| input.time.clone()).reduce(|all, time| all.merged(&time));
        let inputs = inputs.iter().map(|input| input.as_input()).collect();
        let mut node = Node {
            name: name.clone(),
            kind,
            inputs,
            outputs,
            time: time.unwrap_or_default(),
            alias: None,
            limit: None,
            loops: Vec::new(),
            is_in_serial_loop: false,
            prints: None,
        };
        node.time.is_past_state |=
            node.keeps_state() || matches!(node.kind, Kind::Cut { .. } | Kind::Iterate { .. });
        self.graph.nodes.push(node);
        self.graph.nodes.len() - 1
    }

    pub(super) fn output(&self, node: NodeId, index: usize) -> Stream {
        let Node { name, time, .. } = &self.graph.nodes[node];
        Stream { port: Port { node, index }, key: None, ttl: None, time: time.clone(), span: name.span() }
    }

    pub(super) fn outputs_of(&self, node: NodeId) -> Value {
        match self.graph.nodes[node].outputs {
            0 => Value::Ended(node),
            1 => Value::Stream(self.output(node, 0)),
            several => {
                Value::Tuple((0..several).map(|index| Value::Stream(self.output(node, index))).collect())
            }
        }
    }

    fn outcome(&self, value: &Value) -> Outcome {
        match value {
            Value::Ended(id) if matches!(self.graph.nodes[*id].kind, Kind::Sink(Sink::Collect)) => {
                Outcome::Collected(*id)
            }
            Value::Tuple(parts) => Outcome::Tuple(parts.iter().map(|part| self.outcome(part)).collect()),
            _ => Outcome::default(),
        }
    }

    fn check_results(&mut self) {
        fn returns(outcome: &Outcome, id: NodeId) -> bool {
            match outcome {
                Outcome::Collected(collected) => *collected == id,
                Outcome::Tuple(parts) => parts.iter().any(|part| returns(part, id)),
            }
        }
        if self.graph.nodes.is_empty() {
            let help = "start with `source(..)`, and end with a sink such as `.collect()`";
            self.errors.push(check::error(Span::call_site(), "this pipeline is empty", help));
        }
        for (id, node) in self.graph.nodes.iter().enumerate() {
            if node.name == "into_source"
                && !matches!(self.graph.outcome, Outcome::Collected(last) if last == id)
            {
                let help = "make it the pipeline's last expression, without a `;` and outside any tuple";
                self.errors.push(check::error(
                    node.name.span(),
                    "`into_source` must end the whole pipeline",
                    help,
                ));
            } else if matches!(node.kind, Kind::Sink(Sink::Collect)) && !returns(&self.graph.outcome, id) {
                let help = "make it the pipeline's last expression, without a `;`, or part of a tuple there";
                self.errors.push(check::error(
                    node.name.span(),
                    "what this collects is never returned",
                    help,
                ));
            }
        }
    }
}

/// Takes the calls that modify `call` off the front of `rest`.
pub(super) fn take_modifiers<'a>(call: &Call, rest: &mut &'a [Call]) -> Result<&'a [Call]> {
    let owner = call.name.to_string();
    // It reads as well after the step whose state it limits as before it.
    let takes_ttl = steps::is_aggregate(&owner)
        || ["distinct", "map_with_state", "process", "join", "left_join"].contains(&owner.as_str());
    let modifies = |next: &&Call| {
        steps::named(&next.name.to_string()).any(|form| form.follows(&owner))
            || takes_ttl && next.name == "state_ttl"
            || steps::is_aggregate(&owner) && next.name == "queryable"
    };
    let modifiers;
    (modifiers, *rest) = rest.split_at(rest.iter().take_while(modifies).count());
    for (index, modifier) in modifiers.iter().enumerate() {
        check::arguments_fit(modifier, steps::named(&modifier.name.to_string()).take(1))?;
        if modifiers[..index].iter().any(|earlier| earlier.name == modifier.name) {
            let problem = format!("`{}` is given twice", modifier.name);
            return Err(check::error(modifier.name.span(), problem, "remove one of them"));
        }
    }
    Ok(modifiers)
}
