//! Decoded columns, in a form from which a value is taken without a downcast.

use super::table::Contents;
use crate::format::columns::Columns;
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, BinaryViewArray, FixedSizeBinaryArray, StringViewArray};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer, i256};
use arrow_schema::{DataType, TimeUnit};
use parquet::basic::LogicalType;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub(super) struct Vector {
    pub(super) values: Values,
    nulls: Option<NullBuffer>,
    /// Whether it is for a field that has refused a null. Nulls are then left out, so that it can take its default.
    pub(super) omits_nulls: AtomicBool,
}

pub(super) enum Values {
    Null,
    Bool(BooleanBuffer),
    I32(ScalarBuffer<i32>),
    I64(ScalarBuffer<i64>),
    U64(ScalarBuffer<u64>),
    F32(ScalarBuffer<f32>),
    F64(ScalarBuffer<f64>),
    Decimal {
        digits: ScalarBuffer<i256>,
        scale: u8,
    },
    Text(StringViewArray),
    Bytes(BinaryViewArray),
    Fixed {
        bytes: FixedSizeBinaryArray,
        is_uuid: bool,
    },
    Instant {
        ticks: ScalarBuffer<i64>,
        per_second: i64,
        is_utc: bool,
    },
    Date(ScalarBuffer<i32>),
    TimeOfDay {
        ticks: ScalarBuffer<i64>,
        per_second: i64,
    },
    List(OffsetBuffer<i32>, Box<Vector>),
    /// With its keys and values.
    Map(OffsetBuffer<i32>, Box<[Vector; 2]>),
    Struct(Arc<Columns>, Vec<Vector>),
    /// A whole row, which counts as null if all of its columns are.
    Row(Arc<Columns>, Vec<Vector>),
    /// The key in the name of a folder. It has no type, so it takes the one that is asked for.
    Folder(String),
    Unsupported(DataType),
}

impl Vector {
    const fn new(values: Values, nulls: Option<NullBuffer>) -> Self {
        Self { values, nulls, omits_nulls: AtomicBool::new(false) }
    }

    pub(super) fn none() -> &'static Self {
        static NONE: Vector = Vector::new(Values::Null, None);
        &NONE
    }

    /// `arrays` are the columns of the plan.
    pub(super) fn of_rows(Contents { plan, footer, .. }: &Contents, arrays: &[ArrayRef]) -> Self {
        let stored = footer.parquet_schema().columns();
        let leaves = plan.columns.iter().flat_map(|column| &column.leaves);
        let mut are_uuids = leaves.map(|&leaf| stored[leaf].logical_type_ref() == Some(&LogicalType::Uuid));
        let mut columns: Vec<_> = arrays.iter().map(|array| Self::of(array, &mut are_uuids)).collect();
        let constants = plan.constants.iter().map(|value| value.clone().map_or(Values::Null, Values::Folder));
        columns.extend(constants.map(|values| Self::new(values, None)));
        match &plan.names {
            Some(names) => Self::new(Values::Row(Arc::clone(names), columns), None),
            None => columns.swap_remove(0),
        }
    }

    fn of(array: &ArrayRef, are_uuids: &mut dyn Iterator<Item = bool>) -> Self {
        let mut inner = |array| Self::of(array, are_uuids);
        let values = match array.data_type() {
            DataType::Struct(fields) => Values::Struct(
                Arc::new(Columns::new(fields.iter().map(|field| field.name().clone()).collect())),
                array.as_struct().columns().iter().map(inner).collect(),
            ),
            DataType::List(_) => {
                let list = array.as_list();
                Values::List(list.offsets().clone(), Box::new(inner(list.values())))
            }
            DataType::Map(..) => {
                let map = array.as_map();
                Values::Map(map.offsets().clone(), Box::new([map.keys(), map.values()].map(inner)))
            }
            _ => Values::of_leaf(array, are_uuids.next() == Some(true)),
        };
        Self::new(values, array.nulls().filter(|nulls| nulls.null_count() > 0).cloned())
    }

    #[inline]
    pub(super) fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) || matches!(self.values, Values::Null)
    }
}

impl Values {
    fn of_leaf(array: &ArrayRef, is_uuid: bool) -> Self {
        let decimal = |digits, scale: i8| Self::Decimal { digits, scale: scale.unsigned_abs() };
        match *array.data_type() {
            DataType::Null => Self::Null,
            DataType::Boolean => Self::Bool(array.as_boolean().values().clone()),
            DataType::Int8 => Self::I32(widened::<Int8Type, _>(array)),
            DataType::Int16 => Self::I32(widened::<Int16Type, _>(array)),
            DataType::UInt8 => Self::I32(widened::<UInt8Type, _>(array)),
            DataType::UInt16 => Self::I32(widened::<UInt16Type, _>(array)),
            DataType::UInt32 => Self::I64(widened::<UInt32Type, _>(array)),
            DataType::Int32 => Self::I32(shared(array)),
            DataType::Int64 => Self::I64(shared(array)),
            DataType::UInt64 => Self::U64(shared(array)),
            DataType::Float16 => Self::F32(widened::<Float16Type, _>(array)),
            DataType::Float32 => Self::F32(shared(array)),
            DataType::Float64 => Self::F64(shared(array)),
            DataType::Decimal128(_, scale @ 0..) => {
                decimal(shared(array).iter().copied().map(i256::from_i128).collect(), scale)
            }
            DataType::Decimal256(_, scale @ 0..) => decimal(shared(array), scale),
            DataType::Utf8View => Self::Text(array.as_string_view().clone()),
            DataType::BinaryView => Self::Bytes(array.as_binary_view().clone()),
            DataType::FixedSizeBinary(_) => {
                Self::Fixed { bytes: array.as_fixed_size_binary().clone(), is_uuid }
            }
            DataType::Timestamp(unit, ref zone) => {
                Self::Instant { ticks: shared(array), per_second: per_second(unit), is_utc: zone.is_some() }
            }
            DataType::Date32 => Self::Date(shared(array)),
            DataType::Time32(unit @ TimeUnit::Millisecond) => Self::TimeOfDay {
                ticks: widened::<Time32MillisecondType, _>(array),
                per_second: per_second(unit),
            },
            DataType::Time64(unit) => Self::TimeOfDay { ticks: shared(array), per_second: per_second(unit) },
            ref other => Self::Unsupported(other.clone()),
        }
    }
}

/// The values of a primitive array, without a copy.
fn shared<T: ArrowNativeType>(array: &ArrayRef) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

fn widened<T: ArrowPrimitiveType, W: ArrowNativeType + From<T::Native>>(array: &ArrayRef) -> ScalarBuffer<W> {
    array.as_primitive::<T>().values().iter().map(|&value| W::from(value)).collect()
}

fn per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}
