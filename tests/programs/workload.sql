-- A few seconds of ordinary database work: inserts, an index, a join, sorting and text search.
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, total INTEGER, note TEXT);

WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 600000)
INSERT INTO orders
SELECT n, n * 7919 % 50000, n * 104729 % 1000, printf('order %x of %d', n * 2654435761, n % 365)
FROM counter;

CREATE INDEX by_customer ON orders (customer, total);

SELECT 'pairs of equal orders', count(*)
FROM orders a JOIN orders b ON a.customer = b.customer AND a.total = b.total AND a.id < b.id;

SELECT 'median note', note FROM orders ORDER BY note LIMIT 1 OFFSET 300000;

SELECT 'notes with "abc"', count(*) FROM orders WHERE note LIKE '%abc%';
