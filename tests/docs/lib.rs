//! Compiles and runs the Rust snippets of the README and the manual, and checks their links and lists.
#![cfg(doctest)]

macro_rules! pages {
    ($($name:ident: $path:literal,)+) => {
        $(#[doc = include_str!(concat!("../../", $path))] mod $name {})+
    };
}

pages! {
    readme: "README.md",
    aggregates: "docs/aggregates.md",
    architecture: "docs/architecture.md",
    connectors: "docs/connectors.md",
    contributing: "docs/contributing.md",
    embedding: "docs/embedding.md",
    files: "docs/files.md",
    flink: "docs/flink.md",
    formats: "docs/formats.md",
    guide: "docs/guide.md",
    joins: "docs/joins.md",
    observing: "docs/observing.md",
    pipelines: "docs/pipelines.md",
    recovery: "docs/recovery.md",
    settings: "docs/settings.md",
    state: "docs/state.md",
    steps: "docs/steps.md",
    time: "docs/time.md",
    windows: "docs/windows.md",
    writing: "docs/writing.md",
}

// As a doctest, it shares the snippets' binary.
#[doc = concat!("```\n", include_str!("checks.rs"), "```")]
mod checks {}

#[cfg(feature = "cluster")]
pages! {
    cluster: "docs/cluster.md",
}

#[cfg(feature = "sql")]
pages! {
    sql: "docs/sql.md",
}
