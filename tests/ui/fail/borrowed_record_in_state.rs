use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(file("in.txt").lines())
            .map_with_state(None, |last, line| last.replace(line).is_some())
            .print()
    }
    .run();
}
