-- The queries of planner.pl.  Each follows its title, and its rows have one order.
-- :sales is the number of sales; there are a tenth as many customers.

-- Star: one small dimension
SELECT region, sum(units) FROM sale JOIN store USING (store_id) GROUP BY 1 ORDER BY 1;
-- Star: one large dimension
SELECT segment, sum(units) FROM sale JOIN customer USING (customer_id) GROUP BY 1 ORDER BY 1;
-- Star: five products
SELECT sum(units) FROM sale JOIN product USING (product_id) WHERE list_price = 7 AND brand_id < 50;
-- Star: a month, by region
SELECT region, sum(amount) FROM sale JOIN store USING (store_id) JOIN calendar USING (day)
WHERE year = 2021 AND month = 3 GROUP BY 1 ORDER BY 1;
-- Star: four dimensions
SELECT region, segment, year, sum(units * list_price)
FROM sale JOIN store USING (store_id) JOIN calendar USING (day) JOIN customer USING (customer_id)
	JOIN product USING (product_id) GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
-- Star: four filtered dimensions
SELECT count(*), sum(amount)
FROM sale JOIN store USING (store_id) JOIN calendar USING (day) JOIN customer USING (customer_id)
	JOIN product USING (product_id) WHERE region = 'region 2' AND year = 2022 AND segment < 3 AND list_price < 50;
-- Star: filtered facts
SELECT segment, count(*) FROM sale JOIN customer USING (customer_id)
WHERE units < 3 AND day >= '2022-01-01' GROUP BY 1 ORDER BY 1;
-- Star: facts filtered by a computation
SELECT count(*) FROM sale JOIN customer USING (customer_id) WHERE amount * units > 2000 AND note LIKE '%7%';
-- Star: partitioned facts
SELECT segment, sum(units) FROM sale_by_year JOIN customer USING (customer_id) WHERE units > 2 GROUP BY 1 ORDER BY 1;
-- Star: wide rows
SELECT max(note), max(name), max(address) FROM sale JOIN customer USING (customer_id);
-- Star: wide rows, few of which match
SELECT max(note), sum(amount) FROM sale JOIN store USING (store_id) WHERE region = 'region 1' AND size = 1;
-- Star: very wide rows
SELECT max(body), count(*) FROM review JOIN product USING (product_id) WHERE list_price < 3;
-- Snowflake: products to categories
SELECT category, sum(units) FROM sale JOIN product USING (product_id) JOIN brand USING (brand_id) GROUP BY 1 ORDER BY 1;
-- Snowflake: two arms
SELECT category, country, count(*)
FROM sale JOIN product USING (product_id) JOIN brand USING (brand_id) JOIN customer USING (customer_id)
	JOIN city USING (city_id) WHERE category < 4 GROUP BY 1, 2 ORDER BY 1, 2;
-- Snowflake: filtered at the tips
SELECT count(*), sum(amount)
FROM sale JOIN product USING (product_id) JOIN brand USING (brand_id) JOIN customer USING (customer_id)
	JOIN city USING (city_id) WHERE category = 1 AND country = 2;
-- Snowflake: a cycle
SELECT count(*) FROM sale JOIN customer c USING (customer_id) JOIN store s USING (store_id) WHERE c.city_id = s.city_id;
-- Facts: sales with their shipments
SELECT carrier, sum(units) FROM sale JOIN shipment USING (sale_id) GROUP BY 1 ORDER BY 1;
-- Facts: two keys
SELECT count(*) FROM sale JOIN shipment USING (sale_id, customer_id);
-- Facts: text keys
SELECT count(*) FROM sale JOIN shipment USING (note);
-- Facts: a computed key
SELECT count(*) FROM sale s JOIN shipment h ON s.sale_id + 1 = h.sale_id;
-- Facts: a join filter
SELECT count(*) FROM sale s JOIN shipment h ON s.sale_id = h.sale_id AND s.units > h.carrier;
-- Facts: many to many
SELECT count(*), sum(units + carrier) FROM sale JOIN shipment USING (customer_id) WHERE carrier < 3;
-- Facts: an aggregate as an input
SELECT count(*) FROM sale JOIN (SELECT product_id, avg(units) FROM sale GROUP BY 1) usual USING (product_id)
WHERE units > avg;
-- Facts: sorted on the key
SELECT sale_id, carrier FROM sale JOIN shipment USING (sale_id) ORDER BY sale_id, carrier OFFSET :sales / 3 LIMIT 3;
-- Kinds: left
SELECT count(*), count(carrier) FROM sale LEFT JOIN shipment USING (sale_id);
-- Kinds: right
SELECT count(*), count(units) FROM customer LEFT JOIN sale USING (customer_id);
-- Kinds: full
SELECT count(s.units), count(h.carrier) FROM sale s FULL JOIN shipment h ON s.sale_id = h.sale_id * 2;
-- Kinds: EXISTS
SELECT count(*) FROM customer c WHERE EXISTS (SELECT FROM sale s WHERE s.customer_id = c.customer_id AND units > 7);
-- Kinds: NOT EXISTS
SELECT count(*) FROM sale s WHERE NOT EXISTS (SELECT FROM shipment h WHERE h.sale_id = s.sale_id);
-- Kinds: IN, with few distinct values
SELECT count(*) FROM sale WHERE store_id IN (SELECT carrier FROM shipment);
-- Kinds: a heavy key
SELECT count(*), count(units) FROM customer c LEFT JOIN sale s ON c.customer_id = s.referrer_id;
-- Recursion: down a deep tree
WITH RECURSIVE below AS (SELECT id FROM part WHERE parent <= 0 UNION ALL SELECT p.id FROM part p JOIN below b ON p.parent = b.id)
SELECT count(*) FROM below;
-- Recursion: down a bushy tree
WITH RECURSIVE below AS (SELECT id FROM part WHERE id = 1 UNION ALL SELECT p.id FROM part p JOIN below b ON p.assembly = b.id)
SELECT count(*) FROM below;
-- Recursion: up by an index
WITH RECURSIVE above AS (SELECT parent FROM part WHERE id = :sales / 4 UNION ALL SELECT p.parent FROM part p JOIN above a ON p.id = a.parent)
SELECT count(*) FROM above;
-- LATERAL: the small side changes
SELECT sum(n) FROM generate_series(1, 8) g,
	LATERAL (SELECT count(*) AS n FROM shipment JOIN customer USING (customer_id) WHERE city_id = g) j;
-- LATERAL: the large side changes
SELECT sum(n) FROM generate_series(0, 4) g,
	LATERAL (SELECT sum(segment) AS n FROM shipment JOIN customer USING (customer_id) WHERE carrier = g) j;
-- LATERAL: many small runs
SELECT sum(n) FROM generate_series(1, 100) g,
	LATERAL (SELECT sum(assembly) AS n FROM generate_series(g, g + 4) wanted JOIN part ON parent = wanted) j;
-- LATERAL: the latest sale of some customers
SELECT sum(amount) FROM customer c,
	LATERAL (SELECT amount FROM sale s JOIN store USING (store_id) WHERE s.customer_id = c.customer_id
		ORDER BY sale_id DESC LIMIT 1) latest WHERE city_id < 10;
-- LIMIT: the first rows
SELECT count(*) FROM (SELECT FROM sale JOIN shipment USING (note) LIMIT 10) j;
-- LIMIT: a tenth of the rows
SELECT count(*) FROM (SELECT FROM sale JOIN customer USING (customer_id) LIMIT :sales / 10) j;
-- LIMIT: in an index's order
SELECT sale_id, name FROM sale JOIN customer USING (customer_id) ORDER BY sale_id LIMIT 20;
-- LIMIT: the top ten
SELECT sale_id, name FROM sale JOIN customer USING (customer_id) ORDER BY amount DESC, sale_id LIMIT 10;
-- LIMIT: is there any?
SELECT EXISTS (SELECT FROM sale s JOIN shipment h USING (note) WHERE s.units > h.carrier);
-- Index: one customer
SELECT count(*), sum(list_price) FROM sale JOIN product USING (product_id) WHERE customer_id = 77;
-- Index: the customers of one city
SELECT sum(units) FROM customer JOIN sale USING (customer_id) WHERE city_id = 5;
-- Index: the customers of ten cities
SELECT sum(units) FROM customer JOIN sale USING (customer_id) WHERE city_id < 10;
-- Index: a range of sales
SELECT sum(segment) FROM sale JOIN customer USING (customer_id) WHERE sale_id < :sales / 50;
-- Estimates: one row expected on each side
SELECT count(*) FROM sale JOIN shipment USING (sale_id) JOIN customer c ON c.customer_id = sale.customer_id
WHERE carrier % 1 = 0 AND carrier % 1 + 1 = 1 AND c.city_id % 100 = 0;
-- Estimates: a selective join that looks unselective
SELECT count(*) FROM sale JOIN shipment USING (sale_id) JOIN product USING (product_id) WHERE list_price + brand_id < 20;
-- Estimates: a build side 200 times as large as expected
SELECT count(*) FROM sale JOIN shipment USING (note) WHERE carrier % 1 = 0;
-- Estimates: a probe side 200 times as large as expected
SELECT count(*), sum(assembly) FROM sale JOIN part ON parent = customer_id WHERE units % 1 = 0;
-- Estimates: an empty side
SELECT count(*) FROM sale JOIN customer USING (customer_id) WHERE segment + 0 > 99;
