use streamflow::prelude::*;

fn main() {
    let seen = std::cell::Cell::new(0);
    let _ = pipeline! {
        source(1..9).inspect(|_| seen.set(seen.get() + 1)).print()
    }
    .run();
}
