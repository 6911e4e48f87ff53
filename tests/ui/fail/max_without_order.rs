use streamflow::prelude::*;

#[derive(Clone, Debug)]
struct Level(u8);

fn main() {
    let _ = pipeline! {
        source(1..9).window_all(count_window(2)).max(|n| Level(*n)).print()
    }
    .run();
}
