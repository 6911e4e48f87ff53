//! SQL and the Table API: changelogs, and the sinks that take them.
//!
//! A query is written inside [`pipeline!`](crate::pipeline), which turns it into ordinary steps. The manual's
//! `docs/sql.md` has the dialect.
//!
//! ```
//! use streamflow::prelude::*;
//!
//! struct Sale { item: &'static str, cents: i64 }
//!
//! let sales = [Sale { item: "tea", cents: 300 }, Sale { item: "tea", cents: 250 }];
//! let totals = pipeline! {
//!     let sales = source(sales);
//!     sql("SELECT item, SUM(cents) AS cents FROM sales GROUP BY item").collect()
//! }
//! .run()?;
//! assert_eq!((totals[0].item.as_str(), totals[0].cents), ("tea", 550));
//! # Ok::<(), streamflow::Error>(())
//! ```

mod change;
mod sink;

#[doc(hidden)]
pub mod build;
mod column;
mod compare;
mod convert;
mod function;
mod identity;
mod key;
mod number;
mod step;
mod value;

pub use change::Change;
#[doc(no_inline)]
pub use jiff::civil::Date;
pub use sink::UpsertSink;

type Outcome<T> = Result<T, crate::Error>;
