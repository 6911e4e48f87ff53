//! Joins the cluster: check the job, meet the peers, restore, and open the sources and then the sinks.

use super::agreement::Agreement;
use super::reading::Input;
use super::{Member, Session};
use crate::checkpoint::Saved;
use crate::checkpoint::codec::Decoder;
use crate::cluster::Cluster;
use crate::cluster::division::{Allotment, Division, Share};
use crate::cluster::meeting::Greeting;
use crate::cluster::mesh::Mesh;
use crate::control::cancelled;
use crate::error::{Error, Flow};
use crate::key::Seed;
use crate::metrics::Phase;
use crate::runtime::driver::{Driver, Program, State};
use crate::runtime::plan::Counter;
use crate::runtime::remote::Depot;
use crate::runtime::round::{SinkTask, Task};
use crate::source::Status;
use std::time::Instant;
use twox_hash::XxHash3_64;

/// The records in a block of a file that every process cuts, which is 64 KiB.
const BLOCK_SIZE: usize = 1024;

impl Driver<dyn Program + '_> {
    pub(in crate::runtime::driver) fn join(&mut self, cluster: Cluster) -> Flow {
        let (plan, index, processes) = (self.plan(), cluster.index(), cluster.hosts.len());
        let facts = self.check_for(&cluster)?;
        let greeting = Greeting { index, threads: self.job.round.partitions, facts };
        let (mesh, threads) =
            Mesh::connect(cluster, &greeting, &mut || self.hear().map_or(Ok(()), |_| Err(cancelled())))?;
        tracing::info!(index, processes, "the cluster is complete");
        self.job.round.depot = Some(Box::new(Depot::new(index, &threads, plan.stages.len())));
        self.job.member = Some(Box::new(Member {
            mesh,
            index,
            agreement: Agreement::new(plan, &[], &[], (processes, 1)),
            inputs: plan.sources.iter().map(|_| Input::default()).collect(),
            in_flight: Default::default(),
            onward: Vec::new(),
            failure: None,
            checkpoints: 0,
            committed: 0,
        }));
        self.in_session(|session| session.open(processes))
    }

    /// Checks the job, and returns what its peers must have in common with it.
    fn check_for(&mut self, cluster: &Cluster) -> Result<Vec<(String, u64)>, Error> {
        let round = &mut self.job.round;
        let has_checkpoints = round.shapes.replace(Default::default()).is_some();
        round.seed = Seed::shared(&cluster.key("hashes"));
        round.depot = Some(Box::new(Depot::new(cluster.index(), &vec![1; cluster.hosts.len()], 0)));
        self.perform(Task::Check)?;
        let State { round, policy, .. } = &mut self.job;
        let print = round.depot.as_ref().and_then(|depot| depot.print).ok_or_else(|| {
            Error::setup("the job has a `.cluster(..)`, but the body of its `pipeline!` does not start with `#![cluster]`")
        })?;
        let migrations: Vec<_> = policy.migrations.iter().map(|it| (&it.step, it.version)).collect();
        let facts = [
            ("the hosts", cluster.hosts.join(",")),
            ("the version of streamflow", env!("CARGO_PKG_VERSION").to_owned()),
            ("the text of the pipeline", print.to_string()),
            ("the settings of a window or another step with state", format!("{:?}", round.shapes)),
            ("the settings of a watermark", round.clocks.iter().map(|clock| clock.terms()).collect()),
            ("their checkpoint settings", format!("{has_checkpoints} {:?} {migrations:?}", policy.droppable)),
            ("the cluster's `timeout`", cluster.timeout.as_millis().to_string()),
            ("how their machines or compilers hash keys", format!("{:?}", round.seed.samples())),
        ];
        round.shapes.take_if(|_| !has_checkpoints);
        Ok(facts.map(|(what, fact)| (what.to_owned(), XxHash3_64::oneshot(fact.as_bytes()))).into())
    }
}

impl Session<'_, '_> {
    fn open(&mut self, count: usize) -> Flow {
        let (plan, index) = (self.driver.plan(), self.member.index);
        let mut is_elsewhere: Vec<_> =
            (0..plan.steps.len()).map(|node| index > 0 && plan.is_in_the_tail(node)).collect();
        for (source, node) in plan.sources.iter().map(|source| source.node).enumerate() {
            let routes_errors =
                plan.counters.iter().any(|it| matches!(*it, Counter::Errors { step } if step == node));
            let block_size =
                self.driver.job.pacers[source].batch_size().map_or(BLOCK_SIZE, |size| size.min(BLOCK_SIZE));
            let input = self.driver.program.inlets_mut().get_mut(source).divisible();
            let is_divided =
                input.is_some_and(|input| input.divide(Share { index, count, routes_errors, block_size }));
            is_elsewhere[node] = index > 0 && !is_divided;
        }
        self.driver.job.is_elsewhere = is_elsewhere;
        self.resume()?;
        self.driver.start_observers()?;
        let allotments =
            (0..plan.sources.len()).map(|source| self.open_source(source)).collect::<Result<Vec<_>, _>>()?;
        self.refuse_strays()?;
        self.compare(&allotments)?;
        let divisions: Vec<_> = allotments.iter().map(|allotment| allotment.division).collect();
        let size = (count, self.depot().routes.lanes());
        self.member.agreement = Agreement::new(plan, &divisions, &self.driver.job.round.is_bounded, size);
        if self.is_first() {
            self.driver.perform(Task::Sinks(SinkTask::Open))?;
            self.driver.job.flushed_at = Some(Instant::now());
        }
        self.confer(|_| Vec::new())?;
        self.driver.enter(Phase::Running)
    }

    fn open_source(&mut self, source: usize) -> Result<Allotment, Error> {
        if !self.driver.is_elsewhere(self.driver.plan().sources[source].node) {
            self.driver.open_source(source)?;
        }
        let input = self.driver.program.inlets_mut().get_mut(source).divisible();
        let allotment = input.map(|input| input.allotment()).unwrap_or_default();
        let (division, is_first) = (allotment.division, self.is_first());
        let (input, State { round, splits, .. }) = (&mut self.member.inputs[source], &mut self.driver.job);
        let splits = &mut splits[source];
        input.is_absent = allotment.is_empty || division == Division::Whole && !is_first;
        tracing::info!(source = round.plan.sources[source].step, ?division, is_read_here = !input.is_absent);
        if let Division::Ranges { start, .. } = division {
            input.cursor = start;
        }
        if splits.all.is_empty() && division != Division::Splits {
            splits.add_sole("");
        }
        // Process 0 goes on from the checkpoint's count, and the others' are added to that.
        if division != Division::Splits && !is_first {
            splits.restored.iter_mut().for_each(|memo| memo.records = 0);
        }
        round.clocks.iter_mut().for_each(|clock| clock.hold(source, splits));
        self.driver.restore_splits(source);
        if division == Division::Splits {
            self.driver.job.splits[source].restored.clear();
        }
        if self.member.inputs[source].is_absent {
            self.driver.note_status(source, Status::End)?;
        }
        self.driver.review(source).map(|()| allotment)
    }

    /// Refuses a source that some process sees differently than process 0 does.
    fn compare(&mut self, allotments: &[Allotment]) -> Flow {
        let note = Saved::of(allotments)?.0;
        let letters = self.confer(|_| note.clone())?;
        let firsts: Vec<Allotment> = Decoder::new(&letters[0].note).take()?;
        for letter in &letters[1..] {
            let others: Vec<Allotment> = Decoder::new(&letter.note).take()?;
            for ((first, other), source) in firsts.iter().zip(others).zip(self.driver.plan().sources) {
                let advice = match [first.division, other.division] {
                    [own, theirs] if (own, first.print) == (theirs, other.print) => continue,
                    [Division::Whole, Division::Whole] if other.print == 0 => continue,
                    [Division::Whole, Division::Whole] => {
                        "Process 0 reads this source alone, so give it all of the records, and the others the same or none"
                    }
                    _ => {
                        "Give every host the same files under the same path, or have process 0 read them alone, through \
                         a pipeline that ends in `into_source()`"
                    }
                };
                let [first, other] = [0, letter.from].map(|process| self.member.mesh.name(process));
                let problem = format!("{first} and {other} do not see the same input. {advice}");
                return Err(Error::setup(problem).in_step(source.step));
            }
        }
        Ok(())
    }
}
