use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).key_by(|n| n % 2).trigger(count_trigger(2)).count().print()
    }
    .run();
}
