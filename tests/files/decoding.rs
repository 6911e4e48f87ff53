//! Compression and encodings.

use crate::common::{Schedule, assert_mentions};
use crate::site::{Site, gzip, lines_of, numbers, utf_16};
use streamflow::prelude::*;
use streamflow::{Error, ErrorKind};

fn read(name: &str, bytes: &[u8], encoding: Option<&str>) -> Result<(Vec<String>, Vec<String>), Error> {
    let site = Site::new();
    site.write(name, bytes);
    let source = || encoding.into_iter().fold(file(site.path(name)).lines(), |lines, it| lines.encoding(it));
    let outcome = lines_of(source(), Schedule::fixed(1, 1))?;
    assert_eq!(outcome, lines_of(source(), Schedule::rotating(2, 7))?);
    Ok(outcome)
}

fn text(bytes: &[u8], encoding: Option<&str>) -> String {
    let (lines, bad) = read("input", bytes, encoding).unwrap();
    assert_eq!(bad, [""; 0]);
    lines.into_iter().map(|line| line + "\n").collect()
}

/// A zstd frame of one stored block.
fn zstd(text: &str) -> Vec<u8> {
    let block = (text.len() as u32) << 3 | 1;
    [b"\x28\xB5\x2F\xFD\0\0", &block.to_le_bytes()[..3], text.as_bytes()].concat()
}

#[test]
fn gzip_is_known_by_its_content_and_may_have_several_members() {
    let all = numbers(0..5000);
    let (one, other) = all.split_at(10_001);
    assert_eq!(text(&[gzip(one), gzip(""), gzip(other)].concat(), None), all);
    assert_eq!(read("plain.gz", b"a\n", None).unwrap().0, ["a"]);
}

#[test]
fn an_archive_that_is_cut_short_or_damaged_is_an_error() {
    let mut archives = vec![("a.gz", gzip(numbers(0..20)))];
    archives.extend(cfg!(feature = "zstd").then(|| ("a.zst", zstd("1\n2\n3\n"))));
    for (name, archive) in archives {
        for length in 1..archive.len() {
            assert_mentions(read(name, &archive[..length], None).unwrap_err(), &[name, "cut short"]);
        }
    }
    let mut damaged = gzip("1\n2\n");
    *damaged.iter_mut().nth_back(5).unwrap() ^= 1;
    assert_mentions(read("a.gz", &damaged, None).unwrap_err(), &["a.gz", "gzip", "checksum"]);
}

#[test]
fn zstd_is_read_or_names_its_feature() {
    let outcome = read("a", &[zstd("1\n2"), zstd("3\n")].concat(), None);
    if cfg!(feature = "zstd") {
        assert_eq!(outcome.unwrap().0, ["1", "23"]);
    } else {
        assert_mentions(outcome.unwrap_err(), &["feature `zstd`"]);
    }
}

#[test]
fn what_is_not_text_is_named() {
    let bare = utf_16("some text\n", u16::to_le_bytes);
    for (bytes, name) in [
        (&b"PK\x03\x04\x14\0"[..], "zip"),
        (b"\xD0\xCF\x11\xE0\xA1", "workbook"),
        (b"\xFD7zXZ\0\0", "xz"),
        (b"\xFF\xFE\0\0a\0\0\0", "UTF-32"),
        (&bare, ".encoding(\"utf-16le\")"),
    ] {
        assert_mentions(read("a", bytes, None).unwrap_err(), &[name]);
    }
    assert_eq!(text(&bare, Some("utf-16le")), "some text\n");
    for start in ["P", "PK", "(", "BZh", "a"] {
        assert_eq!(text(start.as_bytes(), None), format!("{start}\n"));
    }
}

#[test]
fn utf_16_is_known_by_its_mark() {
    let lines = "né 😀 \u{A0A}\n".repeat(3000);
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes = utf_16(&format!("\u{FEFF}{}", lines.replace('\n', "\r\n")), to_bytes);
        assert_eq!(text(&bytes, None), lines);
        assert_eq!(text(&gzip(&bytes), Some("latin1")), lines);
    }
}

#[test]
fn an_option_names_another_encoding() {
    assert_eq!(text(b"caf\xE9 \x80\n", Some("latin-1")), "café €\n");
    assert_eq!(text(b"\x93\xFA\x96\x7B\n", Some("Shift_JIS")), "日本\n");
    assert_eq!(text("\u{FEFF}é\n".as_bytes(), Some("windows-1252")), "é\n");
    let error = read("a", b"", Some("klingon")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Setup, "{error}");
    assert_mentions(&read("a", b"caf\xE9\n", None).unwrap().1[0], &["line 1", ".encoding("]);
}

#[test]
fn invalid_text_is_a_bad_record_that_harms_no_other() {
    let lone_surrogate = b"\xFF\xFEa\0\n\0\x3D\xD8\n\0c\0\n\0d";
    for (bytes, encoding) in [(&lone_surrogate[..], None), (b"a\n\x93\nc\n\x93", Some("shift_jis"))] {
        let (lines, bad) = read("a", bytes, encoding).unwrap();
        assert_eq!((lines, bad.len()), (vec!["a".to_owned(), "c".to_owned()], 2));
        assert!(bad[0].contains("line 2") && bad[1].contains("line 4"), "{bad:?}");
    }
}
