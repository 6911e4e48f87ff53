use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).window_all(count_window(2)).print()
    }
    .run();
}
