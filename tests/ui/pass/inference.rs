//! Types are inferred from as far away as they are on an iterator.

use streamflow::prelude::*;

fn main() {
    let widened: Vec<u64> = pipeline! { source([1_u8, 2]).map(|n| n.into()).collect() }.run().unwrap();
    assert_eq!(widened, [1, 2]);

    let job = pipeline! {
        source(["a", "b"])
            .map_with_state(Default::default(), |seen: &mut String, letter| {
                seen.push_str(letter);
                seen.clone()
            })
            .collect()
    };
    assert_eq!(job.run().unwrap(), ["a", "ab"]);

    let job = pipeline! { source([1_u64]).union(source(2..3)).at_end().sum(|n| *n).collect() };
    assert_eq!(job.run().unwrap(), [3]);

    let silent = std::sync::mpsc::channel().1;
    let job = pipeline! { source([1_u8]).union(source(silent)).collect::<Vec<_>>() };
    assert_eq!(job.run().unwrap(), [1]);

    let sums = queryable::<u32, u32>();
    let job = pipeline! {
        source(1..5_u32).key_by(|n| n % 2).process(0, |sum, n, _| *sum += n).queryable(&sums).discard();
        let (_, odd) = source(1..5_u32).flat_map(|n, out| _ = (n % 2 == 1).then(|| out.side(n)));
        odd.collect()
    };
    assert_eq!((job.run().unwrap(), sums.get(&0).unwrap()), (vec![1, 3], Some(6)));
}
