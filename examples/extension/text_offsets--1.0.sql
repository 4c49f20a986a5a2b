\echo Use "CREATE EXTENSION text_offsets" to load this file. \quit

-- Where each partition of these keys would start, and then their number.
CREATE FUNCTION text_offsets(keys text[], partitions int) RETURNS bigint[]
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
