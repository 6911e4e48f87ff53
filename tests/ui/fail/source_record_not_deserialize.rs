use streamflow::prelude::*;

struct Order;

fn main() {
    let _ = pipeline! {
        source(file("in.jsonl").json::<Order>()).discard()
    }
    .run();
}
