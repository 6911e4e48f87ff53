use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9_u32).process((), |_, n, ctx| if n < 5 { ctx.emit(n) } else { ctx.side(n) }).print()
    }
    .run();
}
