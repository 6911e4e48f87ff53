//! Hands a job's figures to whichever recorder the application has given the `metrics` crate.

use super::catalogue::{FAMILIES, Family, Subject};
use super::{Metrics, Observer, Snapshot};
use crate::Error;
use ::metrics::{Counter, Gauge, Label, counter, describe_counter, describe_gauge, gauge};
use std::collections::hash_map::{Entry, HashMap};

pub(crate) struct Recording {
    job_name: String,
    /// For each of the [`FAMILIES`], the series that have had a value.
    series: Vec<HashMap<Subject, Series>>,
}

enum Series {
    Counter { counter: Counter, added: u64 },
    Gauge(Gauge),
}

impl Recording {
    pub(crate) fn new(job_name: String) -> Self {
        Self { job_name, series: FAMILIES.iter().map(|_| HashMap::new()).collect() }
    }
}

impl Observer for Recording {
    fn start(&mut self, _: &Metrics) -> Result<(), Error> {
        for family in FAMILIES {
            if family.is_counter() {
                describe_counter!(family.name, family.help);
            } else {
                describe_gauge!(family.name, family.help);
            }
        }
        Ok(())
    }

    fn update(&mut self, snapshot: &Snapshot) {
        for (family, series) in FAMILIES.iter().zip(&mut self.series) {
            for (subject, value) in family.samples(snapshot) {
                match series.entry(subject) {
                    Entry::Occupied(known) => known.into_mut().set(value),
                    Entry::Vacant(_) if value.is_none() => {}
                    Entry::Vacant(new) => {
                        // Prometheus keeps the label `job` for the target that it scraped.
                        let labels =
                            [("job_name", self.job_name.clone())].into_iter().chain(subject.labels(snapshot));
                        let labels = labels.map(|(name, text)| Label::new(name, text)).collect();
                        new.insert(Series::register(family, labels)).set(value);
                    }
                }
            }
        }
    }
}

impl Series {
    fn register(family: &Family, labels: Vec<Label>) -> Self {
        if family.is_counter() {
            Self::Counter { counter: counter!(family.name, labels), added: 0 }
        } else {
            Self::Gauge(gauge!(family.name, labels))
        }
    }

    fn set(&mut self, value: Option<f64>) {
        match self {
            // Adding only the growth keeps a counter rising when a job of the same name runs again.
            Self::Counter { counter, added } => {
                let growth = value.map_or(0, |total| (total as u64).saturating_sub(*added));
                counter.increment(growth);
                *added += growth;
            }
            // A series cannot be taken back from a recorder.
            Self::Gauge(gauge) => gauge.set(value.unwrap_or(f64::NAN)),
        }
    }
}
