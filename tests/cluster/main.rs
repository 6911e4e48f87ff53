//! Jobs on two and three real processes, on loopback. Each process is this binary, running the test that started it.
//!
//! `SEED` changes the inputs and the moments of failure. With `-- --ignored`, root can cut a link between two network
//! namespaces, which needs `ip`.

#[path = "../common/mod.rs"]
mod common;
mod failures;
mod feeding;
#[cfg(feature = "kafka")]
mod kafka;
mod live;
mod recovery;
mod results;
mod site;
