use streamflow::prelude::*;

struct Tally(u32);

fn main() {
    let _ = pipeline! {
        source(1..9).key_by(|n| n % 2).process(Tally(0), |tally, n, ctx| ctx.emit(tally.0 + n)).print()
    }
    .run();
}
