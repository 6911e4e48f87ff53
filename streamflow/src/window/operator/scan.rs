//! Finds the keys that a firing needs by looking at all of them.

/// Keeps its memory from one scan to the next.
#[derive(Default)]
pub(super) struct Scan(Vec<u32>);

impl Scan {
    /// The ids of the `entries` whose value `is_wanted`. That is a coin toss, so it is not a branch.
    #[inline(always)]
    pub(super) fn select<K, V>(&mut self, entries: &[(K, V)], is_wanted: impl Fn(&V) -> bool) -> &[u32] {
        self.0.resize(entries.len(), 0);
        let (ids, mut count) = (&mut self.0[..], 0);
        for (id, (_, value)) in (0..).zip(entries) {
            ids[count] = id;
            count += usize::from(is_wanted(value));
        }
        &ids[..count]
    }
}
