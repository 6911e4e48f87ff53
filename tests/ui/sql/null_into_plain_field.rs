use streamflow::prelude::*;

#[derive(Clone)]
struct Bid { auction: u64, price: i64, name: String }

fn main() {
    let _ = pipeline! {
        let bids = source(Vec::<Bid>::new());
        sql::<(i64,)>("SELECT NULLIF(price, 0) FROM bids").print()
    };
}
