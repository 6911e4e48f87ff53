//! Joins that need no window.
