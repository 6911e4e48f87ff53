use streamflow::prelude::*;

fn main() {
    let mut job = pipeline! { source(input::<u8>()).union(source(input::<u8>())).print() }.open().unwrap();
    job.push(1).unwrap();
}
