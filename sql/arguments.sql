-- Arguments as people type them

CREATE SCHEMA arguments;
SET search_path = arguments, public;
SET jit = off;
\pset format unaligned
\pset tuples_only

CREATE TABLE t AS
SELECT g AS n, nullif(g % 50, 0) AS k, (g % 13)::text AS v, g % 2 = 0 AS flag,
       g % 3 AS "Order No", g % 5 AS "order", g % 7 AS "user", g % 11 AS "k-1", g % 17 AS "1"
FROM generate_series(1, 1000) g;
CREATE TABLE "order" AS TABLE t;
CREATE TABLE "my-table" AS TABLE t;
CREATE TABLE parent AS TABLE t;
CREATE TABLE child () INHERITS (parent);
INSERT INTO child TABLE t;
CREATE TABLE target (LIKE t) PARTITION BY HASH (k);
SELECT count(*) FROM hashpart_create_partitions('target', 3);
VACUUM (FREEZE, ANALYZE) t;

-- A call's rows, or its error
CREATE FUNCTION outcome(call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text; hint text;
BEGIN
    EXECUTE format('SELECT string_agg(r::text, '' '') FROM (SELECT * FROM %s) r', call) INTO result;
    RETURN result;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN concat_ws(' / ', 'ERROR ' || SQLSTATE || ' ' || SQLERRM, nullif(hint, ''));
END $$;

-- The different outcomes of the functions that take a source and a key
CREATE FUNCTION outcomes(source text, key text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(DISTINCT outcome(format(call, source, key)), ' ')
    FROM unnest(ARRAY['hashpart_offsets(%L, %L, 7)', 'hashpart_skew(%L, %L, ''{7}'')', 'hashpart_hot_keys(%L, %L)',
                      'hashpart_scan(%L, %L, 7) AS (p int, o int8, n int[])']) call
$$;

-- Each of these sources is t.
SELECT format('%L', source), outcomes(source, 'k') = outcomes('t', 'k') AND outcomes('t', 'k') !~ 'ERROR',
       outcome(format('hashpart_load(''target'', %L, NULL, ''DO NOTHING'')', source))
           = outcome('hashpart_load(''target'', ''t''::regclass)')
FROM unnest(ARRAY[
    't;', ' T ; ; ', 't -- the orders', '/* the; orders */ t', E'-- first\n"t"\n', 'U&"\0074"',
    'arguments . "t";', current_database() || '.arguments.t', 'ONLY parent', 'only (arguments.parent);',
    'order', '"order";', 'arguments.order;', 'arguments.my-table',
    'table t;', '; SELECT * FROM t; -- all', '(SELECT * FROM t);', 'SELECT * FROM t WHERE v <> '';--''']) source;

-- Each of these keys is its clean form, and is served from the cache.
SELECT count(*) FROM hashpart_cache('t');
CREATE FUNCTION is_cached(key text) RETURNS bool LANGUAGE sql AS $$
    SELECT FROM hashpart_scan('t;', key, 2) AS (p int, o int8, k int[], v text[]);
    SELECT cached_rows = 1000 FROM hashpart_last_cache_use();
$$;
SELECT format('%L', key), outcomes('t', key) = outcomes('t', clean) AND outcomes('t', clean) !~ 'ERROR', is_cached(key)
FROM (VALUES ('(k)', 'k'), (' ( (K) ) ', 'k'), ('t.k', 'k'), ('arguments.T."k"', 'k'), ('k::int', 'k'),
             ('k -- the key; (', 'k'), ('/* ) */ k', 'k'), ('k int4_ops', 'k'), ('(k pg_catalog . "int4_ops")', 'k'),
             ('(k, v)', 'k, v'), ('(k, t.k)', 'k, k'), ('(k), (v)', 'k, v'), ('v COLLATE "C"', 'v'), ('(v COLLATE pg_catalog."C")', 'v'),
             (E'k int4_ops -- one\n, v COLLATE "C" text_pattern_ops -- two', 'k, v'), ('("Order No")', '"Order No"'),
             ('ORDER, user', '"order", "user"'), ('k-1', '"k-1"'), ('1', '"1"')) c (key, clean);
SELECT outcomes('SELECT n, k FROM t', 'source.k') = outcomes('t', 'k');

-- A class of one's own has its own hash function and equality.
CREATE FUNCTION hash_lower(text) RETURNS int IMMUTABLE LANGUAGE sql RETURN hashtext(lower($1));
CREATE FUNCTION hash_lower(text, int8) RETURNS int8 IMMUTABLE LANGUAGE sql RETURN hashtextextended(lower($1), $2);
CREATE FUNCTION same_lower(text, text) RETURNS bool IMMUTABLE LANGUAGE sql RETURN lower($1) = lower($2);
CREATE OPERATOR === (LEFTARG = text, RIGHTARG = text, FUNCTION = same_lower, HASHES);
CREATE OPERATOR CLASS lower_ops FOR TYPE text USING hash AS
    OPERATOR 1 ===, FUNCTION 1 hash_lower(text), FUNCTION 2 hash_lower(text, int8);
CREATE FUNCTION tens(int, int8) RETURNS int8 IMMUTABLE PARALLEL SAFE LANGUAGE sql RETURN $1 / 10 + $2;
CREATE OPERATOR CLASS tens_ops FOR TYPE int USING hash AS OPERATOR 1 =, FUNCTION 2 tens(int, int8);
CREATE FUNCTION odd(bool, int8) RETURNS int8 IMMUTABLE PARALLEL SAFE LANGUAGE sql RETURN $1::int * 3;
CREATE OPERATOR CLASS odd_ops FOR TYPE bool USING hash AS OPERATOR 1 =, FUNCTION 2 odd(bool, int8);
SELECT lower(key), row_count FROM hashpart_hot_keys($$VALUES ('a'), ('b'), ('a'), ('B'), ('B')$$, 'column1 lower_ops');

-- Against a table that is partitioned by the clause: from the cache, then with workers
CREATE FUNCTION routes_alike(key text, clause text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    same bool;
BEGIN
    EXECUTE format('CREATE TABLE routed (LIKE t) PARTITION BY HASH (%s)', coalesce(clause, key));
    PERFORM hashpart_create_partitions('routed', 7);
    INSERT INTO routed TABLE t;
    same := ARRAY(SELECT (p, unnest(n)) FROM hashpart_scan('t', key, 7) AS (p int, o int8, n int[]))
          = ARRAY(SELECT (right(tableoid::regclass::text, 1)::int, n) FROM routed ORDER BY 1)
        AND ARRAY(SELECT row_count FROM hashpart_offsets('t', key, 7) WHERE row_count > 0)
          = ARRAY(SELECT count(*) FROM routed GROUP BY tableoid ORDER BY tableoid::regclass::text);
    DROP TABLE routed;
    RETURN same;
END $$;
CREATE VIEW clauses AS
SELECT key, routes_alike(key, clause)
FROM (VALUES ('k::text', '(k::text)'), ('t.k + n, v', '(k + n), v'), ('k IS NULL', '(k IS NULL)'),
             ('(k-1)', NULL), ('(ARRAY[k, n])', NULL), ('upper(v), coalesce(k, 0)', NULL),
             ('(v || '';)'') COLLATE "C" lower_ops, k', NULL), ('v lower_ops', NULL),
             ('k arguments.tens_ops, k', NULL), ('n tens_ops', NULL), ('flag odd_ops', NULL)) c (key, clause);
TABLE clauses;
SET hashpart.cache = off;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT bool_and(routes_alike) FROM clauses;
SELECT workers > 0 FROM hashpart_last_run();
RESET hashpart.cache;

-- No argument reaches beyond its place.
SELECT format('%L', source), outcomes(source, 'k') FROM unnest(ARRAY[
    '', ' ; -- nothing', 't; DROP TABLE t', 'TABLE t) a, (TABLE t', 't WHERE k = 1', 't alias', 'arguments.t LIMIT 1',
    'arguments.t ORDER BY k', 'ONLY t UNION TABLE t', 'arguments.t FOR UPDATE', 'TABLE t /*', '"t', 'missing;']) source;
SELECT format('%L', key), outcomes('t', key) FROM unnest(ARRAY[
    '', '() -- nothing', 'k;', 'k); DROP TABLE t; SELECT (k', 'k), (v', 'k) TABLESPACE pg_default --', '(k', 'k /*',
    'k FROM t --', 'k AS j', 'DISTINCT k', 'k,', '*', 't.*', 'k v', 'k text_ops', 'k::text text_ops', '2', '''k''',
    'k, current_user', 'k + random()', 'sum(k)', 'rank() OVER ()', 'generate_series(1, k)', '(SELECT k), v',
    'ROW(k, v)', 'to_json(k)', 'k COLLATE "C"', 'k + $1']) key;
SELECT outcome($$hashpart_scan('t', 'k', 2) AS (p int, o int8, t t[])$$);
SELECT outcome($$hashpart_scan('t', 'k', 2) AS (p int, o int8, "k FROM t --" int[])$$);
SELECT outcome($$hashpart_offsets('t', 'k tens_ops', 2, 'identity')$$);

-- An error names the argument, and points into it.
SELECT * FROM hashpart_offsets('t', 'k, lower(nothing)', 2);
SELECT * FROM hashpart_offsets('t', 'k +', 2);
SELECT * FROM hashpart_offsets('arguments.t t', 'k', 2);

-- Lists of columns
SELECT format('%L', list), outcome(format('(SELECT column_name FROM hashpart_cache(''t'', %L)) c', list)),
       outcome(format('(SELECT sum(row_count) FROM hashpart_load(''target'', ''SELECT k, v FROM t'', %L)) l', list))
FROM unnest(ARRAY['(K, "v")', 'k, /* and */ v -- both', '', 'k, v;', 'k) SELECT (v']) list;
SELECT column_name FROM hashpart_cache('t', 't.k, (v)');
SELECT column_name FROM hashpart_cache('t', 'order');
SELECT outcome($$hashpart_cache('t', 'k + 1')$$);
SELECT hashpart_uncache('t') > 0;

-- Hashes and kinds
SELECT format('%L', hash), outcome(format('hashpart_offsets(''t'', ''k'', 7, %L)', hash))
                         = outcome(format('hashpart_offsets(''t'', ''k'', 7, %L)', clean)),
       hashpart_hash(hash, 5) = hashpart_hash(clean, 5)
FROM (VALUES ('MIX64', 'mix64'), (' Postgres ', 'postgres'), (E'IDENTITY\n', 'identity'),
             ('Mix64 : 007', 'mix64:7')) c (hash, clean);
SELECT outcome(format('hashpart_hash(%L, 1)', hash))
FROM unnest(ARRAY['', 'mix64:', 'mix64:-1', 'mix64:1.0', 'mix64:1:2', 'mix64:9223372036854775808', 'postgres:1']) hash;
SELECT format('%L', kind), outcome(format('hashpart_join(ARRAY[1], ARRAY[2], %L)', kind))
FROM unnest(ARRAY[' Left ', 'LEFT JOIN', 'right  outer', 'inner outer', 'left anti', 'join', '']) kind;

-- A name in text is looked up at each call, and a regclass once.
CREATE VIEW by_text AS SELECT * FROM hashpart_offsets('t', 'k', 1);
CREATE VIEW by_regclass AS SELECT * FROM hashpart_offsets('t'::regclass, 'k', 1);
SET search_path = '';
SELECT arguments.outcome('arguments.by_text'), arguments.outcome('arguments.by_regclass');
SET search_path = arguments, public;

-- A hash function that is not parallel safe, alone and inside other types
CREATE TYPE tag;
SET client_min_messages = warning;
CREATE FUNCTION tag_in(cstring) RETURNS tag STRICT IMMUTABLE LANGUAGE internal AS 'int4in';
CREATE FUNCTION tag_out(tag) RETURNS cstring STRICT IMMUTABLE LANGUAGE internal AS 'int4out';
CREATE TYPE tag (INPUT = tag_in, OUTPUT = tag_out, LIKE = int4);
CREATE CAST (int AS tag) WITHOUT FUNCTION;
CREATE FUNCTION tag_eq(tag, tag) RETURNS bool STRICT IMMUTABLE LANGUAGE internal AS 'int4eq';
CREATE OPERATOR = (LEFTARG = tag, RIGHTARG = tag, FUNCTION = tag_eq);
-- Only outside parallel mode can a transaction get its id.
CREATE FUNCTION tag_hash(tag, int8) RETURNS int8 PARALLEL UNSAFE LANGUAGE sql RETURN txid_current() * 0;
CREATE OPERATOR CLASS tag_ops DEFAULT FOR TYPE tag USING hash AS OPERATOR 1 =, FUNCTION 2 tag_hash(tag, int8);
CREATE TYPE tagged AS (n int, tags tag[]);
CREATE TABLE tags AS SELECT n, n::tag AS tag, (n, ARRAY[n::tag])::tagged AS inside FROM t;
SELECT row_count FROM hashpart_offsets('tags', 'tag', 1);
SELECT row_count FROM hashpart_offsets('tags', 'inside', 1);
SELECT row_count FROM hashpart_offsets('SELECT * FROM tags WHERE n > 0', 'tag', 1);
SELECT row_count FROM hashpart_offsets('SELECT * FROM tags WHERE n > 0', 'inside', 1);

-- The default hash class counts, even after the type has been compared by another equality.
CREATE FUNCTION tag_cmp(tag, tag) RETURNS int STRICT IMMUTABLE LANGUAGE internal AS 'btint4cmp';
CREATE OPERATOR == (LEFTARG = tag, RIGHTARG = tag, FUNCTION = tag_eq);
CREATE OPERATOR CLASS tag_order DEFAULT FOR TYPE tag USING btree AS OPERATOR 3 ==, FUNCTION 1 tag_cmp(tag, tag);
SELECT ARRAY[1::tag] = ARRAY[1::tag];
CREATE TABLE by_tag (tag tag) PARTITION BY HASH (tag);
SELECT satisfies_hash_partition('by_tag'::regclass, 100, hashpart_id(100, 1::tag), 1::tag);
SELECT outcome('hashpart_join(ARRAY[1::tag], ARRAY[1::tag])');

DROP SCHEMA arguments CASCADE;
