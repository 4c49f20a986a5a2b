CREATE EXTENSION text_offsets;

-- PostgreSQL's own routing must agree, for keys of every length up to 64.
CREATE TABLE words (word text) PARTITION BY HASH (word);
CREATE TABLE words_0 PARTITION OF words FOR VALUES WITH (MODULUS 3, REMAINDER 0);
CREATE TABLE words_1 PARTITION OF words FOR VALUES WITH (MODULUS 3, REMAINDER 1);
CREATE TABLE words_2 PARTITION OF words FOR VALUES WITH (MODULUS 3, REMAINDER 2);
INSERT INTO words SELECT left(repeat(g::text, 64), g % 65) FROM generate_series(1, 10000) g;

SELECT text_offsets(array_agg(word), 3) AS library,
       ARRAY[0, count(*) FILTER (WHERE tableoid = 'words_0'::regclass),
             count(*) FILTER (WHERE tableoid <> 'words_2'::regclass), count(*)] AS postgres
FROM words;

SELECT text_offsets('{}', 2);
SELECT text_offsets('{a,NULL}', 2);
SELECT text_offsets('{a}', 0);
