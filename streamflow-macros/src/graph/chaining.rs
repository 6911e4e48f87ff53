//! Chain control: the cuts that a user makes between steps, and a step's `name` and `parallelism`.

use super::build::{Builder, Step};
use super::value::{Stream, Value};
use super::{Graph, Kind, NodeId, Port};
use crate::parse::Call;
use crate::{check, suggest};
use proc_macro2::Ident;
use syn::{Expr, ExprLit, Lit, Result};

/// The steps that run in the loop of the step before them, and can be given one of their own.
const CHAINED: &[&str] =
    &["map", "filter", "flat_map", "filter_map", "try_map", "inspect", "project", "partition"];

/// The modifier that keeps a step from sharing its loop.
fn isolation(modifiers: &[Call]) -> Option<&Ident> {
    let isolates = |name: &&Ident| *name == "parallelism" || *name == "disable_chaining";
    modifiers.iter().map(|modifier| &modifier.name).find(isolates)
}

impl Builder<'_> {
    pub(super) fn cut(&mut self, name: &Ident, stream: Stream) -> Stream {
        let spreads = name == "rebalance" || name == "parallelism";
        let id = self.add(name, Kind::Cut { spreads, is_needed: true }, &[&stream], 1);
        Stream { key: stream.key, ttl: stream.ttl, ..self.output(id, 0) }
    }

    fn cut_all(&mut self, name: &Ident, value: Value) -> Value {
        match value {
            Value::Stream(stream) => Value::Stream(self.cut(name, stream)),
            Value::Tuple(parts) => {
                Value::Tuple(parts.into_iter().map(|part| self.cut_all(name, part)).collect())
            }
            other => other,
        }
    }

    /// Makes the cut that goes before a step which is not to share its loop.
    pub(super) fn before_step(&mut self, input: Value, step: &Step<'_>) -> Value {
        match (isolation(step.modifiers), input) {
            (Some(name), input @ Value::Stream(_)) if CHAINED.contains(&step.signature.name) => {
                self.cut_all(name, input)
            }
            (_, input) => input,
        }
    }

    /// Applies the modifiers that any step can have, to the node that `call` has added after `first`.
    pub(super) fn after_step(
        &mut self,
        first: NodeId,
        call: &Call,
        modifiers: &[Call],
        output: Value,
    ) -> Result<Value> {
        let is_own = |name: &Ident| *name == call.name && name.span().start() == call.name.span().start();
        let own = (first..self.graph.nodes.len()).find(|&id| is_own(&self.graph.nodes[id].name));
        for Call { name, arguments, .. } in modifiers.iter().filter(|_| !matches!(output, Value::Unknown)) {
            if !["name", "parallelism", "disable_chaining"].iter().any(|common| name == common) {
                continue;
            }
            let Some(id) = own else {
                let problem = format!("`{name}` cannot follow `{}`, which is only part of a step", call.name);
                return Err(check::error(name.span(), problem, "move it after the aggregate or function"));
            };
            if name == "name" {
                self.graph.nodes[id].alias = Some(self.alias(&arguments[0])?);
                continue;
            }
            self.can_be_isolated(id, name, matches!(output, Value::Stream(_) | Value::Tuple(_)))?;
            if let [threads] = &arguments[..] {
                let text = threads.tokens.to_string();
                self.graph.nodes[id].limit = Some((self.hoist(threads), text));
            }
        }
        Ok(match isolation(modifiers) {
            Some(name) => self.cut_all(name, output),
            None => output,
        })
    }

    fn can_be_isolated(&self, id: NodeId, modifier: &Ident, has_output: bool) -> Result<()> {
        let node = &self.graph.nodes[id];
        let is_after_a_cut = |port: Port| matches!(self.graph.nodes[port.node].kind, Kind::Cut { .. });
        let (problem, help) = match node.kind {
            Kind::Source { .. } | Kind::Stateful(_) => return Ok(()),
            Kind::Call(_) => ("runs on the async runtime", "limit its calls with `.capacity(n)`".to_owned()),
            _ if !has_output => {
                let help = suggest::job_method(&modifier.to_string());
                ("always runs on one thread", help.unwrap_or_else(|| "remove it".to_owned()))
            }
            _ if CHAINED.iter().any(|step| node.name == step) && is_after_a_cut(node.inputs[0].port) => {
                return Ok(());
            }
            _ => (
                "has no loop of its own",
                "move it after a source, a step such as `map`, or a step with state".to_owned(),
            ),
        };
        Err(check::error(
            modifier.span(),
            format!("`{modifier}` has no effect on `{}`, which {problem}", node.name),
            help,
        ))
    }

    pub(super) fn alias(&self, argument: &crate::parse::Argument) -> Result<String> {
        let Ok(Expr::Lit(ExprLit { lit: Lit::Str(text), .. })) = &argument.expression else {
            let help = "write it in quotes, as in `.name(\"totals\")`";
            return Err(check::error(argument.span(), "a step's name is fixed when it is compiled", help));
        };
        let alias = text.value();
        if self.graph.nodes.iter().any(|node| node.alias.as_ref() == Some(&alias)) {
            return Err(check::error(
                text.span(),
                format!("two steps are called {alias:?}"),
                "rename one of them",
            ));
        }
        Ok(alias)
    }
}

impl Graph {
    /// Drops each cut that has an exchange or a sink straight after it anyway.
    pub(super) fn drop_needless_cuts(&mut self) {
        for id in self.ids().filter(|&id| matches!(self.nodes[id].kind, Kind::Cut { .. })).collect::<Vec<_>>()
        {
            let consumers: Vec<_> =
                self.consumers(Port { node: id, index: 0 }).iter().map(|edge| edge.node).collect();
            let is_chained =
                |&next: &NodeId| !self.nodes[next].is_a_destination() && self.nodes[next].outputs > 0;
            let is_followed_by_work = consumers.iter().any(is_chained);
            let Kind::Cut { spreads, is_needed } = &mut self.nodes[id].kind else { continue };
            *is_needed = is_followed_by_work;
            let did_spread = *spreads;
            for next in consumers {
                if let Kind::Cut { spreads, .. } = &mut self.nodes[next].kind {
                    *spreads |= did_spread;
                }
            }
        }
    }
}
