use streamflow::prelude::*;

#[derive(Debug)]
struct Bid {
    item: u32,
    price: f64,
    time: i64,
}

fn bids() -> Vec<Bid> {
    Vec::new()
}

fn main() {
    let _ = pipeline! {
        source(bids()).window_all(global()).trigger(count_trigger(2)).max_by(price).print()
    }
    .run();
}
