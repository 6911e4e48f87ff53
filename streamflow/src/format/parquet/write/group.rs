//! Encodes a row group as a file of its own, so that it needs nothing of the others, and any thread can do it.

use super::arrays;
use super::column::Column;
use crate::format::parquet::Failure;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

pub(super) const MAGIC: &[u8] = b"PAR1";

#[derive(Serialize, Deserialize)]
pub(super) struct Group {
    pub(super) pages: ByteBuf,
    pub(super) note: Note,
}

/// What the footer of the whole file needs of a row group.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Note {
    /// Its own, whose offsets are those of a file that starts with it.
    pub(super) footer: ByteBuf,
    /// The columns that have no value, and so may get another type later, with their pages.
    pub(super) blanks: Vec<(usize, ByteBuf)>,
}

pub(super) fn properties() -> WriterPropertiesBuilder {
    WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        // With many more distinct values, a dictionary costs time and saves nothing.
        .set_dictionary_page_size_limit(256 << 10)
}

impl Group {
    pub(super) fn encode(records: Column) -> Result<Self, Failure> {
        let table = arrays::table(records)?;
        let options = ArrowWriterOptions::new().with_properties(properties().build());
        let mut file = Vec::new();
        let mut writer = ArrowWriter::try_new_with_options(
            &mut file,
            table.schema(),
            options.with_skip_arrow_metadata(true),
        )?;
        writer.write(&table)?;
        let described = writer.close()?;
        let chunks = described.row_groups().iter().flat_map(|group| group.columns());
        let blanks = chunks.enumerate().filter(|(_, chunk)| is_blank(chunk)).map(|(index, chunk)| {
            let (start, length) = chunk.byte_range();
            (index, ByteBuf::from(&file[start as usize..][..length as usize]))
        });
        let blanks = blanks.collect();
        let tail = file.split_off(file.len() - size_of::<u32>() - MAGIC.len());
        let footer = file.split_off(file.len() - u32::from_le_bytes(tail[..4].try_into()?) as usize);
        file.drain(..MAGIC.len());
        Ok(Self { pages: file.into(), note: Note { footer: footer.into(), blanks } })
    }
}

fn is_blank(chunk: &ColumnChunkMetaData) -> bool {
    chunk.statistics().and_then(|it| it.null_count_opt()) == Some(chunk.num_values().unsigned_abs())
}
