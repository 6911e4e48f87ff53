use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).event_time(|n| *n).watermark(5, Late::Fail).print()
    }
    .run();
}
