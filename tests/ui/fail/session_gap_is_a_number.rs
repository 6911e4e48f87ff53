use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).event_time(|n| *n).window_all(session_by(|n| *n)).count().print()
    }
    .run();
}
