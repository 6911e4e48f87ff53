use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).key_by(|n| n % 2).map_with_state(std::rc::Rc::new(0), |base, n| **base + n).print()
    }
    .run();
}
