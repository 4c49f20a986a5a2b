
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
