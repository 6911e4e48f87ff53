//! What a file sink makes of files that were touched between two runs.

use crate::checkpoint::Saved;
use crate::connector::file;
use crate::connector::testing::{BOUNDED, ENDLESS, checkpoint, durable, files_in};
use crate::sink::{JobInfo, Sink};
use crate::{Error, ErrorKind};
use std::fs;
use std::path::Path;

type Lines = Box<dyn Sink<&'static str>>;

fn open(folder: &Path, job: &JobInfo, saved: Option<Saved>) -> Result<Lines, Error> {
    let mut sink: Lines = Box::new(file(folder.join("out")).lines());
    saved.into_iter().try_for_each(|saved| sink.restore(saved))?;
    sink.open(&durable(job)).map(|()| sink)
}

#[test]
fn an_existing_file_stays_until_a_bounded_job_has_finished() {
    let folder = tempfile::tempdir().unwrap();
    let text = || fs::read_to_string(folder.path().join("out")).unwrap();
    fs::write(folder.path().join("out"), "old\n").unwrap();
    drop(open(folder.path(), &BOUNDED, None).unwrap());
    assert_eq!(files_in(folder.path()).len(), 1);

    let mut sink = open(folder.path(), &BOUNDED, None).unwrap();
    sink.write("new").unwrap();
    assert!(sink.prepare().unwrap().is_withheld);
    sink.commit().unwrap();
    sink.finish().unwrap();
    assert!(!sink.prepare().unwrap().is_withheld);
    assert_eq!(text(), "old\n");
    sink.commit().unwrap();
    assert_eq!(text(), "new\n");
}

#[test]
fn a_stopped_endless_job_leaves_only_its_output() {
    let folder = tempfile::tempdir().unwrap();
    let mut sink = open(folder.path(), &ENDLESS, None).unwrap();
    sink.write("one").unwrap();
    checkpoint(&mut *sink);
    drop(sink);
    assert_eq!(files_in(folder.path()), [("out".to_owned(), "one\n".to_owned())].into());
}

#[test]
fn a_finished_job_does_not_miss_its_output() {
    for job in [BOUNDED, ENDLESS] {
        let (folder, mut saved) = (tempfile::tempdir().unwrap(), None);
        for run in 0..3 {
            let mut sink = open(folder.path(), &job, saved).unwrap();
            if run == 0 {
                sink.write("one").unwrap();
            }
            sink.finish().unwrap();
            saved = Some(checkpoint(&mut *sink));
            assert_eq!(fs::remove_file(folder.path().join("out")).is_ok(), run == 0);
            assert!(files_in(folder.path()).is_empty());
        }
    }
}

#[test]
fn a_file_that_is_not_as_the_checkpoint_says_is_refused() {
    let staged = ".out.streamflow-0";
    for (job, name, text, complaint) in [
        (BOUNDED, staged, Some("on"), "shorter than the checkpoint says (2 bytes, not 4)"),
        (BOUNDED, staged, Some("two\n"), "has been replaced or edited"),
        (BOUNDED, staged, None, "is gone"),
        (ENDLESS, "out", Some("on"), "shorter than the checkpoint says (2 bytes, not 4)"),
        (ENDLESS, "out", Some("one\ntwo\n"), "longer than the checkpoint says (8 bytes, not 4)"),
        (ENDLESS, "out", Some("two\n"), "has been replaced or edited"),
        (ENDLESS, "out", None, "is gone"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let mut sink = open(folder.path(), &job, None).unwrap();
        sink.write("one").unwrap();
        let saved = checkpoint(&mut *sink);
        drop(sink);
        let path = folder.path().join(name);
        text.map_or_else(|| fs::remove_file(&path), |text| fs::write(&path, text)).unwrap();
        let files = files_in(folder.path());

        let error = open(folder.path(), &job, Some(saved)).err().unwrap();
        let message = error.to_string();
        assert_eq!(error.kind(), ErrorKind::Checkpoint, "{message}");
        assert!([name, complaint, "start over"].iter().all(|part| message.contains(part)), "{message}");
        assert_eq!(files_in(folder.path()), files);
    }
}
