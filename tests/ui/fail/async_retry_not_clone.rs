use streamflow::prelude::*;

fn main() {
    struct Order;
    let _ = pipeline! {
        source([Order]).map_async(|_| async { 1 }).retry(3).print()
    }
    .run();
}
