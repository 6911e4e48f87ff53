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
        source(bids()).key_by(|bid| bid.price).count().print()
    }
    .run();
}
