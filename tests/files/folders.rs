//! Which files a folder or a pattern gives, and in what order.

use crate::common::{Schedule, assert_mentions};
use crate::site::{Site, gzip, lines_of, matches, numbers};
use streamflow::prelude::*;

fn found(site: &Site, pattern: &str) -> String {
    matches(files(site.path(pattern)).lines(), Schedule::DEFAULT).unwrap().join(" ")
}

#[test]
fn a_folder_gives_its_data_and_not_its_litter() {
    let site = Site::with(&[("b.txt", "b"), ("a.txt", "a\n"), ("day=2/part-0", "c\n"), ("empty", "")]);
    for litter in ["_SUCCESS", ".a.txt.streamflow-0", "b.txt~", "c.txt.part", "_temporary/0", ".git/HEAD"] {
        site.write(litter, "litter\n");
    }
    assert_eq!(lines_of(file(site.path("")).lines(), Schedule::DEFAULT).unwrap().0, ["a", "b", "c"]);
    for (pattern, expected) in
        [("", "a b c"), ("*", "a b c"), ("*.txt", "a b"), ("**/part-?", "c"), ("a.txt", "a")]
    {
        assert_eq!(found(&site, pattern), expected, "{pattern}");
    }
    assert_eq!(found(&site, "_SUCCESS"), "litter");
}

#[test]
fn a_name_that_exists_is_not_a_pattern() {
    let site = Site::with(&[("[1]/[a].txt", "literal\n"), ("1/a.txt", "matched\n"), ("[/a.txt", "open\n")]);
    assert_eq!(found(&site, "[1]/[a].txt"), "literal");
    assert_eq!(found(&site, "[1]/*.txt"), "literal");
    assert_eq!(found(&site, "[12]/*.txt"), "matched");
    assert_eq!(found(&site, "[/*"), "open");
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_nothing_is_read_twice() {
    use std::os::unix::ffi::OsStrExt;
    let (site, elsewhere) = (Site::with(&[("x/a", "a\n")]), Site::with(&[("b", "b\n")]));
    let link = |target: &std::path::Path, name| std::os::unix::fs::symlink(target, site.path(name)).unwrap();
    for (target, name) in [
        ("..", "x/up"),
        ("../..", "x/out"),
        ("x", "current"),
        ("x/a", "latest"),
        ("own", "own"),
        ("no", "dangling"),
    ] {
        link(target.as_ref(), name);
    }
    link(&elsewhere.path(""), "y");
    std::os::unix::fs::symlink(site.path(""), elsewhere.path("back")).unwrap();
    std::fs::write(site.path("").join(std::ffi::OsStr::from_bytes(b"z\xFF")), "z\n").unwrap();
    assert_eq!(found(&site, "**"), "a b z");
    assert_eq!(found(&site, "lat*"), "a");
}

#[test]
fn a_pattern_that_matches_nothing_is_an_error() {
    let site = Site::with(&[("a.txt", "a\n"), ("spark/_SUCCESS", "")]);
    for (pattern, cause) in
        [("*.csv", "matches"), ("spark", "matches"), ("no/*", "No such"), ("[a", "not a pattern")]
    {
        let error = matches(files(site.path(pattern)).lines(), Schedule::DEFAULT).unwrap_err();
        assert_mentions(error, &[&site.path(pattern).display().to_string(), cause]);
    }
}

#[test]
fn plain_files_come_in_order_of_name_and_each_archive_in_its_own() {
    let (site, mut random, mut count) = (Site::new(), fastrand::Rng::with_seed(1), 0);
    for index in 0..60 {
        let size = random.choice([0, 1, 30, 3000]).unwrap();
        site.write(&format!("{index:02}.txt"), numbers(count..count + size));
        site.write(
            &format!("{index:02}.gz"),
            gzip((0..size).map(|it| format!("{index:02} {it}\n")).collect::<String>()),
        );
        count += size;
    }
    let archives = matches(files(site.path("*.gz")).lines(), Schedule::fixed(1, 1)).unwrap();
    assert_eq!(archives.len() as i64, count);
    for schedule in Schedule::all(&[1, 3], &[1, 500]) {
        let plain = matches(files(site.path("*.txt")).lines(), schedule).unwrap();
        assert!(plain.iter().map(|line| line.parse::<i64>().unwrap()).eq(0..count), "{schedule:?}");
        let mut unpacked = matches(files(site.path("*.gz")).lines(), schedule).unwrap();
        unpacked.sort_by(|one, other| one[..2].cmp(&other[..2]));
        assert!(unpacked == archives, "{schedule:?}");
    }
}

#[test]
fn each_file_has_its_own_header_and_line_numbers() {
    #[derive(serde::Deserialize)]
    struct Row<'a> {
        name: &'a str,
        size: u32,
    }
    let site = Site::with(&[
        ("a.csv", "name,size\nx,1\n"),
        ("b.csv", "size,name\n2,y\nmany,z\n"),
        ("c.csv", "name,size"),
    ]);
    let (rows, bad) = pipeline! {
        let (rows, bad) = source(files(site.path("*.csv")).csv::<Row>()).with_errors();
        (rows.map(|row| format!("{}{}", row.name, row.size)).collect(), bad.collect())
    }
    .run()
    .unwrap();
    assert_eq!((rows, bad.len()), (vec!["x1".to_owned(), "y2".to_owned()], 1));
    assert_mentions(&bad[0], &["b.csv, line 3, field `size`"]);
}

#[test]
fn a_sink_may_not_write_where_the_job_reads() {
    let site = Site::with(&[("a.txt", "a\n")]);
    let copy = |to: &str| {
        pipeline! { source(files(site.path("*.txt")).lines()).sink(file(site.path(to)).lines()) }.run()
    };
    assert_mentions(copy("a.txt").unwrap_err(), &["own input"]);
    assert_mentions(copy("b.txt").unwrap_err(), &["own output"]);
    copy("b.out").unwrap();
}
