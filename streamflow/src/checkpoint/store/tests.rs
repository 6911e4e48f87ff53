use super::simulated::Simulated;
use super::{Draft, Loaded, SegmentId, Store, layout, load, load_from, names};
use crate::control::Watch;
use crate::{Error, ErrorKind};
use fastrand::Rng;
use std::fs;
use std::path::{Path, PathBuf};

const FOLDER: &str = "job";

fn open_at(folder: &Path) -> Result<(Store, Option<Loaded>), Error> {
    Store::open(&folder.into(), &Watch::NONE)
}

fn load_at(path: &Path) -> Result<Loaded, Error> {
    load(&path.into(), &Watch::NONE)
}

fn open(disk: &Simulated) -> Result<(Store, Option<Loaded>), Error> {
    Store::open_on(Box::new(disk.clone()), FOLDER.into())
}

fn path_of(number: u64) -> PathBuf {
    Path::new(FOLDER).join(names::checkpoint(number))
}

fn segment(id: SegmentId) -> Vec<u8> {
    format!("segment {} of {}", id.index, id.checkpoint).into_bytes()
}

/// Has two segments of its own, and the first of each checkpoint in `inherited`. Its manifest lists them.
fn draft(number: u64, inherited: &[u64], publishes: bool) -> Draft {
    let own = [0, 1].map(|index| SegmentId { checkpoint: number, index });
    let inherited: Vec<_> = inherited.iter().map(|&checkpoint| SegmentId { checkpoint, index: 0 }).collect();
    let manifest = format!("{:?}", [&inherited[..], &own].concat()).into_bytes();
    Draft { number, manifest, fresh: own.map(segment).into(), inherited, publishes }
}

/// Its number, if it is all that [`draft`] made.
#[track_caller]
fn verify(loaded: Loaded) -> u64 {
    assert_eq!(loaded.manifest, format!("{:?}", loaded.segments.keys()).into_bytes());
    assert!(loaded.segments.iter().all(|(&id, bytes)| *bytes == segment(id)));
    loaded.number
}

/// The number of the checkpoint that the folder opens with, or 0 for a fresh start.
fn resume(disk: &Simulated) -> Result<u64, Error> {
    Ok(open(disk)?.1.map_or(0, verify))
}

fn disk_with(drafts: impl IntoIterator<Item = Draft>) -> Simulated {
    let disk = Simulated::default();
    let (mut store, _) = open(&disk).unwrap();
    drafts.into_iter().for_each(|draft| store.write(draft).unwrap());
    disk
}

#[track_caller]
fn assert_names(error: Error, file: &Path) {
    let text = error.to_string();
    assert_eq!(error.kind(), ErrorKind::Checkpoint, "{text}");
    assert!(text.contains(&file.display().to_string()) && text.contains("help:"), "{text}");
}

/// What a job has been told, and may have acted on.
#[derive(Default)]
struct Promises {
    durable: u64,
    published: u64,
    savepoints: Vec<PathBuf>,
}

/// Opens the folder, and writes checkpoints and a savepoint, going on after errors.
fn run(disk: &Simulated, promises: &mut Promises) {
    let publishes = |number: u64| number.is_multiple_of(3);
    let mut promise = |number| {
        assert!(number >= promises.durable);
        promises.durable = number;
        if publishes(number) {
            promises.published = number;
        }
    };
    let Ok((mut store, loaded)) = open(disk) else { return };
    let mut base = loaded.map(verify).inspect(|&number| promise(number));
    for _ in 0..3 {
        let number = store.next_number();
        match store.write(draft(number, base.as_slice(), publishes(number))) {
            Ok(()) => promise(*base.insert(number)),
            Err(error) => assert!(error.kind() == ErrorKind::Io && error.to_string().contains(FOLDER)),
        }
    }
    promises.savepoints.extend(store.save());
}

fn assert_kept(disk: &Simulated, promises: &Promises) {
    let number = resume(&disk.copy()).unwrap();
    assert!(number >= promises.durable);
    for savepoint in &promises.savepoints {
        verify(load_from(disk, savepoint).unwrap());
    }
    let damaged = disk.copy();
    damaged.state().files.remove(&path_of(number));
    match resume(&damaged) {
        Ok(earlier) => assert!(earlier >= promises.published && (earlier > 0 || promises.durable == 0)),
        Err(error) => assert_names(error, &path_of(number)),
    }
}

#[test]
fn a_failure_a_kill_or_a_power_cut_at_any_step_breaks_no_promise() {
    let mut random = Rng::with_seed(1);
    let faultless = Simulated::default();
    (0..2).for_each(|_| run(&faultless, &mut Promises::default()));
    let steps = faultless.state().steps;

    // A kill is a failure of every step from then on.
    for failing in (0..steps).flat_map(|step| [step..step + 1, step..usize::MAX]) {
        let (disk, mut promises) = (Simulated::default(), Promises::default());
        disk.state().failing_steps = failing;
        (0..2).for_each(|_| run(&disk, &mut promises));
        // The second time, a job has resumed and then died early.
        for _ in 0..2 {
            assert_kept(&disk.copy(), &promises);
            (0..4).for_each(|_| assert_kept(&disk.after_power_cut(&mut random), &promises));
            let death = disk.state().steps + random.usize(10..30);
            disk.state().failing_steps = death..usize::MAX;
            run(&disk, &mut promises);
        }
    }
}

#[test]
fn damage_to_any_byte_gives_the_right_checkpoint_or_a_clear_error() {
    for publishes in [false, true] {
        let sound = disk_with([
            draft(1, &[], true),
            draft(2, &[], true),
            draft(3, &[1], true),
            draft(4, &[1, 2], publishes),
        ]);
        let files = sound.state().files.clone();
        for (path, bytes) in files {
            let cut = (0..bytes.len()).map(|length| Some(bytes[..length].to_vec()));
            let flipped = (0..bytes.len()).map(|place| {
                let mut bytes = bytes.clone();
                bytes[place] ^= 1 << (place % 8);
                Some(bytes)
            });
            for damaged in cut.chain(flipped).chain([None]) {
                let disk = sound.copy();
                match damaged {
                    Some(bytes) => disk.state().files.insert(path.clone(), bytes),
                    None => disk.state().files.remove(&path),
                };
                match resume(&disk) {
                    Ok(4) => assert_ne!(path, path_of(4)),
                    Ok(number) => assert!(number == 3 && !publishes),
                    Err(error) => {
                        assert!(path == path_of(1) || publishes && path != path_of(3), "{error}");
                        assert_names(error, &path);
                    }
                }
            }
        }
    }
}

#[test]
fn a_checkpoint_that_was_passed_over_is_not_the_next_fallback() {
    let disk = disk_with([draft(1, &[], true), draft(2, &[], false)]);
    disk.state().files.remove(&path_of(2));
    let (mut store, _) = open(&disk).unwrap();
    assert_eq!(store.next_number(), 3);
    store.write(draft(3, &[], false)).unwrap();
    disk.state().files.remove(&path_of(3));
    assert_eq!(resume(&disk).unwrap(), 1);
}

#[test]
fn a_folder_that_had_checkpoints_never_starts_afresh() {
    let disk = disk_with([draft(1, &[], false), draft(2, &[], false)]);
    let savepoint = open(&disk).unwrap().0.save().unwrap();
    disk.state().files.retain(|path, _| ![path_of(1), path_of(2)].contains(path));
    assert_names(resume(&disk).unwrap_err(), &path_of(2));
    disk.state().files.retain(|path, _| *path == savepoint);
    assert_names(resume(&disk).unwrap_err(), &savepoint);
}

#[test]
fn a_newer_format_is_refused_rather_than_passed_over() {
    let disk = disk_with([draft(1, &[], false), draft(2, &[], false)]);
    disk.state().files.insert(path_of(2), layout::seal(&[u64::from_le_bytes(*b"STRMFLOW"), 2, 0]));
    let error = resume(&disk).unwrap_err();
    assert!(error.to_string().contains("has checkpoint format 2"), "{error}");
    assert_names(error, &path_of(2));
}

#[test]
fn only_our_files_that_nothing_needs_are_pruned() {
    let folder = tempfile::tempdir().unwrap();
    let (mut store, _) = open_at(folder.path()).unwrap();
    for name in ["checkpoint-2.sfc", "notes.tmp"] {
        fs::write(folder.path().join(name), "").unwrap();
    }
    for number in 1..=5 {
        store.write(draft(number, if number == 1 { &[] } else { &[1] }, false)).unwrap();
    }
    let entries = fs::read_dir(&folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    let expected = [
        "checkpoint-0000000001.sfc",
        "checkpoint-0000000004.sfc",
        "checkpoint-0000000005.sfc",
        "checkpoint-2.sfc",
        "latest-0000000005-or-0000000004.sfm",
        "notes.tmp",
        "streamflow.lock",
    ];
    assert_eq!(names, expected);
    assert!(store.write(draft(6, &[2], false)).is_err());
}

#[test]
fn a_savepoint_outlives_the_files_it_was_made_from() {
    let folder = tempfile::tempdir().unwrap();
    let (mut store, _) = open_at(folder.path()).unwrap();
    assert!(store.save().is_err());
    store.write(draft(1, &[], true)).and_then(|()| store.write(draft(2, &[1], true))).unwrap();
    let savepoint = store.save().unwrap();
    assert_ne!(store.save().unwrap(), savepoint);
    (3..=4).for_each(|number| store.write(draft(number, &[], true)).unwrap());
    assert_eq!(verify(load_at(&savepoint).unwrap()), 2);
    assert_eq!(verify(load_at(folder.path()).unwrap()), 4);
}

#[test]
fn one_job_at_a_time_has_a_folder() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("new/folder");
    let first = open_at(&folder).unwrap();
    assert_names(open_at(&folder).err().unwrap(), &folder);
    std::thread::spawn(|| drop(first)).join().unwrap();
    assert!(open_at(&folder).is_ok());
}
