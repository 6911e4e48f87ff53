use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9)
            .event_time(|n| *n)
            .watermark(secs(5), Late::Fail)
            .max_ahead(secs(1))
            .max_ahead(secs(2))
            .print()
    }
    .run();
}
