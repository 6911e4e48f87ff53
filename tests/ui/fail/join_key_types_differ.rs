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
        let names = source(["a"]).key_by(|name| *name);
        source(bids()).key_by(|bid| bid.item).join(names, |bid, name| (bid.price, *name)).print()
    }
    .run();
}
