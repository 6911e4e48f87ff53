use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).event_time(|n| *n).window_all(tumbling(secs(5))).allowed_lateness(5).count().print()
    }
    .run();
}
