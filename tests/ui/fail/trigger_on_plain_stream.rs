use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).trigger(count_trigger(2)).print()
    }
    .run();
}
