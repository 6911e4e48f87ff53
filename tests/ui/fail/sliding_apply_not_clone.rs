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
        source(bids())
            .event_time(|bid| bid.time)
            .window_all(sliding(secs(9), secs(3)))
            .apply(|_, bids, out| out.emit(bids.len()))
            .print()
    }
    .run();
}
