use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).window_all(global()).trigger(|n| *n > 3).count().print()
    }
    .run();
}
