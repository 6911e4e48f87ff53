//! Parquet in a cluster: a list of files is shared out by file.

use super::tables::Memo;
use crate::Error;
use crate::checkpoint::Saved;
use crate::cluster::division::{Allotment, Divisible, Share};
use crate::connector::Connector;
use crate::connector::input::{Input, Stream};
use crate::connector::listing::{Listed, Scope};
use crate::connector::sharing::Owners;
use crate::connector::source::dealing::Dealing;
use crate::format::Parquet;
use crate::source::Splits;

impl<P: Input, T> Connector<P, Parquet, T> {
    /// Narrows what is about to be opened to this process's share, if it has one.
    pub(super) fn take_share(
        &mut self,
        mut stream: Stream,
        mut files: Option<Vec<Memo>>,
        splits: &mut Splits,
    ) -> Option<(Stream, Option<Vec<Memo>>)> {
        let (Some(dealing), Stream::Listed(Listed { scope: Scope::Fixed(objects), .. })) =
            (&mut self.reader.dealing, &mut stream)
        else {
            return Some((stream, files));
        };
        let (owners, allotment) = Owners::allot(dealing.share, objects);
        if let Some(files) = &mut files {
            let mut is_kept = files.iter().map(|file| owners.is_ours(&file.object.key));
            splits.restored.retain(|_| is_kept.next() == Some(true));
            files.retain(|file| owners.is_ours(&file.object.key));
        }
        dealing.allotment = allotment;
        (!allotment.is_empty).then_some((stream, files))
    }
}

impl<P: Input, T> Divisible for Connector<P, Parquet, T> {
    fn divide(&mut self, share: Share) -> bool {
        self.reader.dealing = Some(Dealing::new(share));
        true
    }

    fn allotment(&self) -> Allotment {
        self.reader.allotment()
    }

    fn merge(&self, own: &Saved, other: &Saved, _: u32) -> Result<Saved, Error> {
        Saved::of(&own.get::<Vec<Memo>>()?.into_iter().chain(other.get::<Vec<Memo>>()?).collect::<Vec<_>>())
    }
}
