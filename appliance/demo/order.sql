-- One order, as a pgbench script.
\set customer random(1, 1000)
\set cents random(100, 20000)
BEGIN;
INSERT INTO orders (customer_id, total) VALUES (:customer, :cents / 100.0);
UPDATE customer SET balance = balance + :cents / 100.0 WHERE id = :customer;
COMMIT;
