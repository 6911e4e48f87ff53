use streamflow::prelude::*;
use streamflow::{Error, Key};

fn counts<T: Send, K: Key>(
    input: impl IntoSource<Record = T>,
    key: impl Fn(&T) -> K + Sync,
) -> Result<Vec<(K, u64)>, Error> {
    pipeline! { source(input).key_by(key).at_end().count().collect() }.run()
}

fn previous<T: Clone + Send + Sync>(input: Vec<T>, first: T, output: impl Sink<T>) -> impl Job<Output = ()> {
    pipeline!(move || { source(input).map_with_state(first, std::mem::replace).sink(output) })
}

fn main() {
    assert_eq!(counts(1..6, |n| n % 2 == 0).unwrap(), [(false, 3), (true, 2)]);
    previous(vec![1, 2], 0, stdout().lines()).run().unwrap();
}
