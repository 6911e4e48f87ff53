//! What the macro knows of a job's shape, as constants.
//!
//! Event time is told by *clocks*. Each source is one, which jumps from the beginning of time to
//! its end, and each `watermark` is another. They are numbered in that order.

pub struct Plan {
    pub sources: &'static [SourcePlan],
    pub watermarks: &'static [WatermarkPlan],
    pub explanation: &'static str,
}

pub struct SourcePlan {
    pub step: &'static str,
    /// The sources whose event time meets this one's in some step.
    pub peers: &'static [usize],
    /// Whether the others wait for its first records.
    pub is_preloaded: bool,
    /// Whether its records change every partition, so that its rounds cannot be staged.
    pub is_serial: bool,
}

pub struct WatermarkPlan {
    pub step: &'static str,
    pub sources: &'static [usize],
}

/// How a step with state is connected.
pub struct Wiring {
    pub step: &'static str,
    /// Its watermark is the lowest of these clocks.
    pub clocks: &'static [usize],
    /// The clocks of each input, which decide what becomes of its late records.
    pub inputs: &'static [&'static [usize]],
}
