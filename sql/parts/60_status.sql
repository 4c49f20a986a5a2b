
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
