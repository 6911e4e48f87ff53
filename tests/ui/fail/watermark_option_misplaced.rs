use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).event_time(|n| *n).idle_after(secs(5)).print()
    }
    .run();
}
