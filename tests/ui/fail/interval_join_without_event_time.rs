use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        let others = source(1..9).key_by(|n| *n);
        source(1..9)
            .event_time(|n| *n)
            .key_by(|n| *n)
            .interval_join(others, secs(0), secs(5), |a, b| a + b)
            .print()
    }
    .run();
}
