use super::{assert_says, outcomes, records};
use crate::connector::testing::written;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Reading {
    #[serde(alias = "origin")]
    airport: String,
    temp: f64,
    wind_gust: Option<f64>,
}

fn reading(airport: &str, temp: f64, wind_gust: Option<f64>) -> Reading {
    Reading { airport: airport.to_owned(), temp, wind_gust }
}

fn clean() -> [Reading; 2] {
    [reading("EWR", 39.5, None), reading("JFK", -1.0, Some(20.25))]
}

fn pairs<T: Clone>(rows: &[(&str, T)]) -> Vec<(String, T)> {
    rows.iter().map(|(name, value)| (name.to_string(), value.clone())).collect()
}

#[test]
fn every_dialect_gives_the_same_records() {
    for text in [
        "airport,temp,wind_gust\nEWR,39.5,\nJFK,-1,20.25",
        "airport;temp;wind_gust\r\nEWR;39,5;\r\nJFK;-1;20,25\r\n",
        "airport\ttemp\twind_gust\nEWR\t39.5\t\\N\nJFK\t-1\t20.25\n",
        "airport|temp|wind_gust\nEWR|39.5|NULL\nJFK|-1|20.25\n",
        "\u{FEFF}sep=:\r\nairport:temp:wind_gust\r\nEWR:39.5:\r\nJFK:-1:20.25\r\n",
        "airport,temp,wind_gust\rEWR,39.5,\rJFK,-1,20.25\r",
        "airport,temp,wind_gust\r\r\nEWR,39.5,\r\r\nJFK,-1,20.25\r\r\n",
        "airport,temp,wind_gust\nEWR,\"39,5\",\nJFK,-1,\"20,25\"\n",
        "airport, temp, wind_gust\n\"EWR\" , 39.5, \n JFK, \"-1\", 20.25\n",
        "temp,wind_gust,airport \n39.5,,EWR \n-1,20.25,JFK \n",
        " Wind Gust ,TEMP,Origin\n NA ,39.5,EWR\n20.25,-1,JFK\n",
        "# airport,temp,Wind.Gust\nEWR,39.5,\nJFK,-1,20.25",
        "\"\",\"airport\",\"temp\",\"wind_gust\"\n\"1\",\"EWR\",39.5,NA\n\"2\",\"JFK\",-1,20.25\n",
        ",airport,,temp,wind_gust,,\n,EWR,,39.5,,,\n,JFK,,-1,20.25,,\n",
        "airport,temp,wind_gust,\nEWR,39.5,\nJFK,-1,20.25\n",
        "airport,temp,wind_gust\nEWR,39.5,,\nJFK,-1,20.25,\n",
        "Temp,airport,temp,wind_gust,note,note\nx,EWR,39.5,,a,b\nx,JFK,-1,20.25,a,b\n",
        "Weather, 2013;;\nAirport;all;\n;;\n\nairport;temp;wind_gust\n;;\nEWR;39,5;\n  \n\"\";\"\";\"\"\nJFK;-1;20,25\n;;\n",
        "\"The \"best\" one\n\"two\nlines\"\nairport,temp,wind_gust\nEWR,39.5,\nJFK,-1,20.25",
        "\u{FEFF}Title\nairport,temp,wind_gust\nEWR,39.5,\n\u{FEFF}Title\nairport,temp,wind_gust\nJFK,-1,20.25",
        "\u{FEFF}airport,temp,wind_gust\nEWR,39.5,\n\u{FEFF}\"airport\",\"temp\",\"wind_gust\"\nJFK,-1,20.25",
    ] {
        assert_eq!(records(text, |place| place.csv::<Reading>()), clean(), "{text}");
    }
}

#[test]
fn options_override_each_choice() {
    let rows = "EWR;39,5;\nJFK;-1;20,25\n";
    assert_eq!(records(rows, |place| place.csv::<Reading>().no_header()), clean());
    let (names, turned) = (["Temp", "id", "airport", "wind_gust"], "39.5,1,EWR,\n-1,2,JFK,20.25\n");
    assert_eq!(records(turned, |place| place.csv::<Reading>().columns(names)), clean());
    let renamed = format!("temp,airport\nt,i,a,w\n{turned}");
    assert_eq!(records(renamed, |place| place.csv::<Reading>().header_line(2).columns(names)), clean());
    let spaced = "airport temp wind_gust\nEWR 39.5 -\n\"JFK\" -1 20.25\n";
    assert_eq!(records(spaced, |place| place.csv::<Reading>().separator(' ').missing(["-"])), clean());

    let texts = "a,b\n\"x, y\n";
    let read = records(texts, |place| place.csv::<Vec<String>>().unquoted().trim(true));
    assert_eq!(read, [["\"x", "y"]]);
    assert_eq!(records("a, b\nx, y", |place| place.csv::<Vec<String>>().trim(false)), [["x", " y"]]);
    assert_eq!(
        records("a|b\nc\n", |place| place.csv::<Vec<String>>().no_header()),
        [&["a", "b"][..], &["c"]]
    );
    assert_says(&outcomes("a\n", |place| place.csv::<Reading>().header_line(9))[0], &["header_line(9)"]);
}

#[test]
fn a_missing_header_is_never_passed_over() {
    assert_says(
        &outcomes("EWR,39.5,\n", |place| place.csv::<Reading>())[0],
        &["line 1", "temp", "no_header"],
    );
    assert_says(&outcomes("ann,5\nbob,6", |place| place.csv::<(String, u8)>())[0], &["line 1", "no_header"]);
    let years = records("name,2020\nann,5", |place| place.csv::<(String, u8)>().header_line(1));
    assert_eq!(years, pairs(&[("ann", 5)]));
    assert_says(
        &outcomes(b"Title\nairp\xF6rt\n", |place| place.csv::<Reading>())[0],
        &["line 2", "encoding"],
    );
    assert_says(
        &outcomes("airport,temp,temp\nx,1,2", |place| place.csv::<Reading>())[0],
        &["duplicate field `temp`"],
    );
    assert_eq!(records("\n,,\n", |place| place.csv::<Reading>()), []);
}

#[test]
fn a_misspelled_column_is_not_taken_for_a_missing_one() {
    for name in ["wind_gsut", "Wind Gusts", "wnd_gust", "wind_gast", "Wind gust (mph)"] {
        let read = outcomes(format!("airport,temp,{name}\nEWR,1,2"), |place| place.csv::<Reading>());
        assert_says(&read[0], &["line 1", "`wind_gust`", name, "alias"]);
        let read = outcomes("EWR,1,2", |place| place.csv::<Reading>().columns(["airport", "temp", name]));
        assert_says(&read[0], &[".columns(..)", name]);
    }
    for name in ["wind_dir", "wind_gust2", "find_gust", ""] {
        let read = records(format!("airport,temp,{name}\nEWR,1,2"), |place| place.csv::<Reading>());
        assert_eq!(read, [reading("EWR", 1.0, None)]);
    }
    let both = records("airport,temp,wind_gusts,wind_gust\nEWR,1,2,3", |place| place.csv::<Reading>());
    assert_eq!(both, [reading("EWR", 1.0, Some(3.0))]);
}

#[test]
fn a_map_has_each_column_once_and_nothing_else() {
    let read = |text| outcomes(text, |place| place.csv::<BTreeMap<String, u8>>());
    assert_says(&read("a,b,a\n1,2,3")[0], &["line 1", "two columns", "\"a\"", ".columns("]);
    assert_eq!(read("a,b,,\n1,2,,"), read("a,b\n1,2"));
}

#[test]
fn tuples_find_their_columns_too() {
    for text in
        ["name;n\nann;5\n", "Report\n\nname\tn\nann\t5", "Report,\nname,n\nann,5", ",name,n\n0,ann,5.0\n"]
    {
        assert_eq!(records(text, |place| place.csv::<(String, u8)>()), pairs(&[("ann", 5)]), "{text}");
    }
    assert_eq!(records("ann;5,0", |place| place.csv::<(String, u8)>().no_header()), pairs(&[("ann", 5)]));
}

#[test]
fn a_flattened_struct_reads_as_a_plain_one() {
    #[derive(Debug, Deserialize)]
    struct Row {
        #[serde(flatten)]
        reading: Reading,
    }
    let text = "Title\nAirport;Temp;Wind Gust\nEWR;39,5;NA\nJFK;-1;20,25\nLGA;NA;\nNA;1.234;";
    let read: Vec<_> =
        outcomes(text, |place| place.csv::<Row>()).into_iter().map(|row| row.map(|it| it.reading)).collect();
    assert_eq!(read[..2], clean().map(Ok));
    assert_says(&read[2], &["line 5", "field `Temp`", "\"NA\""]);
    assert_says(&read[3], &["line 6", "field `Temp`", ".decimal("]);
}

#[test]
fn a_row_that_is_like_the_header_or_empty_is_a_record_only_if_it_could_be_meant() {
    assert_eq!(records("a,b\nx,y\na,b\n,\nz,", |place| place.csv::<Vec<String>>()), [["x", "y"], ["z", ""]]);
    assert_eq!(records("a,b\n\"a\",b\n\"\",", |place| place.csv::<Vec<String>>()), [["a", "b"], ["", ""]]);
    assert_eq!(records("0,1\n0,1\n", |place| place.csv::<Vec<String>>()), [["0", "1"]]);
    assert_eq!(records("value\nvalue\n", |place| place.csv::<Vec<String>>()), [["value"]]);
    assert_eq!(records("a,b\n,\n", |place| place.csv::<Vec<Option<u8>>>()), [[None, None]]);
}

#[test]
fn such_rows_read_back_when_we_write_them() {
    let row =
        |a: &str, b: &str| BTreeMap::from([("a".to_owned(), a.to_owned()), ("b".to_owned(), b.to_owned())]);
    let rows = [row("a", "b"), row("", ""), row("a", "b"), row("\u{FEFF}", "NA ")];
    let text = written(|place| place.csv(), &rows).unwrap();
    assert_eq!(records(text, |place| place.csv::<BTreeMap<String, String>>()), rows);
}

#[test]
fn an_unclosed_quote_spoils_one_line() {
    for (rest, last) in [("c,3\n", "c"), ("\"c\",3\n", "c"), ("\"c\nd\",3", "c\nd"), ("\"\",3", "")] {
        let read = outcomes(format!("name,n\n\"a,1\nb,2\n{rest}"), |place| place.csv::<(String, u8)>());
        assert_says(&read[0], &["line 2", "field `name`", "never closed"]);
        assert_eq!(read[1..], pairs(&[("b", 2), (last, 3)]).into_iter().map(Ok).collect::<Vec<_>>());
    }
    let truncated = outcomes("name,n\na,1\nb", |place| place.csv::<(String, u8)>());
    assert_says(&truncated[1], &["line 3", "has 1"]);
}

#[test]
fn a_quote_is_followed_only_so_far() {
    let line = format!("{},1\n", "x".repeat(9_997));
    let read = |lines| {
        let text = format!("name,n\n\"a,1\n{}z\",2\nb,3\n", line.repeat(lines));
        outcomes(text, |place| place.csv::<(String, u8)>().max_record_size(20_000))
    };
    let closed = read(100);
    assert_says(&closed[0], &["line 2", "longer than 20000"]);
    assert_eq!(closed[1..], [Ok(("b".to_owned(), 3))]);
    let beyond = read(110);
    assert_says(&beyond[0], &["line 2", "never closed"]);
    assert_eq!((beyond.len(), beyond.iter().flatten().count()), (113, 112));

    let endless = format!("name,n\n\"{}\nb,3\n", "x".repeat(1_500_000));
    let read = outcomes(endless, |place| place.csv::<(String, u8)>().max_record_size(9));
    assert_says(&read[0], &["line 2", "longer than 9"]);
    assert_eq!(read[1..], [Ok(("b".to_owned(), 3))]);
}

#[test]
fn a_stray_separator_is_not_taken_for_a_trailing_one() {
    let read = outcomes("airport,temp,wind_gust\nEWR,1,\nJFK,39,5,\n", |place| place.csv::<Reading>());
    assert_says(&read[1], &["line 3", "has 4"]);
}
