-- HashpartScan, HashpartJoin and HashpartAgg on hard cases, against the stock plan.
LOAD 'hashpart';
SELECT CASE current_setting('hashpart.engine') WHEN 'gpu' THEN 'gpu' ELSE 'cpu' END AS engine \gset
SET hashpart.engine = :engine;
SET jit = off;
SET plan_cache_mode = force_generic_plan;
SET client_min_messages = warning;
CREATE SCHEMA query_exact;
SET search_path = query_exact, public;
\pset format unaligned
\pset tuples_only on

-- Runs the statements with the nodes off, then forced, then forced under EXPLAIN
-- ANALYZE, and rolls each run back.  Their rows are compared as one bag, or in
-- order if a statement ends in ORDER BY.  {mode} stands for off or force.  After
-- an error the nodes are only planned, and so have no engine.
CREATE FUNCTION exact(VARIADIC statements text[], OUT verdict text, OUT nodes text)
LANGUAGE plpgsql AS $$
DECLARE
	is_ordered bool := EXISTS (SELECT FROM unnest(statements) s WHERE s ~ 'ORDER BY [^)]*$');
	run text;
	mode text;
	statement text;
	line record;
	lines text[];
	plan jsonb;
	plans jsonb := '[]';
	outcomes text[];
BEGIN
	FOREACH run IN ARRAY '{off, force, explain}'::text[] LOOP
		mode := CASE run WHEN 'off' THEN 'off' ELSE 'force' END;
		lines := '{}';
		BEGIN
			DEALLOCATE ALL;
			PERFORM set_config('hashpart.enable_join', mode, true), set_config('hashpart.enable_agg', mode, true);
			FOREACH statement IN ARRAY statements LOOP
				statement := replace(statement, '{mode}', mode);
				IF run = 'explain' AND statement ~ '^(SELECT|WITH|EXECUTE|DECLARE|INSERT|UPDATE|DELETE)' THEN
					EXECUTE format('EXPLAIN (ANALYZE %s, FORMAT JSON) %s', (outcomes[2] NOT LIKE 'error%')::text, statement)
					INTO plan;
					plans := plans || plan;
				ELSIF run = 'explain' AND statement ~ '^(FETCH|MOVE|CLOSE)' THEN
					CONTINUE;
				ELSIF statement ~ '^(SELECT|WITH|EXECUTE|FETCH)|RETURNING' THEN
					FOR line IN EXECUTE statement LOOP
						lines := lines || line::text;
					END LOOP;
				ELSE
					EXECUTE statement;
				END IF;
			END LOOP;
			RAISE SQLSTATE 'UNDO0';
		EXCEPTION
			WHEN SQLSTATE 'UNDO0' THEN
				IF NOT is_ordered THEN
					lines := ARRAY(SELECT l FROM unnest(lines) l ORDER BY l COLLATE "C");
				END IF;
				outcomes := outcomes || lines::text;
			WHEN OTHERS THEN
				outcomes := outcomes || ('error ' || SQLSTATE);
		END;
	END LOOP;

	verdict := CASE
		WHEN outcomes[1] <> outcomes[2] THEN format('DIFFERENT: %s, not %s', left(outcomes[2], 200), left(outcomes[1], 200))
		WHEN outcomes[1] LIKE 'error%' THEN 'same ' || outcomes[1]
		WHEN outcomes[3] LIKE 'error%' THEN 'EXPLAIN FAILED: ' || outcomes[3]
		WHEN outcomes[1] = '{}' THEN 'both empty'
		ELSE 'same rows' END;
	SELECT coalesce(string_agg(DISTINCT node COLLATE "C", ', ' ORDER BY node COLLATE "C"), 'no node') INTO nodes
	FROM jsonb_path_query(plans, 'strict $.** ? (exists (@."Custom Plan Provider"))') n,
		concat(CASE WHEN n ? 'Builds' THEN 'general ' END, n->>'Custom Plan Provider',
			' on ' || replace(n->>'Engine', current_setting('hashpart.engine'), 'engine')) node;
END $$;

CREATE TYPE mood AS ENUM ('sad', 'glad');
ALTER TYPE mood ADD VALUE 'fine' BEFORE 'glad';
CREATE DOMAIN cents AS numeric(12, 2) CHECK (VALUE < 1000);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);

-- Without ICU the collation is an ordinary one.
DO $$ BEGIN
	CREATE COLLATION folded (provider = icu, locale = '@colStrength=secondary', deterministic = false);
EXCEPTION WHEN feature_not_supported THEN
	CREATE COLLATION folded FROM "C";
END $$;

CREATE TABLE facts AS
SELECT g AS id, nullif(g % 50, 7) AS k, (g % 5)::int2 AS small, g % 4 AS divisor, NULL::int AS nothing,
	(g * 0.37)::numeric(15, 2) AS price, date '2000-01-01' + g % 400 AS day,
	nullif('w' || g % 9, 'w3') AS word, ('v' || g % 6 || repeat(' ', g % 4))::varchar(8) AS code,
	('v' || g % 6 || repeat(' ', g % 4))::char(6) AS padded, md5(g::text) AS digest,
	(ARRAY['ab', 'AB', 'Ab', 'cd'])[g % 5] COLLATE folded AS anycase,
	(enum_range(NULL::mood))[g % 4] AS mood, (g % 900 * 1.01)::cents AS cents, (g % 30 + 1)::positive AS positive
FROM generate_series(1, 3000) g;
CREATE TABLE dims AS
SELECT nullif(g, 9)::int8 AS k, g % 7 AS v, 'w' || g % 12 AS word, ('v' || g % 8)::char(3) AS padded,
	(g * 0.370)::numeric(9, 3) AS price, (ARRAY['aB', 'CD'])[g] COLLATE folded AS anycase,
	(enum_range(NULL::mood))[g] AS mood
FROM generate_series(1, 60) g;
CREATE TABLE empty (LIKE dims);

-- One kind of awkward number in each column
CREATE TABLE numbers AS
SELECT g % 3 AS k,
	round(g / 7.0, g % 6) AS mixed,
	(10::numeric ^ 37 * 9 + g)::numeric(38, 0) AS digits_38,
	(10::numeric ^ 60 + g / 8.0)::numeric(70, 3) AS digits_70,
	(999999999999999999 - g)::numeric(18, 0) AS digits_18,
	(g * 1e-18)::numeric(19, 18) AS minute,
	CASE WHEN g = 500 THEN 'NaN' ELSE g * 0.25 END::numeric(9, 2) AS nan,
	CASE g WHEN 300 THEN 'Infinity' WHEN 301 THEN '-Infinity' ELSE g * 0.5 END AS infinite,
	9223372036854775807 - g AS high, -9223372036854775807 + g AS low,
	CASE WHEN g = 600 THEN 2147483647 ELSE g END AS edge,
	(ARRAY[32767, -32768, 5, NULL])[g % 4 + 1]::int2 AS short,
	CASE g WHEN 3 THEN 'NaN' WHEN 4 THEN 'Infinity' WHEN 5 THEN '-Infinity' WHEN 6 THEN -'NaN'::float8
		ELSE g * 0.25 END AS double,
	CASE WHEN g % 3 = 0 THEN 'NaN' ELSE -g * 0.5 END::float4 AS single,
	(ARRAY[0, '-0', 'NaN', -'NaN'::float8, 1])[g % 5 + 1] AS twin_floats,
	(ARRAY[1, 1.0, 1.00, 0.0, 0, 2.50])[g % 6 + 1] AS twin_numerics
FROM generate_series(1, 900) g;

-- Each pair of sizes, with first digits on both sides of each other
CREATE TABLE pairs AS
SELECT row_number() OVER ()::int AS id, x::numeric(16, 4), y::numeric(11, 2), trim_scale(x) AS trimmed, x / y AS stored
FROM (SELECT m * 10 ^ e::numeric FROM unnest('{0, 1, -1, 2, 5, -7, 9999, 1234, 1235, NULL}'::numeric[]) m, generate_series(-4, 7) e) a(n),
	(SELECT m * 10 ^ e::numeric FROM unnest('{1, -3, 7, 8, 1234, 9999, 8192}'::numeric[]) m, generate_series(-2, 4) e) b(d),
	round(n, 4) x, round(d, 2) y;

CREATE TABLE skewed AS
SELECT g AS id, CASE WHEN g % 50 = 0 THEN g END AS sparse, CASE WHEN g % 20 = 0 THEN g ELSE 1 END AS hot,
	(g % 150)::int8 << 32 | g / 150 AS packed
FROM generate_series(1, 20000) g;

CREATE TABLE toasted AS
SELECT g AS id, g % 10 AS k,
	CASE g % 100 WHEN 0 THEN repeat('abc', 3000)
		WHEN 1 THEN (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 300) i)
		ELSE 'short ' || g % 3 END AS body,
	CASE WHEN g = 7 THEN repeat('12', 9000) ELSE g::text END::numeric AS amount
FROM generate_series(1, 500) g;

CREATE TABLE parted (id int, k int, word text) PARTITION BY RANGE (id);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES FROM (MINVALUE) TO (1000);
CREATE TABLE parted_2 (word text, dropped int, k int, id int);
ALTER TABLE parted_2 DROP dropped;
ALTER TABLE parted ATTACH PARTITION parted_2 FOR VALUES FROM (1000) TO (2000);
CREATE TABLE parted_3 PARTITION OF parted FOR VALUES FROM (2000) TO (4000) PARTITION BY HASH (k);
CREATE TABLE parted_3a PARTITION OF parted_3 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE UNLOGGED TABLE parted_3b PARTITION OF parted_3 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parted SELECT id, k, word FROM facts;
CREATE TABLE loose AS SELECT id + 4000 AS id, k, word FROM facts;
ALTER TABLE loose ADD PRIMARY KEY (id);

CREATE TABLE parent AS SELECT id, k FROM facts WHERE id <= 500;
CREATE TABLE child (extra text) INHERITS (parent);
INSERT INTO child SELECT id, k, word FROM facts WHERE id > 2500;

CREATE TABLE guarded AS
SELECT g AS id, g % 50 AS k, CASE WHEN g % 10 = 0 THEN 'boss' ELSE 'clerk' END AS owner,
	CASE WHEN g % 10 = 0 THEN 'secret plan' WHEN g = 5 THEN 'secret past' ELSE (g % 8)::text END AS note,
	CASE WHEN g % 10 = 0 OR g = 5 THEN 0 ELSE g % 3 + 1 END AS divisor
FROM generate_series(1, 3000) g;

CREATE TABLE written AS SELECT id, k, price, word FROM facts;
CREATE TABLE altered AS SELECT id, small AS dropped, k, price, word FROM facts;
CREATE TABLE staged AS SELECT id, k, word FROM facts;
CREATE MATERIALIZED VIEW summary AS SELECT id, k FROM written WHERE id % 2 = 0;

VACUUM (FREEZE, ANALYZE) facts, dims, empty, numbers, pairs, skewed, toasted, parted, loose, parent, child,
	guarded, written, altered, staged, summary;
SELECT DISTINCT relation::text, reason IS NULL AS whole
FROM unnest('{facts, dims, numbers, pairs, skewed, toasted, parted, loose, parent, child, guarded, written,
	altered, summary}'::regclass[]) t, hashpart_cache(t)
ORDER BY 1;

--
-- Sums and averages, digit for digit
--
SELECT * FROM exact('SELECT sum(price), avg(price), sum(small), avg(small), sum(id), avg(id) FROM facts');
SELECT * FROM exact('SELECT k, sum(price * (1 - price) * 1.075), avg(price * small) FROM facts GROUP BY k');
SELECT * FROM exact('SELECT k, sum(CASE WHEN k < 20 THEN price ELSE 0 END), sum(coalesce(nothing, 0.0)) FROM facts GROUP BY k');
SELECT * FROM exact('SELECT k, sum(price / 7), 100.00 * sum(price) / sum(id) FROM facts GROUP BY k');
SELECT * FROM exact('SELECT k, sum(mixed), avg(mixed) FROM numbers GROUP BY k');
SELECT * FROM exact('SELECT k, sum(digits_18), avg(digits_18) FROM numbers GROUP BY k');
SELECT * FROM exact('SELECT k, sum(digits_18 * digits_18), sum(digits_18 + minute) FROM numbers GROUP BY k');
SELECT * FROM exact('SELECT k, sum(minute), avg(minute), sum(minute * minute * minute) FROM numbers GROUP BY k');
SELECT * FROM exact('SELECT k, sum(digits_38), avg(digits_38) FROM numbers GROUP BY k');
SELECT * FROM exact('SELECT k, sum(digits_70), avg(digits_70), max(digits_70) FROM numbers GROUP BY k');
SELECT * FROM exact('SELECT k, sum(nan), avg(nan), min(nan), max(nan) FROM numbers GROUP BY k');
SELECT * FROM exact('SELECT sum(nan) FROM numbers WHERE k <> 2');
SELECT * FROM exact('SELECT k, sum(infinite), avg(infinite), min(infinite) FROM numbers GROUP BY ROLLUP (k)');
SELECT * FROM exact('SELECT k, sum(infinite), avg(infinite), min(infinite) FROM numbers GROUP BY k');
SELECT * FROM exact('SELECT sum(infinite), avg(infinite) FROM numbers');
SELECT * FROM exact('SELECT k, sum(high), avg(high), sum(low), avg(low), sum(edge) FROM numbers GROUP BY k');
SELECT * FROM exact('SELECT k, sum(double), avg(double), sum(single), avg(single) FROM numbers GROUP BY k');
SELECT * FROM exact('SELECT sum(twin_floats) FROM numbers WHERE edge % 5 = 1');
SELECT * FROM exact('SELECT sum(1e308::float8 + k) FROM numbers');

--
-- Quotients, whose scale depends on their digits
--
SELECT e, x.* FROM unnest(ARRAY['x / y', 'trimmed / y', 'id::numeric / 7', '1 / y', 'x / 100', 'y / -0.08', 'x / 1.000',
	'id * (1 - y / 100.0)', 'x / y * 1.5', '(x / y) * -y', 'y - x / y', 'x / y + 1 / y', 'abs(x / y)', '-(x / y)',
	'round(x / y)', 'round(x / y, 3)', 'round(1 / y, 16)', 'round(id / y * 3, 1)', '(x / y)::int8', '(x / y)::numeric(18, 2)',
	'y * (1 / 3.0)', 'y * (5 / 100.0)', 'stored', 'stored * 2.5 - x', 'round(stored, 2)',
	'CASE WHEN id % 4 > 0 THEN x / (id % 4) END', 'CASE WHEN id % 4 = 0 THEN 0 ELSE y / (id % 4) END',
	'coalesce(y / nullif(id % 4, 0), 1.5)',
	'CASE WHEN id % 3 > 0 THEN (id / (id % 3))::numeric / 100 END']) e,
	exact(format('SELECT id, sum(%s) FROM pairs GROUP BY id', e), format('SELECT sum(%s), avg(%1$s) FROM pairs', e)) x;
SELECT e, x.* FROM unnest(ARRAY['x / y = 1', 'x / y <= 0.5', 'x / y * y = x', 'x / y > x', 'x / y = stored', 'x / y < 1 / y',
	'x / y >= 1 / 7.0', 'x / y IN (1, 2, 5, 10, 0.125)', 'stored <> 1 / 7.0', 'x / 100 = y']) e,
	exact(format('SELECT id, count(*) FROM pairs WHERE %s GROUP BY id', e)) x;
SELECT * FROM exact('SELECT y / 8, count(*), min(y / 100), max(y / 100) FROM pairs GROUP BY 1');
SELECT * FROM exact('SELECT y, sum(x / (id % 4)) FILTER (WHERE id % 4 > 0) FROM pairs GROUP BY y');
SELECT * FROM exact('SELECT id % 2, sum(x / y) FROM pairs GROUP BY 1 HAVING sum(x / y) * 2 > 1');
SELECT * FROM exact('SELECT count(*) FROM (SELECT y FROM pairs GROUP BY y HAVING avg(id) > 2940) s JOIN pairs USING (y)');
SELECT * FROM exact('SELECT d.k, sum(f.price / d.price) FROM facts f FULL JOIN dims d USING (k) GROUP BY 1');
SELECT * FROM exact('SELECT count(*) FROM facts JOIN (SELECT k, avg(price) a FROM facts GROUP BY k) s USING (k) WHERE price < 0.2 * a');
SELECT * FROM exact('SELECT min(x / y), count(DISTINCT x / y), sum((x / y)::float8 * 0) FROM pairs');

-- Past the limits: PostgreSQL rounds the first, and gives the second over 31 decimals.
SELECT * FROM exact('SELECT k, sum(digits_18 / 8) FROM numbers GROUP BY k');
SELECT * FROM exact('SELECT sum(y / x) FROM pairs WHERE x > 0');

--
-- min and max
--
SELECT * FROM exact('SELECT k, min(double), max(double), min(single), max(single) FROM numbers GROUP BY k');
SELECT * FROM exact('SELECT k, min(short), max(short), min(low), max(high) FROM numbers GROUP BY k');
SELECT * FROM exact('SELECT small, min(day), max(day), min(price), max(price) FROM facts GROUP BY small');
SELECT * FROM exact('SELECT small, min(word), max(digest), max(padded), min(code) FROM facts GROUP BY small');
SELECT * FROM exact('SELECT min(nothing), max(nothing), sum(nothing), avg(nothing), count(nothing) FROM facts');
SELECT * FROM exact('SELECT min(id), max(price), sum(id), avg(price), count(*) FROM facts WHERE id < 0');
SELECT * FROM exact('SELECT k, min(id), count(*) FROM facts WHERE id < 0 GROUP BY k');
SELECT * FROM exact('SELECT min(k), sum(price), count(*), count(DISTINCT v) FROM empty');

--
-- What an aggregate call may have, and conditions that name no column
--
SELECT * FROM exact($$SELECT k, count(*) FILTER (WHERE word = 'w1'), sum(price) FILTER (WHERE nothing > 0) FROM facts GROUP BY k$$);
SELECT * FROM exact('SELECT small, count(DISTINCT k), count(DISTINCT word), count(DISTINCT padded), count(k) FROM facts GROUP BY small');
SELECT * FROM exact('SELECT count(DISTINCT k) FILTER (WHERE small = 1), count(DISTINCT k) FROM facts');
SELECT * FROM exact('SELECT small, sum(DISTINCT k), avg(DISTINCT k), max(DISTINCT k) FROM facts GROUP BY small');
SELECT * FROM exact($$SELECT word, count(DISTINCT digest), sum(DISTINCT price), min(DISTINCT code), count(DISTINCT nothing),
	count(*), sum(id), avg(price), max(day), min(nothing), sum(k) FILTER (WHERE small = 2) FROM facts GROUP BY word$$);
SELECT * FROM exact('SELECT count(DISTINCT k), count(DISTINCT v), count(*), sum(price) FROM empty');
SELECT * FROM exact('SELECT v, count(DISTINCT f.k), count(DISTINCT d.word), count(*) FROM facts f FULL JOIN dims d USING (k) GROUP BY v');
SELECT * FROM exact('SELECT count(DISTINCT k), count(DISTINCT id / divisor) FROM facts');
SELECT * FROM exact('SELECT count(DISTINCT k), count(DISTINCT id / divisor) FILTER (WHERE divisor > 0) FROM facts');
SELECT * FROM exact('SELECT count(DISTINCT twin_floats), count(DISTINCT twin_numerics) FROM numbers');
SELECT * FROM exact('SELECT k, sum(price ORDER BY id DESC), array_agg(id ORDER BY digest) FROM facts GROUP BY k');
SELECT * FROM exact($$SELECT small, count(1), count(NULL), sum(2), sum(1.50), avg(3), min('a'::text), count(DISTINCT 1) FROM facts GROUP BY small$$);
SELECT * FROM exact('SELECT count(*), sum(id) FROM facts WHERE false');
SELECT * FROM exact($$SELECT count(*), sum(id) FROM facts WHERE current_setting('jit') = 'on'$$);
SELECT verdict FROM exact($$SELECT count(*), sum(v) FROM facts JOIN dims USING (k) WHERE current_setting('jit') = 'off'$$);
SELECT * FROM exact($$SELECT count(*), count(v) FROM facts f LEFT JOIN dims d ON f.k = d.k AND current_setting('jit') = 'on'$$);
SELECT * FROM exact('SELECT count(*) FROM facts WHERE (SELECT count(*) FROM empty) > 0');
SELECT * FROM exact('SELECT k FROM facts GROUP BY k HAVING sum(price) > 33400 AND count(*) > 1');
SELECT * FROM exact('SELECT 1 FROM facts HAVING count(*) < 0');
SELECT * FROM exact('SELECT small, k, grouping(k), count(*) FROM facts GROUP BY GROUPING SETS ((small), (k), ())');
SELECT * FROM exact('SELECT k, rank() OVER (ORDER BY sum(price)) FROM facts GROUP BY k');
SELECT * FROM exact('SELECT k, generate_series(1, min(small)) FROM facts GROUP BY k');
SELECT * FROM exact('CREATE SEQUENCE counter', $$SELECT count(*) FROM facts WHERE nextval('counter') % 3 = 0$$, $$SELECT currval('counter')$$);

-- The name is not what makes an aggregate or an operator.
SELECT * FROM exact('CREATE AGGREGATE query_exact.sum(int) (sfunc = int4larger, stype = int)',
	'SELECT k, query_exact.sum(id) FROM facts GROUP BY k');
SELECT * FROM exact('CREATE OPERATOR query_exact.< (function = int4gt, leftarg = int, rightarg = int)',
	'SELECT count(*) FROM facts WHERE id OPERATOR(query_exact.<) 10');

--
-- Group keys
--
SELECT * FROM exact('SELECT k, word, nothing, count(*) FROM facts GROUP BY 1, 2, 3');
SELECT * FROM exact('SELECT code, count(*) FROM facts GROUP BY 1');
SELECT * FROM exact('SELECT padded, count(*) FROM facts GROUP BY 1');
SELECT * FROM exact('SELECT rtrim(code::bpchar), count(*) FROM facts GROUP BY code::bpchar');
SELECT * FROM exact('SELECT digest, count(*) FROM facts GROUP BY 1');
SELECT * FROM exact('SELECT DISTINCT small, word FROM facts');
SELECT * FROM exact('SELECT twin_floats + 0, count(*) FROM numbers GROUP BY twin_floats');
SELECT * FROM exact('SELECT trim_scale(twin_numerics), count(*) FROM numbers GROUP BY twin_numerics');
SELECT * FROM exact('SELECT l.id, word, count(*) FROM loose l JOIN skewed USING (id) GROUP BY l.id');

-- The nodes depend on whether there is ICU.
SELECT verdict FROM exact('SELECT count(*) FROM facts GROUP BY anycase');
SELECT verdict FROM exact($$SELECT count(DISTINCT anycase), count(*) FILTER (WHERE anycase IN ('aB', 'x')) FROM facts$$);
SELECT verdict FROM exact($$SELECT count(*) FROM facts WHERE word COLLATE folded = 'W1'$$);
SELECT verdict FROM exact('SELECT count(*) FROM facts JOIN dims USING (anycase)');
SELECT * FROM exact('SELECT anycase COLLATE "C", count(*) FROM facts GROUP BY 1');

-- From one group to one for each row, one hot group, and the first of many
SELECT * FROM exact('SELECT id / 100000, count(*), sum(id) FROM skewed GROUP BY 1');
SELECT * FROM exact('SELECT id % 100, count(*), sum(id) FROM skewed GROUP BY 1');
SELECT * FROM exact('SELECT id % 10000, count(*), sum(id) FROM skewed GROUP BY 1');
SELECT * FROM exact('SELECT packed, count(*), sum(id) FROM skewed GROUP BY 1');
SELECT * FROM exact('SELECT hot, count(*), count(DISTINCT id), sum(id) FROM skewed GROUP BY 1');
SELECT * FROM exact('SELECT hot, sum(sparse) FROM skewed GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5 OFFSET 2');
SELECT * FROM exact('SELECT count(*) AS n FROM skewed GROUP BY hot ORDER BY n DESC FETCH FIRST 2 ROWS WITH TIES');
SELECT * FROM exact($$SET LOCAL hashpart.work_mem = '64kB'$$, 'SELECT packed, count(*), sum(id) FROM skewed GROUP BY 1');

--
-- Grouping sets, DISTINCT and set operations
--
SELECT g, x.* FROM unnest(ARRAY['ROLLUP (k, word, padded)', 'CUBE (k, word), padded', 'ROLLUP ((k, word), padded), ROLLUP (k)',
	'GROUPING SETS ((), (), (k, word, padded), (k))']) g, unnest('{true, id < 0}'::text[]) c,
	exact(format('SELECT k, word, padded::text, grouping(padded, k), count(*), count(nothing), sum(price), avg(id), min(day), max(word)
		FROM facts WHERE %s GROUP BY %s', c, g)) x;
SELECT * FROM exact('SELECT count(*), sum(v) FROM dims WHERE v > 9 GROUP BY GROUPING SETS ((), ())');
SELECT * FROM exact('SELECT small, small + 1, count(*) FROM facts GROUP BY GROUPING SETS ((small), (small + 1))');
SELECT * FROM exact('SELECT count(*), max(id) FROM facts WHERE id < 4
	GROUP BY CUBE (id, k, small, divisor, price, day, word, digest, mood, cents, positive, nothing)');
SELECT * FROM exact('SELECT k, sum(id) FROM facts GROUP BY ROLLUP (k) HAVING k IS NULL AND grouping(k) = 1');
SELECT * FROM exact('SELECT v, n FROM (SELECT k, count(*) n FROM facts GROUP BY ROLLUP (k)) g LEFT JOIN dims USING (k)');
SELECT * FROM exact('SELECT small a, small b, count(*) FROM facts GROUP BY GROUPING SETS (a, b)');
SELECT verdict, nodes !~ 'on stock' FROM exact('SELECT 1 a, count(*) FROM facts GROUP BY ROLLUP (a)');
SELECT * FROM exact('SELECT small, count(DISTINCT k) FROM facts GROUP BY ROLLUP (small)');
SELECT * FROM exact('SELECT DISTINCT small + 1, k FROM facts WHERE small + 1 = 3 ORDER BY 2 DESC LIMIT 4');
SELECT o, x.* FROM unnest('{UNION, INTERSECT, EXCEPT, INTERSECT ALL, EXCEPT ALL}'::text[]) o,
	exact(format('SELECT word FROM facts %s SELECT word FROM dims WHERE k < 5', o)) x;

-- The branches of a UNION ALL differ in their scales, their texts and their NULLs.
SELECT * FROM exact($$SELECT source, word, sum(price), count(k) FROM (
	SELECT 'facts' AS source, word, price, k::int8 FROM facts UNION ALL SELECT 'dims', word, price, k FROM dims WHERE v > 1
	UNION ALL SELECT NULL, 'all', avg(price), small FROM facts GROUP BY small UNION ALL SELECT 'parted', word, 0, k FROM parted) u
	GROUP BY 1, 2$$);
SELECT * FROM exact('SELECT u.k, d.v FROM (SELECT k FROM dims WHERE v > 9 UNION ALL SELECT d.k FROM facts f RIGHT JOIN dims d ON id = v) u
	FULL JOIN dims d USING (k)');

-- A key that no program can compute is grouped by its parts first.
CREATE FUNCTION opaque(anyelement) RETURNS text STABLE STRICT LANGUAGE plpgsql AS $$ BEGIN RETURN right($1::text, 2); END $$;
SELECT key, x.* FROM unnest(ARRAY[$$to_char(day, 'YYYY-MM')$$, 'opaque(k + small)', 'opaque(word) || opaque(price)', 'opaque(mood)',
	'opaque(CASE WHEN divisor > 0 THEN opaque(12 / divisor) END)', 'opaque(12 / divisor)']) key,
	exact(format('SELECT %s, count(*), sum(small), avg(price) FILTER (WHERE k > 40), max(day), rank() OVER (ORDER BY min(id))
		FROM facts GROUP BY 1 HAVING count(k) > 1', key)) x;
SELECT * FROM exact('WITH w AS MATERIALIZED (SELECT 3 AS n) SELECT v, l.* FROM dims d, LATERAL (
	SELECT opaque(small + d.v), sum(id + d.v) FROM facts WHERE k = d.k AND small < (TABLE w) GROUP BY 1) l');

-- A part that PostgreSQL would not evaluate raises no error, and a name does not make an aggregate.
CREATE FUNCTION unless_zero(int, int) RETURNS text STABLE LANGUAGE sql AS $$ SELECT CASE WHEN $1 <> 0 THEN to_char($2, '99') END $$;
CREATE AGGREGATE avg(*) (sfunc = numeric_inc, stype = numeric, initcond = 0);
SELECT q, x.verdict FROM unnest(ARRAY['unless_zero(divisor, 12 / divisor), count(*) FROM facts GROUP BY 1',
	'to_char(12 / divisor, NULL), count(*) FROM facts GROUP BY 1', 'opaque(day), query_exact.avg(*) FROM facts GROUP BY 1',
	'k FROM dims d WHERE EXISTS (SELECT FROM facts WHERE k = d.k GROUP BY opaque(12 / divisor))']) q, exact('SELECT ' || q) x;

-- Not if equal parts may look different, or an aggregate cannot be done in two steps.
SELECT q, x.verdict, x.nodes ~ 'Scan' FROM unnest(ARRAY['opaque(twin_numerics), count(*) FROM numbers', 'opaque(twin_floats), count(*) FROM numbers',
	'opaque(day), count(DISTINCT k) FROM facts']) q,
	exact(format('SELECT %s GROUP BY 1', q)) x;
SELECT verdict FROM exact('SELECT opaque(anycase) COLLATE "C", count(*) FROM facts GROUP BY 1');

--
-- Variances, whole parts, and the best rows
--
SELECT c, x.* FROM unnest('{small, id, price, nothing, price * 1e-9, id * 100000::int8, id * 1e8}'::text[]) c,
	exact(format('SELECT variance(%1$s), var_pop(%1$s), stddev(%1$s), stddev_pop(%1$s) FROM facts GROUP BY least(id, 2 + id %% 40)', c)) x;
SELECT * FROM exact('SELECT k, stddev(DISTINCT short), stddev(k) FROM numbers GROUP BY k HAVING variance(edge) > 0');
SELECT c, x.* FROM unnest('{mixed - 60, (edge - 9) / 7.0, (edge - 9) / 4::float8, double}'::text[]) c,
	exact(format('SELECT min(floor(%1$s)), max(ceil(%1$s)), sum(trunc(%1$s)), sum(round(%1$s)) FROM numbers WHERE edge < 20 GROUP BY edge', c)) x;
SELECT * FROM exact('SELECT sum(trunc(mixed - 60, 2)), sum(trunc(mixed, 9)), sum(trunc((edge - 9) / 7.0, 3)) FROM numbers GROUP BY edge');
SELECT * FROM exact('SELECT sum(greatest(price, k, nothing, 20.5)), max(least(nothing, nothing)), min(greatest(day, NULL)) FROM facts GROUP BY id');
SELECT * FROM exact('SELECT count(*) FROM facts WHERE price > 9.9 * (SELECT avg(price) / 3 FROM facts)');
SELECT o, x.* FROM unnest(ARRAY['k DESC', 'k', 'f.price * small DESC', 'day', '1 / (id - 2000)', 'f.word']) o,
	exact(format('SELECT id, v FROM facts f LEFT JOIN dims USING (k) ORDER BY %s, id LIMIT 5 OFFSET 2', o)) x;
SELECT o, x.* FROM unnest(ARRAY['2 DESC, 3, 1', '3 DESC NULLS LAST, 4, 5 DESC, 1', '6 NULLS FIRST, 2, 1 DESC']) o,
	exact(format('SELECT id, k, word, padded::text, sum(price), min((id - 99) / 4::float8) FROM facts GROUP BY 1, 2, 3, 4 ORDER BY %s', o)) x;
SELECT * FROM exact('SELECT id, 1 / (id - 2001) FROM facts JOIN dims USING (k) ORDER BY id LIMIT 1');

--
-- An error on a row that counts, and none on a row that does not
--
SELECT * FROM exact('SELECT sum(edge + 1) FROM numbers');
SELECT * FROM exact('SELECT count(edge + 1) FROM numbers');
SELECT * FROM exact('SELECT count(*) FROM numbers WHERE edge * 2 > 0');
SELECT * FROM exact('SELECT edge + 1 FROM numbers');
SELECT * FROM exact('SELECT max(-short) FROM numbers');
SELECT * FROM exact('SELECT max(high + edge) FROM numbers');
SELECT * FROM exact('SELECT max(edge::int2) FROM numbers');
SELECT * FROM exact('SELECT max(double::int) FROM numbers');
SELECT * FROM exact('SELECT max(price::numeric(5, 2)) FROM facts');
SELECT * FROM exact('SELECT sum(edge + 1) FROM numbers WHERE k <> 0');
SELECT * FROM exact('SELECT sum(CASE WHEN edge < 1000 THEN edge + 1 END) FROM numbers');
SELECT * FROM exact('SELECT sum(edge + 1) FILTER (WHERE k <> 0) FROM numbers');
SELECT * FROM exact('SELECT sum(id / divisor) FROM facts');
SELECT * FROM exact('SELECT sum(id % divisor) FROM facts');
SELECT * FROM exact('SELECT sum(price / divisor) FROM facts');
SELECT * FROM exact('SELECT max(id::float8 / divisor) FROM facts');
SELECT * FROM exact('SELECT count(*) FROM facts GROUP BY id / divisor');
SELECT * FROM exact('SELECT count(*) FROM facts f JOIN dims d ON f.id / f.divisor = d.k');
SELECT * FROM exact('SELECT sum(id / divisor) FROM facts WHERE divisor <> 0');
SELECT * FROM exact('SELECT sum(CASE WHEN divisor = 0 THEN 0 ELSE id / divisor END) FROM facts');
SELECT * FROM exact('SELECT count(*) FROM facts WHERE divisor = 0 OR id / divisor > 500');
SELECT * FROM exact('SELECT sum(coalesce(id, id / divisor)), sum(nothing / divisor), sum(id / nullif(divisor, 0)) FROM facts');
SELECT * FROM exact('SELECT sum(f.id / f.divisor) FROM facts f JOIN dims d ON f.divisor = d.k');
SELECT * FROM exact('SELECT divisor, 12 / min(divisor) FROM facts GROUP BY divisor HAVING min(divisor) > 0');
SELECT * FROM exact('SELECT max(substring(word FROM 1 FOR divisor - 1)) FROM facts');
SELECT * FROM exact($$SELECT count(*) FROM facts WHERE word ~ '('$$);
SELECT * FROM exact($$SELECT count(*) FROM facts WHERE CASE WHEN id < 0 THEN word ~ '(' END$$);

--
-- Joins
--
SELECT * FROM exact('SELECT f.id, d.v FROM facts f JOIN dims d USING (k)');
SELECT * FROM exact('SELECT count(*), sum(v) FROM numbers n JOIN dims d ON n.short = d.k');
SELECT * FROM exact('SELECT count(*), sum(id) FROM facts JOIN dims USING (price)');
SELECT * FROM exact('SELECT count(*), sum(id) FROM facts JOIN dims USING (padded)');
SELECT * FROM exact('SELECT count(*), sum(id) FROM facts f JOIN dims d ON f.code = d.padded');
SELECT * FROM exact('SELECT count(*), sum(id) FROM facts f JOIN dims d ON f.code = d.padded::text');
SELECT * FROM exact('SELECT count(*), sum(id) FROM facts FULL JOIN dims USING (k, word)');
SELECT * FROM exact('SELECT count(*) FROM numbers a JOIN numbers b USING (twin_floats) WHERE a.edge < 20');
SELECT * FROM exact('SELECT count(*) FROM numbers a JOIN numbers b USING (twin_numerics) WHERE a.edge < 20');
SELECT * FROM exact('SELECT count(*) FROM numbers a JOIN numbers b ON a.single = b.double WHERE a.edge < 20');
SELECT * FROM exact('SELECT count(*), sum(a.id), sum(b.id) FROM skewed a FULL JOIN (SELECT * FROM skewed WHERE id <= 200) b USING (sparse)');
SELECT * FROM exact('SELECT count(*), sum(a.id), sum(b.id) FROM skewed a RIGHT JOIN skewed b ON a.hot = b.id');
SELECT * FROM exact('SELECT count(*), sum(a.id - b.id) FROM skewed a JOIN skewed b USING (packed)');
SELECT * FROM exact('SELECT count(*), sum(a.id - b.id) FROM skewed a JOIN skewed b USING (hot) WHERE a.id < 15');
SELECT * FROM exact('SELECT count(*) FROM skewed a WHERE EXISTS (SELECT FROM skewed b WHERE a.hot = b.hot)');
SELECT * FROM exact($$SELECT f.id, d.v FROM facts f LEFT JOIN dims d ON f.k = d.k AND f.small < d.v
	WHERE d.word IS NULL OR d.word <> f.word$$);
SELECT * FROM exact('SELECT f.id, d.k FROM facts f FULL JOIN dims d ON f.k = d.k AND f.small = 1 AND d.v > 2');
SELECT * FROM exact('SELECT d.k, e.k FROM dims d FULL JOIN empty e USING (k)');
SELECT * FROM exact('SELECT count(*) FROM empty a FULL JOIN empty b USING (k)');
SELECT * FROM exact('SELECT count(one), sum(filled) FROM facts LEFT JOIN (SELECT k, 1 AS one, coalesce(v, 5) AS filled FROM dims) d USING (k)');
SELECT * FROM exact('SELECT id FROM facts f WHERE NOT EXISTS (SELECT FROM dims d WHERE d.k = f.k)');
SELECT * FROM exact('SELECT id FROM facts f LEFT JOIN dims d USING (k) WHERE d.k IS NULL');
SELECT * FROM exact('SELECT count(*) FROM facts WHERE k NOT IN (SELECT k FROM dims)');
SELECT * FROM exact('SELECT count(*) FROM facts WHERE k NOT IN (SELECT k FROM dims WHERE k > 0)');
SELECT * FROM exact('SELECT count(*) FROM facts WHERE k NOT IN (SELECT k FROM empty)');
SELECT * FROM exact('SELECT count(*) FROM facts WHERE (k, small) NOT IN (SELECT k, v FROM dims)');
SELECT * FROM exact('SELECT k IN (SELECT k FROM dims), count(*) FROM facts GROUP BY 1');
SELECT * FROM exact('SELECT d, f.ctid, f.tableoid::regclass FROM facts f JOIN dims d USING (k)');
SELECT * FROM exact('SELECT count(*) FROM (SELECT FROM facts JOIN dims USING (k) LIMIT 7) first');
SELECT * FROM exact('SELECT count(*), sum(id) FROM facts JOIN generate_series(1, 20) k USING (k)');
SELECT * FROM exact('SET LOCAL max_parallel_workers = 0', 'SELECT v, sum(id) FROM facts JOIN dims USING (k) GROUP BY v');
SELECT verdict FROM exact('SET LOCAL parallel_setup_cost = 0', 'SET LOCAL parallel_tuple_cost = 0',
	'SET LOCAL min_parallel_table_scan_size = 0',
	'CREATE TABLE result AS SELECT v, sum(id) FROM facts JOIN dims USING (k) WHERE id > (SELECT max(k) FROM dims) GROUP BY v',
	'SELECT * FROM result');

--
-- Parameters, InitPlans and rescans
--
SELECT * FROM exact('PREPARE q (int, text, numeric) AS SELECT v, sum(f.price * $3) FROM facts f JOIN dims USING (k)
		WHERE id > $1 AND f.word LIKE $2 GROUP BY v',
	$$EXECUTE q (10, 'w%', 2)$$, $$EXECUTE q (2000, '%1', 0.125)$$, $$EXECUTE q (NULL, '%', 1)$$, $$EXECUTE q (0, '%', NULL)$$);
SELECT * FROM exact('PREPARE q (numeric) AS SELECT sum(price + $1), count(*) FILTER (WHERE price < $1) FROM facts',
	'EXECUTE q (1)', $$EXECUTE q ('NaN')$$, 'EXECUTE q (1e50)', 'EXECUTE q (5.555)');
SELECT * FROM exact('PREPARE q (int[], text) AS SELECT count(*) FROM facts WHERE k <> ALL ($1) AND word < $2',
	$$EXECUTE q ('{1,2}', 'w5')$$, $$EXECUTE q ('{}', 'w2')$$, $$EXECUTE q ('{1,NULL}', 'x')$$, $$EXECUTE q (NULL, 'x')$$);
SELECT * FROM exact('PREPARE q (int) AS SELECT sum(CASE WHEN id < 0 THEN 1 / $1 ELSE 1 END) FROM facts', 'EXECUTE q (0)');
SELECT * FROM exact('PREPARE q (int) AS SELECT k, sum(id) FROM facts GROUP BY k ORDER BY 2 DESC LIMIT $1',
	'EXECUTE q (1)', 'EXECUTE q (20)', 'EXECUTE q (NULL)', 'EXECUTE q (0)');
SELECT * FROM exact('SELECT small, count(*) FROM facts WHERE price > (SELECT avg(price) FROM facts) GROUP BY small');
SELECT * FROM exact('SELECT k FROM facts GROUP BY k HAVING sum(price) > (SELECT sum(price) * 0.02 FROM facts)');
SELECT * FROM exact('SELECT count(*) FROM facts WHERE id > (SELECT max(k) FROM empty)');
SELECT * FROM exact('SELECT count(*) FROM facts WHERE id > (SELECT k FROM dims)');
SELECT * FROM exact('SELECT sum(CASE WHEN id < 0 THEN (SELECT k FROM dims) ELSE 1 END) FROM facts');
SELECT * FROM exact('SELECT k, (SELECT count(*) FROM facts f WHERE f.k = d.k), (SELECT avg(price) FROM facts f WHERE f.word = d.word) FROM dims d');
SELECT * FROM exact('SELECT count(*) FROM dims d WHERE 0 = (SELECT count(*) FROM facts f WHERE f.k = d.k)');
SELECT * FROM exact('SELECT n, l.* FROM generate_series(0, 4) n, LATERAL (SELECT v, sum(id) FROM facts f JOIN dims d ON f.k = d.k + n
	WHERE f.small <> n AND d.v >= n GROUP BY v) l');
SELECT * FROM exact('SELECT n, l.* FROM unnest(ARRAY[0, 1, 2, 0]) n, LATERAL (SELECT sum(nan) FROM numbers WHERE k = n) l');
SELECT * FROM exact('SELECT n FROM generate_series(0, 9) n WHERE EXISTS (SELECT FROM facts JOIN dims USING (k) WHERE v > n OFFSET 3)');
SELECT * FROM exact('WITH RECURSIVE r (k) AS (SELECT 49::int8 UNION SELECT f.small + r.k / 2 FROM r JOIN facts f USING (k)) SELECT * FROM r');
SELECT * FROM exact('WITH c AS MATERIALIZED (SELECT k, sum(price) AS total FROM facts GROUP BY k)
	SELECT v, total FROM c JOIN dims USING (k) WHERE total > (SELECT avg(total) FROM c)');

--
-- Cursors
--
SELECT * FROM exact('DECLARE c NO SCROLL CURSOR FOR SELECT id, v FROM facts JOIN dims USING (k)',
	'FETCH 1 c', 'FETCH 1500 c', 'SELECT sum(id) FROM facts', 'FETCH ALL c', 'FETCH 1 c');
SELECT * FROM exact('DECLARE c CURSOR FOR SELECT id, v FROM facts JOIN dims USING (k)', 'MOVE 3 c', 'CLOSE c', 'SELECT count(*) FROM facts');
SELECT * FROM exact('DECLARE c SCROLL CURSOR FOR SELECT id, word FROM facts WHERE small = 1',
	'FETCH 10 c', 'FETCH ALL c', 'FETCH BACKWARD ALL c', 'MOVE 5 c', 'MOVE ABSOLUTE 0 c', 'FETCH ALL c');
SELECT * FROM exact('DECLARE c SCROLL CURSOR FOR SELECT k, sum(id) FROM facts JOIN dims USING (k) GROUP BY k',
	'FETCH ALL c', 'FETCH BACKWARD ALL c', 'MOVE LAST c', 'MOVE ABSOLUTE 0 c', 'FETCH ALL c');

BEGIN;
DECLARE held_off SCROLL CURSOR WITH HOLD FOR SELECT k, sum(id) FROM facts JOIN dims USING (k) GROUP BY k;
SET LOCAL hashpart.enable_join = force;
SET LOCAL hashpart.enable_agg = force;
DECLARE held_force SCROLL CURSOR WITH HOLD FOR SELECT k, sum(id) FROM facts JOIN dims USING (k) GROUP BY k;
MOVE 5 held_force;
COMMIT;
SELECT verdict FROM exact('MOVE ABSOLUTE 0 held_{mode}', 'FETCH ALL held_{mode}');
CLOSE ALL;

--
-- Views, partitions and inheritance
--
CREATE VIEW totals AS SELECT k, sum(price) AS total, count(*) AS n FROM facts GROUP BY k;
SELECT * FROM exact('SELECT v, sum(total), max(n) FROM totals JOIN dims USING (k) WHERE total > 33000 GROUP BY v');
SELECT * FROM exact('SELECT k, count(*) FROM summary GROUP BY k');
SELECT * FROM exact('SELECT word, count(*), sum(k) FROM parted GROUP BY word');
SELECT * FROM exact('SELECT p.id, p.word, v FROM parted p JOIN dims USING (k) WHERE id BETWEEN 900 AND 1100');
SELECT * FROM exact('SELECT tableoid::regclass, count(*) FROM parted GROUP BY 1');
SELECT * FROM exact('SELECT p FROM parted p JOIN dims USING (k)');
SELECT * FROM exact('PREPARE q (int) AS SELECT count(*), sum(k) FROM parted WHERE id >= $1',
	'EXECUTE q (0)', 'EXECUTE q (1500)', 'EXECUTE q (9000)');
SELECT verdict FROM exact('SET LOCAL enable_partitionwise_join = on', 'SET LOCAL enable_partitionwise_aggregate = on',
	'SELECT a.word, avg(b.k) FROM parted a JOIN parted b USING (id) GROUP BY 1', 'SELECT id, sum(k) FROM parted GROUP BY id');
SELECT * FROM exact('SELECT k, sum(id) FROM parent GROUP BY k');
SELECT * FROM exact('SELECT k, sum(id) FROM ONLY parent GROUP BY k');
SELECT * FROM exact('SELECT count(*), sum(id) FROM facts TABLESAMPLE BERNOULLI (30) REPEATABLE (1)');

--
-- Domains, enums and toasted values
--
SELECT * FROM exact('SELECT positive, sum(cents), min(cents) FROM facts WHERE cents > 5 GROUP BY positive');
SELECT * FROM exact('SELECT count(*), sum(v) FROM facts JOIN dims ON positive = dims.k');
SELECT * FROM exact('SELECT sum(divisor::positive) FROM facts');
SELECT * FROM exact('SELECT sum((cents * 2)::cents) FROM facts');
SELECT * FROM exact('SELECT mood, count(*) FROM facts GROUP BY mood');
SELECT * FROM exact($$SELECT min(mood), max(mood), count(*) FROM facts WHERE mood > 'sad'$$);
SELECT * FROM exact($$SELECT count(*) FROM facts WHERE mood < 'glad'$$);
SELECT * FROM exact('SELECT count(*), sum(v) FROM facts JOIN dims USING (mood)');
SELECT * FROM exact('SELECT id, body, amount FROM toasted JOIN dims USING (k)');
SELECT * FROM exact($$SELECT count(*) FROM toasted WHERE body LIKE '%cab%' OR body LIKE 'c4ca%'$$);
SELECT * FROM exact($$SELECT count(*) FROM toasted WHERE body = repeat('abc', 3000)$$);
SELECT * FROM exact('SELECT body, count(*) FROM toasted GROUP BY body');
SELECT * FROM exact('SELECT substring(body FROM 2 FOR 3), count(body) FROM toasted GROUP BY 1');
SELECT * FROM exact('SELECT count(*) FROM toasted a JOIN toasted b USING (body)');
SELECT * FROM exact('SELECT sum(amount) FROM toasted');

--
-- Privileges and row security.  Nothing may see a hidden or a deleted value.
--
CREATE FUNCTION leaky(note text) RETURNS bool LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 0.0001 AS $$
BEGIN
	IF note LIKE 'secret%' THEN
		RAISE WARNING 'saw "%"', note;
	END IF;
	RETURN note <> '1';
END $$;
DELETE FROM guarded WHERE note = 'secret past';
CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM guarded WHERE owner = 'clerk';
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON guarded USING (owner = 'clerk');
CREATE ROLE regress_clerk;
GRANT USAGE ON SCHEMA query_exact TO regress_clerk;
GRANT SELECT ON guarded, barrier, totals, parted TO regress_clerk;
GRANT SELECT (k) ON dims TO regress_clerk;

-- Those commands may have cost the tables their cached columns.
SELECT count(*) > 0 FROM unnest('{guarded, parted, dims}'::regclass[]) t, hashpart_cache(t);

SET ROLE regress_clerk;
SELECT * FROM exact('SELECT owner, count(*) FROM guarded GROUP BY owner');
SELECT * FROM exact('SELECT count(*) FROM guarded WHERE leaky(note)');
SELECT * FROM exact('SELECT leaky(note), count(*) FILTER (WHERE leaky(note)) FROM guarded GROUP BY 1');
SELECT * FROM exact('SELECT count(*) FROM guarded JOIN dims USING (k) WHERE leaky(note) OR dims.k = 1');
SELECT * FROM exact('SELECT count(*) FROM guarded WHERE note::int > 3');
SELECT * FROM exact('SELECT count(*) FROM guarded WHERE 6 / divisor > 2');
SELECT * FROM exact($$SELECT count(*) FROM guarded WHERE note LIKE 'secret\'$$);
SELECT * FROM exact('SELECT count(*) FROM barrier WHERE leaky(note) AND 6 / divisor > 2');
SELECT * FROM exact('SET LOCAL row_security = off', 'SELECT count(*) FROM guarded');
SELECT * FROM exact('SELECT count(*) FROM facts');
SELECT * FROM exact('SELECT sum(v) FROM dims');
SELECT * FROM exact('SELECT count(*) FROM guarded JOIN dims USING (k) WHERE v > 0');
SELECT * FROM exact('SELECT sum(k) FROM dims');
SELECT * FROM exact('SELECT sum(total) FROM totals');
SELECT * FROM exact('SELECT sum(k) FROM parted');
SELECT * FROM exact('SELECT sum(k) FROM parted_1');
RESET ROLE;
SELECT * FROM exact('PREPARE q AS SELECT count(*) FROM guarded', 'EXECUTE q', 'SET LOCAL ROLE regress_clerk', 'EXECUTE q');
SELECT verdict FROM exact('REVOKE EXECUTE ON FUNCTION sum(int8) FROM PUBLIC', 'SET LOCAL ROLE regress_clerk', 'SELECT sum(k) FROM dims');
SELECT verdict FROM exact('REVOKE EXECUTE ON FUNCTION int84gt FROM PUBLIC', 'SET LOCAL ROLE regress_clerk',
	'SELECT count(*) FROM dims WHERE k > 3');

-- The cached dictionary still has the deleted values.
SELECT * FROM exact($$DELETE FROM guarded WHERE owner = 'boss'$$, 'SELECT count(*) FROM guarded WHERE leaky(note) AND note::int > 3');

--
-- Statements that lock and write
--
SELECT * FROM exact('SELECT w.id, v FROM written w JOIN dims USING (k) WHERE id < 200 FOR UPDATE OF w');
SELECT * FROM exact('UPDATE written w SET price = w.price + v FROM dims d WHERE w.k = d.k AND id < 200 RETURNING id, w.price');
SELECT * FROM exact('UPDATE written w SET price = total FROM totals t WHERE w.k = t.k AND id < 200 RETURNING id, price');
SELECT * FROM exact('DELETE FROM written WHERE id < 200 AND k IN (SELECT v FROM dims) RETURNING id');
SELECT * FROM exact('INSERT INTO written SELECT -k, k, sum(price) FROM written GROUP BY k', 'SELECT k, sum(price) FROM written GROUP BY k');
SELECT * FROM exact('INSERT INTO written SELECT w.* FROM written w JOIN dims USING (k)', 'SELECT count(*) FROM written');
SELECT * FROM exact('WITH gone AS (DELETE FROM written WHERE id < 200 RETURNING k) SELECT count(*) FROM written JOIN gone USING (k)');

--
-- Tables that change after they were cached
--
SELECT * FROM exact('DECLARE c CURSOR FOR SELECT word, sum(price) FROM written GROUP BY word',
	'DELETE FROM written WHERE id BETWEEN 1000 AND 1100', 'FETCH ALL c');
DELETE FROM written WHERE id = 1500;
SELECT * FROM exact('SELECT word, count(*), sum(price) FROM written GROUP BY word');
UPDATE written SET word = 'new', price = 1e12, k = -100000 WHERE id = 2000;
INSERT INTO written VALUES (0, NULL, NULL, NULL);
SELECT * FROM exact($$SELECT word, count(*), sum(price), min(k) FROM written WHERE word > 'a' GROUP BY word$$);
SELECT * FROM exact('SELECT count(*), sum(v) FROM written LEFT JOIN dims USING (word)');
VACUUM written;
SELECT * FROM exact('SELECT word, count(*), sum(price), min(k) FROM written GROUP BY word');
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT * FROM exact('SELECT v, count(*) FROM written JOIN dims USING (k) GROUP BY v');
COMMIT;

SELECT count(*) FROM hashpart_cache('staged', 'k');
SELECT * FROM exact('SELECT k, max(id) FROM staged GROUP BY k');
UPDATE staged SET k = k + 1, id = -id WHERE id % 700 = 0;
VACUUM staged;
SELECT count(*) FROM hashpart_cache('staged', 'id');
SELECT verdict FROM exact('SELECT k, min(id), sum(id) FROM staged GROUP BY k');

-- From here on, the nodes depend on when the cache's upkeep comes round.
\set report '''SELECT k, count(*), sum(price), max(word) FROM altered GROUP BY k'''
SELECT verdict FROM exact('ALTER TABLE altered ADD extra int DEFAULT 7', 'SELECT k, sum(extra) FROM altered GROUP BY k');
SELECT verdict FROM exact('ALTER TABLE altered DROP k, ADD k int DEFAULT 1', :report);
SELECT verdict FROM exact('ALTER TABLE altered ALTER price TYPE numeric(15, 1)', :report);
SELECT verdict FROM exact('ALTER TABLE altered ALTER word TYPE varchar', :report);
SELECT verdict FROM exact('TRUNCATE altered', 'INSERT INTO altered VALUES (1, 2, 3, 4, 5)', :report);
SELECT verdict FROM exact('CREATE INDEX by_word ON altered (word)', 'CLUSTER altered USING by_word', :report);
SELECT verdict FROM exact('PREPARE q AS ' || :report, 'EXECUTE q', 'TRUNCATE altered', 'EXECUTE q');
SELECT verdict FROM exact(:report);
SELECT verdict FROM exact('REFRESH MATERIALIZED VIEW summary', 'SELECT k, count(*) FROM summary GROUP BY k');
SELECT verdict FROM exact('REFRESH MATERIALIZED VIEW summary WITH NO DATA', 'SELECT count(*) FROM summary');
SELECT verdict FROM exact('PREPARE q AS SELECT word, sum(id) FROM parted GROUP BY word', 'EXECUTE q',
	'ALTER TABLE parted ATTACH PARTITION loose DEFAULT', 'EXECUTE q',
	'ALTER TABLE parted DETACH PARTITION parted_1', 'EXECUTE q');

ALTER TABLE altered DROP dropped, ADD extra int DEFAULT 7, ADD remark text DEFAULT 'none';
INSERT INTO altered VALUES (0, 1, 2, 'w', 8, 'some');
SELECT count(*) FROM hashpart_cache('altered');
SELECT * FROM exact('SELECT remark, k, sum(extra), sum(price) FROM altered GROUP BY 1, 2');
SELECT * FROM exact('SELECT a FROM altered a JOIN dims USING (k)');

-- Numerics of any length are carried, and compared with short ones.
SELECT * FROM exact('SELECT digits_70, infinite, nan, v FROM numbers JOIN dims USING (k) WHERE v = 1');
SELECT * FROM exact($$SELECT count(*) FILTER (WHERE infinite > 100.25), count(*) FILTER (WHERE -100 >= infinite),
	count(*) FILTER (WHERE digits_70 > 1), count(*) FILTER (WHERE mixed = 3), count(*) FILTER (WHERE mixed < 3.14),
	count(*) FILTER (WHERE nan > 1e9) FROM numbers$$);
SELECT * FROM exact($$SELECT count(*) FILTER (WHERE price < 1e-30), count(*) FILTER (WHERE price < 'NaN'),
	count(*) FILTER (WHERE -price > -3.7000000000000000000000001), count(*) FILTER (WHERE -price >= -3.7000000000000000000000000),
	count(*) FILTER (WHERE price > '-Infinity'), count(*) FILTER (WHERE price IN (0.37, 0.740, 1e40, 1.111, 'NaN')) FROM facts$$);
SELECT * FROM exact(format('SELECT count(*) FROM facts WHERE id = ANY (%L)', ARRAY(SELECT generate_series(-9000, 60000, 3))));

-- A join with a small side needs no key, and an EXISTS under OR is false for a NULL.
SELECT j, x.* FROM unnest('{JOIN, LEFT JOIN, RIGHT JOIN}'::text[]) j,
	exact(format('SELECT d.k, count(id) FROM facts f %s dims d ON f.k BETWEEN d.k AND d.k + 2 GROUP BY 1', j)) x;
SELECT n, x.* FROM unnest(ARRAY['', 'NOT']) n,
	exact(format('SELECT count(*) FROM facts f WHERE small = 1 OR %s EXISTS (SELECT FROM dims WHERE k = f.k AND v < 3)', n)) x;

-- The inner side of an antijoin is NULL, and that of a semijoin may be a later key.
SELECT * FROM exact('SELECT f.id, d.v, d.word, d.price FROM facts f LEFT JOIN dims d ON d.k = f.id WHERE d.k IS NULL');
SELECT * FROM exact('SELECT d.k, count(f.small), min(f.day) FROM dims d LEFT JOIN facts f ON d.k = f.k WHERE f.k IS NULL GROUP BY 1');
SELECT * FROM exact('SET LOCAL join_collapse_limit = 1', 'SELECT count(*), sum(g.id) FROM
	(SELECT * FROM dims d WHERE k IN (SELECT id FROM facts WHERE small > 0)) d JOIN facts g ON g.k = d.k');

-- One side of a join runs a correlated aggregate, unless that might fail.
SELECT * FROM exact($$SELECT sum(f.price) FROM facts f JOIN dims d USING (k)
	WHERE f.price - 600 < (SELECT 0.2 * avg(price) - 150 FROM facts WHERE k = d.k AND small < d.v)$$);
SELECT * FROM exact($$SELECT f.id FROM facts f JOIN dims d USING (k)
	WHERE f.price = (SELECT min(price) FROM facts WHERE k = d.k)$$);
SELECT * FROM exact($$SELECT d.k, count(f.id) FROM dims d LEFT JOIN facts f
	ON f.k = d.k AND f.id > (SELECT count(*) * 1.5 FROM facts WHERE k > d.k) GROUP BY 1$$);
SELECT * FROM exact($$SELECT count(*) FROM facts f JOIN dims d USING (k)
	WHERE d.k <> 7 AND f.id > (SELECT 6000 / count(*) FROM facts WHERE k = d.k)$$);
SELECT * FROM exact($$SELECT count(*) FROM facts f JOIN dims d USING (k)
	WHERE d.v < (SELECT count(*) FROM dims WHERE k < f.id)$$);

-- If it depends on equalities alone, it becomes a join with all of its groups.
SELECT c, x.* FROM unnest(ARRAY[
	'f.price < (SELECT 0.2 * avg(price) FROM facts WHERE k = f.k)',
	'(SELECT max(d.price) FROM dims d WHERE f.k = d.k) * 50 > f.price',
	'f.id = (SELECT min(id) FROM facts WHERE word = f.word AND small = f.small AND day > date ''2000-01-01'' + interval ''1 month'')',
	'f.id > (SELECT sum(v) FROM dims WHERE padded = f.padded) AND f.id < (SELECT max(id) FROM facts WHERE code = f.code)',
	'f.id < (SELECT sum(g.id) FROM facts g JOIN dims d USING (k) WHERE d.price = f.price)',
	'f.small < 2 AND f.word <> ''w1'' AND f.price < (SELECT avg(price) FROM facts WHERE code = f.code AND k = f.k)',
	'f.k IN (SELECT k FROM dims d WHERE v < (SELECT avg(small) FROM facts WHERE k = d.k))']) c,
	exact(format('SELECT f.id FROM facts f WHERE f.id %% 7 = 1 AND %s', c)) x;
SELECT * FROM exact($$SELECT d.k, e.k FROM dims d FULL JOIN dims e ON d.k = e.v
	WHERE d.v < (SELECT max(small) FROM facts WHERE k = e.k)$$);
SELECT verdict FROM exact($$SELECT k, (SELECT count(*) FROM facts f WHERE (f.small < 2 OR (d.word = 'w1' AND false))
	AND f.price < (SELECT avg(price) FROM facts WHERE k = f.k)) FROM dims d WHERE k < 4$$);

SELECT m, x.verdict, x.nodes ~ 'Join' FROM unnest(ARRAY['', 'NOT MATERIALIZED']) m,
	exact(format('WITH w AS %s (SELECT k, small, sum(price) AS total FROM facts GROUP BY 1, 2)
		SELECT k FROM w x WHERE total > (SELECT 1.01 * avg(total) FROM w WHERE small = x.small)', m)) x;

-- These must not: a row with no group counts, groups are not what is equal, or another's may fail.
SELECT c, x.verdict, x.nodes ~ 'Join' FROM unnest(ARRAY[
	'd.v >= (SELECT count(*) FROM facts WHERE k = d.k)',
	'd.v >= (SELECT coalesce(max(small), 0) FROM facts WHERE k = d.k)',
	'd.v IS DISTINCT FROM (SELECT max(small) FROM facts WHERE k = d.k)',
	'd.v = 6 OR d.v < (SELECT max(small) FROM facts WHERE k = d.k)',
	'd.v < (SELECT max(small) + d.v FROM facts WHERE k = d.k)',
	'd.v < (SELECT max(small) FROM facts WHERE k = d.k AND id > d.v)',
	'd.v < (SELECT max(small) FROM facts WHERE k = d.k HAVING min(id) > 5)',
	'd.v < (SELECT max(id) FROM facts WHERE word = d.word COLLATE folded)',
	'd.v > 0 AND d.v < (SELECT sum(id / divisor) FROM facts WHERE divisor = d.v)']) c,
	exact(format('SELECT d.k FROM dims d WHERE %s', c)) x;

-- A WITH query is computed for each reader only if all are sure to get the same rows.
CREATE FUNCTION forced_plan(query text, is_run bool, OUT plan jsonb) LANGUAGE plpgsql
SET hashpart.enable_join = force SET hashpart.enable_agg = force AS $$
BEGIN
	EXECUTE format('EXPLAIN (ANALYZE %s, FORMAT JSON) %s', is_run::text, query) INTO plan;
END $$;
CREATE SEQUENCE counter;
CREATE TABLE clashing AS SELECT 'a' COLLATE "C" AS a, 'b' COLLATE "POSIX" AS b;
SELECT w, forced_plan(query, false)::text ~ 'CTE Scan', x.verdict FROM unnest(ARRAY[
	'(SELECT k, sum(price * (1 - price)) FROM facts GROUP BY k)',
	'(SELECT DISTINCT small, divisor FROM facts WHERE divisor <> 0)',
	'(SELECT v, max(f.price) FROM facts f JOIN dims USING (k) GROUP BY v)',
	'MATERIALIZED (SELECT k, sum(price) FROM facts GROUP BY k)',
	'(SELECT k, sum(price::float4) FROM facts WHERE id = 1 GROUP BY k)',
	'(SELECT k, max(twin_numerics) FROM numbers GROUP BY k)',
	'(SELECT twin_numerics, count(*) FROM numbers GROUP BY 1)',
	'(SELECT id, id FROM facts LIMIT 5000)',
	'(SELECT id, id + 0 * random()::int FROM facts)',
	'(SELECT last_value, last_value FROM counter)',
	'(SELECT a < b, 1 FROM clashing)',
	$$(SELECT -price + '0/0'::pg_lsn, id FROM facts)$$,
	'(SELECT id / divisor, id FROM facts)']) w,
	format('WITH w (a, b) AS %s SELECT b::numeric(20, 2) FROM w WHERE 1 / b <> 7 AND b = (SELECT max(b) FROM w)', w) query,
	exact(query) x;
SELECT verdict FROM exact('WITH v AS (SELECT id, id / divisor q FROM facts), w AS (TABLE v) SELECT count(*) FROM w a JOIN w b USING (id)');
SELECT verdict FROM exact('SET LOCAL ROLE regress_clerk', 'WITH w AS (SELECT b FROM clashing) SELECT count(*) FROM w x, w y WHERE false');

-- A cursor on one table can say where it stands.
BEGIN;
SET LOCAL hashpart.enable_join = force;
SET LOCAL hashpart.enable_agg = force;
DECLARE scanning CURSOR FOR SELECT id FROM facts WHERE id % 3000 = 107;
DECLARE comparing CURSOR FOR SELECT id FROM facts f WHERE id = 2951 AND id = (SELECT max(id) FROM facts WHERE k = f.k);
FETCH scanning;
FETCH comparing;
UPDATE facts SET small = 9 WHERE CURRENT OF scanning RETURNING id;
DELETE FROM facts WHERE CURRENT OF comparing RETURNING id;
ROLLBACK;

-- Tables that do not fit in memory are made in parts.  A GPU has a limit of its own.
CREATE TABLE wide AS SELECT nullif(g, 5)::int8 * 1000003 AS k, g AS id, g % 7 AS v, g * 2 AS w FROM generate_series(1, 100000) g;
VACUUM ANALYZE wide;
SELECT count(reason) FROM hashpart_cache('wide');
SET hashpart.work_mem = '3MB';
SET max_parallel_workers_per_gather = 0;
SELECT e.*, forced_plan(query, true) @? 'strict $.** ? (@.Parts > 1)' OR :'engine' = 'gpu' FROM unnest(ARRAY[
	'SELECT count(*), sum(a.w + b.w), sum(a.v * b.v) FROM wide a JOIN wide b USING (k)',
	'SELECT count(*), count(a.id), count(b.id), sum(a.v * b.v) FROM wide a FULL JOIN wide b ON a.k = b.k + 3000009 AND a.v > 1',
	'SELECT count(*), sum(w) FROM wide a WHERE NOT EXISTS (SELECT FROM wide b WHERE b.k = a.k * 2 AND b.w <> a.v)',
	'SELECT count(*), count(a.v), count(b.v), count(c.v), sum(a.w + b.w + c.w)
	 FROM wide a FULL JOIN wide b ON a.k = b.k * 2 FULL JOIN wide c ON c.k = b.k + 1000003',
	'SELECT k, sum(w) FROM wide GROUP BY k ORDER BY 2 DESC LIMIT 3',
	'SELECT v, count(DISTINCT k) FROM wide GROUP BY v']) query, exact(query) e;

-- A result that does not fit is left to stock nodes, which stream it.
SELECT * FROM exact('SELECT max(hashtext(a.k::text || a.v || a.w || b.k || b.v || b.w)) FROM wide a JOIN wide b USING (id)');
RESET hashpart.work_mem;
RESET max_parallel_workers_per_gather;

-- Comparisons drop heap rows as they are read, so these fit in little memory.
CREATE TABLE events (id int, gone int, day date, tag text, kind text, zero int) PARTITION BY RANGE (id);
ALTER TABLE events DROP gone;
CREATE TABLE events_late (zero int, kind text, tag text, day date, id int);
ALTER TABLE events ATTACH PARTITION events_late FOR VALUES FROM (100001) TO (MAXVALUE);
CREATE TABLE events_early PARTITION OF events FOR VALUES FROM (MINVALUE) TO (100001);
INSERT INTO events
SELECT g, current_date - nullif(g % 1000, 999), nullif(md5(g::text), md5('2')), 'kind ' || g % 2999, sign(g - 500)
FROM generate_series(1, 200000) g;
VACUUM ANALYZE events;
SET hashpart.work_mem = '3MB';
SELECT c, x.* FROM unnest(ARRAY['day >= current_date - 20', 'current_date - 990 > day AND id <> 991', $$kind = 'kind 7'$$,
	'id > 199000::int8 AND tag IS NOT NULL', 'zero IN (-1, 0) AND id < 3000', 'day = (SELECT current_date - 2)', 'id = -1']) c,
	exact(format('SELECT count(*), count(tag), count(day), sum(id), sum(length(tag)) FROM events WHERE %s', c)) x;
SELECT * FROM exact('PREPARE q(int) AS SELECT count(tag), sum(id) FROM events WHERE id <= $1', 'EXECUTE q(5)', 'EXECUTE q(900)');
RESET hashpart.work_mem;
SELECT * FROM exact('PREPARE q(int) AS SELECT count(tag), sum(zero) FROM events WHERE zero <= $1', 'EXECUTE q(NULL)');

-- A column still has few values if the rows that are left are few too.
SELECT * FROM exact($$SELECT count(*) FROM events WHERE day > current_date - 100 AND upper(kind) = 'KIND 7'$$);

-- A row gets to a condition that comes before the comparison.
SELECT * FROM exact('SELECT count(*) FROM events WHERE id > 600 AND id / zero > 0');
SELECT * FROM exact('SELECT count(*) FROM events WHERE id::int2 IS NOT NULL AND id < 600');

-- A plan outlives the cached columns that it was made for.
SELECT verdict FROM exact('PREPARE q AS SELECT v, sum(id) FROM facts JOIN dims USING (k) GROUP BY v',
	$$DO 'BEGIN PERFORM hashpart_cache(''facts''); END'$$, 'EXECUTE q',
	$$DO 'BEGIN PERFORM hashpart_uncache(''facts''); END'$$, 'EXECUTE q');

DROP SCHEMA query_exact CASCADE;
DROP ROLE regress_clerk;
