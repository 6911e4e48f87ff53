use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        let counts = source(1..9).event_time(|n| *n).window_all(tumbling(secs(5))).with_late().count();
        counts.print()
    }
    .run();
}
