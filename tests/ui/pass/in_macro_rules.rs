use streamflow::prelude::*;

macro_rules! totals {
    ($name:ident = $input:expr, $key:expr, $field:tt, $($tail:tt)+) => {
        pipeline! {
            let $name = source($input);
            $name.key_by($key).at_end().sum($field).$($tail)+
        }
    };
}

fn main() {
    let job = totals!(sales = [(1, 10), (2, 5), (1, 7)], |sale| sale.0, 1, collect());
    assert_eq!(job.run().unwrap(), [(1, 17), (2, 5)]);
}
