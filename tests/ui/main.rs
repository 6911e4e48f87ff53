//! What the compiler says about a `pipeline!`: one error for a mistake, and nothing about correct code.
//!
//! After changing a message, run `TRYBUILD=overwrite cargo test --test ui` and read the difference.

use std::fs;
use std::path::Path;
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
#[rustversion::attr(not(stable(1.95)), ignore = "the expected messages are those of Rust 1.95")]
fn mistakes_are_explained() {
    trybuild::TestCases::new().compile_fail("tests/ui/fail/*.rs");
}

#[test]
#[rustversion::attr(not(stable(1.95)), ignore = "the expected messages are those of Rust 1.95")]
fn mistakes_in_queries_are_explained() {
    trybuild::TestCases::new().compile_fail("tests/ui/sql/*.rs");
}

#[test]
#[rustversion::attr(not(stable(1.95)), ignore = "the expected messages are those of Rust 1.95")]
fn what_cannot_cross_the_network_is_explained() {
    trybuild::TestCases::new().compile_fail("tests/ui/cluster/*.rs");
}

#[test]
fn one_mistake_gives_one_error() {
    let folders =
        ["tests/ui/fail", "tests/ui/cluster", "tests/ui/sql"].map(|folder| Path::new(ROOT).join(folder));
    for entry in folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap()) {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "stderr") {
            let text = fs::read_to_string(&path).unwrap();
            let reports =
                text.lines().filter(|line| line.starts_with("error") || line.starts_with("warning"));
            let expected = if path.ends_with("two_mistakes.stderr") { 2 } else { 1 };
            assert_eq!(reports.count(), expected, "{}", path.display());
        }
    }
}

#[test]
fn unusual_surroundings_compile_and_run() {
    trybuild::TestCases::new().pass("tests/ui/pass/*.rs");
}

/// `strict.rs` needs a manifest of its own, to rename the dependency.
#[test]
fn a_strict_crate_that_renames_the_dependency_gets_no_warning() {
    let (root, folder) = (Path::new(ROOT), Path::new(env!("CARGO_TARGET_TMPDIR")).join("strict"));
    let (program, library) = (root.join("tests/ui/strict.rs"), root.join("streamflow"));
    let manifest = format!(
        "[workspace]\n\
         [package]\nname = \"strict\"\nedition = \"2021\"\n\
         [[bin]]\nname = \"strict\"\npath = {program:?}\n\
         [dependencies]\nflow = {{ package = \"streamflow\", path = {library:?} }}\n"
    );
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();

    let cargo = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO"));
        command.args(arguments).current_dir(&folder).env("CARGO_TARGET_DIR", folder.join("target"));
        command.output().unwrap()
    };
    let has_clippy = cargo(&["clippy", "--version"]).status.success();
    let output = cargo(&[if has_clippy { "clippy" } else { "check" }, "--offline", "--quiet"]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
