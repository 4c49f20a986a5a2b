\echo Use "CREATE EXTENSION hashpart" to load this file. \quit
