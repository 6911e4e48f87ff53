use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).event_time(|n| *n).window_all(secs(5)).count().print()
    }
    .run();
}
