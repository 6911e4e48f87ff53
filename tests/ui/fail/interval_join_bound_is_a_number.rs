use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        let numbers = source(1..9).event_time(|n| *n).key_by(|n| *n);
        numbers.interval_join(numbers, 0, secs(5), |a, b| a + b).print()
    }
    .run();
}
