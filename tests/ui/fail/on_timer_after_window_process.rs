use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9)
            .window_all(global())
            .process(|all, ctx| ctx.emit(all.len()))
            .on_timer(|_, _, _| {})
            .print()
    }
    .run();
}
