use streamflow::prelude::*;

#[derive(serde::Deserialize)]
struct Order<'a> {
    customer: &'a str,
}

fn main() {
    let _ = pipeline! {
        source(file("in.jsonl").json::<Order<'_>>()).map(|order| order.customer).collect()
    }
    .run();
}
