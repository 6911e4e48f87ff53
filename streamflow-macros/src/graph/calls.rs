//! `map_async` and `try_map_async`: a node that takes the records, and a source that gives the results.

use super::build::{Builder, Step};
use super::value::{Stream, Value};
use super::{Call, Graph, Kind, NodeId, Time};
use crate::check;
use std::collections::BTreeSet;
use syn::Result;

const OPTIONS: &[&str] = &["capacity", "timeout", "retry", "backoff", "unordered", "runtime", "with_errors"];

impl Builder<'_> {
    pub(super) fn call(&mut self, stream: Stream, step: &Step<'_>) -> Result<Value> {
        let name = &step.call.name;
        if !cfg!(feature = "tokio") {
            let help = "in Cargo.toml, add `features = [\"tokio\"]` to the streamflow dependency";
            return Err(check::error(
                name.span(),
                format!("`{name}` needs streamflow's `tokio` feature"),
                help,
            ));
        }
        check::has_no_ttl(&stream, step.call)?;
        if let (Some(backoff), None) = (step.modifier("backoff"), step.modifier("retry")) {
            return Err(check::error(
                backoff.name.span(),
                "`backoff` has no effect without `retry`",
                "add `.retry(n)`",
            ));
        }
        let call = Call { function: self.closure(step, 0)?, options: self.modifiers(step, OPTIONS) };
        let call = self.add(name, Kind::Call(call), &[&stream], 0);
        let id =
            self.add(name, Kind::Results(call), &[], 1 + usize::from(step.modifier("with_errors").is_some()));
        self.graph.nodes[id].time = Time {
            is_timed: stream.time.is_timed,
            clocks: [call].into(),
            sources: [id].into(),
            is_past_state: false,
        };
        Ok(self.outputs_of(id))
    }
}

impl Graph {
    /// `sources`, and those that feed any async steps among them.
    pub(crate) fn with_feeders(&self, sources: &BTreeSet<NodeId>) -> BTreeSet<NodeId> {
        let feeders = |&source: &NodeId| match self.nodes[source].kind {
            Kind::Results(call) => self.with_feeders(&self.nodes[call].time.sources),
            _ => BTreeSet::new(),
        };
        sources.iter().flat_map(feeders).chain(sources.iter().copied()).collect()
    }
}
