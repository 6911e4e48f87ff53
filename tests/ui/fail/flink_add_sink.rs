use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).addSink(stdout().lines())
    }
    .run();
}
