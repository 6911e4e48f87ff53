use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).window_all(global()).count().state_ttl(secs(60)).print()
    }
    .run();
}
