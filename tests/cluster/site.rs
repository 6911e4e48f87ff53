//! Starts the processes of a cluster, and is the other side of that in each of them.

use crate::common::kills::{as_child, setting};
use serde::Serialize;
use serde_json::Value;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, fs, thread};
use streamflow::Error;
use streamflow::prelude::*;

pub const SECRET: &str = "a secret for these tests";
pub const TIMEOUT: Duration = Duration::from_secs(3);

/// What a job gave, or the kind and the text of its error.
pub type Outcome = Result<Value, String>;

/// The threads of each process, and the batch size if that is fixed.
#[derive(Clone, Copy, Debug)]
pub struct Shape(pub &'static [u8], pub Option<usize>);

pub const ALONE: Shape = Shape(&[1], None);
pub const SHAPES: [Shape; 3] =
    [Shape(&[1, 1], None), Shape(&[1, 1, 1], Some(37)), Shape(&[2, 1, 3], Some(300))];

pub fn random() -> fastrand::Rng {
    fastrand::Rng::with_seed(setting("SEED").unwrap_or(1))
}

pub fn wait_for(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(60), "still waiting for {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

/// The rows of an output, in an order that does not depend on how they came.
pub fn sorted(rows: &Value) -> Vec<String> {
    let mut rows: Vec<_> = rows.as_array().unwrap().iter().map(Value::to_string).collect();
    rows.sort();
    rows
}

pub struct Site {
    folder: tempfile::TempDir,
    pub hosts: Vec<String>,
    /// What the test tells its processes.
    pub case: String,
}

/// A free port below those that the system hands out, so that it stays free while its process restarts.
fn free_host() -> String {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || {
        format!("127.0.0.1:{}", 10_000 + (std::process::id() * 211 + TAKEN.fetch_add(1, Relaxed)) % 20_000)
    };
    std::iter::repeat_with(next).find(|host| TcpListener::bind(host).is_ok()).unwrap()
}

impl Site {
    pub fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            hosts: (0..3).map(|_| free_host()).collect(),
            case: String::new(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Starts process `index` as `command`, which is this binary or leads to it.
    pub fn start_as(&self, mut command: Command, Shape(threads, batch): Shape, index: usize) -> Process {
        let [outcome, stdout] = ["outcome", "stdout"].map(|name| self.path(&format!("{name}-{index}")));
        let _of_an_earlier_run = fs::remove_file(&outcome);
        as_child(&mut command, threads[index]).stdout(fs::File::create(&stdout).unwrap());
        let settings = [
            ("STREAMFLOW_HOSTS", self.hosts[..threads.len()].join(",")),
            ("STREAMFLOW_INDEX", index.to_string()),
            ("STREAMFLOW_SECRET", SECRET.to_owned()),
            ("CASE", self.case.clone()),
            ("BATCH", batch.unwrap_or(0).to_string()),
        ];
        for (name, value) in settings {
            if command.get_envs().all(|(set, _)| set != name) {
                command.env(name, value);
            }
        }
        Process { child: command.current_dir(self.folder.path()).spawn().unwrap(), outcome, stdout }
    }

    pub fn start_one(&self, shape: Shape, index: usize) -> Process {
        self.start_as(Command::new(env::current_exe().unwrap()), shape, index)
    }

    pub fn start(&self, shape: Shape) -> Vec<Process> {
        (0..shape.0.len()).map(|index| self.start_one(shape, index)).collect()
    }

    pub fn outcomes(&self, shape: Shape) -> Vec<Outcome> {
        self.start(shape).into_iter().map(Process::outcome).collect()
    }

    /// What process 0 gives, once all have succeeded.
    pub fn run(&self, shape: Shape) -> Value {
        self.outcomes(shape).into_iter().map(Result::unwrap).collect::<Vec<_>>().remove(0)
    }
}

/// Dropping it kills it.
pub struct Process {
    child: Child,
    outcome: PathBuf,
    stdout: PathBuf,
}

impl Process {
    pub fn signal(&self, name: &str) {
        let command = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &command]).status().unwrap().success());
    }

    /// In hundredths of a second, on Linux.
    pub fn cpu_ticks(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/stat", self.child.id())).unwrap_or_default();
        status.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    }

    pub fn outcome(mut self) -> Outcome {
        wait_for("a process to end", || self.child.try_wait().unwrap().is_some());
        assert!(self.child.wait().unwrap().success());
        let printed = fs::read_to_string(&self.stdout).unwrap();
        let is_the_harness =
            |line: &str| line.is_empty() || line.starts_with("running ") || line.starts_with("test ");
        assert!(printed.lines().all(is_the_harness), "it printed {printed}");
        serde_json::from_slice(&fs::read(&self.outcome).unwrap()).unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _has_ended = (self.child.kill(), self.child.wait());
    }
}

/// A process that a test has started. It runs in the folder of the site.
pub struct Peer {
    pub cluster: Cluster,
    pub case: String,
}

impl Peer {
    pub fn here() -> Option<Self> {
        let case = env::var("CASE").ok().filter(|_| setting("CHILD_THREADS").is_some())?;
        Some(Self { cluster: Cluster::from_env().unwrap().timeout(TIMEOUT), case })
    }

    pub fn join<J: Job>(&self, job: J) -> J {
        let job = job.cluster(&self.cluster).parallelism(setting("CHILD_THREADS").unwrap() as usize);
        setting("BATCH")
            .filter(|&size| size > 0)
            .into_iter()
            .fold(job, |job, size| job.batch_size(size as usize))
    }

    pub fn run(&self, job: impl Job<Output: Serialize>) {
        self.report(self.join(job).run());
    }

    pub fn report(&self, result: Result<impl Serialize, Error>) {
        let outcome = result.map_err(|error| format!("{:?}: {error}", error.kind()));
        let path = format!("outcome-{}", self.cluster.index());
        fs::write(Path::new(&path), serde_json::to_vec(&outcome).unwrap()).unwrap();
    }
}

#[derive(Clone, Serialize, serde::Deserialize)]
pub struct Event {
    pub key: String,
    pub time: i64,
    pub value: i64,
}

/// Ten milliseconds apart, and each up to `disorder` behind.
pub fn events(random: &mut fastrand::Rng, count: i64, disorder: i64) -> Vec<Event> {
    let event = |index| Event {
        key: format!("key {}{}", random.u32(..40), ["", ",\nand a line more"][random.usize(..2)]),
        time: 10 * index - random.i64(0..=disorder),
        value: random.i64(0..1000),
    };
    (0..count).map(event).collect()
}

pub fn json_lines(events: &[Event]) -> String {
    events.iter().map(|event| serde_json::to_string(event).unwrap() + "\n").collect()
}

pub fn csv_rows(events: &[Event]) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    events.iter().for_each(|event| writer.serialize(event).unwrap());
    writer.into_inner().unwrap()
}
