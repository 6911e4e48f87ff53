use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).event_time(|n| *n).window_all(session(secs(5))).fold(0, |sum, n| sum + n).print()
    }
    .run();
}
