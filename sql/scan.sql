-- hashpart_scan(): its result, and the layouts of tuples that it reads

CREATE TEMP TABLE orders (customer_id int8, total numeric(6, 2), note varchar(9));
INSERT INTO orders VALUES (12, 1, 'a'), (7, NULL, 'b'), (3, 3, NULL), (NULL, 4, 'd'), (5, 5, 'e');

SELECT * FROM hashpart_scan('orders', 'customer_id', 3, 'identity')
AS (partition_id int, start_offset int8, customer_id int8[], total numeric[], ctid tid[]);
SELECT * FROM hashpart_scan('orders'::regclass, 'customer_id', 100, 'identity')
AS (p int, o int8, note varchar(9)[], total numeric(6, 2)[]);
SELECT * FROM hashpart_scan('orders', 'customer_id', 3, 'identity') AS (p int, o int8);
SELECT * FROM hashpart_scan('orders', 'customer_id', 16777216, 'identity') AS (p int, o int8, note varchar[]);
SELECT * FROM hashpart_scan('SELECT * FROM orders WHERE false', 'note', 3) AS (p int, o int8);

-- An array column travels in a domain, whose constraints hold.
CREATE DOMAIN pg_temp.tags AS text[] CHECK (cardinality(VALUE) < 3);
SELECT * FROM hashpart_scan($$VALUES (1, ARRAY['a', 'b']), (1, '{}'), (1, NULL)$$, 'column1', 1)
AS (p int, o int8, column2 pg_temp.tags[]);
SELECT * FROM hashpart_scan($$VALUES (1, ARRAY['a', 'b', 'c'])$$, 'column1', 1)
AS (p int, o int8, column2 pg_temp.tags[]);

-- Compare columns of a source with a stable sort, and check the offsets.
CREATE FUNCTION pg_temp.agrees(source regclass, key text, p int, VARIADIC columns name[])
RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    list text; elements text; names text; result bool;
BEGIN
    SELECT string_agg(format('%I %s[]', attname, atttypid::regtype), ', '),
           string_agg(format('unnest(%I)', attname), ', '), string_agg(quote_ident(attname), ', ')
    INTO list, elements, names
    FROM pg_attribute WHERE attrelid = source AND attname = ANY (columns);
    EXECUTE format($q$
        WITH got AS (SELECT *, sum(cardinality(%7$I)) OVER (ROWS UNBOUNDED PRECEDING) AS after
                     FROM hashpart_scan($1, $2, $3) AS (p int, o int8, %1$s))
        SELECT ARRAY(SELECT (p, %2$s)::text FROM got)
             = ARRAY(SELECT (hashpart_id($3, %5$s), %3$s)::text FROM %4$s
                     ORDER BY hashpart_id($3, %5$s), ctid)
           AND (SELECT bool_and(cardinality(%7$I) > 0 AND o = after - cardinality(%7$I)) FROM got)
        $q$, list, elements, names, source, key, p, columns[1])
    INTO result USING source, key, p;
    RETURN result;
END $$;

-- Values of every width and alignment, NULL on some pages and not on others
CREATE TEMP TABLE wide AS
SELECT g % 2 = 0 AS flag, g::int8 AS k, g::int2 AS small, md5(g::text)::uuid AS id,
       left(md5(g::text), 12)::macaddr AS mac, timetz '1:00+2' + g * interval '1 s' AS at,
       g::text::name AS label, CASE WHEN g < 2000 OR g % 3 > 0 THEN g END AS gap,
       repeat('x', g % 200) AS words, point(g, g) AS place, nullif(g % 11, 0) / 7.0 AS amount
FROM generate_series(1, 4000) g;
CREATE TEMP VIEW checks AS
SELECT p, pg_temp.agrees('wide', 'k', p, 'k', 'flag', 'small', 'id', 'mac', 'at', 'label') AS fixed,
       pg_temp.agrees('wide', 'gap', p, 'gap', 'ctid', 'tableoid') AS nullable,
       pg_temp.agrees('wide', 'small', p, 'words') AS first_varlena,
       pg_temp.agrees('wide', 'words, gap', p, 'place', 'amount', 'words', 'k') AS after_varlena
FROM unnest('{1, 7, 4096, 16777216}'::int[]) p;
TABLE checks;
SET hashpart.work_mem = '64kB';
TABLE checks;
RESET hashpart.work_mem;

-- Dropped and added columns, and dead rows
CREATE TEMP TABLE altered AS SELECT 'x'::text AS gone, g AS k, g::int8 AS gone_too, -g AS v
FROM generate_series(1, 1000) g;
ALTER TABLE altered DROP gone, DROP gone_too, ADD added int8 DEFAULT 5, ADD words text DEFAULT 'old';
INSERT INTO altered SELECT g, -g, g, 'new' FROM generate_series(1001, 2000) g;
DELETE FROM altered WHERE k % 10 = 0 OR k BETWEEN 300 AND 700;
UPDATE altered SET v = NULL WHERE k % 17 = 0;
SELECT pg_temp.agrees('altered', 'added', 5, 'k', 'v', 'added', 'words');
CREATE TEMP TABLE grown AS SELECT generate_series(1, 500) AS k;
ALTER TABLE grown ADD v int DEFAULT 9;
INSERT INTO grown SELECT g, g FROM generate_series(1, 500) g;
SELECT pg_temp.agrees('grown', 'k', 5, 'k', 'v');

-- A large partition continues over several rows.
CREATE TEMP TABLE long AS SELECT 1 AS k, g::int8 AS v FROM generate_series(1, 150000) g;
SELECT pg_temp.agrees('long', 'k', 4, 'v');
SELECT count(*) > 1 AS several FROM hashpart_scan('long', 'k', 4) AS (p int, o int8, v int8[]);

-- As many columns as a table can have
DO $$ BEGIN
    EXECUTE format('CREATE TEMP TABLE widest AS SELECT %s FROM generate_series(1, 50) g',
        (SELECT string_agg(format('nullif((g + %s) %% 9, 0)::int2 AS c%1$s', i), ', ')
         FROM generate_series(1, 1590) i));
END $$;
SELECT pg_temp.agrees('widest', 'c1', 3,
                      VARIADIC ARRAY(SELECT ('c' || i)::name FROM generate_series(1, 1590) i));
