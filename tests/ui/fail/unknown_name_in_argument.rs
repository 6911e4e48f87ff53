use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).window_all(count_window(length)).count().print()
    }
    .run();
}
