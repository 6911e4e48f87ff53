use streamflow::prelude::*;

#[derive(Clone)]
struct Bid { auction: u64, price: i64, name: String }

fn main() {
    let _ = pipeline! {
        let bids = source(Vec::<Bid>::new());
        sql("SELECT name FROM bids WHERE price").print()
    };
}
