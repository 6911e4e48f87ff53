//! The options that override what the CSV reader would choose.

use super::Connector;
use crate::format::{Csv, Decimal};

impl<P, T> Connector<P, Csv, T> {
    /// Sets what separates cells. By default it is whichever of `,`, `;`, tab and `|` suits the header.
    ///
    /// # Panics
    ///
    /// If it is not ASCII, or is a letter, a digit, `"`, a line ending or NUL.
    ///
    /// ```
    /// let rows = streamflow::connector::file("rows.csv").csv::<(String, Option<f64>)>().separator(':');
    /// ```
    #[track_caller]
    pub fn separator(mut self, separator: char) -> Self {
        assert!(Csv::can_separate(separator), "{separator:?} cannot separate cells");
        self.reader.format.separator = Some(separator as u8);
        self
    }

    /// Reads the header from this line, counting from 1, and skips the lines above it.
    ///
    /// ```
    /// let rows = streamflow::connector::file("rows.csv").csv::<(String, Option<f64>)>().header_line(3);
    /// ```
    pub fn header_line(mut self, line: u64) -> Self {
        self.reader.format.header_line = Some(line);
        self
    }

    /// Reads an input that has no header, and has its columns in the order of the record's fields.
    ///
    /// ```
    /// let rows = streamflow::connector::file("rows.csv").csv::<(String, Option<f64>)>().no_header();
    /// ```
    pub fn no_header(mut self) -> Self {
        (self.reader.format.is_headless, self.reader.format.header_line) = (true, None);
        self
    }

    /// Names the columns of an input that has no header. With [`header_line`](Self::header_line), the names
    /// replace those of the header.
    ///
    /// ```
    /// let rows = streamflow::connector::file("rows.csv").csv::<(String, Option<f64>)>().columns(["name", "price"]);
    /// ```
    pub fn columns(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.reader.format.columns = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Sets the decimal mark that is read. The other of `.` and `,` then sets off thousands.
    ///
    /// # Panics
    ///
    /// If it is neither of them.
    ///
    /// ```
    /// let rows = streamflow::connector::file("rows.csv").csv::<(String, Option<f64>)>().decimal(',');
    /// ```
    #[track_caller]
    pub fn decimal(mut self, mark: char) -> Self {
        assert!(matches!(mark, '.' | ','), "a decimal mark is '.' or ',', not {mark:?}");
        self.reader.format.decimal = Some(if mark == '.' { Decimal::Point } else { Decimal::Comma });
        self
    }

    /// Sets the words that are read as `None` in every `Option`, as empty cells are. By default `NA`, `NULL`
    /// and the like are `None` only where the type cannot read them, so that text stays text.
    ///
    /// ```
    /// let rows = streamflow::connector::file("rows.csv").csv::<(String, Option<f64>)>().missing(["NaN", "-999"]);
    /// ```
    pub fn missing(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.reader.format.missing = Some(words.into_iter().map(Into::into).collect());
        self
    }

    /// Reads each [`Timestamp`](crate::time::Timestamp) in a [strftime format](jiff::fmt::strtime).
    ///
    /// ```
    /// let rows = streamflow::connector::file("rows.csv").csv::<(String, Option<f64>)>().time_format("%d/%m/%Y");
    /// ```
    pub fn time_format(mut self, format: impl Into<String>) -> Self {
        self.reader.format.time_format = Some(format.into());
        self
    }

    /// Says whether spaces around a cell are dropped on reading. By default they are if they pad the header.
    ///
    /// ```
    /// let rows = streamflow::connector::file("rows.csv").csv::<(String, Option<f64>)>().trim(true);
    /// ```
    pub fn trim(mut self, trims: bool) -> Self {
        self.reader.format.trims = Some(trims);
        self
    }

    /// Reads quotes as ordinary text, so that each line is a row.
    ///
    /// ```
    /// let rows = streamflow::connector::file("rows.csv").csv::<(String, Option<f64>)>().unquoted();
    /// ```
    pub fn unquoted(mut self) -> Self {
        self.reader.format.is_unquoted = true;
        self
    }
}
