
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
