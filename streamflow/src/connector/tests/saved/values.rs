use super::{assert_says, outcomes, records};
use crate::connector::testing;
use crate::time::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::fmt::Debug;

/// Reads `cells` as the second column of a file with this `separator`.
#[track_caller]
fn column<T: DeserializeOwned + Debug + Send>(separator: char, cells: &[&str]) -> Vec<Result<T, String>> {
    let rows: String = cells.iter().map(|cell| format!("x{separator}\"{cell}\"\n")).collect();
    let read = outcomes(format!("name{separator}n\n{rows}"), |place| place.csv::<(String, T)>());
    read.into_iter().map(|row| row.map(|(_, value)| value)).collect()
}

#[test]
fn a_number_that_can_mean_one_thing_is_read() {
    for text in [
        "-1234.5",
        "-1234,5",
        "-1,234.5",
        "-1.234,5",
        "\u{2212}1\u{A0}234,5",
        "(1'234.50)",
        "1 234.5-",
        "-1,2345E+3",
    ] {
        assert_eq!(
            [column::<f64>(',', &[text]), column(';', &[text])],
            [[Ok(-1234.5)], [Ok(-1234.5)]],
            "{text}"
        );
    }
    for text in ["1200000.0", "1,200,000", "1.200.000,00", "12,00,000", "1.2e+06", " +1200000 "] {
        assert_eq!(column::<u32>(',', &[text]), [Ok(1_200_000)], "{text}");
    }
    assert_eq!(column::<u64>(',', &["9007199254740993.0"]), [Ok(9_007_199_254_740_993)]);
    for text in ["1.5", "1,5", "1.23457E+11", "12,34,5", "1 2", "$5", "5%", "-", "1e", "e1", ".", "1e-1"] {
        assert_says(&column::<i64>(',', &[text])[0], &["expected i64", text]);
    }
}

#[test]
fn other_numbers_decide_one_that_can_mean_two() {
    assert_eq!(column(';', &["1.234", "1,234", "7", "0,5"]), [1234.0, 1.234, 7.0, 0.5].map(Ok));
    assert_eq!(column(';', &["1.234", "1,234", "0.5"]), [1.234, 1234.0, 0.5].map(Ok));
    assert_eq!(column(',', &["1,234", "2.500"]), [1234.0, 2.5].map(Ok));
    for (separator, text) in [(';', "1.234"), (';', "1,234"), (',', "1,234"), ('\t', "1,234")] {
        assert_says(&column::<f64>(separator, &[text, "5"])[0], &["line 2", "ambiguous", ".decimal(',')"]);
    }
    assert_says(&column::<i64>('\t', &["1.000"])[0], &["ambiguous"]);
    assert_says(&column::<f64>(',', &["1.234", "0,5"])[1], &["decimal point", ".decimal("]);
    assert_says(&column::<f64>(';', &["0,5", "0.5"])[1], &["decimal comma", ".decimal("]);

    let mistyped = column::<f64>(',', &["0,5", "0.5", "1.234"]);
    assert_eq!(mistyped[..2], [Ok(0.5), Ok(0.5)]);
    assert_says(&mistyped[2], &["ambiguous"]);

    let read = |mark| records("n;m\n1,234;1.234", |place| place.csv::<Vec<f64>>().decimal(mark));
    assert_eq!([read(','), read('.')], [[[1.234, 1234.0]], [[1234.0, 1.234]]]);
    assert_eq!(records("n\n1,5", |place| place.csv::<f64>().decimal(',')), [1.5]);
}

#[test]
fn only_the_first_rows_decide() {
    let cells = [&["1,234"][..], &["1000000000000000"; 4000], &["0,5"]].concat();
    let read = column::<f64>(';', &cells);
    assert_says(&read[0], &["ambiguous"]);
    assert_eq!(read.last(), Some(&Ok(0.5)));
}

#[test]
fn a_word_for_missing_is_none_unless_it_is_a_value() {
    #[derive(Debug, PartialEq, Deserialize)]
    enum Region {
        #[serde(rename = "NA")]
        NorthAmerica,
    }
    let words = ["NA", "NULL", "\\N", "#N/A", " ", "", "NaN"];
    assert_eq!(column::<Option<i64>>(',', &words), words.map(|_| Ok(None)));
    assert_eq!(column::<Option<Timestamp>>(',', &words), words.map(|_| Ok(None)));
    assert_eq!(column(',', &["NA", ""]), [Ok(Some("NA".to_owned())), Ok(None)]);
    assert_eq!(column(',', &["NULL", " NA", "NA"]), [Ok(None), Ok(None), Ok(Some(Region::NorthAmerica))]);
    assert_says(&column::<i64>(',', &["NA"])[0], &["\"NA\"", "`Option`"]);
    assert_says(&column::<Option<i64>>(',', &["lots"])[0], &["\"lots\""]);
    assert_eq!(records("n\nNA\n1", |place| place.csv::<Option<u8>>()), [None, Some(1)]);
    let chosen = records("a,b\n-9,NA", |place| place.csv::<Vec<Option<String>>>().missing(["-9"]));
    assert_eq!(chosen, [[None, Some("NA".to_owned())]]);
}

#[test]
fn booleans_and_times_have_many_spellings() {
    assert_eq!(
        column(',', &["t", "F", "Yes", "no", "TRUE", "0"]),
        [true, false, true, false, true, false].map(Ok)
    );
    let day = Timestamp::parse("2013-04-13", "%F").unwrap();
    let spellings = ["13/04/2013", "4/13/2013 0:00", "1365811200000", "1365811200000.0"];
    assert_eq!(column(',', &spellings), spellings.map(|_| Ok(day)));
    assert_says(&column::<Timestamp>(',', &["03/04/2013"])[0], &["field `n`", "ambiguous", ".time_format("]);
    let read = records("t\n13/04/13\nNA", |place| place.csv::<Option<Timestamp>>().time_format("%d/%m/%y"));
    assert_eq!(read, [Some(day), None]);
}

#[test]
fn a_very_wide_row_of_missing_values_is_read_in_one_go() {
    let row = |cell: &str| vec![cell; 100_000].join(",");
    let text = format!("{}\n{}", row("gene"), row("NA"));
    assert_eq!(testing::records(testing::stored(text).csv::<Vec<Option<f64>>>()), [vec![None; 100_000]]);
}
