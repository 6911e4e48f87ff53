use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).event_time(|n| *n).key_by(|n| n % 2).distinct().watermark(secs(5), Late::Fail).print()
    }
    .run();
}
