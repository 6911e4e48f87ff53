//! The header of CSV whose records do not show their columns.

use crate::Folder;
use crate::common::assert_mentions;
use serde::{Deserialize, Serialize};
use streamflow::prelude::*;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Order<'a> {
    #[serde(alias = "client")]
    customer_name: &'a str,
    #[serde(skip_serializing)]
    _secret: u8,
    time: Timestamp,
    parcel: Option<Parcel>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Parcel {
    grams: u32,
    express: bool,
}

#[derive(Serialize, Default)]
struct Defaulted {
    count: u64,
}

#[derive(Clone, Serialize)]
struct Opaque {
    low: u8,
    high: u8,
}

/// What an empty stream of `$type` writes.
macro_rules! empty {
    ($type:ty $(, $names:expr)?) => {{
        let folder = Folder::new();
        let sink = file(folder.at("out.csv")).csv()$(.header($names))?;
        pipeline! { source(Vec::<$type>::new()).sink(sink) }.run().unwrap();
        folder.text("out.csv")
    }};
}

#[test]
fn an_empty_output_has_the_header_that_a_record_would_give_it() {
    assert_eq!(empty!(&Order<'_>), "customerName,time,parcel.grams,parcel.express\n");
    assert_eq!(empty!(Windowed<(&str, u8), Parcel>), "key.0,key.1,start,end,value.grams,value.express\n");
    assert_eq!(empty!((String, Defaulted)), "0,1.count\n");
}

#[test]
fn a_type_that_cannot_be_made_has_the_columns_of_its_outline_or_those_that_are_named() {
    assert_eq!(empty!(Windowed<String, Opaque>), "key,start,end,value\n");
    assert_eq!(empty!(Opaque), "");
    assert_eq!(empty!(Opaque, ["low", "=high"]), "low,'=high\n");
}

#[test]
fn borrowed_records_that_are_all_filtered_out_leave_a_header_in_a_sink_that_is_passed_in() {
    fn copy(input: &std::path::Path, output: impl for<'a> Sink<(&'a str, usize)>) {
        pipeline! { source(file(input).lines()).filter(|line| line.len() > 9).map(|line| (line, line.len())).sink(output) }
            .run()
            .unwrap();
    }
    let folder = Folder::new();
    std::fs::write(folder.at("in"), "short\n").unwrap();
    copy(&folder.at("in"), file(folder.at("out.csv.gz")).csv());
    assert_eq!(crate::gunzip(&folder.files()["out.csv.gz"]), "0,1\n");
}

#[test]
fn an_endless_job_leaves_room_for_the_fields_of_a_value_that_starts_as_none() {
    let (folder, pairs) = (Folder::new(), input::<(u8, Option<Parcel>)>());
    let mut job = pipeline! { source(pairs).sink(file(folder.at("out.csv")).csv()) }.open().unwrap();
    job.push((1, None)).unwrap();
    assert_eq!(folder.text("out.csv"), "0,1.grams,1.express\n1,,\n");
    job.push((2, Some(Parcel { grams: 5, express: true }))).unwrap();
    assert_eq!(folder.text("out.csv"), "0,1.grams,1.express\n1,,\n2,5,true\n");
}

#[test]
fn names_replace_those_of_the_columns_unless_they_would_mislead() {
    let folder = Folder::new();
    let write = |names: &[&str]| {
        let sink = file(folder.at("out.csv")).csv().header(names);
        pipeline! { source([Opaque { low: 1, high: 2 }]).sink(sink) }.run()
    };
    write(&["from", "to"]).unwrap();
    for names in [&["from"][..], &["high", "low"]] {
        assert_mentions(write(names).unwrap_err(), &["`header` has", r#"["low", "high"]"#]);
    }
    assert_eq!(folder.text("out.csv"), "from,to\n1,2\n");
}

#[test]
fn options_are_honoured_or_refused() {
    type Csv = streamflow::connector::Connector<streamflow::connector::File, streamflow::format::Csv>;
    let folder = Folder::new();
    let write = |options: fn(Csv) -> Csv| {
        let sink = options(file(folder.at("out.csv")).csv());
        pipeline! { source([("a;b,c", 1.5), (" =1", -2.0)]).sink(sink) }
            .run()
            .map(|()| folder.text("out.csv"))
    };
    assert_eq!(write(|csv| csv.separator(';')).unwrap(), "0;1\n\"a;b,c\";1.5\n' =1;-2.0\n");
    assert_eq!(write(|csv| csv.no_header().verbatim()).unwrap(), "\"a;b,c\",1.5\n\" =1\",-2.0\n");
    assert_mentions(write(|csv| csv.columns(["a", "b"])).unwrap_err(), &["`header` names"]);
    assert_mentions(write(|csv| csv.decimal(',')).unwrap_err(), &["`decimal` is only for reading"]);
}
