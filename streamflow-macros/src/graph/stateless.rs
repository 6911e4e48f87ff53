//! The nodes of steps that keep no state, sinks included.

use super::argument::{self, Function};
use super::build::{Builder, Step};
use super::value::{Stream, Value};
use super::{Kind, Sink};
use crate::check;
use syn::Result;

impl Builder<'_> {
    pub(super) fn on_stream(&mut self, stream: Stream, step: &Step<'_>) -> Result<Value> {
        let Step { call, .. } = step;
        let (kind, outputs) = match step.signature.name {
            "map" => (Kind::Map(self.closure(step, 0)?), 1),
            "filter" => (Kind::Filter(self.closure(step, 0)?), 1),
            "flat_map" => match self.flat_map(step, 0)? {
                collecting @ Kind::Collecting(_) => (collecting, step.wanted.clamp(1, 3)),
                iterating => (iterating, 1),
            },
            "filter_map" => (Kind::FilterMap(self.closure(step, 0)?), 1),
            "try_map" => (
                Kind::TryMap(self.closure(step, 0)?),
                1 + usize::from(step.modifier("with_errors").is_some()),
            ),
            "inspect" => (Kind::Inspect(self.closure(step, 0)?), 1),
            "project" => (Kind::Map(projection(step)?), 1),
            "partition" => (Kind::Partition(self.closure(step, 0)?), 2),
            "event_time" => (Kind::EventTime(self.closure(step, 0)?), 1),
            "watermark" => {
                check::is_timed(&stream, call, call.name.span())?;
                check::watermark_comes_first(&stream, call)?;
                let (delay, policy) = (self.value(step, 0), self.value(step, 1));
                let options = self.modifiers(step, &["idle_after", "max_ahead", "advance_when_quiet"]);
                (Kind::Watermark { delay, policy, options }, 1)
            }
            "broadcast" => {
                let (initial, update) = (self.value(step, 0), self.closure(step, 1)?);
                (Kind::Broadcast { initial, update, is_preloaded: step.modifier("preload").is_some() }, 0)
            }
            "collect" => (Kind::Sink(Sink::Collect), 0),
            "for_each" | "try_for_each" => (Kind::Sink(Sink::Call(self.closure(step, 0)?)), 0),
            "print" => (Kind::Sink(Sink::Print), 0),
            "discard" => (Kind::Sink(Sink::Discard), 0),
            "sink" => (Kind::Sink(Sink::Custom(call.arguments[0].tokens.clone())), 0),
            "into_source" => {
                self.graph.is_a_source = true;
                (Kind::Sink(Sink::Collect), 0)
            }
            "rebalance" | "start_new_chain" => return Ok(Value::Stream(self.cut(&call.name, stream))),
            "iterate" => return self.iterate(stream, step),
            "map_async" | "try_map_async" => return self.call(stream, step),
            "union" => return self.union(stream, step),
            "key_by" => {
                let key = Some(self.key(&call.name, &call.arguments[0])?);
                return Ok(Value::Stream(Stream { key, span: call.name.span(), ..stream }));
            }
            _ => return self.keep_state(stream, step),
        };
        check::has_no_ttl(&stream, call)?;
        let id = self.add(&call.name, kind, &[&stream], outputs);
        let node = &mut self.graph.nodes[id];
        match node.kind {
            // A watermark for the old timestamps says nothing of the new ones.
            Kind::EventTime(_) => (node.time.is_timed, node.time.clocks) = (true, node.time.sources.clone()),
            Kind::Watermark { .. } => node.time.clocks = [id].into(),
            Kind::Broadcast { .. } => return Ok(Value::Broadcast(id)),
            Kind::Filter(_) | Kind::Inspect(_) | Kind::Partition(_) => {}
            _ => return Ok(self.outputs_of(id)),
        }
        // The record is unchanged, so it still has its key.
        let keyed = |index| Value::Stream(Stream { key: stream.key.clone(), ..self.output(id, index) });
        Ok(if outputs == 1 { keyed(0) } else { Value::Tuple(vec![keyed(0), keyed(1)]) })
    }

    fn flat_map(&mut self, step: &Step<'_>, index: usize) -> Result<Kind> {
        let function = self.closure(step, index)?;
        let has_collector = argument::written_arity(&step.call.arguments[index]) == Some(2);
        Ok(if has_collector { Kind::Collecting(function) } else { Kind::FlatMap(function) })
    }

    fn union(&mut self, first: Stream, step: &Step<'_>) -> Result<Value> {
        let mut streams = vec![first];
        for index in 0..step.call.arguments.len() {
            let Some(other) = self.other_stream(step, index)? else { return Ok(Value::Unknown) };
            streams.push(other);
        }
        streams.iter().try_for_each(|stream| check::has_no_ttl(stream, step.call))?;
        let id = self.add(&step.call.name, Kind::Union, &streams.iter().collect::<Vec<_>>(), 1);
        Ok(self.outputs_of(id))
    }

    /// `map` or `flat_map` on connected streams, which is one on each and then a union.
    pub(super) fn co_map(&mut self, sides: &[Stream; 2], step: &Step<'_>) -> Result<Value> {
        let mut mapped = Vec::new();
        for (index, side) in sides.iter().enumerate() {
            check::has_no_ttl(side, step.call)?;
            let is_flat = step.call.name == "flat_map";
            let kind =
                if is_flat { self.flat_map(step, index)? } else { Kind::Map(self.closure(step, index)?) };
            let id = self.add(&step.call.name, kind, &[side], 1);
            mapped.push(Stream { span: step.call.arguments[index].span(), ..self.output(id, 0) });
        }
        let id = self.add(&step.call.name, Kind::Union, &[&mapped[0], &mapped[1]], 1);
        Ok(self.outputs_of(id))
    }
}

fn projection(step: &Step<'_>) -> Result<Function> {
    let fields = step.call.arguments.iter().map(|given| {
        let help = "write names or positions, as in `.project(id, price)`, or use `.map(..)`";
        argument::field(given).ok_or_else(|| check::error(given.span(), "`project` takes fields", help))
    });
    Ok(Function::projection(&fields.collect::<Result<Vec<_>>>()?, step.call.name.span()))
}
