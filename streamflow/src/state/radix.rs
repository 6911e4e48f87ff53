//! A stable sort by a number, in a few passes that do not branch on it.

/// Fewer items are sorted faster by comparing them.
pub(super) const WORTHWHILE: usize = 128;
/// The counts of one pass fit in the first-level cache.
const MAX_DIGIT_BITS: u32 = 11;

/// Takes one pass for each digit of the range that the numbers span. `spare` is only for its memory.
pub(super) fn sort<T: Copy>(items: &mut Vec<T>, spare: &mut Vec<T>, number: impl Fn(&T) -> u64) {
    if items.is_sorted_by_key(&number) {
        return;
    }
    let (least, most) =
        items.iter().map(&number).fold((u64::MAX, 0), |(least, most), n| (least.min(n), most.max(n)));
    let bits = (most - least).ilog2() + 1;
    let digit_bits = bits.div_ceil(bits.div_ceil((items.len().ilog2() + 1).min(MAX_DIGIT_BITS)));
    let mut starts = [0; 1 << MAX_DIGIT_BITS];
    let starts = &mut starts[..1 << digit_bits];
    spare.resize(items.len(), items[0]);
    for shift in (0..bits).step_by(digit_bits as usize) {
        let mask = starts.len() - 1;
        let digit = |item: &T| ((number(item) - least) >> shift) as usize & mask;
        starts.fill(0);
        items.iter().for_each(|item| starts[digit(item)] += 1);
        starts.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
        let sorted = &mut spare[..];
        for item in items.iter() {
            let next = &mut starts[digit(item)];
            sorted[*next] = *item;
            *next += 1;
        }
        std::mem::swap(items, spare);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_a_stable_sort() {
        let (mut random, mut spare) = (fastrand::Rng::with_seed(1), Vec::new());
        for bits in 0..64 {
            let (base, count) = (random.u64(..), [0, 1, 100, 3000][random.usize(..4)]);
            let mut items: Vec<_> = (0..count).map(|n| (base ^ random.u64(..) >> bits, n)).collect();
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            super::sort(&mut items, &mut spare, |item| item.0);
            assert_eq!(items, expected);
        }
    }
}
