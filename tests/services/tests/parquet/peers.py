"""Checks Parquet against other programs. Needs `pip install pyarrow pandas polars duckdb`.

    peers.py make           writes the files in samples/, which the tests read
    peers.py check FOLDER   reads the files that the test `other_programs_read_what_we_write` has put there
"""

import datetime as dt
import json
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

SAMPLES = Path(__file__).parent / "samples"
TIMES = [dt.datetime(2024, 2, 29, 12, 0, 0, 123999), dt.datetime(1969, 12, 31, 23, 59, 59, 999500), None]


def orders():
    item = pa.struct([("sku", pa.string()), ("unread", pa.float64()), ("count", pa.int16())])
    return pa.table({
        "Order ID": pa.array([1, 2, 3], pa.int32()),
        "unread": ["x", "y", "z"],
        "Customer": ["ann", "a name of more than twelve bytes: é", "ann"],
        "price": pa.array([Decimal("19.99"), Decimal("-0.05"), None], pa.decimal128(9, 2)),
        "placedAt": pa.array(TIMES, pa.timestamp("us")),
        "day": pa.array([dt.date(2024, 2, 29), dt.date(1969, 12, 31), None]),
        "items": pa.array([[{"sku": "a", "count": 2}, {"sku": "b", "count": -1}], [], None], pa.list_(item)),
        "address": [{"zip": 1, "city": "Oslo"}, None, {"zip": 2, "city": None}],
    })


def retyped(table, name, to):
    return table.set_column(table.column_names.index(name), name, table[name].cast(to))


def make():
    table, out = orders(), SAMPLES / "orders"
    out.mkdir(parents=True, exist_ok=True)
    small = {"write_statistics": False, "store_schema": False}
    for codec in ["gzip", "brotli", "lz4"]:
        pq.write_table(table, out / f"pyarrow-{codec}.parquet", compression=codec, **small)
    for name, kind in [("dictionary", pa.dictionary(pa.int32(), pa.string())), ("view", pa.string_view())]:
        pq.write_table(retyped(table, "Customer", kind), out / f"pyarrow-{name}.parquet", write_statistics=False)
    pq.write_table(retyped(table, "placedAt", pa.timestamp("ns", "Asia/Tokyo")), out / "pyarrow-v2.parquet",
                   compression="zstd", data_page_version="2.0", row_group_size=2, write_page_checksum=True, **small)
    pq.write_table(table, out / "pyarrow-as-spark.parquet", flavor="spark", store_decimal_as_integer=True,
                   use_compliant_nested_type=False, **small)
    table.to_pandas().set_axis([7, 5, 9]).to_parquet(out / "pandas.parquet")
    pl.from_arrow(table).with_columns(pl.col("Customer").cast(pl.Categorical)).write_parquet(out / "polars.parquet")
    duckdb.from_arrow(table).write_parquet(str(out / "duckdb.parquet"))

    far = pa.array([dt.datetime(1, 1, 1), dt.datetime(9999, 12, 31)], pa.timestamp("us"))
    pq.write_table(pa.table({"time": far}), SAMPLES / "int96.parquet", use_deprecated_int96_timestamps=True, **small)
    duckdb.sql("""select 18446744073709551615::ubigint as big, (-128)::tinyint as tiny, 3.0::double as whole,
        12345678901234567890.123::decimal(30, 3) as exact, 42::decimal(20, 0) as count, time '01:02:03.5' as clock,
        '123e4567-e89b-12d3-a456-426614174000'::uuid as id, map {'a': 1} as tags, 'hi'::blob as blob,
        '2024-01-31 10:00:00'::timestamp_s as seconds, '2024-01-31 10:00:00+00'::timestamptz as zoned,
        interval 1 day as unread, 7 as "value.count"
    """).write_parquet(str(SAMPLES / "types.parquet"))
    misfits = {"id": [1, 300, None, 4], "items": [[{"count": 1}], [], [], [{"count": 1}, {"count": -1}]]}
    pq.write_table(pa.table(misfits), SAMPLES / "misfits.parquet", **small)
    keyed = pa.table({"id": [1, 2], "city": ["São/Paulo", None], "year": [2023, 2024]})
    pq.write_to_dataset(keyed, SAMPLES / "keyed", ["city", "year"], basename_template="part-{i}.parquet", **small)


def plain(value):
    if isinstance(value, dt.datetime):
        assert value.utcoffset() == dt.timedelta(0)
        return round(value.timestamp() * 1000)
    return int(value)


def check(folder):
    for path in sorted(Path(folder).glob("*.parquet")):
        expected = json.loads(path.with_suffix(".json").read_text())
        duckdb.sql("set TimeZone = 'UTC'")
        tables = {
            "pyarrow": pq.read_table(path),
            "polars": pl.read_parquet(path).to_arrow(),
            "duckdb": duckdb.read_parquet(str(path)).to_arrow_table(),
        }
        for reader, table in tables.items():
            rows = json.loads(json.dumps(table.to_pylist(maps_as_pydicts="strict"), default=plain))
            assert rows == expected, f"{reader} misreads {path.name}: {rows[-1:]}, not {expected[-1:]}"
        print(path.name, pq.ParquetFile(path).num_row_groups, [f"{it.name}: {it.type}" for it in tables["pyarrow"].schema])


if __name__ == "__main__":
    {"make": make, "check": check}[sys.argv[1]](*sys.argv[2:])
