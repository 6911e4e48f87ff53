//! The medians of each case, as multiples of its loop's.

use crate::input::SIZES;
use crate::suite::LOOP;
use std::collections::BTreeMap;
use std::time::Duration;

const WAYS: [&str; 5] = ["run on 1", "run", "spawn", "push_all", "push"];
const WORST: usize = 10;

/// By case and size.
#[derive(Default)]
pub struct Report(BTreeMap<(String, usize), Runs>);

#[derive(Default)]
struct Runs {
    digests: BTreeMap<u64, &'static str>,
    times: BTreeMap<&'static str, Vec<Duration>>,
}

impl Runs {
    fn seconds(&self, way: &str) -> Option<f64> {
        let mut times = self.times.get(way)?.clone();
        times.sort_unstable();
        Some(times[(times.len() - 1) / 2].as_secs_f64())
    }

    fn ratio(&self, way: &str) -> Option<f64> {
        Some(self.seconds(way)? / self.seconds(LOOP)?)
    }

    fn extra_micros(&self, way: &str) -> Option<f64> {
        Some((self.seconds(way)? - self.seconds(LOOP)?) * 1e6)
    }
}

impl Report {
    pub fn note(&mut self, (case, size): (&str, usize), way: &'static str, digest: u64, time: Duration) {
        let runs = self.0.entry((case.to_owned(), size)).or_default();
        runs.digests.insert(digest, way);
        runs.times.entry(way).or_default().push(time);
    }

    pub fn print(&self) {
        let [small, medium, large] = SIZES;
        self.print_table(small, "microseconds more than the loop", Runs::extra_micros);
        self.print_table(medium, "as a multiple of the loop's time", Runs::ratio);
        self.print_table(large, "as a multiple of the loop's time", Runs::ratio);
        self.print_worst("against the loop", |_, runs, way| runs.ratio(way));
        self.print_worst("in how much more than the loop's their time grew", |case, runs, way| {
            Some(runs.ratio(way)? / self.0.get(&(case.to_owned(), medium))?.ratio(way)?)
        });
        let differing = self.0.iter().filter(|(_, runs)| runs.digests.len() > 1);
        let differing = Vec::from_iter(differing.map(|(case, runs)| (case, runs.digests.values())));
        assert!(differing.is_empty(), "these ways give different results: {differing:?}");
    }

    fn of_size(&self, size: usize) -> impl Iterator<Item = (&str, &Runs)> {
        self.0
            .iter()
            .filter(move |((_, records), _)| *records == size)
            .map(|((case, _), runs)| (&**case, runs))
    }

    fn print_table(&self, size: usize, title: &str, figure: fn(&Runs, &str) -> Option<f64>) {
        let cell =
            |figure: Option<f64>| figure.map_or(format!("{:>10}", "-"), |figure| format!("{figure:10.2}"));
        let heads = WAYS.map(|way| format!("{way:>10}")).concat();
        println!("\n{size} records, {title}\n{:44}{:>10}{heads}", "", "loop, ns");
        for (case, runs) in self.of_size(size) {
            let nanos = runs.seconds(LOOP).map(|seconds| seconds * 1e9 / size as f64);
            println!("{case:44}{}{}", cell(nanos), WAYS.map(|way| cell(figure(runs, way))).concat());
        }
    }

    /// Of the largest size, with each case in its worst way. A single push has no loop of its own to share.
    fn print_worst(&self, title: &str, figure: impl Fn(&str, &Runs, &str) -> Option<f64>) {
        let worst_way = |(case, runs)| {
            let batched = WAYS.into_iter().filter(|way| *way != "push");
            let figures = batched.filter_map(|way| Some((figure(case, runs, way)?, case, way)));
            figures.max_by(|a, b| a.0.total_cmp(&b.0))
        };
        let mut worst = Vec::from_iter(self.of_size(SIZES[2]).filter_map(worst_way));
        worst.sort_by(|a, b| b.0.total_cmp(&a.0));
        println!("\nThe worst {title}");
        worst.iter().take(WORST).for_each(|(figure, case, way)| println!("{figure:6.2}  {case}, {way}"));
    }
}
