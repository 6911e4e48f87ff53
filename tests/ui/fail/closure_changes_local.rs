use streamflow::prelude::*;

fn main() {
    let mut seen = 0;
    let _ = pipeline! {
        source(1..9).inspect(|_| seen += 1).print()
    }
    .run();
}
