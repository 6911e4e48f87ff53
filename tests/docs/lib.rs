//! Compiles and runs the Rust snippets of the README and the manual.
#![cfg(doctest)]

macro_rules! pages {
    ($($name:ident: $path:literal,)+) => {
        $(#[doc = include_str!(concat!("../../", $path))] mod $name {})+
    };
}

pages! {
    readme: "README.md",
    aggregates: "docs/aggregates.md",
    connectors: "docs/connectors.md",
    embedding: "docs/embedding.md",
    files: "docs/files.md",
    flink: "docs/flink.md",
    formats: "docs/formats.md",
    joins: "docs/joins.md",
    observing: "docs/observing.md",
    pipelines: "docs/pipelines.md",
    recovery: "docs/recovery.md",
    settings: "docs/settings.md",
    state: "docs/state.md",
    time: "docs/time.md",
    windows: "docs/windows.md",
    writing: "docs/writing.md",
}

#[cfg(feature = "cluster")]
pages! {
    cluster: "docs/cluster.md",
}

#[cfg(feature = "sql")]
pages! {
    sql: "docs/sql.md",
}
