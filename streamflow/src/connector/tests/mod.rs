mod crashing;
mod cutting;
mod reading;
mod recovering;
mod resuming;
mod rolling;
mod saved;
mod writing;
