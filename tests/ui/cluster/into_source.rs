use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        #![cluster]
        source(0..9_u32).into_source()
    };
}
