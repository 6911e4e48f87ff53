mod cutting;
mod reading;
mod writing;
