use streamflow::prelude::*;

fn main() {
    let mut kept = Vec::new();
    let _ = pipeline! {
        source(file("in.txt").lines()).for_each(|line| kept.push(line))
    }
    .run();
}
