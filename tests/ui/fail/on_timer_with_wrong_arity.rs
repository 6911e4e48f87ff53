use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9)
            .process(0, |sum, n, ctx| ctx.emit(*sum + n))
            .on_timer(|sum, ctx| ctx.emit(*sum))
            .print()
    }
    .run();
}
