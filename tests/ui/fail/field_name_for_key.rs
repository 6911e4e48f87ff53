use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source([("oslo", 4)]).key_by("city").count().print()
    }
    .run();
}
