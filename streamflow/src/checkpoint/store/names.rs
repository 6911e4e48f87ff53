//! The names of our files. A file with any other name is not ours, and is left alone.

pub(super) const LOCK: &str = "streamflow.lock";
/// Where a checkpoint or a savepoint is written before it gets its name.
pub(super) const TEMPORARY: &str = "streamflow.tmp";
pub(super) const SAVEPOINTS: &str = "savepoints";

pub(super) fn checkpoint(number: u64) -> String {
    format!("checkpoint-{number:010}.sfc")
}

/// `copy` tells apart the savepoints of checkpoints with one number.
pub(super) fn savepoint(number: u64, copy: usize) -> String {
    format!("savepoint-{number:010}-{copy}.sfc")
}

pub(super) fn is_savepoint(name: &str) -> bool {
    name.starts_with("savepoint-") && name.ends_with(".sfc")
}

/// Says which checkpoints may be restored. It is the name of an empty file, which has no bytes to damage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Marker {
    pub(super) latest: u64,
    /// The checkpoint before, unless output has been published since.
    pub(super) fallback: Option<u64>,
}

impl Marker {
    pub(super) fn name(self) -> String {
        match self.fallback {
            Some(fallback) => format!("latest-{:010}-or-{fallback:010}.sfm", self.latest),
            None => format!("latest-{:010}.sfm", self.latest),
        }
    }

    fn parse(name: &str) -> Option<Self> {
        let numbers = name.strip_prefix("latest-")?.strip_suffix(".sfm")?;
        let marker = match numbers.split_once("-or-") {
            Some((latest, fallback)) => {
                Self { latest: latest.parse().ok()?, fallback: Some(fallback.parse().ok()?) }
            }
            None => Self { latest: numbers.parse().ok()?, fallback: None },
        };
        (marker.name() == name).then_some(marker)
    }
}

fn parse_checkpoint(name: &str) -> Option<u64> {
    let number = name.strip_prefix("checkpoint-")?.strip_suffix(".sfc")?.parse().ok()?;
    (checkpoint(number) == name).then_some(number)
}

/// Our files in one folder, oldest first.
#[derive(PartialEq)]
pub(super) struct Listing {
    pub(super) checkpoints: Vec<u64>,
    pub(super) markers: Vec<Marker>,
}

impl Listing {
    pub(super) fn of(names: &[String]) -> Self {
        let mut checkpoints: Vec<_> = names.iter().filter_map(|name| parse_checkpoint(name)).collect();
        let mut markers: Vec<_> = names.iter().filter_map(|name| Marker::parse(name)).collect();
        checkpoints.sort_unstable();
        markers.sort_unstable();
        Self { checkpoints, markers }
    }

    /// The greatest number that the folder shows any sign of.
    pub(super) fn newest(&self) -> Option<u64> {
        self.checkpoints.last().copied().max(self.markers.last().map(|marker| marker.latest))
    }
}
