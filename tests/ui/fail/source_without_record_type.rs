use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(file("in.jsonl").json()).print()
    }
    .run();
}
