/*
 * ddl.h
 *		What creating partitions and replacing them have in common.
 */
#ifndef HASHPART_DDL_H
#define HASHPART_DDL_H

#include "fmgr.h"
#include "utils/relcache.h"

/* The argument "modulus" of a function that creates that many tables. */
extern int hp_arg_modulus(FunctionCallInfo fcinfo, int number);

/* Run a statement as the current user.  Every name in it must be quoted. */
extern void hp_run_ddl(const char *format, ...) pg_attribute_printf(1, 2);

/* Qualified and quoted. */
extern char *hp_sql_name(Oid relation);

/* An unused name, as near to parent_suffix as will fit.  It is not quoted. */
extern char *hp_choose_table_name(const char *parent, const char *suffix,
								  Oid schema);

/* Give a table that the current user has just created to its owner. */
extern void hp_set_owner(Oid table, Oid owner);

#endif /* HASHPART_DDL_H */
