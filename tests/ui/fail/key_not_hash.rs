use streamflow::prelude::*;

struct Colour(u8);

fn main() {
    let _ = pipeline! {
        source(1..9).key_by(|n| Colour(*n)).distinct().print()
    }
    .run();
}
