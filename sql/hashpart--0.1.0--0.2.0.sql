\echo Use "ALTER EXTENSION hashpart UPDATE" to load this file. \quit

-- Row estimates

CREATE FUNCTION hashpart_support(internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION hashpart_offsets_support(internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION hashpart_skew_support(internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION hashpart_scan_support(internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION hashpart_load_support(internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION hashpart_cache_support(internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION hashpart_join_support(internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION hashpart_support IS 'planner support for functions that return a row for each partition';
COMMENT ON FUNCTION hashpart_offsets_support IS 'planner support for hashpart_offsets';
COMMENT ON FUNCTION hashpart_skew_support IS 'planner support for hashpart_skew';
COMMENT ON FUNCTION hashpart_scan_support IS 'planner support for hashpart_scan';
COMMENT ON FUNCTION hashpart_load_support IS 'planner support for hashpart_load';
COMMENT ON FUNCTION hashpart_cache_support IS 'planner support for hashpart_cache';
COMMENT ON FUNCTION hashpart_join_support IS 'planner support for hashpart_join';

ALTER FUNCTION hashpart(anyarray, bigint, text) SUPPORT hashpart_support;
ALTER FUNCTION hashpart_offsets(text, text, bigint, text) SUPPORT hashpart_offsets_support;
ALTER FUNCTION hashpart_offsets(regclass, text, bigint, text) SUPPORT hashpart_offsets_support;
ALTER FUNCTION hashpart_skew(text, text, int[], text) SUPPORT hashpart_skew_support ROWS 10;
ALTER FUNCTION hashpart_skew(regclass, text, int[], text) SUPPORT hashpart_skew_support ROWS 10;
ALTER FUNCTION hashpart_scan(text, text, bigint, text) SUPPORT hashpart_scan_support;
ALTER FUNCTION hashpart_scan(regclass, text, bigint, text) SUPPORT hashpart_scan_support;
ALTER FUNCTION hashpart_load(regclass, text) SUPPORT hashpart_load_support;
ALTER FUNCTION hashpart_load(regclass, regclass) SUPPORT hashpart_load_support;
ALTER FUNCTION hashpart_join(anycompatiblearray, anycompatiblearray, text) SUPPORT hashpart_join_support;

-- The column cache

CREATE FUNCTION hashpart_cache(relation regclass, columns text DEFAULT NULL)
RETURNS TABLE (relation regclass, column_name name, row_count bigint, bytes bigint, reason text)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE SUPPORT hashpart_cache_support ROWS 10;

COMMENT ON FUNCTION hashpart_cache IS
'keep columns of a table where hashpart.engine will use them';

CREATE FUNCTION hashpart_uncache(relation regclass)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;

COMMENT ON FUNCTION hashpart_uncache IS
'drop the cached columns of a table, and return the bytes freed';

CREATE FUNCTION hashpart_cached(
    OUT relation regclass, OUT column_name name, OUT location text, OUT row_count bigint,
    OUT bytes bigint, OUT coverage float8, OUT rows_served bigint)
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE ROWS 100;

COMMENT ON FUNCTION hashpart_cached() IS 'rows of the view hashpart_cached';

CREATE VIEW hashpart_cached AS SELECT * FROM hashpart_cached();

COMMENT ON VIEW hashpart_cached IS 'size, coverage and use of each cached column';

GRANT SELECT ON hashpart_cached TO PUBLIC;

CREATE FUNCTION hashpart_last_cache_use(
    OUT cached_rows bigint, OUT heap_rows bigint, OUT checked_pages bigint, OUT reason text)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED;

COMMENT ON FUNCTION hashpart_last_cache_use() IS
'which rows of this connection''s latest call came from the cache, and why not all';

-- Hash-partitioned tables

CREATE FUNCTION hashpart_create_partitions(parent regclass, modulus int)
RETURNS SETOF regclass
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE SUPPORT hashpart_support ROWS 32;

COMMENT ON FUNCTION hashpart_create_partitions(regclass, int) IS
'create the partitions that a hash-partitioned table lacks';

CREATE FUNCTION hashpart_repartition(parent regclass, modulus int)
RETURNS TABLE (partition regclass, row_count bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE SUPPORT hashpart_support ROWS 32;

COMMENT ON FUNCTION hashpart_repartition(regclass, int) IS
'move the rows of a hash-partitioned table to new partitions of another modulus';

CREATE FUNCTION hashpart_load(target regclass, source text, columns text, on_conflict text DEFAULT NULL)
RETURNS TABLE (partition regclass, row_count bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE SUPPORT hashpart_load_support;

COMMENT ON FUNCTION hashpart_load(regclass, text, text, text) IS
'insert the rows of a relation or query, grouped by partition, with a column list and ON CONFLICT';

CREATE FUNCTION hashpart_load(target regclass, source regclass, columns text, on_conflict text DEFAULT NULL)
RETURNS TABLE (partition regclass, row_count bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE SUPPORT hashpart_load_support;

COMMENT ON FUNCTION hashpart_load(regclass, regclass, text, text) IS
'insert the rows of a relation, grouped by partition, with a column list and ON CONFLICT';

-- The parser must find a type for a parameter that has none, and prefers a
-- string type. Nothing casts to this one implicitly, so unlike text it draws no
-- typed argument away from hashpart_of(regclass, "any").
CREATE TYPE hashpart_untyped;

CREATE FUNCTION hashpart_untyped_in(cstring) RETURNS hashpart_untyped
AS 'textin' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION hashpart_untyped_out(hashpart_untyped) RETURNS cstring
AS 'textout' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION hashpart_untyped_recv(internal) RETURNS hashpart_untyped
AS 'textrecv' LANGUAGE internal STABLE STRICT PARALLEL SAFE;

CREATE FUNCTION hashpart_untyped_send(hashpart_untyped) RETURNS bytea
AS 'textsend' LANGUAGE internal STABLE STRICT PARALLEL SAFE;

CREATE TYPE hashpart_untyped (
    INPUT = hashpart_untyped_in, OUTPUT = hashpart_untyped_out,
    RECEIVE = hashpart_untyped_recv, SEND = hashpart_untyped_send,
    LIKE = pg_catalog.text, CATEGORY = 'S');

COMMENT ON TYPE hashpart_untyped IS 'a key value that was given to hashpart_of without a type';
COMMENT ON FUNCTION hashpart_untyped_in(cstring) IS 'I/O';
COMMENT ON FUNCTION hashpart_untyped_out(hashpart_untyped) IS 'I/O';
COMMENT ON FUNCTION hashpart_untyped_recv(internal) IS 'I/O';
COMMENT ON FUNCTION hashpart_untyped_send(hashpart_untyped) IS 'I/O';

CREATE FUNCTION hashpart_of(parent regclass, VARIADIC key hashpart_untyped[])
RETURNS regclass
AS 'MODULE_PATHNAME', 'hashpart_of_untyped' LANGUAGE C STABLE PARALLEL SAFE;

COMMENT ON FUNCTION hashpart_of(regclass, hashpart_untyped[]) IS
'the leaf table in which INSERT would put a key of untyped literals or parameters';

-- Join prototypes

CREATE FUNCTION hashpart_take(source anyarray, positions int[])
RETURNS anyarray
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 100;

COMMENT ON FUNCTION hashpart_take IS
'the elements of an array at some positions, which start at 1';

CREATE FUNCTION hashpart_concat_step(internal, anyarray) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

CREATE FUNCTION hashpart_concat_final(internal, anyarray) RETURNS anyarray
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

-- With no combine function, a query's aggregates all see its rows in one order.
CREATE AGGREGATE hashpart_concat(batch anyarray) (
    SFUNC = hashpart_concat_step, STYPE = internal,
    FINALFUNC = hashpart_concat_final, FINALFUNC_EXTRA, PARALLEL = SAFE);

COMMENT ON FUNCTION hashpart_concat_step IS 'aggregate transition function';
COMMENT ON FUNCTION hashpart_concat_final IS 'aggregate final function';
COMMENT ON AGGREGATE hashpart_concat(anyarray) IS 'append arrays to one another';

CREATE FUNCTION hashpart_hash(hash text, VARIADIC key "any")
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION hashpart_hash IS
'the 64 bits of which a key''s partition is the remainder';

CREATE FUNCTION hashpart_hot_keys(source text, key text, top int DEFAULT 10)
RETURNS TABLE (key text, row_count bigint, share float8)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE ROWS 10;

COMMENT ON FUNCTION hashpart_hot_keys(text, text, int) IS
'the most frequent keys of a relation or query, with exact counts';

CREATE FUNCTION hashpart_hot_keys(source regclass, key text, top int DEFAULT 10)
RETURNS TABLE (key text, row_count bigint, share float8)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE ROWS 10;

COMMENT ON FUNCTION hashpart_hot_keys(regclass, text, int) IS
'the most frequent keys of a relation, with exact counts';

-- Plans

CREATE FUNCTION hashpart_explain(query text)
RETURNS TABLE (step text, used bool, reason text)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE ROWS 10;

COMMENT ON FUNCTION hashpart_explain IS
'which scans, joins and aggregates of a query hashpart takes, and why not the others';
