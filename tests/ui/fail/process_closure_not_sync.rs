use streamflow::prelude::*;

fn main() {
    let weight = std::cell::Cell::new(2);
    let _ = pipeline! {
        source(1..9).key_by(|n| n % 2).process((), |_, n, ctx| ctx.emit(n * weight.get())).print()
    }
    .run();
}
