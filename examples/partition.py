"""Partition NumPy or CuPy arrays by pointer, and compare with hashpart_scan.

    python3 partition.py [--gpu] [CONNINFO]

The database needs the extension hashpart, and the loader libhashpart.
"""

import argparse
import ctypes
import importlib
import sys
from ctypes import c_int, c_size_t, c_uint32, c_uint64, c_void_p
from types import ModuleType
from typing import Any

import numpy
import psycopg

Array = Any  # of NumPy or of CuPy, which share no type

CPU, GPU = 0, 1
POSTGRES = 0
PARTITIONS = 8


class Context(ctypes.Structure):
    _fields_ = [
        ("engine", c_int),
        ("measure", c_int),
        ("stream", c_void_p),
        ("scratch", c_void_p),
        ("scratch_size", c_size_t),
    ]


class Column(ctypes.Structure):
    _fields_ = [("source", c_void_p), ("out", c_void_p), ("width", c_uint32)]


library = ctypes.CDLL("libhashpart.so.0")
library.hashpart_message.restype = ctypes.c_char_p
library.hashpart_partition.argtypes = [
    ctypes.POINTER(Context), c_int, c_void_p, c_uint32, c_uint64,
    c_uint32, c_void_p, c_void_p, ctypes.POINTER(Column), c_uint32,
]


def address(array: Array) -> int:
    if isinstance(array, numpy.ndarray):
        return int(array.ctypes.data)
    return int(array.data.ptr)


def partition(
    xp: ModuleType, keys: Array, values: Array, partitions: int
) -> tuple[Array, Array, Array]:
    """Return offsets, grouped keys and grouped values. xp is numpy or cupy."""
    keys, values = xp.ascontiguousarray(keys), xp.ascontiguousarray(values)
    if keys.dtype not in (numpy.dtype("int32"), numpy.dtype("int64")):
        raise TypeError(f"keys are {keys.dtype}, not int32 or int64")
    if values.dtype.hasobject:
        raise TypeError("values hold Python objects")
    if keys.ndim != 1 or keys.shape != values.shape:
        raise ValueError("keys and values are not vectors of one length")

    offsets = xp.empty(partitions + 1, "uint64")
    keys_out, values_out = xp.empty_like(keys), xp.empty_like(values)
    column = Column(address(values), address(values_out), values.itemsize)
    context = Context(engine=CPU, measure=1)
    if xp is not numpy:
        context.engine, context.stream = GPU, xp.cuda.get_current_stream().ptr

    def call() -> None:
        if library.hashpart_partition(
            context, POSTGRES, address(keys), keys.itemsize, len(keys),
            partitions, address(offsets), address(keys_out), column, 1,
        ):
            raise RuntimeError(library.hashpart_message().decode())

    call()  # only measures
    scratch = xp.empty(context.scratch_size, "uint8")
    context.scratch, context.measure = address(scratch), 0
    call()
    return offsets, keys_out, values_out


def scan(
    conninfo: str, keys: Array, values: Array
) -> list[tuple[int, int, list[int], list[float]]]:
    """Return hashpart_scan's batches for a table of the same rows."""
    with psycopg.connect(conninfo) as connection:
        connection.execute("CREATE TEMP TABLE t (key int8, value float8)")
        with connection.cursor().copy("COPY t FROM STDIN") as copy:
            for row in zip(keys.tolist(), values.tolist()):
                copy.write_row(row)
        batches = connection.execute(
            """SELECT * FROM hashpart_scan('t'::regclass, 'key', %s)
               AS (id int, start bigint, key int8[], value float8[])""",
            [PARTITIONS],
            binary=True,
        )
        return [(b[0], b[1], b[2], b[3]) for b in batches]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="use CuPy")
    parser.add_argument("conninfo", nargs="?", default="")
    arguments = parser.parse_args()
    xp = importlib.import_module("cupy" if arguments.gpu else "numpy")

    keys = xp.arange(-5000, 5000, dtype="int64") ** 3
    values = xp.arange(len(keys)) / 4
    offsets, grouped_keys, grouped_values = partition(
        xp, keys, values, PARTITIONS
    )

    agreed = 0
    for _, start, sql_keys, sql_values in scan(
        arguments.conninfo, keys, values
    ):
        rows = slice(start, start + len(sql_keys))
        ours = grouped_keys[rows].tolist(), grouped_values[rows].tolist()
        if ours != (sql_keys, sql_values):
            sys.exit(f"the batch at offset {start} differs")
        agreed += len(sql_keys)
    print(f"hashpart_scan agrees on {agreed} of {offsets[-1]} rows")


if __name__ == "__main__":
    main()
