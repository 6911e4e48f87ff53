use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(0..3).map_async(|n| async move { n }).backoff(secs(1)).print()
    }
    .run();
}
