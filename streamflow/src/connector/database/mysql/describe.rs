//! What a table can hold, and whether it can keep the guarantees.

use crate::connector::database::client::Target;
use crate::connector::database::column::{COMMON_ERA, Column, DAY_MICROS, Kind, listed};
use crate::connector::retry::Fault;
use mysql::Conn;
use mysql::prelude::Queryable;

const IS_TARGET: &str = "table_schema = COALESCE(?, DATABASE()) AND table_name = ?";

/// Characters, bytes, digits, digits after the point, and digits after the second.
type Sizes = [Option<u64>; 5];

pub(super) fn describe(connection: &mut Conn, target: &Target) -> Result<Vec<Column>, Fault> {
    let name = (&target.schema, &target.name);
    let sql = format!(
        "SELECT column_name, column_type, data_type, is_nullable = 'YES', extra, character_maximum_length,
                character_octet_length, numeric_precision, numeric_scale, datetime_precision
         FROM information_schema.columns WHERE {IS_TARGET} ORDER BY ordinal_position"
    );
    let mut automatic = None;
    let mut columns =
        connection.exec_map(sql, name, |(name, declared, base, is_nullable, extra, a, b, c, d, e)| {
            let (name, declared, base, extra): (String, String, String, String) =
                (name, declared, base, extra);
            let is_automatic = extra.contains("auto_increment");
            automatic = automatic.take().or_else(|| is_automatic.then(|| name.clone()));
            let kind = kind_of(&base, declared.contains("unsigned"), [a, b, c, d, e]);
            let is_generated = extra.contains("VIRTUAL") || extra.contains("STORED");
            Column { name, declared, kind, is_nullable: is_automatic || is_nullable, is_generated }
        })?;

    let sql = format!(
        "SELECT engine FROM information_schema.tables JOIN information_schema.engines USING (engine)
         WHERE {IS_TARGET} AND transactions <> 'YES'"
    );
    if let Some(engine) = connection.exec_first::<String, _, _>(sql, name)? {
        let table = &target.name;
        return Err(Fault::Fatal(format!("`{table}` uses {engine}, which has no transactions; use InnoDB")));
    }
    if !target.key.is_empty() && !columns.is_empty() {
        let reserved = check_key(connection, target, automatic)?;
        columns.iter_mut().for_each(|column| column.is_generated |= reserved.as_ref() == Some(&column.name));
    }
    Ok(columns)
}

/// An upsert cannot name its key here: a match in any unique index updates that row, and with none it inserts.
///
/// An index of the `automatic` column is harmless unless records set that, so it is returned.
fn check_key(
    connection: &mut Conn,
    target: &Target,
    automatic: Option<String>,
) -> Result<Option<String>, Fault> {
    let sql = format!(
        "SELECT index_name, IF(sub_part IS NULL, column_name, NULL) FROM information_schema.statistics
         WHERE {IS_TARGET} AND non_unique = 0 ORDER BY index_name"
    );
    let parts: Vec<(String, Option<String>)> = connection.exec(sql, (&target.schema, &target.name))?;
    let (key, mut has_index, mut reserved) = (listed(target.key.iter().map(String::as_str)), false, None);
    for index in parts.chunk_by(|a, b| a.0 == b.0) {
        let has = |name: &String| {
            index.iter().flat_map(|part| &part.1).any(|column| column.eq_ignore_ascii_case(name))
        };
        let is_free = |name: &&String| !target.key.iter().any(|key| key.eq_ignore_ascii_case(name));
        if target.key.iter().all(has) {
            has_index |= index.len() == target.key.len();
        } else if automatic.as_ref().filter(is_free).is_some_and(has) {
            reserved.clone_from(&automatic);
        } else {
            let name = &index[0].0;
            return Err(Fault::Fatal(format!(
                "an upsert by {key} could overwrite a row that matches only the unique index `{name}`"
            )));
        }
    }
    if has_index {
        Ok(reserved)
    } else {
        Err(Fault::Fatal(format!("an upsert needs a unique index on exactly {key}")))
    }
}

fn kind_of(base: &str, is_unsigned: bool, [chars, bytes, precision, scale, digits]: Sizes) -> Kind {
    let limit = |size: Option<u64>| size.and_then(|size| size.try_into().ok()).unwrap_or(usize::MAX);
    let digits = digits.unwrap_or(0) as u32;
    match base {
        "tinyint" => Kind::integer(8, !is_unsigned),
        "smallint" => Kind::integer(16, !is_unsigned),
        "mediumint" => Kind::integer(24, !is_unsigned),
        "int" => Kind::integer(32, !is_unsigned),
        "bigint" => Kind::integer(64, !is_unsigned),
        "bit" => Kind::integer(precision.unwrap_or(1) as u32, false),
        "year" => Kind::Integer(1901..=2155),
        "float" | "double" if scale.is_none() => {
            Kind::Float { is_single: base == "float", has_infinity: false, has_nan: false }
        }
        "decimal" | "float" | "double" => {
            Kind::Decimal(precision.zip(scale).map(|(all, after)| (all as i64, after as i64)))
        }
        "char" | "varchar" => Kind::Text { chars: limit(chars), bytes: usize::MAX, has_nul: true },
        // How many bytes a character takes depends on the column's character set, so the server has the last word.
        "tinytext" | "text" | "mediumtext" | "longtext" => {
            Kind::Text { chars: limit(bytes), bytes: usize::MAX, has_nul: true }
        }
        "binary" | "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob" => Kind::Bytes(limit(bytes)),
        "json" => Kind::Json { converts: false },
        "date" => Kind::Time { step: DAY_MICROS, range: COMMON_ERA },
        "datetime" => Kind::time(digits, COMMON_ERA),
        "timestamp" => Kind::time(digits, 1_000_000..=i64::from(i32::MAX) * 1_000_000 + 999_999),
        "time" => Kind::Parsed { digits: digits as usize },
        _ => Kind::PARSED,
    }
}
