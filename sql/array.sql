-- hashpart() and hashpart_ids()

SELECT * FROM hashpart(ARRAY[12, 7, 3, 8, 5, 10, 1], 3, hash => 'identity');
SELECT hashpart_ids(ARRAY[12, 7, 3, 8, 5, 10, 1], 3);
SELECT row_count, workers FROM hashpart_last_run();

-- NULL keys, negative keys, empty partitions and another lower bound
SELECT * FROM hashpart('[-2:2]={-1, NULL, 4, 0, NULL}'::int2[], 5, 'identity');
SELECT hashpart_ids('[-2:2]={-1, NULL, 4, 0, NULL}'::int2[], 5, 'identity');

-- No keys
SELECT * FROM hashpart('{}'::text[], 2);
SELECT * FROM hashpart(NULL::int[], 2);
SELECT hashpart_ids('{}'::int[], 2), hashpart_ids(NULL::text[], 2);

-- In the select list, and once for each row
SELECT hashpart(ARRAY[1, 2], 2, 'identity');
SELECT n, partition_id, keys
FROM generate_series(1, 2) n, hashpart(ARRAY[n, n + 2], 2, 'identity');

-- Many batches, in memory and in files, against sorting by hashpart_id_using()
CREATE FUNCTION pg_temp.agrees(input anyarray, p int, hash text) RETURNS bool
LANGUAGE sql AS $$
    WITH oracle AS (SELECT k, n::int, hashpart_id_using(hash, p, k) AS id
                    FROM unnest(input) WITH ORDINALITY u(k, n)),
         got AS (SELECT *, row_number() OVER () - 1 AS place,
                        sum(row_count) OVER (ROWS UNBOUNDED PRECEDING) - row_count AS before
                 FROM hashpart(input, p, hash))
    SELECT hashpart_ids(input, p, hash) = ARRAY(SELECT id FROM oracle)
       AND ARRAY(SELECT (partition_id, unnest(positions), unnest(keys)) FROM got)
         = ARRAY(SELECT (id, n, k) FROM oracle ORDER BY id, n)
       AND (SELECT count(*) = p AND bool_and(partition_id = place AND start_offset = before
                                             AND row_count = cardinality(keys))
            FROM got)
$$;
CREATE TEMP VIEW checks AS
SELECT p, pg_temp.agrees(array_agg(hashint4(g)), p, 'postgres') AS int4,
       pg_temp.agrees(array_agg(nullif(hashint4extended(g, 0), hashint4extended(20000, 0))), p, 'mix64') AS int8,
       pg_temp.agrees(array_agg(nullif(g % 300 - 150, 0)), p, 'identity') AS identity,
       pg_temp.agrees(array_agg(nullif(g, 20000)), p, 'mix64:7') AS level,
       pg_temp.agrees(array_agg(nullif(g % 5000, 0)::text), p, 'postgres') AS text
FROM generate_series(1, 30000) g, unnest('{1, 1000, 40001}'::int[]) p
GROUP BY p ORDER BY p;
TABLE checks;
SET hashpart.work_mem = '64kB';
TABLE checks;
SELECT count(*) FROM hashpart(ARRAY(SELECT generate_series(1, 50000)), 4);
SELECT batches > 1 AS batches, spilled_bytes > 0 AS spilled FROM hashpart_last_run();
