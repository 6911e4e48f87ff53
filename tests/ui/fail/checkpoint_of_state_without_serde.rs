use streamflow::prelude::*;

#[derive(Clone)]
struct Seen(u32);

fn main() {
    let job = pipeline! { source(0..9).key_by(|n| n % 2).map_with_state(Seen(0), |seen, _| seen.0 += 1).discard() };
    job.checkpoint("checkpoints", secs(1)).run().unwrap();
}
