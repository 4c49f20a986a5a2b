
-- Joins

CREATE FUNCTION hashpart_join(
	left_keys anycompatiblearray, right_keys anycompatiblearray,
	kind text DEFAULT 'inner')
RETURNS TABLE (left_positions int[], right_positions int[])
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE ROWS 100;

COMMENT ON FUNCTION hashpart_join IS
'batches of the positions at which two arrays of keys match';
