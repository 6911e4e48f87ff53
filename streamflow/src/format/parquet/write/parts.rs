//! Adds the fields, elements or entries of a value to the columns within its own.

use super::column::{Column, Kind};
use super::ser::{Refusal, Result, end_row, refusal, write_part};
use crate::format::columnar::name_of_key;
use serde::ser::{self, Serialize};
use std::borrow::Cow;

/// A record that is a map has a column for each key, and its keys may be data.
const MAX_FIELDS: usize = 10_000;

pub(super) struct Parts<'a> {
    column: &'a mut Column,
    /// The field that is likeliest to come next.
    next: usize,
    size: usize,
    /// Whether every field before that has had its value.
    is_in_order: bool,
}

impl<'a> Parts<'a> {
    #[inline]
    pub(super) fn new(column: &'a mut Column) -> Self {
        Self { column, next: 0, size: 0, is_in_order: true }
    }

    /// Makes the field called `name` the next one. If it is new, it has been null so far.
    #[cold]
    fn find(&mut self, name: Cow<'static, str>) -> Result<()> {
        let Column { children, length, .. } = self.column;
        self.is_in_order = false;
        self.next = children.iter().position(|child| child.name == name).unwrap_or(children.len());
        if self.next == MAX_FIELDS {
            return Err(refusal(format_args!("it would take more than {MAX_FIELDS} columns")));
        } else if self.next == children.len() {
            children.push(Column::new(name, *length));
        }
        Ok(())
    }

    #[inline]
    fn is_next(&self, name: &str) -> bool {
        self.column.children.get(self.next).is_some_and(|child| child.name == name)
    }

    #[inline]
    fn write<T: Serialize + ?Sized>(&mut self, index: usize, value: &T) -> Result<()> {
        self.size += write_part(&mut self.column.children[index], value)?;
        self.next = index + 1;
        Ok(())
    }

    #[inline]
    fn end_fields(mut self) -> Result {
        if !self.is_in_order || self.next != self.column.children.len() {
            self.fill_gaps()?;
        }
        self.column.length += 1;
        Ok(self.size)
    }

    #[cold]
    fn fill_gaps(&mut self) -> Result<()> {
        for child in &mut self.column.children {
            match child.length - self.column.length {
                0 => self.size += child.push_null(),
                1 => {}
                _ => return Err(refusal(format_args!("it has two fields called `{}`", child.name))),
            }
        }
        Ok(())
    }

    #[inline]
    fn end_elements(self) -> Result {
        Ok(end_row(self.column, self.column.children[0].length)? + self.size)
    }
}

impl ser::SerializeSeq for Parts<'_> {
    type Ok = usize;
    type Error = Refusal;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.write(0, value)
    }

    #[inline]
    fn end(self) -> Result {
        self.end_elements()
    }
}

macro_rules! positional {
    ($($trait:ident $method:ident)*) => {$(
        impl ser::$trait for Parts<'_> {
            type Ok = usize;
            type Error = Refusal;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
                if self.next == self.column.children.len() {
                    self.find(self.next.to_string().into())?;
                }
                self.write(self.next, value)
            }

            #[inline]
            fn end(self) -> Result {
                self.end_fields()
            }
        }
    )*};
}

positional!(SerializeTuple serialize_element SerializeTupleStruct serialize_field);

impl ser::SerializeStruct for Parts<'_> {
    type Ok = usize;
    type Error = Refusal;

    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<()> {
        if !self.is_next(name) {
            self.find(name.into())?;
        }
        self.write(self.next, value)
    }

    fn skip_field(&mut self, name: &'static str) -> Result<()> {
        self.serialize_field(name, &None::<()>)
    }

    #[inline]
    fn end(self) -> Result {
        self.end_fields()
    }
}

impl ser::SerializeMap for Parts<'_> {
    type Ok = usize;
    type Error = Refusal;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        if self.column.kind == Kind::Map {
            self.write(0, key)?;
            let keys = &self.column.children[0];
            let has_null = !keys.kind.is_known() || !keys.nulls.is_empty();
            return if has_null { Err(refusal("the key of a map cannot be null")) } else { Ok(()) };
        }
        // A struct has no bytes of its own, so its buffer saves an allocation.
        let mut json = std::mem::take(&mut self.column.bytes);
        let name = name_of_key(key, &mut json).map_err(refusal)?;
        if !self.is_next(&name) {
            self.find(name.into_owned().into())?;
        }
        json.clear();
        self.column.bytes = json;
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.write(self.next, value)
    }

    fn end(self) -> Result {
        if self.column.kind == Kind::Map { self.end_elements() } else { self.end_fields() }
    }
}
