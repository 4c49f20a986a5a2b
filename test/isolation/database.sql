-- The database in which each spec runs.

CREATE DATABASE contrib_regression;
\connect contrib_regression
CREATE EXTENSION hashpart;
\ir ../fixtures/cache.sql

-- With a wish, the service stays whether or not it finds a GPU, and so the
-- supervisor keeps the only worker slot.
CREATE TABLE anchor (k int);
SET hashpart.engine = cpu;
CALL cache('anchor');
