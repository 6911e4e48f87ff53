use streamflow::prelude::*;

struct Doubler;

fn main() {
    let _ = pipeline! {
        source(1..9_u32).key_by(|n| n % 2).process(Doubler).print()
    }
    .run();
}
