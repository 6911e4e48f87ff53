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
}
