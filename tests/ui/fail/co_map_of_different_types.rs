use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(["a"]).connect(source([true])).map(|text| text.len(), |flag| flag).print()
    }
    .run();
}
