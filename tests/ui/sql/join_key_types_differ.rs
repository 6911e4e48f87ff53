use streamflow::prelude::*;

#[derive(Clone)]
struct Bid { auction: u64, price: i64, name: String }

fn main() {
    let _ = pipeline! {
        let bids = source(Vec::<Bid>::new());
        sql("SELECT a.price FROM bids a JOIN bids b ON a.auction = b.name").print()
    };
}
