use streamflow::prelude::*;

#[derive(Clone)]
struct Bid { auction: u64, price: i64, name: String }

fn main() {
    let _ = pipeline! {
        let bids = source(Vec::<Bid>::new());
        sql("SELECT auction, SUM(prise) FROM bids WHERE prise > 0 GROUP BY auction").print()
    };
}
