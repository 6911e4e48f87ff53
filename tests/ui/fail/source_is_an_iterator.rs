use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source("a b".split(' ')).map(str::len).print()
    }
    .run();
}
