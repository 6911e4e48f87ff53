//! The one table of steps, which drives the checks, the messages and the suggestions.

use Shape::{AtEnd, Connected, Joining, JoiningInWindows, Keyed, Plain, Ruled, Windowed};

/// What a step is called on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Plain,
    Keyed,
    Windowed,
    /// After `at_end()`.
    AtEnd,
    /// After `join(other)`, `left_join(other)` or `co_group(other)`.
    Joining,
    JoiningInWindows,
    Connected,
    /// Connected to a broadcast.
    Ruled,
    Broadcast,
}

pub(crate) enum Place {
    On(&'static [Shape]),
    /// It modifies one of these steps, and comes straight after it. If there are none, it modifies any.
    After(&'static [&'static str]),
}

pub(crate) struct Signature {
    pub(crate) name: &'static str,
    /// As a message shows them. One that starts with `|` is a closure, and a last `..` repeats.
    pub(crate) parameters: &'static [&'static str],
    pub(crate) place: Place,
}

impl Signature {
    pub(crate) fn accepts(&self, arguments: usize) -> bool {
        match self.parameters {
            [required @ .., ".."] => arguments >= required.len(),
            all => arguments == all.len(),
        }
    }

    pub(crate) fn is_on(&self, shape: Shape) -> bool {
        matches!(self.place, Place::On(shapes) if shapes.contains(&shape))
    }

    pub(crate) fn follows(&self, step: &str) -> bool {
        matches!(self.place, Place::After(steps) if steps.is_empty() || steps.contains(&step))
    }

    /// How many parameters the closure at `index` has.
    pub(crate) fn arity(&self, index: usize) -> usize {
        self.parameters[index].split('|').nth(1).map_or(1, |names| names.split(',').count())
    }

    pub(crate) fn usage(&self) -> String {
        format!("`.{}({})`", self.name, self.parameters.join(", "))
    }
}

pub(crate) fn named(name: &str) -> impl Iterator<Item = &'static Signature> + Clone {
    STEPS.iter().filter(move |signature| signature.name == name)
}

pub(crate) fn is_aggregate(name: &str) -> bool {
    named(name).any(|signature| signature.is_on(AtEnd))
}

const fn on(shapes: &'static [Shape], name: &'static str, parameters: &'static [&'static str]) -> Signature {
    Signature { name, parameters, place: Place::On(shapes) }
}

const fn after(
    steps: &'static [&'static str],
    name: &'static str,
    parameters: &'static [&'static str],
) -> Signature {
    Signature { name, parameters, place: Place::After(steps) }
}

const STREAM: &[Shape] = &[Plain, Keyed];
const GROUPED: &[Shape] = &[Keyed, Windowed, AtEnd];
const WINDOWS: &[Shape] = &[Windowed, JoiningInWindows];
const ASYNC: &[&str] = &["map_async", "try_map_async"];
const VALUE: &[&str] = &["|record| value"];

pub(crate) const SOURCE: Signature = on(&[], "source", &["input"]);

pub(crate) const STEPS: &[Signature] = &[
    on(STREAM, "map", &["|record| result"]),
    on(STREAM, "filter", &["|record| condition"]),
    on(STREAM, "flat_map", &["|record| items"]),
    on(STREAM, "filter_map", &["|record| option"]),
    on(STREAM, "try_map", &["|record| result"]),
    on(STREAM, "inspect", &["|record| .."]),
    on(STREAM, "project", &["field", ".."]),
    on(STREAM, "partition", &["|record| condition"]),
    on(STREAM, "union", &["stream", ".."]),
    on(STREAM, "event_time", &["|record| time"]),
    on(STREAM, "watermark", &["delay", "Late::Fail"]),
    on(STREAM, "key_by", &["|record| key"]),
    on(STREAM, "window_all", &["windows"]),
    on(STREAM, "at_end", &[]),
    on(STREAM, "connect", &["stream"]),
    on(STREAM, "broadcast", &["initial", "|state, record| .."]),
    on(&[Plain, Keyed, Ruled], "process", &["initial", "|state, record, ctx| .."]),
    on(&[Plain, Keyed, Ruled, Connected], "process", &["your_process"]),
    on(STREAM, "iterate", &["|stream| (feedback, output)"]),
    on(STREAM, "map_async", &["|record| future"]),
    on(STREAM, "try_map_async", &["|record| future"]),
    on(STREAM, "rebalance", &[]),
    on(STREAM, "start_new_chain", &[]),
    after(&[], "name", &["\"name\""]),
    after(&[], "parallelism", &["threads"]),
    after(&[], "disable_chaining", &[]),
    after(&["iterate"], "max_turns", &["n"]),
    after(&["iterate"], "max_pending", &["n"]),
    after(ASYNC, "capacity", &["calls"]),
    after(ASYNC, "timeout", &["duration"]),
    after(ASYNC, "retry", &["n"]),
    after(ASYNC, "backoff", &["duration"]),
    after(ASYNC, "unordered", &[]),
    after(ASYNC, "runtime", &["handle"]),
    after(&["map_with_state", "process"], "queryable", &["handle"]),
    after(&["source", "try_map", "map_async", "try_map_async"], "with_errors", &[]),
    after(&["watermark"], "idle_after", &["duration"]),
    after(&["watermark"], "max_ahead", &["duration"]),
    after(&["watermark"], "advance_when_quiet", &[]),
    after(&["broadcast"], "preload", &[]),
    after(&["process"], "on_timer", &["|state, time, ctx| .."]),
    on(&[Keyed], "distinct", &[]),
    on(&[Keyed, Plain], "map_with_state", &["initial", "|state, record| result"]),
    on(&[Keyed, Connected, Ruled], "state_ttl", &["duration"]),
    on(&[Keyed, Joining], "window", &["windows"]),
    on(&[Keyed], "join", &["stream"]),
    on(&[Keyed], "join", &["stream", "|left, right| result"]),
    on(&[Keyed], "left_join", &["stream"]),
    on(&[Keyed], "left_join", &["stream", "|left, right| result"]),
    on(&[Keyed], "co_group", &["stream"]),
    on(&[Keyed], "interval_join", &["stream", "lower", "upper", "|left, right| result"]),
    on(WINDOWS, "trigger", &["trigger"]),
    on(WINDOWS, "evictor", &["evictor"]),
    on(WINDOWS, "allowed_lateness", &["duration"]),
    on(WINDOWS, "early", &["every"]),
    on(WINDOWS, "with_late", &[]),
    after(&["interval_join"], "with_late", &[]),
    on(&[Windowed], "apply", &["|key, window, records, out| .."]),
    on(&[JoiningInWindows], "apply", &["|left, right| result"]),
    on(&[Windowed], "process", &["|records, ctx| .."]),
    on(&[Connected], "map", &["|left| result", "|right| result"]),
    on(&[Connected], "flat_map", &["|left| items", "|right| items"]),
    on(&[Connected], "map_with_state", &["initial", "|state, left| result", "|state, right| result"]),
    on(&[Connected], "process", &["initial", "|state, left, ctx| ..", "|state, right, ctx| .."]),
    on(GROUPED, "reduce", &["|a, b| combined"]),
    on(GROUPED, "fold", &["initial", "|state, record| state"]),
    on(GROUPED, "count", &[]),
    on(GROUPED, "sum", VALUE),
    on(GROUPED, "mean", VALUE),
    on(GROUPED, "min", VALUE),
    on(GROUPED, "max", VALUE),
    on(GROUPED, "min_by", VALUE),
    on(GROUPED, "max_by", VALUE),
    on(GROUPED, "min_by_last", VALUE),
    on(GROUPED, "max_by_last", VALUE),
    on(GROUPED, "top", &["n", "|record| value"]),
    on(GROUPED, "aggregate", &["aggregate"]),
    on(STREAM, "collect", &[]),
    on(STREAM, "for_each", &["|record| .."]),
    on(STREAM, "try_for_each", &["|record| result"]),
    on(STREAM, "print", &[]),
    on(STREAM, "discard", &[]),
    on(STREAM, "sink", &["sink"]),
    on(STREAM, "into_source", &[]),
];
