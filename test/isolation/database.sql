-- The database in which each spec runs.

CREATE DATABASE contrib_regression;
\connect contrib_regression
CREATE EXTENSION hashpart;
\ir ../fixtures/cache.sql
