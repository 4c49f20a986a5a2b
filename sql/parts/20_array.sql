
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
