\echo Use "CREATE EXTENSION hashpart" to load this file. \quit

-- One key

CREATE FUNCTION hashpart_id(partitions bigint, VARIADIC key "any")
RETURNS int
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION hashpart_id IS
'the remainder that PARTITION BY HASH gives a key';

CREATE FUNCTION hashpart_id_using(hash text, partitions bigint, VARIADIC key "any")
RETURNS int
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION hashpart_id_using IS
'the partition of a key under the named hash';

-- An array of keys

CREATE FUNCTION hashpart(keys anyarray, partitions bigint, hash text DEFAULT 'postgres')
RETURNS TABLE (partition_id int, start_offset bigint, row_count bigint, keys anyarray, positions int[])
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION hashpart IS
'group an array of keys by partition, with a row for each partition';

CREATE FUNCTION hashpart_ids(keys anyarray, partitions bigint, hash text DEFAULT 'postgres')
RETURNS int[]
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION hashpart_ids IS
'the partition of each key in an array';

-- A table or a query

CREATE FUNCTION hashpart_scan(source text, key text, partitions bigint, hash text DEFAULT 'postgres')
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;

COMMENT ON FUNCTION hashpart_scan(text, text, bigint, text) IS
'group the columns of a relation or query by partition, as arrays';

CREATE FUNCTION hashpart_scan(source regclass, key text, partitions bigint, hash text DEFAULT 'postgres')
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;

COMMENT ON FUNCTION hashpart_scan(regclass, text, bigint, text) IS
'group the columns of a relation by partition, as arrays';

CREATE FUNCTION hashpart_offsets(source text, key text, partitions bigint, hash text DEFAULT 'postgres')
RETURNS TABLE (partition_id int, start_offset bigint, row_count bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;

COMMENT ON FUNCTION hashpart_offsets(text, text, bigint, text) IS
'count the rows of a relation or query in each partition';

CREATE FUNCTION hashpart_offsets(source regclass, key text, partitions bigint, hash text DEFAULT 'postgres')
RETURNS TABLE (partition_id int, start_offset bigint, row_count bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;

COMMENT ON FUNCTION hashpart_offsets(regclass, text, bigint, text) IS
'count the rows of a relation in each partition';

CREATE FUNCTION hashpart_skew(source text, key text, partitions int[], hash text DEFAULT 'postgres')
RETURNS TABLE (partitions int, min_rows bigint, max_rows bigint, max_over_mean float8,
    empty_partitions int, null_rows bigint, spread text)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;

COMMENT ON FUNCTION hashpart_skew(text, text, int[], text) IS
'compare numbers of partitions for a relation or query, in one scan';

CREATE FUNCTION hashpart_skew(source regclass, key text, partitions int[], hash text DEFAULT 'postgres')
RETURNS TABLE (partitions int, min_rows bigint, max_rows bigint, max_over_mean float8,
    empty_partitions int, null_rows bigint, spread text)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;

COMMENT ON FUNCTION hashpart_skew(regclass, text, int[], text) IS
'compare numbers of partitions for a relation, in one scan';

-- Hash-partitioned tables

CREATE FUNCTION hashpart_of(parent regclass, VARIADIC key "any")
RETURNS regclass
AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE;

COMMENT ON FUNCTION hashpart_of IS
'the leaf table in which INSERT would put a key';

CREATE FUNCTION hashpart_load(target regclass, source text)
RETURNS TABLE (partition regclass, row_count bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;

COMMENT ON FUNCTION hashpart_load(regclass, text) IS
'insert the rows of a relation or query, grouped by partition';

CREATE FUNCTION hashpart_load(target regclass, source regclass)
RETURNS TABLE (partition regclass, row_count bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;

COMMENT ON FUNCTION hashpart_load(regclass, regclass) IS
'insert the rows of a relation, grouped by partition';

-- Joins

CREATE FUNCTION hashpart_join(
    left_keys anycompatiblearray, right_keys anycompatiblearray,
    kind text DEFAULT 'inner')
RETURNS TABLE (left_positions int[], right_positions int[])
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE ROWS 100;

COMMENT ON FUNCTION hashpart_join IS
'batches of the positions at which two arrays of keys match';

-- Status

CREATE FUNCTION hashpart_status(
    OUT gpu_available bool, OUT device text, OUT reason text,
    OUT service_pid int, OUT gpu_memory_used bigint, OUT gpu_memory_limit bigint,
    OUT pinned_memory_used bigint, OUT pinned_memory_limit bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE;

COMMENT ON FUNCTION hashpart_status() IS
'the GPU and its memory in bytes, or why none can be used';

CREATE FUNCTION hashpart_last_run(
    OUT engine text, OUT row_count bigint, OUT workers int, OUT batches bigint,
    OUT spilled_bytes bigint, OUT plan_ms float8, OUT read_ms float8,
    OUT partition_ms float8, OUT store_ms float8, OUT join_ms float8,
    OUT output_ms float8)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED;

COMMENT ON FUNCTION hashpart_last_run() IS
'engine, size and time of each phase of this connection''s latest call';

CREATE FUNCTION hashpart_progress(
    OUT pid int, OUT phase text, OUT rows_done bigint, OUT rows_expected bigint)
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 10;

COMMENT ON FUNCTION hashpart_progress() IS 'rows of the view hashpart_progress';

CREATE VIEW hashpart_progress AS SELECT * FROM hashpart_progress();

COMMENT ON VIEW hashpart_progress IS 'phase and rows read of each running call';

GRANT SELECT ON hashpart_progress TO PUBLIC;
