use streamflow::prelude::*;

struct Order {
    customer: u32,
    cents: u64,
}

fn main() {
    let _ = pipeline! {
        #![cluster]
        source(0..9)
            .map(|customer| Order { customer, cents: 100 })
            .key_by(|order| order.customer)
            .sum(|order| order.cents)
            .print()
    };
}
