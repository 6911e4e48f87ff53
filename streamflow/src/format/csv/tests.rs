use crate::connector::testing::{awkward_text, drive, outcomes, read, records, seeds, stored, written};
use crate::source::feed::{IntoParsingFeed, Lend, Parsed};
use crate::time::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Order {
    customer: String,
    cents: i64,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Windowed<K, V> {
    key: K,
    start: Timestamp,
    end: Timestamp,
    value: V,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Status {
    Paid,
    Refunded(u8),
}

fn order(customer: &str, cents: i64) -> Order {
    Order { customer: customer.to_owned(), cents }
}

fn window<K, V>(key: K, value: V) -> Windowed<K, V> {
    Windowed { key, start: Timestamp::from_millis(0), end: Timestamp::from_millis(1500), value }
}

fn csv<T: Serialize>(records: impl IntoIterator<Item = T>) -> String {
    written(|place| place.csv(), records).unwrap()
}

#[test]
fn columns_match_fields_by_name_and_rows_keep_their_lines() {
    let text =
        "\u{FEFF}\r\ncents,note,customer\r\n1,,\"a\r\nb\"\r\n\r\n 2 ,x,5\" nail\n\"3\",,\"\"\"c\"\",\"";
    assert_eq!(
        read(stored(text).csv::<Order>(), 1).unwrap(),
        [(3, Ok(order("a\r\nb", 1))), (6, Ok(order("5\" nail", 2))), (7, Ok(order("\"c\",", 3)))]
    );
}

#[test]
fn errors_name_the_line_and_the_column() {
    let text = b"customer,cents\na,lots\nb,\nc\n\"d\"e,1\n\xFF,1\nf,1\n\"g,1\n";
    let read = outcomes(stored(text).csv::<Order>());
    assert_eq!(
        read.into_iter().map(|row| row.map_or_else(|message| message, |o| o.customer)).collect::<Vec<_>>(),
        [
            "input, line 2, field `cents`: expected i64, found \"lots\"",
            "input, line 3, field `cents`: expected i64, found an empty cell; an `Option` allows that",
            "input, line 4: the header has 2 cells, but this row has 1",
            "input, line 5, field `customer`: text follows a closing quote; write a quote inside quotes as \"\", or read quotes as text with `.unquoted()`",
            "input, line 6: invalid UTF-8 at byte 1; `.encoding(..)` names another encoding",
            "f",
            "input, line 8, field `customer`: a quote is never closed; `.unquoted()` reads quotes as text",
        ]
    );
    assert_eq!(
        outcomes(stored("customer\na").csv::<Order>()),
        [
            Err("input, line 2, field `cents`: missing field `cents`; the header has [\"customer\"]"
                .to_owned())
        ]
    );
}

#[test]
fn cells_with_quotes_are_lent_too() {
    let feed = stored("a,b\n\"x\"\"y\",z\n\"\"\"\",'=1\n").csv::<(&str, &str)>().into_parsing_feed();
    let mut seen = String::new();
    drive(feed, 1000, |batch| {
        let rows: Vec<_> = Lend::<Parsed<(&str, &str)>>::lend(batch)?.rows.collect();
        seen.extend(rows.into_iter().flat_map(|(_, row)| <[&str; 2]>::from(row.unwrap())));
        Ok(())
    })
    .unwrap();
    assert_eq!(seen, "x\"yz\"=1");
}

#[test]
fn nested_records_flatten_into_columns() {
    let times = "1970-01-01T00:00:00Z,1970-01-01T00:00:01.5Z";
    assert_eq!(csv([window("a", 7)]), format!("key,start,end,value\na,{times},7\n"));
    assert_eq!(csv([window((), 0.5)]), format!("start,end,value\n{times},0.5\n"));
    assert_eq!(
        csv([window((1, 2), order("a", 3))]),
        format!("key.0,key.1,start,end,value.customer,value.cents\n1,2,{times},a,3\n")
    );
    assert_eq!(csv([("a", vec![1, 2])]), "0,1\na,\"[1,2]\"\n");
    assert_eq!(csv(["a", ""]), "value\na\n\"\"\n");
}

#[test]
fn a_none_takes_as_many_columns_as_a_later_some() {
    assert_eq!(
        csv([(1, None), (2, Some(order("a", 3))), (4, None)]),
        "0,1.customer,1.cents\n1,,\n2,a,3\n4,,\n"
    );
    assert_eq!(csv([(1, None::<Order>)]), "0,1\n1,\n");
    let rows = [json!({"a": null, "b": null}), json!({"a": 1, "b": null})];
    assert_eq!(csv(rows), "a,b\n\"\",\n1,\n");
}

#[test]
fn a_record_that_does_not_fit_the_header_is_refused() {
    let maps = [BTreeMap::from([("a", 1)]), BTreeMap::from([("b", 1)])];
    let error = written(|place| place.csv(), maps).unwrap_err().to_string();
    assert!(error.starts_with("cannot write a record to output: it has other fields"), "{error}");
}

#[test]
fn formulas_are_guarded_unless_verbatim() {
    let row = ("=A1", "@x", "+A1", "-1.5", "'=A1", "'a", -2);
    assert_eq!(csv([row]).lines().nth(1), Some("'=A1,'@x,'+A1,-1.5,''=A1,'a,-2"));
    let verbatim = written(|place| place.csv().verbatim(), [row]).unwrap();
    assert_eq!(verbatim.lines().nth(1), Some("=A1,@x,+A1,-1.5,'=A1,'a,-2"));
    assert_eq!(records(stored("value\n'=A1").csv::<String>().verbatim()), ["'=A1"]);
}

#[test]
fn whatever_is_written_reads_back() {
    type Record = (String, Windowed<(u8, String), Option<Order>>, Option<f64>, Vec<String>, Status, char);
    for mut random in seeds(200) {
        let random = &mut random;
        let all: Vec<Record> = (0..random.usize(..10))
            .map(|_| {
                let value = random.bool().then(|| order(&awkward_text(random), random.i64(..)));
                (
                    awkward_text(random),
                    window((random.u8(..), awkward_text(random)), value),
                    Some(f64::from_bits(random.u64(..))).filter(|number| *number < 1e200),
                    (0..random.u8(..3)).map(|_| awkward_text(random)).collect(),
                    if random.bool() { Status::Paid } else { Status::Refunded(random.u8(..)) },
                    random.char(..'\u{80}'),
                )
            })
            .collect();
        assert_eq!(records(stored(csv(&all)).csv::<Record>()), all);
        let texts: Vec<String> = all.into_iter().map(|record| record.0).collect();
        assert_eq!(records(stored(csv(&texts)).csv::<String>()), texts);
    }
}

#[test]
fn the_csv_crate_reads_what_we_write_and_we_what_it_writes() {
    for mut random in seeds(200) {
        let width = random.usize(2..40);
        let mut rows: Vec<Vec<String>> =
            (0..4).map(|_| (0..width).map(|_| awkward_text(&mut random)).collect()).collect();

        let ours = written(|place| place.csv().verbatim(), &rows).unwrap();
        let read = ::csv::Reader::from_reader(ours.as_bytes()).into_deserialize::<Vec<String>>();
        assert_eq!(read.map(Result::unwrap).collect::<Vec<_>>(), rows);

        // The crate does not quote what then looks like a byte-order mark or an empty row.
        rows.retain(|row| !row[0].starts_with('\u{FEFF}') && !row.concat().trim().is_empty());
        let ending = random.choice([::csv::Terminator::CRLF, ::csv::Terminator::Any(b'\n')]).unwrap();
        let mut writer = ::csv::WriterBuilder::new().terminator(ending).from_writer(Vec::new());
        writer.write_record((0..width).map(|column| format!("c{column}"))).unwrap();
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        assert_eq!(records(stored(writer.into_inner().unwrap()).csv::<Vec<String>>().verbatim()), rows);
    }
}
