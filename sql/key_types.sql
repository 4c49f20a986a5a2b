-- Every function agrees with a real partitioned table, for every kind of key.

CREATE TYPE pg_temp.mood AS ENUM ('low', 'middling', 'high');
CREATE TYPE pg_temp.pair AS (a int, b text);
CREATE DOMAIN pg_temp.positive AS int8 CHECK (VALUE > 0);

-- "expression" makes a key from g.  Every ninth key is NULL.
CREATE FUNCTION pg_temp.compare(expression text, OUT id bool, OUT scan bool,
    OUT offsets bool, OUT ids bool, OUT grouped bool, OUT mix64 bool)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TEMP TABLE plain AS
                    SELECT g, CASE WHEN g %% 9 > 0 THEN (%s) END AS k
                    FROM generate_series(1, 200) g', expression);
    IF expression LIKE '%positive' THEN
        ALTER TABLE plain ALTER k TYPE pg_temp.positive;
    END IF;
    CREATE TEMP TABLE routed (LIKE plain) PARTITION BY HASH (k);
    FOR r IN 0..6 LOOP
        EXECUTE format('CREATE TEMP TABLE leaf%s PARTITION OF routed
                        FOR VALUES WITH (MODULUS 7, REMAINDER %1$s)', r);
    END LOOP;
    INSERT INTO routed TABLE plain;
    CREATE TEMP TABLE oracle AS
    SELECT g, k, right(tableoid::regclass::text, 1)::int AS p FROM routed ORDER BY g;

    id := (SELECT bool_and(hashpart_id(7, k) = p) FROM oracle);
    scan := ARRAY(SELECT (p, unnest(g)) FROM hashpart_scan('plain', 'k', 7) AS (p int, o int8, g int[]))
          = ARRAY(SELECT (p, g) FROM oracle ORDER BY p, g);
    offsets := (SELECT bool_and(row_count = (SELECT count(*) FROM oracle WHERE p = partition_id))
                FROM hashpart_offsets('plain', 'k', 7));
    mix64 := ARRAY(SELECT (p, unnest(g)) FROM hashpart_scan('plain', 'k', 7, 'mix64') AS (p int, o int8, g int[]))
           = ARRAY(SELECT (hashpart_id_using('mix64', 7, k), g) FROM plain ORDER BY 1);

    -- There are no arrays of arrays.
    IF expression NOT LIKE 'ARRAY%' THEN
        ids := (SELECT hashpart_ids(array_agg(k), 7) = array_agg(p) FROM oracle);
        grouped := ARRAY(SELECT (partition_id, keys::text, positions)
                         FROM hashpart(ARRAY(SELECT k FROM oracle), 7) WHERE row_count > 0)
                 = ARRAY(SELECT (p, array_agg(k ORDER BY g)::text, array_agg(g ORDER BY g))
                         FROM oracle GROUP BY p ORDER BY p);
    END IF;
    DROP TABLE plain, routed, oracle;
END $$;

SELECT expression, c.*
FROM unnest(ARRAY[
    '(g - 100)::int2', '(g - 100) * 9973', '(g - 100)::int8 << g % 50',
    'g::pg_temp.positive', '(4294967295 - g)::oid', 'g % 2 = 0', 'chr(g % 99 + 1)::"char"',
    '(g / 7.0)::float4', '(g / 7.0)::float8', 'g / 7.0',
    $$date '1999-11-01' + g$$, $$time '0:00' + g * interval '61 s'$$,
    $$timetz '0:00+2' + g * interval '61 s'$$, $$to_timestamp(g * 9e6)$$,
    $$to_timestamp(g * 9e6)::timestamp$$, $$g * interval '1 day 1 s'$$,
    $$repeat(g::text, g)$$, 'g::varchar(5)', 'g::char(5)', 'g::text::name',
    'sha256(int4send(g))', 'md5(g::text)::uuid', $$jsonb_build_object('a', g)$$,
    $$inet '10.0.0.0' + g$$, 'left(md5(g::text), 12)::macaddr',
    $$format('(%s,1)', g)::tid$$, 'int4range(0, g)',
    '(enum_range(NULL::pg_temp.mood))[g % 3 + 1]', '(g, g)::pg_temp.pair',
    'ARRAY[g, NULL, 1]']) expression,
    pg_temp.compare(expression) c;

-- Several columns, any of them NULL, in an order other than the table's
CREATE TEMP TABLE routed (g int, "Order No" int8, region text, day date)
PARTITION BY HASH (region, day, "Order No");
CREATE TEMP TABLE leaf0 PARTITION OF routed FOR VALUES WITH (MODULUS 3, REMAINDER 0);
CREATE TEMP TABLE leaf1 PARTITION OF routed FOR VALUES WITH (MODULUS 3, REMAINDER 1);
CREATE TEMP TABLE leaf2 PARTITION OF routed FOR VALUES WITH (MODULUS 3, REMAINDER 2);
INSERT INTO routed
SELECT g, nullif(g % 5, 0), nullif(g % 3, 0), date '2000-01-01' + nullif(g % 7, 0)
FROM generate_series(1, 210) g;
SELECT count(*), bool_and(leaf::regclass::text = 'leaf' || p) AS routed
FROM hashpart_scan('routed', 'REGION, day,"Order No"', 3) AS (p int, o int8, tableoid oid[]),
     unnest(tableoid) leaf;
SELECT bool_and(tableoid::regclass::text = 'leaf' || hashpart_id(3, region, day, "Order No"))
FROM routed;

-- Compressed and out-of-line keys and values are as if inline.
CREATE TEMP TABLE toasted (g int, compressed text, outside text);
ALTER TABLE toasted ALTER outside SET STORAGE EXTERNAL;
INSERT INTO toasted SELECT g, repeat(g::text, 3000 * g), repeat(g::text, 3000 * g)
FROM generate_series(1, 40) g;
SELECT count(*),
       bool_and(a = repeat(n::text, 3000 * n) AND b = a) AS whole,
       bool_and(p = hashpart_id(5, repeat(n::text, 3000 * n), repeat(n::text, 3000 * n))) AS routed
FROM hashpart_scan('toasted', 'compressed, outside', 5)
     AS (p int, o int8, g int[], compressed text[], outside text[]),
     unnest(g, compressed, outside) u(n, a, b);
