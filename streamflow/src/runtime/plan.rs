//! What the macro knows of a job's shape, as constants.
//!
//! Event time is told by *clocks*. Each source is one, which jumps from the beginning of time to
//! its end. Each `watermark` is another, and so is each async step, which passes on the watermark
//! before it with a delay. They are numbered in that order.

pub struct Plan {
    pub sources: &'static [SourcePlan],
    pub watermarks: &'static [WatermarkPlan],
    /// Each after its inputs.
    pub steps: &'static [StepPlan],
    pub stages: &'static [StageKind],
    /// What each of the job's counters counts.
    pub counters: &'static [Counter],
    /// The steps whose state is in the job's list of that, and those that are a user's `sink`.
    pub kept: &'static [usize],
    pub sinks: &'static [usize],
    /// Whether it has a `for_each` or the like, whose output cannot be held back.
    pub has_effects: bool,
    /// Whether any sink may buffer.
    pub needs_flushing: bool,
}

pub struct SourcePlan {
    pub step: &'static str,
    /// Its index among the steps.
    pub node: usize,
    /// The sources whose event time meets this one's in some step.
    pub peers: &'static [usize],
    /// Whether the others wait for its first records.
    pub is_preloaded: bool,
    /// Whether its records change every partition, so that its rounds cannot be staged.
    pub is_serial: bool,
    /// Whether its records reach a cut that the user made, so that its rounds should be.
    pub is_cut: bool,
    pub relay: Option<RelayPlan>,
}

/// A source whose records are the results of an async step.
pub struct RelayPlan {
    /// The sources of that step's input.
    pub sources: &'static [usize],
    /// The clocks of that step's input, and the one that it passes them on as.
    pub clocks: &'static [usize],
    pub clock: usize,
}

pub struct WatermarkPlan {
    pub step: &'static str,
    pub sources: &'static [usize],
}

pub struct StepPlan {
    pub operation: &'static str,
    pub name: Option<&'static str>,
    pub label: &'static str,
    pub line: u32,
    /// Hashes of how it is written: by itself, and with all the steps before it.
    pub prints: [u64; 2],
    pub stage: usize,
    pub inputs: &'static [usize],
    /// The step whose records come back to this one, if it is an `iterate`.
    pub feedback: Option<usize>,
    /// What else `explain` says of it.
    pub notes: &'static [&'static str],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StageKind {
    Morsels,
    Keyed,
    /// A layer of steps that have no key.
    Dealt,
    Tail,
}

#[derive(Clone, Copy)]
pub enum Counter {
    /// The records that go from one step to another.
    Edge { from: usize, to: usize, is_to_a_sink: bool },
    /// The records of a step's `with_errors`.
    Errors { step: usize },
}

/// How a step with state is connected.
pub struct Wiring {
    pub step: &'static str,
    /// Its index among the steps, and what the macro knows of the shape of its state.
    pub node: usize,
    pub shape: &'static str,
    /// Its watermark is the lowest of these clocks.
    pub clocks: &'static [usize],
    /// The clocks of each input, which decide what becomes of its late records.
    pub inputs: &'static [&'static [usize]],
    /// Whether its closures may ask for processing time.
    pub may_ask_the_time: bool,
}

impl Plan {
    /// Whether a record that has been read may still be in some step, with results to come.
    pub(crate) fn holds_records(&self) -> bool {
        !self.kept.is_empty() || self.sources.iter().any(|source| source.relay.is_some())
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn is_in_the_tail(&self, step: usize) -> bool {
        self.stages[self.steps[step].stage] == StageKind::Tail
    }

    /// How many places take the job's results. All `print` steps share one.
    pub(crate) fn ends(&self) -> usize {
        let count = |names: &[&str]| self.steps.iter().filter(|step| names.contains(&step.operation)).count();
        count(&["collect", "for_each", "try_for_each", "sink"]) + count(&["print"]).min(1)
    }

    /// The source that passes time on as `clock`, if that is an async step's.
    pub(crate) fn relay_of(&self, clock: usize) -> Option<(usize, &RelayPlan)> {
        let relays = self
            .sources
            .iter()
            .enumerate()
            .filter_map(|(index, source)| Some((index, source.relay.as_ref()?)));
        relays.into_iter().find(|(_, relay)| relay.clock == clock)
    }

    /// For each step, whether it is among `starts` or is reached from them.
    pub(crate) fn downstream(&self, starts: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut reached = vec![false; self.steps.len()];
        starts.into_iter().for_each(|start| reached[start] = true);
        for (index, step) in self.steps.iter().enumerate() {
            reached[index] |= step.inputs.iter().any(|&input| reached[input]);
        }
        reached
    }

    /// `clocks`, with that of each async step replaced by those before it.
    pub(crate) fn roots(&self, clocks: &[usize]) -> Vec<usize> {
        let roots =
            |&clock: &usize| self.relay_of(clock).map_or(vec![clock], |(_, relay)| self.roots(relay.clocks));
        clocks.iter().flat_map(roots).collect()
    }
}

impl StageKind {
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Morsels => "in parallel by batch",
            Self::Keyed => "in parallel by key, after an exchange",
            Self::Dealt => "in parallel, after an exchange",
            Self::Tail => "in order, on the calling thread",
        }
    }
}
