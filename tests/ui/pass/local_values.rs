//! What stays on one thread need not be `Send`, and a closure may hold a pipeline of its own.

use std::cell::RefCell;
use std::rc::Rc;
use streamflow::prelude::*;

fn main() {
    let seen = Rc::new(RefCell::new(Vec::new()));
    pipeline! { source(1..3).map(Rc::new).map(|n| *n).for_each(|n| seen.borrow_mut().push(n)) }.run().unwrap();
    assert_eq!(*seen.borrow(), [1, 2]);

    let job = pipeline! { source(1..3).try_map(|n| pipeline! { source(0..n).collect() }.run()).collect() };
    assert_eq!(job.run().unwrap(), [vec![0], vec![0, 1]]);
}
