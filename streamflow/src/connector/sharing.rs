//! Places in a cluster: a fixed list of files is shared out among the processes, and standard input is not.

use super::listing::Object;
use crate::cluster::division::{Allotment, Division, Share};
use crate::source::Status;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, IsTerminal};
use std::sync::{Once, OnceLock};
use twox_hash::XxHash3_64;

/// Which process reads each file.
pub(super) struct Owners {
    share: Share,
    by_key: HashMap<OsString, usize>,
}

impl Owners {
    /// Leaves only this process's `objects`. In order of name, each goes to the process that has the fewest bytes so far.
    pub(super) fn allot(share: Share, objects: &mut Vec<Object>) -> (Self, Allotment) {
        objects.sort_by(|a, b| a.key.cmp(&b.key));
        let (mut loads, mut by_key, mut print) = (vec![0_u64; share.count], HashMap::new(), 0_u64);
        for Object { key, length, .. } in objects.iter() {
            let owner = (0..share.count).min_by_key(|&process| loads[process]).unwrap_or(0);
            loads[owner] += length + 1;
            by_key.insert(key.clone(), owner);
            print = XxHash3_64::oneshot_with_seed(print ^ length, key.as_encoded_bytes());
        }
        let owners = Self { share, by_key };
        objects.retain(|object| owners.is_ours(&object.key));
        let is_empty = objects.is_empty() && !owners.keeps_the_rest();
        (owners, Allotment { division: Division::Splits, print, is_empty })
    }

    pub(super) fn is_ours(&self, key: &OsStr) -> bool {
        self.by_key.get(key).map_or(self.keeps_the_rest(), |&owner| owner == self.share.index)
    }

    /// Whether this process keeps what a checkpoint holds of files that are gone or finished.
    pub(super) fn keeps_the_rest(&self) -> bool {
        self.share.index == 0
    }
}

/// Waits for the first bytes on a thread, and leaves them unread. Reading a terminal would suspend a background process.
pub(super) fn strays_on_stdin() -> Status {
    static WATCH: Once = Once::new();
    static HAS_BYTES: OnceLock<bool> = OnceLock::new();
    let has_bytes =
        || !io::stdin().is_terminal() && io::stdin().lock().fill_buf().is_ok_and(|it| !it.is_empty());
    WATCH.call_once(|| drop(std::thread::spawn(move || HAS_BYTES.set(has_bytes()))));
    HAS_BYTES.get().map_or(Status::Quiet, |&has_bytes| if has_bytes { Status::More } else { Status::End })
}
