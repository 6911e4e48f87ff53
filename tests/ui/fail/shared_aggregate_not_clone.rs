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
        source(bids()).at_end().aggregate((count(), max_by(|bid| bid.price))).print()
    }
    .run();
}
