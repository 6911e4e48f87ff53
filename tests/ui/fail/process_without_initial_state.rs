use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).process(|n, ctx| ctx.emit(n)).print()
    }
    .run();
}
