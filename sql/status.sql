-- hashpart_last_run() and hashpart_status(), whichever engine is in use.

-- One row, of NULLs before the first call.
SELECT r IS NULL AS nothing_yet FROM hashpart_last_run() r;

SELECT sum(row_count) FROM hashpart(ARRAY[1, 2, NULL, 4], 3);
-- Four rows go to the GPU only if that is asked for.
SELECT (engine = 'gpu') = (current_setting('hashpart.engine') ~ 'gpu') AND
	   engine IN ('cpu', 'gpu') AS right_engine, row_count, workers,
	   batches > 0 AS has_batches, spilled_bytes, join_ms
FROM hashpart_last_run();

-- The phases add up to no more than the call, and a slow source is reading.
SELECT clock_timestamp() AS started \gset
SELECT sum(row_count)
FROM hashpart_offsets('SELECT 1 AS k FROM pg_sleep(0.05)', 'k', 2);
SELECT read_ms >= 50 AS slept_while_reading,
	   plan_ms + read_ms + partition_ms + store_ms + join_ms + output_ms <=
	   extract(epoch FROM clock_timestamp() - :'started') * 1000 AS within_call
FROM hashpart_last_run();

-- The outer of two nested calls is the latest, and one that fails is not.
SELECT sum(row_count)
FROM hashpart_offsets('SELECT * FROM hashpart(ARRAY[1, 2], 5)', 'row_count', 2);
SELECT * FROM hashpart_offsets('SELECT 1 / (random() * 0)::int AS k', 'k', 2);
SELECT row_count FROM hashpart_last_run();

-- A call sees itself, and is gone afterwards.
SELECT phase FROM hashpart_scan(
	'SELECT pid, phase FROM hashpart_progress WHERE pid = pg_backend_pid()',
	'pid', 1) AS (id int, start bigint, phase text[]);
SELECT count(*) FROM hashpart_progress WHERE pid = pg_backend_pid();

-- There is a device or a reason, never both.
SELECT (device IS NOT NULL) = gpu_available AS device_fits,
	   (reason IS NULL) = gpu_available AS reason_fits,
	   gpu_memory_used <= gpu_memory_limit AS within_gpu_memory,
	   pinned_memory_used <= pinned_memory_limit AS within_pinned_memory,
	   pg_size_pretty(pinned_memory_limit) AS pinned_memory_limit
FROM hashpart_status();

-- The limits are the administrator's.
SET hashpart.gpu_memory = '1GB';
SET hashpart.pinned_memory = '1GB';
SET hashpart.device = 1;
