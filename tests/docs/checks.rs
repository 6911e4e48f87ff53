// What the manual says of the repository. Paths are from its root, where doctests run.

use std::fs;
use std::path::{Path, PathBuf};

fn main() {
    links_lead_somewhere();
    every_step_is_listed();
    every_feature_is_listed();
    the_readme_shows_a_real_error();
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.as_ref().display()))
}

/// A page without its code blocks.
fn prose(page: &Path) -> String {
    read(page).split(&"`".repeat(3)).step_by(2).collect()
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    prose(page).lines().filter(|line| line.starts_with('#')).any(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "") == anchor
    })
}

fn links_lead_somewhere() {
    let readme = PathBuf::from("README.md");
    let files = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    let mut broken = Vec::new();
    for page in files.filter(|path| path.extension() == readme.extension()).chain([readme.clone()]) {
        let text = prose(&page);
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { page.clone() } else { page.parent().unwrap().join(path) };
            if !target.exists() || !(anchor.is_empty() || has_heading(&target, anchor)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "broken links: {broken:#?}");
}

fn every_step_is_listed() {
    let source = read("streamflow-macros/src/steps.rs");
    let table = source.split_once("const STEPS").unwrap().1.split_once("\n];").unwrap().0;
    // A row's name is the first text that follows its place: a constant or a list.
    let names = Vec::from_iter(table.lines().filter_map(|row| {
        let place = row.split_once('(')?.1;
        let rest = place.split_once(if place.starts_with('&') { "], " } else { ", " })?.1;
        rest.split('"').nth(1)
    }));
    assert!(names.contains(&"map") && names.contains(&"on_timer"), "the table was not understood");
    for page in ["docs/steps.md", "streamflow/src/steps.md"] {
        let text = read(page);
        for name in &names {
            let is_listed = text.contains(&format!("`{name}(")) || text.contains(&format!("`{name}`"));
            assert!(is_listed, "{page} lacks `{name}`");
        }
    }
}

fn every_feature_is_listed() {
    let manifest: toml::Table = read("streamflow/Cargo.toml").parse().unwrap();
    let page = read("streamflow/src/features.md");
    for feature in manifest["features"].as_table().unwrap().keys() {
        assert!(page.contains(&format!("`{feature}`")), "features.md lacks `{feature}`");
    }
}

fn the_readme_shows_a_real_error() {
    let pinned = read("tests/ui/fail/window_without_key.stderr");
    let message = pinned.split_once("-->").unwrap().0;
    assert!(read("README.md").contains(message.trim_end()), "the README should quote:\n{message}");
}
