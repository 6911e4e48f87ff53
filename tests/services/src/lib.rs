//! What the tests of connectors share. `scripts/test-services` starts their servers.

#[cfg(feature = "kafka")]
pub mod kafka;
#[cfg(feature = "s3")]
pub mod s3;

use std::process::Command;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

/// A variable that `scripts/service create` exports. Without it a test fails, rather than being skipped.
pub fn setting(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set: run this through scripts/test-services"))
}

static SERVERS: RwLock<()> = RwLock::new(());

/// Keeps the other tests of this binary from crashing a server.
pub fn steady() -> RwLockReadGuard<'static, ()> {
    SERVERS.read().unwrap_or_else(PoisonError::into_inner)
}

/// A server that one test has to itself. It is running again when this is dropped.
pub struct Server {
    name: &'static str,
    is_down: bool,
    _alone: RwLockWriteGuard<'static, ()>,
}

impl Server {
    /// Waits for `postgres`, `mysql` or `s3` to be free.
    pub fn take(name: &'static str) -> Self {
        Self { name, is_down: false, _alone: SERVERS.write().unwrap_or_else(PoisonError::into_inner) }
    }

    /// Crashes it.
    pub fn kill(&mut self) {
        self.is_down = true;
        self.tell("kill");
    }

    /// Returns when it answers again.
    pub fn start(&mut self) {
        if std::mem::take(&mut self.is_down) {
            self.tell("start");
        }
    }

    fn tell(&self, action: &str) {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/service");
        let status = Command::new(script).args([action, self.name]).status().unwrap();
        assert!(status.success(), "cannot {action} {}", self.name);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.start();
    }
}

/// What a command prints, if it succeeds.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[cfg(all(doctest, feature = "mysql", feature = "postgres", feature = "sqlite"))]
#[doc = include_str!("../../../docs/databases.md")]
struct Databases;

#[cfg(all(doctest, feature = "parquet"))]
#[doc = include_str!("../../../docs/parquet.md")]
struct Parquet;

#[cfg(all(doctest, feature = "kafka"))]
#[doc = include_str!("../../../docs/kafka.md")]
struct Kafka;

#[cfg(all(doctest, feature = "s3"))]
#[doc = include_str!("../../../docs/s3.md")]
struct S3;
