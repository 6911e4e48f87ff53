//! Ends a file: one schema, and where each row group has each of its columns.
//!
//! A column may get its type after row groups have been written in which it was always null. Its nulls are then
//! written again with that type, before the footer, which may point anywhere for a column.

use super::group::{MAGIC, Note, properties};
use crate::format::parquet::Failure;
use bytes::Bytes;
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::column::writer::{ColumnWriter, get_column_writer};
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter,
    RowGroupMetaData,
};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Footer {
    /// Each with how many bytes of pages come before it.
    groups: Vec<(i64, Note)>,
    written: i64,
}

/// The definition and repetition levels of a column, which say where in each row it is null.
type Levels = (Vec<i16>, Vec<i16>);

impl Footer {
    pub(super) fn add(&mut self, note: Note, pages: &[u8], out: &mut Vec<u8>) {
        self.groups.push((self.written, note));
        self.append(pages, out);
    }

    fn append(&mut self, pages: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(pages);
        self.written += pages.len() as i64;
    }

    /// The last row group has the schema of the file. It may have no rows.
    pub(super) fn write(mut self, out: &mut Vec<u8>) -> Result<(), Failure> {
        let notes = std::mem::take(&mut self.groups);
        let last = ParquetMetaDataReader::decode_metadata(&notes.last().ok_or("no schema")?.1.footer)?;
        let (schema, mut groups) = (last.file_metadata().schema_descr_ptr(), Vec::new());
        for (before, note) in notes {
            let own = ParquetMetaDataReader::decode_metadata(&note.footer)?;
            let Some(group) = own.row_groups().first() else { continue };
            let by_path: HashMap<_, _> = group.columns().iter().map(|it| (it.column_path(), it)).collect();
            let chunks = schema.columns().iter().map(|column| match by_path.get(column.path()) {
                Some(&chunk) if chunk.column_descr() == &**column => moved(chunk.clone(), before),
                _ => self.write_nulls(column, &levels_of(column, group, &note)?, out),
            });
            let chunks = chunks.collect::<Result<Vec<_>, _>>()?;
            let group = RowGroupMetaData::builder(Arc::clone(&schema))
                .set_num_rows(group.num_rows())
                .set_file_offset(before + MAGIC.len() as i64)
                .set_total_byte_size(chunks.iter().map(ColumnChunkMetaData::uncompressed_size).sum());
            groups.push(group.set_column_metadata(chunks).build()?);
        }
        let (rows, about) = (groups.iter().map(RowGroupMetaData::num_rows).sum(), last.file_metadata());
        let about =
            FileMetaData::new(about.version(), rows, about.created_by().map(Into::into), None, schema, None);
        Ok(ParquetMetaDataWriter::new(out, &ParquetMetaData::new(about, groups)).finish()?)
    }

    fn write_nulls(
        &mut self,
        column: &ColumnDescPtr,
        (definitions, repetitions): &Levels,
        out: &mut Vec<u8>,
    ) -> Result<ColumnChunkMetaData, Failure> {
        let mut pages = TrackedWrite::new(Vec::new());
        let properties = Arc::new(properties().set_dictionary_enabled(false).build());
        let mut writer = get_column_writer(
            Arc::clone(column),
            properties,
            Box::new(SerializedPageWriter::new(&mut pages)),
        );
        macro_rules! write_levels {
            ($($variant:ident)*) => {
                match &mut writer {
                    $(ColumnWriter::$variant(it) => it.write_batch(&[], Some(definitions), Some(repetitions))?,)*
                }
            };
        }
        write_levels!(
            BoolColumnWriter Int32ColumnWriter Int64ColumnWriter Int96ColumnWriter FloatColumnWriter
            DoubleColumnWriter ByteArrayColumnWriter FixedLenByteArrayColumnWriter
        );
        let chunk = moved(writer.close()?.metadata, self.written + MAGIC.len() as i64);
        self.append(&pages.into_inner()?, out);
        chunk
    }
}

fn moved(chunk: ColumnChunkMetaData, by: i64) -> Result<ColumnChunkMetaData, Failure> {
    let (data, dictionary) =
        (chunk.data_page_offset() + by, chunk.dictionary_page_offset().map(|at| at + by));
    Ok(chunk.into_builder().set_data_page_offset(data).set_dictionary_page_offset(dictionary).build()?)
}

/// The levels of a `column` that `group` lacks. They are those of the blank column that stood for it, since they
/// never reach the depth at which the two differ.
fn levels_of(column: &ColumnDescPtr, group: &RowGroupMetaData, note: &Note) -> Result<Levels, Failure> {
    let (path, rows) = (column.path().parts(), group.num_rows() as usize);
    let mut blanks = note.blanks.iter().map(|(index, pages)| (group.column(*index), pages));
    let Some((blank, pages)) = blanks.find(|(blank, _)| path.starts_with(blank.column_path().parts())) else {
        if group.columns().iter().all(|chunk| chunk.column_path().parts()[0] != path[0]) {
            return Ok((vec![0; rows], vec![0; rows]));
        }
        let problem = "first appeared within a struct after rows had been written without it";
        return Err(format!("`{}` {problem}; give every record the same fields", path.join(".")).into());
    };
    let blank = moved(blank.clone(), -(blank.byte_range().0 as i64))?;
    let pages = SerializedPageReader::new(Arc::new(Bytes::copy_from_slice(pages)), &blank, rows, None)?;
    let (mut definitions, mut repetitions) = Levels::default();
    let (defined, repeated) = (Some(&mut definitions), Some(&mut repetitions));
    match get_column_reader(blank.column_descr_ptr(), Box::new(pages)) {
        ColumnReader::Int32ColumnReader(mut it) => {
            it.read_records(rows, defined, repeated, &mut Vec::new())?
        }
        ColumnReader::ByteArrayColumnReader(mut it) => {
            it.read_records(rows, defined, repeated, &mut Vec::new())?
        }
        _ => return Err(format!("`{}` has changed its type", path.join(".")).into()),
    };
    repetitions.resize(definitions.len(), 0);
    Ok((definitions, repetitions))
}
