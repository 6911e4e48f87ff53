use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).event_time(|n| *n).watermark(secs(5), Late::Fail).idle_after(60).print()
    }
    .run();
}
