use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).window_all(global()).trigger(secs(2)).count().print()
    }
    .run();
}
