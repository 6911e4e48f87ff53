//! The rows that the jobs emit. Each is a JSON array, which [`stamp`] starts with its event time.

use crate::case::Event;
use serde_json::{Value, json};
use streamflow::Collector;
use streamflow::prelude::*;
use streamflow::window::WindowContext;

/// What a row is made from.
pub trait Row {
    fn cells(self) -> Value;
}

impl Row for Value {
    fn cells(self) -> Value {
        self
    }
}

impl Row for Event {
    fn cells(self) -> Value {
        json!([self.key, self.id, self.time, self.value])
    }
}

/// A window's record, such as the result of `reduce`.
impl<K> Row for Windowed<K, Event> {
    fn cells(self) -> Value {
        self.value.cells()
    }
}

/// A window's count and sum, and from them its average.
impl Row for Windowed<String, (u64, i64)> {
    fn cells(self) -> Value {
        let (count, sum) = self.value;
        json!([self.key, self.start.as_millis(), self.end.as_millis(), count, sum, sum / count as i64])
    }
}

/// A process function that reads the event time which the step before it gave to its output.
pub fn stamp(_: &mut (), row: impl Row, ctx: &mut Context<'_, (), Value>) {
    let mut cells = row.cells();
    cells.as_array_mut().unwrap().insert(0, ctx.time().as_millis().into());
    ctx.emit(cells);
}

pub fn ids(events: &[Event]) -> Vec<i64> {
    events.iter().map(|event| event.id).collect()
}

/// For sessions, whose contents Flink merges in no fixed order.
pub fn sorted_ids(events: &[Event]) -> Vec<i64> {
    let mut ids = ids(events);
    ids.sort_unstable();
    ids
}

#[allow(clippy::ptr_arg, reason = "the key is a `String`")]
pub fn contents(key: &String, _: TimeWindow, events: &[Event], out: &mut Collector<'_, Value>) {
    out.emit(json!([key, ids(events)]));
}

pub fn pane(events: &[Event], ctx: &mut WindowContext<'_, String, Value>) {
    emit_pane(&ids(events), ctx);
}

pub fn sorted_pane(events: &[Event], ctx: &mut WindowContext<'_, String, Value>) {
    emit_pane(&sorted_ids(events), ctx);
}

fn emit_pane(ids: &[i64], ctx: &mut WindowContext<'_, String, Value>) {
    let (start, end) = (ctx.window().start().as_millis(), ctx.window().end().as_millis());
    ctx.emit(json!([ctx.key(), start, end, ids, ctx.watermark().as_millis()]));
}
