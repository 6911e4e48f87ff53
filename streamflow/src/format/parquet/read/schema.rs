//! Chooses the Arrow type that each column is decoded into.
//!
//! The types come from the Parquet schema, and not from the Arrow schema that a writer may have left beside it. So
//! dictionaries, large and view strings and the kinds of list all arrive in one form.

use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;
use std::sync::Arc;

pub(super) fn typed(footer: ParquetMetaData) -> Result<ArrowReaderMetadata> {
    let footer = Arc::new(footer);
    let with = |options| ArrowReaderMetadata::try_new(Arc::clone(&footer), options);
    let plain = with(ArrowReaderOptions::new().with_skip_arrow_metadata(true))?;
    let hinted = with(ArrowReaderOptions::new()).unwrap_or_else(|_| plain.clone());
    let mut hints = hinted.schema().fields().iter().flat_map(|field| leaves(field.data_type()));
    let mut stored = footer.file_metadata().schema_descr().columns().iter();
    let mut choose = |leaf: &DataType| match (leaf, stored.next().map(|it| it.physical_type()), hints.next())
    {
        // Views share the bytes of a dictionary, which copies could multiply without bound.
        (DataType::Utf8, ..) => DataType::Utf8View,
        (DataType::Binary, ..) => DataType::BinaryView,
        // Nanoseconds would wrap around outside the years 1677 to 2262.
        (_, Some(Type::INT96), _) => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        // Parquet has no unit of seconds, so only the hint tells them from plain numbers.
        (DataType::Int64, _, Some(hint @ DataType::Timestamp(..))) => hint.clone(),
        _ => leaf.clone(),
    };
    let fields: Vec<_> = plain.schema().fields().iter().map(|field| retyped(field, &mut choose)).collect();
    with(ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields))))
}

fn retyped(field: &FieldRef, choose: &mut impl FnMut(&DataType) -> DataType) -> FieldRef {
    let chosen = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(|it| retyped(it, choose)).collect()),
        DataType::List(element) => DataType::List(retyped(element, choose)),
        DataType::Map(entry, is_sorted) => DataType::Map(retyped(entry, choose), *is_sorted),
        leaf => choose(leaf),
    };
    Arc::new(field.as_ref().clone().with_data_type(chosen))
}

/// The types of the columns that a value is stored in, in the order of the file.
pub(super) fn leaves(of: &DataType) -> Vec<&DataType> {
    use DataType::*;
    match of {
        Struct(fields) => fields.iter().flat_map(|field| leaves(field.data_type())).collect(),
        List(inner) | LargeList(inner) | ListView(inner) | LargeListView(inner) => leaves(inner.data_type()),
        FixedSizeList(inner, _) | Map(inner, _) => leaves(inner.data_type()),
        leaf => vec![leaf],
    }
}
