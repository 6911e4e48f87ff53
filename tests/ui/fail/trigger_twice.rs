use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9)
            .window_all(global())
            .trigger(count_trigger(2))
            .trigger(count_trigger(3))
            .count()
            .print()
    }
    .run();
}
