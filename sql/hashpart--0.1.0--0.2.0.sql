\echo Use "ALTER EXTENSION hashpart UPDATE" to load this file. \quit
