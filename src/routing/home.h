/*
 * home.h
 *		Where new leaves are made, and for whom.
 */
#ifndef HASHPART_HOME_H
#define HASHPART_HOME_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

/* The things that a table is given when it is created. */
typedef struct HpHome
{
	Oid owner;
	Oid schema;
	Oid tablespace; /* InvalidOid for the database's */
	Oid access_method;
	bool unlogged;
} HpHome;

/* The old leaves' if they agree, or with a warning the parent's. */
extern HpHome hp_choose_home(Relation parent, List *leaves);

/* An empty table there with the parent's columns and checks, not attached. */
extern Oid hp_create_like(const HpHome *home, Oid parent, const char *name);

#endif /* HASHPART_HOME_H */
