use crate::connector::file;
use crate::connector::testing::{BOUNDED, ENDLESS, durable, write};
use crate::sink::Sink;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

fn existing_file() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    fs::write(&path, "old\n").unwrap();
    (folder, path)
}

fn lines(path: &Path) -> impl Sink<&'static str> {
    file(path).lines()
}

fn text(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn a_bounded_job_replaces_its_file_on_commit_only() {
    for commits in [false, true] {
        let (folder, path) = existing_file();
        let mut sink = lines(&path);
        sink.open(&BOUNDED).unwrap();
        (0..50_000).for_each(|_| sink.write("new").unwrap());
        sink.finish().unwrap();
        assert_eq!(text(&path), "old\n");
        if commits {
            sink.commit().unwrap();
        }
        drop(sink);
        assert_eq!(text(&path), if commits { "new\n".repeat(50_000) } else { "old\n".to_owned() });
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}

#[test]
fn an_endless_job_publishes_as_it_goes() {
    let (_folder, path) = existing_file();
    let mut sink = lines(&path);
    sink.open(&ENDLESS).unwrap();
    for (line, so_far) in [("one", "one\n"), ("two", "one\ntwo\n")] {
        sink.write(line).unwrap();
        sink.flush().unwrap();
        assert_eq!(text(&path), so_far);
    }
}

#[test]
fn one_job_at_a_time_writes_to_a_path() {
    let jobs = [BOUNDED, ENDLESS, durable(&BOUNDED), durable(&ENDLESS)];
    let (folder, path) = existing_file();
    let sinks: [&dyn Fn() -> Box<dyn Sink<&'static str>>; 2] =
        [&|| Box::new(file(&path).lines()), &|| Box::new(file(&path).roll_at_size(9).lines())];
    for (sink, job) in sinks.iter().flat_map(|sink| jobs.iter().map(move |job| (sink, job))) {
        let mut first = sink();
        first.open(job).and_then(|()| first.write("one")).and_then(|()| first.flush()).unwrap();
        let before = text(&path);
        for other in &jobs {
            let error = sink().open(other).unwrap_err();
            assert!(error.to_string().contains("another job is writing it"), "{error}");
        }
        assert_eq!(text(&path), before);
    }
    let mut names = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name());
    assert!(names.all(|name| name.to_string_lossy().starts_with("out")));
}

#[test]
fn half_a_record_is_never_published() {
    let (_folder, path) = existing_file();
    let mut sink: Box<dyn Sink<(u8, BTreeMap<(), ()>)>> = Box::new(file(&path).json());
    sink.open(&ENDLESS).unwrap();
    sink.write((1, BTreeMap::new())).unwrap();
    let error = sink.write((2, [((), ())].into())).unwrap_err();
    assert_eq!(
        error.to_string(),
        format!("cannot write a record to {}: key must be a string", path.display())
    );
    sink.flush().unwrap();
    assert_eq!(text(&path), "[1,{}]\n");
}

#[test]
fn a_missing_folder_is_reported_on_opening() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("missing/out");
    for job in [BOUNDED, ENDLESS] {
        let message = lines(&path).open(&job).unwrap_err().to_string();
        assert!(message.starts_with(&format!("cannot write {}: ", path.display())), "{message}");
        assert!(!message.contains(".streamflow"), "{message}");
    }
}

#[cfg(unix)]
#[test]
fn replacing_a_file_keeps_its_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let (folder, path) = existing_file();
    let link = folder.path().join("link");
    symlink("out", &link).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    write(lines(&link), ["new"]).unwrap();
    assert!(link.is_symlink());
    assert_eq!((&*text(&path), fs::metadata(&path).unwrap().permissions().mode() & 0o777), ("new\n", 0o640));
}

#[test]
fn zstd_is_written_in_frames_or_refused_without_its_feature() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.zst");
    for count in [0, 200_000] {
        let written = write(lines(&path), std::iter::repeat_n("line", count));
        #[cfg(feature = "zstd")]
        assert!(written.is_ok_and(|()| {
            let bytes = fs::read(&path).unwrap();
            !bytes.is_empty() && zstd::decode_all(&bytes[..]).unwrap() == b"line\n".repeat(count)
        }));
        #[cfg(not(feature = "zstd"))]
        assert!(written.unwrap_err().to_string().contains("the cargo feature `zstd`") && !path.exists());
    }
}
