//! A progress bar on stderr.
//!
//! Its position is the records read, and its length the total that their share of the input implies.
//! So indicatif's own estimate gives both the rate and the time left.

use super::{Observer, Phase, Snapshot};
use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};
use std::io::Write;
use std::time::Duration;
use std::{fmt, io};

const BAR: &str = "{wide_bar:.cyan/dim} {percent:>3}%  {human_pos} records  {rate}/s  {eta} left";
const SPINNER: &str = "{spinner:.cyan} {human_pos} records  {rate}/s  {elapsed}";
/// An idle job sends no updates, so the bar redraws itself to show the rate falling.
const REDRAW: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(crate) struct Progress {
    /// `None` until the job runs, so that a job that cannot start draws nothing.
    bar: Option<ProgressBar>,
}

impl Progress {
    /// `None` if nobody would see it, which spares the job its snapshots.
    pub(crate) fn on_terminal() -> Option<Self> {
        (!ProgressDrawTarget::stderr().is_hidden()).then(Self::default)
    }
}

impl Observer for Progress {
    fn update(&mut self, snapshot: &Snapshot) {
        let records = snapshot.sources.iter().map(|source| source.records).sum();
        if snapshot.phase == Phase::Running {
            show(self.bar.get_or_insert_with(new_bar), records, snapshot.progress());
        } else if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
            let _terminal_has_gone = writeln!(io::stderr(), "{}", last_line(snapshot, records));
        }
    }
}

fn new_bar() -> ProgressBar {
    let bar = ProgressBar::no_length().with_style(style(SPINNER));
    bar.enable_steady_tick(REDRAW);
    bar
}

fn style(template: &str) -> ProgressStyle {
    let rate = |state: &ProgressState, out: &mut dyn fmt::Write| {
        let _ = write!(out, "{}", HumanCount(state.per_sec() as u64));
    };
    let style = ProgressStyle::with_template(template).expect("both templates are valid");
    style.with_key("rate", rate).progress_chars("━╸─")
}

fn show(bar: &ProgressBar, records: u64, share: Option<f64>) {
    let total = share.filter(|&share| share > 0.0).map(|share| (records as f64 / share) as u64);
    if total.is_some() != bar.length().is_some() {
        bar.set_style(style(if total.is_some() { BAR } else { SPINNER }));
    }
    // With a steady tick, only the length redraws the bar, so it comes last.
    bar.set_position(records);
    match total {
        Some(total) => bar.set_length(total),
        None => bar.unset_length(),
    }
}

/// The cause of a failure is left to the caller, who gets it from `run`.
fn last_line(end: &Snapshot, records: u64) -> String {
    let share = end.progress().filter(|&share| share < 1.0);
    let share = share.map(|share| format!(" at {}%", (share * 100.0).floor())).unwrap_or_default();
    let rate = HumanCount((records as f64 / end.elapsed.as_secs_f64()) as u64);
    format!("{}{share}: {} records in {:.1?} ({rate}/s)", end.phase.name(), HumanCount(records), end.elapsed)
}
