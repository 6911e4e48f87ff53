//! Turns columns into the Arrow arrays that the `parquet` crate encodes. Every column may hold nulls.

use super::column::{Column, Kind};
use crate::format::parquet::Failure;
use arrow_array::types::*;
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Decimal128Array, ListArray, MapArray, NullArray, PrimitiveArray,
    RecordBatch, StringArray, StructArray,
};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_schema::{Field, Fields, Schema};
use std::sync::Arc;

/// The fields of a record are the columns of its file. Any other record is one column, `value`.
pub(super) fn table(mut records: Column) -> Result<RecordBatch, Failure> {
    let mut columns = std::mem::take(&mut records.children);
    match (records.kind, &mut columns[..]) {
        (Kind::Tuple, [key, value]) => (key.name, value.name) = ("key".into(), "value".into()),
        (Kind::Tuple, _) => {}
        (Kind::Struct, _) => columns.retain(|column| column.kind != Kind::Unit),
        _ => records.children = std::mem::take(&mut columns),
    }
    if columns.is_empty() {
        // Other readers refuse a file that has no column.
        let only = if records.kind.has_fields() { Column::new("", records.length) } else { records };
        columns.push(Column { name: "value".into(), ..only });
    }
    let (fields, arrays) = named(columns)?;
    Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?)
}

fn named(columns: Vec<Column>) -> Result<(Fields, Vec<ArrayRef>), Failure> {
    let (mut fields, mut arrays) = (Vec::new(), Vec::new());
    for column in columns {
        let (name, array) = (column.name.to_string(), array(column)?);
        fields.push(Field::new(name, array.data_type().clone(), true));
        arrays.push(array);
    }
    Ok((fields.into(), arrays))
}

fn array(column: Column) -> Result<ArrayRef, Failure> {
    let Column { name, kind, length, nulls, words, bytes, ends, mut children } = column;
    let nulls = (!nulls.is_empty()).then(|| {
        let mut are_valid = BooleanBufferBuilder::new(length);
        are_valid.append_n(length, true);
        nulls.iter().for_each(|&row| are_valid.set_bit(row as usize, false));
        NullBuffer::new(are_valid.finish())
    });
    let offsets = || OffsetBuffer::new([0].into_iter().chain(ends).collect());
    Ok(match kind {
        Kind::Unknown | Kind::Unit => Arc::new(NullArray::new(length)),
        Kind::Bool => Arc::new(BooleanArray::new(words.iter().map(|&word| word != 0).collect(), nulls)),
        Kind::I8 => Arc::new(numbers::<Int8Type>(words, nulls, |word| word as i8)),
        Kind::I16 => Arc::new(numbers::<Int16Type>(words, nulls, |word| word as i16)),
        Kind::I32 => Arc::new(numbers::<Int32Type>(words, nulls, |word| word as i32)),
        Kind::I64 => Arc::new(numbers::<Int64Type>(words, nulls, |word| word as i64)),
        Kind::U8 => Arc::new(numbers::<UInt8Type>(words, nulls, |word| word as u8)),
        Kind::U16 => Arc::new(numbers::<UInt16Type>(words, nulls, |word| word as u16)),
        Kind::U32 => Arc::new(numbers::<UInt32Type>(words, nulls, |word| word as u32)),
        Kind::U64 => Arc::new(numbers::<UInt64Type>(words, nulls, |word| word)),
        Kind::F32 => Arc::new(numbers::<Float32Type>(words, nulls, |word| f32::from_bits(word as u32))),
        Kind::F64 => Arc::new(numbers::<Float64Type>(words, nulls, f64::from_bits)),
        Kind::Timestamp => Arc::new(
            numbers::<TimestampMillisecondType>(words, nulls, |word| word as i64).with_timezone("UTC"),
        ),
        Kind::I128 => {
            let values = words.chunks(2).map(|halves| i128::from(halves[1]) << 64 | i128::from(halves[0]));
            Arc::new(Decimal128Array::new(values.collect(), nulls).with_precision_and_scale(38, 0)?)
        }
        Kind::Text => Arc::new(StringArray::try_new(offsets(), bytes.into(), nulls)?),
        Kind::Bytes => Arc::new(BinaryArray::try_new(offsets(), bytes.into(), nulls)?),
        Kind::List => {
            let (fields, mut arrays) = named(children)?;
            Arc::new(ListArray::try_new(Arc::clone(&fields[0]), offsets(), arrays.remove(0), nulls)?)
        }
        Kind::Map => {
            if !children[0].kind.is_known() {
                // Keys cannot be of the null type, even where there are none.
                children[0].settle(Kind::Text);
            }
            let (fields, arrays) = named(children)?;
            let fields = Fields::from([
                Arc::new(fields[0].as_ref().clone().with_nullable(false)),
                Arc::clone(&fields[1]),
            ]);
            let entry = Field::new_struct("key_value", fields.clone(), false);
            let entries = StructArray::try_new(fields, arrays, None)?;
            Arc::new(MapArray::try_new(entry.into(), offsets(), entries, nulls, false)?)
        }
        Kind::Struct | Kind::Tuple if children.is_empty() => {
            return Err(format!("`{name}` has no fields, which Parquet cannot store").into());
        }
        Kind::Struct | Kind::Tuple => {
            let (fields, arrays) = named(children)?;
            Arc::new(StructArray::try_new(fields, arrays, nulls)?)
        }
    })
}

fn numbers<T: ArrowPrimitiveType>(
    words: Vec<u64>,
    nulls: Option<NullBuffer>,
    convert: impl Fn(u64) -> T::Native,
) -> PrimitiveArray<T> {
    PrimitiveArray::new(words.into_iter().map(convert).collect::<Vec<_>>().into(), nulls)
}
