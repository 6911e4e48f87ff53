use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).watermark(secs(5), Late::Fail).print()
    }
    .run();
}
