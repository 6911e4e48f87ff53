use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).key_by(|n| n % 2).state_ttl(secs(60)).distinct().state_ttl(secs(5)).print()
    }
    .run();
}
