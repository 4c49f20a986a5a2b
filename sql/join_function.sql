-- hashpart_join(), against the stock join of the same arrays.
CREATE SCHEMA join_function;
SET search_path = join_function, public;
SET enable_nestloop = off;
SET jit = off;

SELECT kind, string_agg(format('%s-%s', l, r), ' ' ORDER BY l, r) AS pairs
FROM unnest('{inner, left, right, full, semi, anti}'::text[]) WITH ORDINALITY kinds (kind, n),
	hashpart_join(ARRAY[7, 3, NULL, 7, 5], ARRAY[7, NULL, 9, 7, 3, 8], kind),
	unnest(left_positions, right_positions) pairs (l, r)
GROUP BY n, kind ORDER BY n;

-- The kind is inner unless given; positions ignore lower bounds; int4 meets int8.
SELECT * FROM hashpart_join('[5:6]={1, -2}'::int4[], '[0:1]={-2, 4294967297}'::int8[]);
SELECT * FROM hashpart_join(ARRAY['a'], ARRAY['b'], 'LEFT');
SELECT * FROM hashpart_join(ARRAY['a'], ARRAY['b'], kind => 'anti');
SELECT * FROM hashpart_join(NULL::int[], ARRAY[1], 'full');
SELECT * FROM hashpart_join('{}'::int[], NULL, 'full');

-- For each kind, the number of pairs, or what went wrong.
CREATE FUNCTION check_kinds(l anycompatiblearray, r anycompatiblearray) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
	kind text;
	stock text;
	pairs int8;
	differences int8;
	report text := '';
BEGIN
	FOREACH kind IN ARRAY '{inner, left, right, full, semi, anti}'::text[] LOOP
		stock := CASE WHEN kind IN ('semi', 'anti')
			THEN format('SELECT l.i, NULL::int8 FROM l WHERE %s EXISTS (SELECT FROM r WHERE l.k = r.k)',
				CASE kind WHEN 'anti' THEN 'NOT' END)
			ELSE format('SELECT l.i, r.i FROM l %s JOIN r USING (k)', kind) END;
		EXECUTE format('WITH
			l (k, i) AS MATERIALIZED (SELECT unnest($1), generate_series(1, cardinality($1))),
			r (k, i) AS MATERIALIZED (SELECT unnest($2), generate_series(1, cardinality($2))),
			expected AS (%s),
			got AS (SELECT pairs.* FROM hashpart_join($1, $2, $3),
				unnest(left_positions, right_positions) pairs)
			SELECT (SELECT count(*) FROM got), count(*)
			FROM ((TABLE got EXCEPT ALL TABLE expected) UNION ALL
				(TABLE expected EXCEPT ALL TABLE got)) d', stock)
		INTO pairs, differences USING l, r, kind;
		report := report || CASE differences WHEN 0 THEN pairs::text ELSE 'WRONG ' || kind END || ' ';
	END LOOP;
	RETURN trim(report);
END $$;

CREATE FUNCTION keys(count int, distinct_keys int, one_null_in int DEFAULT 11) RETURNS int[]
LANGUAGE sql RETURN ARRAY(
	SELECT CASE WHEN g % one_null_in > 0 THEN abs(hashint4(g + count) % distinct_keys) END
	FROM generate_series(1, count) g);

CREATE VIEW cases (name, pairs) AS VALUES
	('larger left', check_kinds(keys(9000, 5000), keys(4000, 6000))),
	('larger right', check_kinds(keys(4000, 6000)::int8[], keys(9000, 5000)::int2[])),
	('empty', check_kinds(keys(10, 5), '{}'::int[])),
	('half NULL', check_kinds(keys(3000, 3000, 2), keys(3001, 3000, 2))),
	('one heavy key', check_kinds(keys(3000, 1), keys(4000, 4000) || '{0, 0}')),
	('text', check_kinds(keys(3000, 2000)::text[], keys(2000, 3000)::text[])),
	('heavy text', check_kinds((keys(4000, 4000) || '{0, 0}')::text[], keys(3000, 1)::text[])),
	('long text', check_kinds(ARRAY(SELECT k || repeat('-', 900) FROM unnest(keys(2000, 3000)) k),
		ARRAY(SELECT k || repeat('-', 900) FROM unnest(keys(2001, 3000)) k))),
	('numeric', check_kinds('{1.0, 2, NaN, 0}'::numeric[], '{1.00, 1, NaN, 3}'::numeric[])),
	('float', check_kinds('{0, NaN, 1.5}'::float4[], '{-0, -NaN, 2}'::float8[])),
	('bpchar', check_kinds('{a, "b "}'::bpchar[], '{"a  ", b, c}'::bpchar[])),
	('date', check_kinds('{1999-12-31, 2000-01-01}'::date[], '{1999-12-31, infinity}'::date[])),
	('bool', check_kinds('{t, f, t, NULL}'::bool[], '{t, NULL}'::bool[])),
	('record', check_kinds(ARRAY(SELECT e FROM pg_am e WHERE amname IN ('heap', 'hash')),
		ARRAY(SELECT e FROM pg_am e WHERE amname IN ('hash', 'gin'))));
CREATE TABLE in_memory AS TABLE cases;
TABLE in_memory;

-- The same through files, with build sides in chunks.
SET hashpart.work_mem = '64kB';
TABLE cases EXCEPT TABLE in_memory;
SELECT count(*) > 0 FROM hashpart_join(keys(9000, 9000), keys(9000, 9000));
SELECT spilled_bytes > 0 AS spilled, current_setting('hashpart.engine') IN ('auto', engine) AS on_engine
FROM hashpart_last_run();
RESET hashpart.work_mem;

-- A large result comes in batches, whose arrays are parallel and never empty.
SELECT count(*) > 1 AS batched, sum(cardinality(left_positions)),
	bool_and(cardinality(left_positions) = cardinality(right_positions)) AS parallel,
	min(cardinality(left_positions)) > 0 AS filled
FROM hashpart_join(array_fill(1, '{1500}'), array_fill(1, '{1000}'));

-- Duplicates on both sides cost a semijoin no more than their number.
SELECT sum(cardinality(left_positions))
FROM hashpart_join(array_fill('a'::text, '{300000}'), array_fill('a'::text, '{300001}'), 'semi');

SELECT * FROM hashpart_join(ARRAY[1], ARRAY[1], 'cross');
SELECT * FROM hashpart_join(ARRAY[1], ARRAY[1], NULL);
SELECT * FROM hashpart_join(ARRAY[[1]], ARRAY[1]);
SELECT * FROM hashpart_join(ARRAY[point '(0, 0)'], ARRAY[point '(0, 0)']);

SET client_min_messages = warning;
DROP SCHEMA join_function CASCADE;
