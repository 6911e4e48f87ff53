use streamflow::prelude::*;

struct Tally(u32);

fn main() {
    let _ = pipeline! {
        source(1..9).at_end().fold(Tally(0), |tally, n| Tally(tally.0 + n)).discard()
    }
    .run();
}
