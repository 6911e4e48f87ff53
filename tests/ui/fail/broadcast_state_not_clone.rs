use streamflow::prelude::*;

struct Limit(u32);

fn main() {
    let _ = pipeline! {
        let rules = source(1..9).broadcast(Limit(0), |limit, n| limit.0 = n);
        source(1..9).connect(rules).process((), |_, n, ctx| ctx.emit(ctx.broadcast().0 + n)).print()
    }
    .run();
}
