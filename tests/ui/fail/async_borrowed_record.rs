use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(file("x").lines()).map_async(|line| std::future::ready(line.len())).print()
    }
    .run();
}
