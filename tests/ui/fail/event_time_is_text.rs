use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(["2025-03-14"]).event_time(|date| *date).window_all(tumbling(days(1))).count().print()
    }
    .run();
}
