//! Process functions: a state and timers for each key.
