//! The protocol against a model of a server that fails at any step, and loses the answers to commits.

use super::{CHUNK_BYTES, Destination, Kept, Outbox};
use crate::checkpoint::Saved;
use crate::connector::retry::{Fault, Retry};
use crate::connector::testing::{BOUNDED, ENDLESS, durable};
use crate::sink::JobInfo;
use crate::time::hours;
use crate::{Error, ErrorKind};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

const RECORD_BYTES: usize = 50_000;
const REFUSED: u32 = u32::MAX;

#[derive(Default)]
struct Server {
    records: Vec<u32>,
    progress: BTreeMap<String, String>,
    faults: Option<fastrand::Rng>,
}

type Shared = Arc<Mutex<Server>>;

/// With `SPLITS`, it is like Kafka, and otherwise like a database.
struct Client<const SPLITS: bool>(Shared, Option<Vec<u32>>);

impl<const SPLITS: bool> Client<SPLITS> {
    fn may_fail(&self) -> Result<(), Fault> {
        let fails = self.0.lock().faults.as_mut().is_some_and(|random| random.u8(..12) == 0);
        if fails { Err(Fault::Transient("reset".to_owned())) } else { Ok(()) }
    }
}

impl<const SPLITS: bool> Destination for Client<SPLITS> {
    const MAX_TRANSACTION_BYTES: u64 = if SPLITS { 400_000 } else { u64::MAX };
    const REHEARSES: bool = !SPLITS;

    fn begin(&mut self, writer: &str) -> Result<String, Fault> {
        self.may_fail()?;
        assert!(self.1.replace(Vec::new()).is_none());
        Ok(self.0.lock().progress.get(writer).cloned().unwrap_or_default())
    }

    fn target(&self) -> String {
        if SPLITS { "a topic" } else { "a table" }.to_owned()
    }

    fn send(&mut self, chunk: &[u8]) -> Result<(), Fault> {
        for record in chunk.chunks(RECORD_BYTES) {
            match u32::from_le_bytes(*record.first_chunk().unwrap()) {
                REFUSED => return Err(Fault::Fatal("a constraint".to_owned())),
                record => self.1.as_mut().unwrap().push(record),
            }
        }
        self.may_fail()
    }

    fn commit(&mut self, writer: &str, progress: &str) -> Result<(), Fault> {
        self.may_fail()?;
        self.0.lock().records.extend(self.1.take().unwrap());
        self.0.lock().progress.insert(writer.to_owned(), progress.to_owned());
        self.may_fail()
    }

    fn abandon(&mut self, _: bool) {
        self.1 = None;
    }

    fn forget(&mut self, writer: &str) {
        self.0.lock().progress.remove(writer);
    }
}

fn unreliable(seed: u64) -> Shared {
    Arc::new(Mutex::new(Server { faults: Some(fastrand::Rng::with_seed(seed)), ..Server::default() }))
}

fn open<const SPLITS: bool>(
    server: &Shared,
    job: &JobInfo,
    saved: Option<Saved>,
) -> Result<Outbox<Client<SPLITS>>, Error> {
    Outbox::open(Client(Arc::clone(server), None), Retry::new("write to", "it", hours(1), job), job, saved)
}

fn keeping_in(folder: &Path) -> JobInfo {
    JobInfo { checkpoint_folder: Some(folder.into()), ..durable(&ENDLESS) }
}

fn write(outbox: &mut Outbox<impl Destination>, records: impl IntoIterator<Item = u32>) {
    for record in records {
        let written = outbox.write(|chunk| {
            chunk.extend(record.to_le_bytes());
            chunk.extend_from_slice(&[0; RECORD_BYTES - 4]);
            Ok(())
        });
        written.unwrap();
    }
}

fn checkpoint(outbox: &mut Outbox<impl Destination>) -> Result<Option<Saved>, Error> {
    let prepared = outbox.prepare()?;
    prepared.sync.map_or(Ok(()), |sync| sync()).map(|()| prepared.saved)
}

fn survives_crashes<const SPLITS: bool>(seed: u64) {
    let (folder, server) = (tempfile::tempdir().unwrap(), unreliable(seed));
    // One that is bounded sends ahead of its checkpoints.
    let job = JobInfo { is_bounded: seed % 2 == 1, ..keeping_in(folder.path()) };
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut saved, mut covered) = (None, 0);
    while covered < 80 {
        let mut outbox = open::<SPLITS>(&server, &job, saved.clone()).unwrap();
        assert!(server.lock().records.iter().copied().eq(0..covered));
        let mut next = covered;
        loop {
            let end = next + random.u32(..20);
            write(&mut outbox, next..end);
            let taken = checkpoint(&mut outbox).unwrap();
            if random.u8(..5) == 0 {
                break;
            }
            (saved, covered, next) = (taken, end, end + random.u32(..8));
            write(&mut outbox, end..next);
            if random.u8(..4) == 0 {
                break;
            }
            outbox.commit().unwrap();
            assert!(server.lock().records.iter().copied().eq(0..covered));
        }
    }
    checkpoint(&mut open::<SPLITS>(&server, &job, saved).unwrap()).unwrap();
    assert!(server.lock().records.iter().copied().eq(0..covered));
    assert_eq!(std::fs::read_dir(folder.path().join("output")).unwrap().count(), 0);
}

#[test]
fn a_checkpoint_with_no_local_folder_holds_all_that_it_owes() {
    let (server, job) = (unreliable(1), durable(&ENDLESS));
    let mut outbox = open::<true>(&server, &job, None).unwrap();
    let count = (4 * CHUNK_BYTES / RECORD_BYTES) as u32;
    write(&mut outbox, 0..count);
    let saved = checkpoint(&mut outbox).unwrap();
    drop(outbox);
    open::<true>(&server, &job, saved).unwrap();
    assert!(server.lock().records.iter().copied().eq(0..count));
}

#[test]
fn crashes_and_outages_lose_and_repeat_nothing() {
    (0..2).for_each(survives_crashes::<true>);
    (0..4).for_each(survives_crashes::<false>);
}

#[test]
fn without_checkpoints_an_endless_job_publishes_as_it_goes_and_a_bounded_one_at_its_end() {
    for (seed, job) in (0..8).zip([BOUNDED, ENDLESS].iter().cycle()) {
        let server = unreliable(seed);
        let mut outbox = open::<false>(&server, job, None).unwrap();
        for end in (10..=40).step_by(10) {
            write(&mut outbox, end - 10..end);
            outbox.flush().unwrap();
            assert_eq!(server.lock().records.len(), if job.is_bounded { 0 } else { end as usize });
        }
        outbox.finish().and_then(|()| outbox.commit()).unwrap();
        assert!(server.lock().records.iter().copied().eq(0..40));
        assert!(server.lock().progress.is_empty());
    }
}

#[test]
fn a_checkpoint_that_names_no_target_resumes() {
    let (server, job) = (Shared::default(), durable(&ENDLESS));
    let mut outbox = open::<true>(&server, &job, None).unwrap();
    write(&mut outbox, [7]);
    let Kept(writer, pledge, _) = checkpoint(&mut outbox).unwrap().unwrap().get().unwrap();
    open::<true>(&server, &job, Some(Saved::of(&(writer, pledge)).unwrap())).unwrap();
    assert_eq!(server.lock().records, [7]);
}

#[test]
fn a_refused_record_fails_its_checkpoint() {
    let (folder, server) = (tempfile::tempdir().unwrap(), Shared::default());
    let mut outbox = open::<false>(&server, &keeping_in(folder.path()), None).unwrap();
    write(&mut outbox, [1, REFUSED]);
    assert_eq!(checkpoint(&mut outbox).unwrap_err().to_string(), "cannot write to it: a constraint");
}

#[test]
fn progress_that_is_ahead_behind_of_a_twin_or_of_another_target_is_an_error() {
    let (folder, server) = (tempfile::tempdir().unwrap(), Shared::default());
    let job = keeping_in(folder.path());
    let publish = |outbox: &mut Outbox<Client<true>>| {
        write(outbox, [7]);
        checkpoint(outbox).and_then(|saved| outbox.commit().map(|()| saved))
    };
    let mut first = open(&server, &job, None).unwrap();
    let old = publish(&mut first).unwrap();
    let mut twin = open(&server, &job, old.clone()).unwrap();
    let new = publish(&mut first).unwrap();

    let errors = [
        (publish(&mut twin).err(), "knows nothing of"),
        (open::<true>(&server, &job, old).err(), "knows nothing of"),
        (open::<false>(&server, &job, new.clone()).err(), "wrote to a topic"),
        (open::<true>(&Shared::default(), &job, new).err(), "has lost output"),
    ];
    for (error, text) in errors.map(|(error, text)| (error.unwrap(), text)) {
        assert!(error.kind() == ErrorKind::Checkpoint && error.to_string().contains(text), "{error}");
    }
    assert_eq!(server.lock().records, [7, 7]);
}
