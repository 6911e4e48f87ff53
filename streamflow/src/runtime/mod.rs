//! Runs a job in rounds, on one thread or several.

pub(crate) mod cpu;
