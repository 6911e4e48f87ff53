//! The nodes of steps that keep state, and the calls that lead up to them.

use super::argument;
use super::build::{Builder, Step};
use super::value::{Stream, Ttl, Value};
use super::{Hoisted, Kind, NodeId, Operation, Stateful, Windowing, Windows};
use crate::parse::Argument;
use crate::{check, steps};
use syn::{Expr, Result};

impl Builder<'_> {
    /// Any step on a stream that is not stateless.
    pub(super) fn keep_state(&mut self, stream: Stream, step: &Step<'_>) -> Result<Value> {
        let operation = match step.signature.name {
            "state_ttl" => return Ok(Value::Stream(self.with_ttl(stream, step))),
            "window" | "window_all" => {
                check::has_no_ttl(&stream, step.call)?;
                let key = stream.key.clone().filter(|_| step.call.name == "window");
                let windowing = self.windowing(&step.call.arguments[0])?;
                return Ok(Value::Windowed { stream: Stream { key, ..stream }, windowing, with_late: false });
            }
            "at_end" => return check::has_no_ttl(&stream, step.call).map(|()| Value::AtEnd(stream)),
            "connect" => return self.connect(stream, step),
            "join" | "left_join" | "co_group" | "interval_join" => return self.join(stream, step),
            "distinct" => Operation::Distinct,
            "map_with_state" | "process" => self.per_key_function(step)?,
            _ => Operation::Rolling(self.aggregate(step.call)?),
        };
        self.add_stateful(step, operation, &[&stream], None, false)
    }

    /// Any step after one that was only the first half of something.
    pub(super) fn on_unfinished(&mut self, mut value: Value, step: &Step<'_>) -> Result<Value> {
        let name = step.signature.name;
        match (&mut value, name) {
            (Value::Windowed { with_late, .. } | Value::Joining { with_late, .. }, "with_late") => {
                *with_late = true
            }
            (Value::Joining { windowing, .. }, "window") => {
                *windowing = Some(self.windowing(&step.call.arguments[0])?)
            }
            (
                Value::Windowed { windowing, .. } | Value::Joining { windowing: Some(windowing), .. },
                "trigger" | "evictor" | "allowed_lateness" | "early",
            ) => {
                if windowing.modifiers.iter().any(|earlier| earlier.name == name) {
                    return Err(check::error(
                        step.call.name.span(),
                        format!("`{name}` is given twice"),
                        "remove one of them",
                    ));
                }
                windowing.modifiers.push(self.modifier(step.call));
            }
            (Value::Ruled(stream, _), "state_ttl") => *stream = self.with_ttl(stream.clone(), step),
            (Value::Connected(sides), "state_ttl") => sides[0] = self.with_ttl(sides[0].clone(), step),
            _ => return self.finish(value, step),
        }
        Ok(value)
    }

    fn finish(&mut self, value: Value, step: &Step<'_>) -> Result<Value> {
        match value {
            Value::Windowed { stream, windowing, with_late } => {
                let operation = if steps::is_aggregate(step.signature.name) {
                    Operation::WindowAggregate(windowing, self.aggregate(step.call)?)
                } else {
                    let (constructor, arity) = match (step.signature.name, &stream.key) {
                        ("apply", Some(_)) => ("apply", 4),
                        ("apply", None) => ("apply_all", 3),
                        _ => ("process", 2),
                    };
                    let function = self.function(&step.call.arguments[0], arity)?;
                    Operation::WindowFunction { windowing, constructor, function }
                };
                self.add_stateful(step, operation, &[&stream], None, with_late)
            }
            Value::AtEnd(stream) => {
                let aggregate = self.aggregate(step.call)?;
                if stream.key.is_some() {
                    return self.add_stateful(step, Operation::AtEnd(aggregate), &[&stream], None, false);
                }
                self.refuse_ttl(step, &[])?;
                self.queryable(step, false)?;
                let id = self.add(&step.call.name, Kind::Total(aggregate), &[&stream], 1);
                Ok(self.outputs_of(id))
            }
            Value::Joining { how, sides, windowing: Some(windowing), with_late } => {
                let (constructor, arity) = match how.to_string().as_str() {
                    "join" => ("join", 2),
                    "left_join" => ("left_join", 2),
                    _ => ("co_group", 5),
                };
                let function = self.function(&step.call.arguments[0], arity)?;
                let operation = Operation::WindowFunction { windowing, constructor, function };
                self.add_stateful(step, operation, &[&sides[0], &sides[1]], None, with_late)
            }
            Value::Connected(sides) if matches!(step.signature.name, "map" | "flat_map") => {
                self.co_map(&sides, step)
            }
            Value::Connected(sides) => {
                if sides.iter().any(|side| side.key.is_some()) {
                    sides.iter().try_for_each(|side| check::is_keyed(side, step.call, side.span))?;
                }
                let operation = self.per_key_function(step)?;
                self.add_stateful(step, operation, &[&sides[0], &sides[1]], None, false)
            }
            Value::Ruled(stream, rules) => {
                let operation = self.per_key_function(step)?;
                self.add_stateful(step, operation, &[&stream], Some(rules), false)
            }
            _ => unreachable!("the table of steps has none for this shape"),
        }
    }

    fn with_ttl(&mut self, stream: Stream, step: &Step<'_>) -> Stream {
        Stream { ttl: Some(Ttl { duration: self.value(step, 0), step: step.call.name.span() }), ..stream }
    }

    fn windowing(&mut self, given: &Argument) -> Result<Windowing> {
        let (base, is_processing_time) = match &given.expression {
            Ok(Expr::MethodCall(call)) if call.method == "processing_time" => (Some(&*call.receiver), true),
            expression => (expression.as_ref().ok(), false),
        };
        let windows = match base.and_then(argument::called) {
            Some((name, arguments)) if name == "session_by" && arguments.len() == 1 => Windows::SessionBy {
                gap: self.function(&arguments[0], 1)?,
                is_processing_time,
                span: name.span(),
            },
            _ => Windows::Given(self.hoist(given)),
        };
        Ok(Windowing { windows, modifiers: Vec::new() })
    }

    fn connect(&mut self, stream: Stream, step: &Step<'_>) -> Result<Value> {
        let given = &step.call.arguments[0];
        Ok(match self.nested(given) {
            Value::Unknown => Value::Unknown,
            Value::Broadcast(rules) => Value::Ruled(stream, rules),
            other => {
                Value::Connected(Box::new([stream, check::is_a_stream(other, step.call, given.span())?]))
            }
        })
    }

    fn join(&mut self, left: Stream, step: &Step<'_>) -> Result<Value> {
        let Some(right) = self.other_stream(step, 0)? else { return Ok(Value::Unknown) };
        let (call, right_span) = (step.call, step.call.arguments[0].span());
        check::is_keyed(&right, call, right_span)?;
        let operation = match call.arguments.len() {
            1 => {
                self.refuse_ttl(step, &[&left, &right])?;
                let sides = Box::new([left, right]);
                return Ok(Value::Joining {
                    how: call.name.clone(),
                    sides,
                    windowing: None,
                    with_late: false,
                });
            }
            2 => Operation::Join(self.closure(step, 1)?),
            _ => {
                check::is_timed(&left, call, call.name.span())?;
                check::is_timed(&right, call, right_span)?;
                let (lower, upper) = (self.value(step, 1), self.value(step, 2));
                Operation::IntervalJoin { lower, upper, function: self.closure(step, 3)? }
            }
        };
        self.add_stateful(step, operation, &[&left, &right], None, step.modifier("with_late").is_some())
    }

    /// `map_with_state` or `process`, on one input or two.
    fn per_key_function(&mut self, step: &Step<'_>) -> Result<Operation> {
        let count = step.call.arguments.len();
        if count == 1 && matches!(step.call.arguments[0].expression, Ok(Expr::Closure(_))) {
            let help = "write `.process(initial, |state, record, ctx| ..)`, with `()` if there is no state";
            return Err(check::error(
                step.call.name.span(),
                "`process` needs the initial state before its closure",
                help,
            ));
        }
        let initial = self.value(step, 0);
        let functions = (1..count).map(|index| self.closure(step, index)).collect::<Result<_>>()?;
        Ok(match (step.signature.name, count) {
            ("map_with_state", _) => Operation::MapWithState { initial, functions },
            (_, 1) => Operation::ProcessWith(initial),
            _ => {
                let on_timer = step.modifier("on_timer").map(|call| {
                    self.function(&call.arguments[0], 3).map(|function| (call.name.clone(), function))
                });
                Operation::Process { initial, functions, on_timer: on_timer.transpose()? }
            }
        })
    }

    fn refuse_ttl(&mut self, step: &Step<'_>, inputs: &[&Stream]) -> Result<()> {
        inputs.iter().try_for_each(|input| check::has_no_ttl(input, step.call))?;
        let Some(ttl) = step.modifier("state_ttl") else { return Ok(()) };
        let problem = format!(
            "`state_ttl` has no effect on this `{}`, whose state ends with its window",
            step.call.name
        );
        Err(check::error(ttl.name.span(), problem, "remove it"))
    }

    fn queryable(&mut self, step: &Step<'_>, is_possible: bool) -> Result<Option<Hoisted>> {
        match step.modifier("queryable") {
            Some(call) if !is_possible => {
                let problem = format!(
                    "this `{}` has no lasting state for each key, so it cannot be queried",
                    step.call.name
                );
                let help = "follow it with `.key_by(..).reduce(|_, latest| latest)`, and query that";
                Err(check::error(call.name.span(), problem, help))
            }
            call => Ok(call.map(|call| self.hoist(&call.arguments[0]))),
        }
    }

    fn add_stateful(
        &mut self,
        step: &Step<'_>,
        operation: Operation,
        inputs: &[&Stream],
        rules: Option<NodeId>,
        with_late: bool,
    ) -> Result<Value> {
        use Operation::{AtEnd, IntervalJoin, Process, WindowAggregate, WindowFunction};
        let ends_by_itself =
            matches!(operation, AtEnd(_) | WindowAggregate(..) | WindowFunction { .. } | IntervalJoin { .. });
        if ends_by_itself {
            self.refuse_ttl(step, inputs)?;
        }
        let queryable = self.queryable(step, !ends_by_itself && inputs[0].key.is_some())?;
        if let (Some(on_timer), false) = (step.modifier("on_timer"), matches!(operation, Process { .. })) {
            let help = "a `Process` has an `on_timer` method, and a window has a `trigger`";
            return Err(check::error(
                on_timer.name.span(),
                "`on_timer` goes only with `process(initial, ..)`",
                help,
            ));
        }
        let mut ttls: Vec<_> = inputs.iter().filter_map(|input| input.ttl.clone()).collect();
        if let Some(after) = step.modifier("state_ttl") {
            ttls.push(Ttl { duration: self.hoist(&after.arguments[0]), step: after.name.span() });
        }
        if let Some(second) = ttls.iter().find(|ttl| ttl.duration.index != ttls[0].duration.index) {
            let problem = format!("`{}` has one `state_ttl`, for all of its state", step.call.name);
            return Err(check::error(second.step, problem, "remove this one"));
        }
        let late = usize::from(with_late);
        let emitted =
            if operation.has_collector() { step.wanted.saturating_sub(late).clamp(1, 3) } else { 1 };
        let stateful =
            Stateful { operation, ttl: ttls.first().map(|ttl| ttl.duration), rules, with_late, queryable };
        let id = self.add(&step.call.name, Kind::Stateful(Box::new(stateful)), inputs, emitted + late);
        if let Some(rules) =
            rules.map(|rules| self.graph.nodes[rules].time.clone()).filter(|time| time.is_timed)
        {
            let time = &mut self.graph.nodes[id].time;
            *time = time.clone().merged(&rules);
        }
        Ok(self.outputs_of(id))
    }
}
