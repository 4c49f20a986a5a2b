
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
