//! A snapshot as the page's script reads it. Durations are in seconds, and times are text.

use crate::metrics::{
    Hold, Phase, Snapshot, SourceMetrics, SplitMetrics, SplitStatus, StageMetrics, StepMetrics,
};
use crate::time::Timestamp;
use serde_json::{Value, json};

pub(super) fn status(now: &Snapshot) -> Value {
    json!({
        "phase": now.phase.name(),
        "hasEnded": now.phase.has_ended(),
        "error": if let Phase::Failed(cause) = &now.phase { Some(cause) } else { None },
        "elapsed": now.elapsed.as_secs_f64(),
        "busy": now.busy.as_secs_f64(),
        "busyFused": now.busy_fused.as_secs_f64(),
        "progress": now.progress(),
        "sources": Value::from_iter(now.sources.iter().map(source)),
        "stages": Value::from_iter(now.stages.iter().map(stage)),
        "steps": Value::from_iter(now.steps.iter().map(|one| step(one, now))),
    })
}

fn source(source: &SourceMetrics) -> Value {
    json!({
        "step": source.step,
        "records": source.records,
        "splits": Value::from_iter(source.splits.iter().map(split)),
    })
}

fn split(split: &SplitMetrics) -> Value {
    json!({
        "name": split.name,
        "records": split.records,
        "watermark": split.watermark.map(time),
        "isFinished": split.status == SplitStatus::Finished,
        "quietSince": if let SplitStatus::Quiet(since) = split.status { Some(time(since)) } else { None },
    })
}

fn stage(stage: &StageMetrics) -> Value {
    json!({
        "description": stage.description,
        "recordsIn": stage.records_in,
        "recordsOut": stage.records_out,
        "busy": stage.busy.as_secs_f64(),
    })
}

fn step(step: &StepMetrics, now: &Snapshot) -> Value {
    let why_waiting = now.why_waiting(step);
    let held_by = match step.held_by {
        Some(Hold::Split { source, split, .. }) if why_waiting.is_some() => Some([source, split]),
        _ => None,
    };
    json!({
        "operation": step.operation,
        "name": step.name,
        "label": step.label,
        "stage": step.stage,
        "inputs": step.inputs,
        "feedback": step.feedback,
        "notes": step.notes,
        "recordsIn": step.records_in,
        "badRecords": step.bad_records,
        "lateRecords": step.late_records,
        "keys": step.keys,
        "timers": step.timers,
        "watermark": step.watermark.map(time),
        "whyWaiting": why_waiting,
        "heldBy": held_by,
    })
}

fn time(time: Timestamp) -> String {
    if time == Timestamp::MAX { "end of input".to_owned() } else { time.to_string() }
}
