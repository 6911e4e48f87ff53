//! The compiler behind `streamflow::pipeline!`.
