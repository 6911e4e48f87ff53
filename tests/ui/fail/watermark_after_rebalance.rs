use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(0..3_i64).rebalance().event_time(|n| *n).watermark(secs(1), Late::Fail).print()
    }
    .run();
}
