//! One recorded case: how it is read, and how an answer is compared with it.

use crate::common::Schedule;
use crate::common::lives::{Life, in_lives};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use streamflow::checkpoint::Durable;
use streamflow::time::{Interval, millis};
use streamflow::window::{Session, Sliding, Tumbling, session, sliding, tumbling};

/// The rows of each output, by its name.
pub type Outputs = BTreeMap<String, Vec<Value>>;
pub type Outcome = Result<Outputs, streamflow::Error>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub id: i64,
    pub key: String,
    pub time: i64,
    pub value: i64,
    #[serde(default)]
    side: Side,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, PartialEq)]
enum Side {
    #[default]
    L,
    R,
}

impl Event {
    /// A reduction that shows the order of the records, and which argument is which.
    pub fn mix(self, next: Self) -> Self {
        Self { id: next.id, value: (self.value * 31 + next.value).rem_euclid(10_007), ..self }
    }

    pub fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut copy = self.clone();
        change(&mut copy);
        copy
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Comparison {
    Ordered,
    PerKey,
    Multiset,
}

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    pub job: String,
    compare: Comparison,
    params: HashMap<String, i64>,
    /// The left or only input, and the right.
    #[serde(rename = "input", deserialize_with = "by_side")]
    pub inputs: [Vec<Event>; 2],
    expected: Outputs,
}

fn by_side<'de, D: Deserializer<'de>>(input: D) -> Result<[Vec<Event>; 2], D::Error> {
    let (left, right) = Vec::<Event>::deserialize(input)?.into_iter().partition(|e| e.side == Side::L);
    Ok([left, right])
}

pub fn load(folder: &Path) -> Vec<Case> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    files.sort();
    let mut cases = Vec::new();
    for path in files {
        let text = fs::read_to_string(&path).unwrap();
        let parsed = serde_json::Deserializer::from_str(&text).into_iter();
        cases.extend(parsed.map(|case| case.unwrap_or_else(|error| panic!("{}: {error}", path.display()))));
    }
    cases
}

impl Case {
    /// Whether a sum that the job emits is outside the range of `i64`.
    pub fn sum_wraps(&self) -> bool {
        let (mut sums, mut so_far) = (HashMap::<_, i128>::new(), Vec::new());
        let grid = self.params.get("size").zip(self.params.get("offset"));
        for Event { key, time, value, .. } in &self.inputs[0] {
            let window = grid.map(|(&size, &offset)| time.saturating_sub(offset).div_euclid(size));
            let sum = sums.entry((key, window)).or_default();
            *sum += i128::from(*value);
            so_far.push(*sum);
        }
        let wraps = |sum| i64::try_from(sum).is_err();
        match self.job.as_str() {
            "rolling_aggregates" => so_far.into_iter().any(wraps),
            "tumbling_aggregates" => sums.into_values().any(wraps),
            _ => false,
        }
    }

    pub fn compare(&self, outputs: Outputs) -> Result<(), String> {
        if !outputs.keys().eq(self.expected.keys()) {
            return Err(format!("the outputs are {:?}, not {:?}", outputs.keys(), self.expected.keys()));
        }
        for (name, rows) in outputs {
            let (ours, flinks) = (self.arrange(rows), self.arrange(self.expected[&name].clone()));
            if ours != flinks {
                return Err(format!("`{name}` differs\n  ours:  {ours}\n  Flink: {flinks}"));
            }
        }
        Ok(())
    }

    fn arrange(&self, mut rows: Vec<Value>) -> Value {
        match self.compare {
            Comparison::Ordered => {}
            Comparison::PerKey => rows.sort_by(|a, b| a[1].as_str().cmp(&b[1].as_str())),
            Comparison::Multiset => rows.sort_by_cached_key(Value::to_string),
        }
        rows.into()
    }
}

/// A case and one way to run it.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub case: &'a Case,
    pub way: Way,
}

#[derive(Clone, Copy, Debug)]
pub enum Way {
    Whole(Schedule),
    /// With a checkpoint after each record, and a restart after so many.
    Lives {
        records: usize,
    },
}

impl Way {
    pub fn run<J: Durable>(self, job: impl Fn(&Life) -> J) -> Result<J::Output, streamflow::Error> {
        match self {
            Self::Whole(schedule) => schedule.run(job(&Life::of(usize::MAX))),
            Self::Lives { records } => in_lives(records, 1, job),
        }
    }
}

impl Run<'_> {
    pub fn number(self, name: &str) -> i64 {
        *self.case.params.get(name).unwrap_or_else(|| panic!("{} has no `{name}`", self.case.name))
    }

    pub fn count(self, name: &str) -> usize {
        self.number(name).try_into().unwrap()
    }

    pub fn millis(self, name: &str) -> Interval {
        millis(self.number(name))
    }

    pub fn tumbling(self) -> Tumbling {
        tumbling(self.millis("size")).offset(self.millis("offset"))
    }

    pub fn sliding(self) -> Sliding {
        sliding(self.millis("size"), self.millis("slide")).offset(self.millis("offset"))
    }

    pub fn session(self) -> Session {
        session(self.millis("gap"))
    }
}
