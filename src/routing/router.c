/*
 * router.c
 *		Find the leaf of a hash-partitioned table that takes a key.
 *
 * The executor's routing needs a whole row and opens the leaf for writing.
 * This has only a routing key, and opens no leaf.  The partition key of each
 * level is rewritten, on first use, as expressions of the routing key.  Bounds
 * are never copied: they are read from the relation cache for every key, so
 * neither the first key nor a later one costs more with more leaves.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "routing/parent.h"
#include "routing/router.h"

/* The range table index that the catalogs' partition expressions use. */
#define TABLE_VARNO 1

typedef struct Level
{
	Oid table;
	List *key; /* an ExprState for each entry of its partition key */
} Level;

struct HpRouter
{
	MemoryContext context;
	List *routing_key;	   /* as expressions of the parent's columns */
	bool starts_with_top;  /* with the parent's partition key, as it is? */
	ExprState *own_bounds; /* if the parent is itself a partition */
	HTAB *levels;
};

typedef struct Substitution
{
	List *routing_key;
	AttrNumber other_column; /* one that the key does not give, or 0 */
} Substitution;

List *
hp_partition_key(Relation table)
{
	PartitionKey key = RelationGetPartitionKey(table);
	List *expressions = NIL;
	int computed = 0;

	for (int i = 0; i < key->partnatts; i++)
	{
		void *expression;

		if (key->partattrs[i] == InvalidAttrNumber)
			expression = copyObjectImpl(list_nth(key->partexprs, computed++));
		else
			expression =
				makeVar(TABLE_VARNO, key->partattrs[i], key->parttypid[i],
						key->parttypmod[i], key->parttypcoll[i], 0);
		expressions = lappend(expressions, expression);
	}
	return expressions;
}

/* Make an expression of the parent's columns read the key's values instead. */
static Node *
substitute_key(Node *node, void *context)
{
	Substitution *substitution = context;
	ListCell *cell;

	if (node == NULL)
		return NULL;

	foreach(cell, substitution->routing_key)
	{
		if (equal(node, lfirst(cell)))
			return (Node *) makeVar(TABLE_VARNO,
									foreach_current_index(cell) + 1,
									exprType(node), -1, exprCollation(node), 0);
	}
	if (IsA(node, Var))
		substitution->other_column = ((Var *) node)->varattno;
	return expression_tree_mutator(node, substitute_key, context);
}

/* A level's partition key, as expressions of the parent's columns. */
static List *
key_in_parent_terms(Relation parent, Relation table)
{
	return map_partition_varattnos(hp_partition_key(table), TABLE_VARNO, parent,
								   table);
}

List *
hp_key_of_all_levels(Relation parent)
{
	List *tables = list_make1_oid(RelationGetRelid(parent));
	List *key = NIL;

	/* The list grows as we go, so each level comes before the next. */
	for (int i = 0; i < list_length(tables); i++)
	{
		Relation table =
			relation_open(list_nth_oid(tables, i), AccessShareLock);
		ListCell *cell;

		foreach(cell, key_in_parent_terms(parent, table))
		{
			Substitution substitution = {.routing_key = key};

			substitute_key(lfirst(cell), &substitution);
			if (substitution.other_column != InvalidAttrNumber)
				key = lappend(key, lfirst(cell));
		}
		tables = list_concat(tables, hp_lock_subparents(table));
		relation_close(table, NoLock);
	}
	return key;
}

/* Conditions on other columns are left out: some row with the key may pass. */
static ExprState *
prepare_own_bounds(HpRouter *router, Relation parent)
{
	List *conditions = NIL;
	ListCell *cell;

	foreach(cell, RelationGetPartitionQual(parent))
	{
		Substitution substitution = {.routing_key = router->routing_key};
		Node *condition = substitute_key(lfirst(cell), &substitution);

		if (substitution.other_column == InvalidAttrNumber)
			conditions = lappend(conditions, condition);
	}
	fix_opfuncids((Node *) conditions);
	return ExecInitCheck(conditions, NULL);
}

HpRouter *
hp_router_create(Relation parent, List *key)
{
	List *top = hp_partition_key(parent);
	HpRouter *router = palloc(sizeof(HpRouter));
	HASHCTL levels = {.keysize = sizeof(Oid),
					  .entrysize = sizeof(Level),
					  .hcxt = CurrentMemoryContext};

	router->context = CurrentMemoryContext;
	router->routing_key = key;
	router->starts_with_top =
		equal(top, list_truncate(list_copy(key), list_length(top)));
	router->own_bounds = prepare_own_bounds(router, parent);
	router->levels = hash_create("hashpart levels", 16, &levels,
								 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	return router;
}

static List *
prepare_level_key(HpRouter *router, Relation parent, Relation table)
{
	Substitution substitution = {.routing_key = router->routing_key};
	List *key = (List *) substitute_key(
		(Node *) key_in_parent_terms(parent, table), &substitution);

	if (substitution.other_column != InvalidAttrNumber)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("the key of \"%s\" does not determine a leaf of \"%s\"",
						RelationGetRelationName(parent),
						RelationGetRelationName(table)),
				 errdetail(
					 "That partition is partitioned on another column, \"%s\".",
					 get_attname(RelationGetRelid(parent),
								 substitution.other_column, false))));
	return ExecInitExprList(key, NULL);
}

static List *
level_key(HpRouter *router, Relation parent, Relation table)
{
	Oid oid = RelationGetRelid(table);
	Level *level = hash_search(router->levels, &oid, HASH_FIND, NULL);

	if (level == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(router->context);
		List *key = prepare_level_key(router, parent, table);

		level = hash_search(router->levels, &oid, HASH_ENTER, NULL);
		level->key = key;
		MemoryContextSwitchTo(caller);
	}
	return level->key;
}

/* These three return a partition's index, or -1 if no bound names the key. */
static int
search_hash(PartitionKey key, PartitionBoundInfo bounds, Datum *values,
			bool *nulls)
{
	uint64 hash = compute_partition_hash_value(
		key->partnatts, key->partsupfunc, key->partcollation, values, nulls);

	return bounds->indexes[hash % bounds->nindexes];
}

static int
search_list(PartitionKey key, PartitionBoundInfo bounds, Datum *values,
			const bool *nulls)
{
	bool found;
	int bound;

	if (nulls[0])
		return bounds->null_index;
	bound = partition_list_bsearch(key->partsupfunc, key->partcollation, bounds,
								   values[0], &found);
	return bound >= 0 && found ? bounds->indexes[bound] : -1;
}

static int
search_range(PartitionKey key, PartitionBoundInfo bounds, Datum *values,
			 const bool *nulls)
{
	bool found;
	int lower;

	for (int i = 0; i < key->partnatts; i++)
		if (nulls[i])
			return -1;
	lower =
		partition_range_datum_bsearch(key->partsupfunc, key->partcollation,
									  bounds, key->partnatts, values, &found);
	return bounds->indexes[lower + 1];
}

/* The partition one level down, or InvalidOid, which counts as a leaf. */
static Oid
choose_partition(Relation table, Datum *values, bool *nulls, bool *is_leaf)
{
	PartitionKey key = RelationGetPartitionKey(table);
	PartitionDesc partitions;
	int index;

	/* A partition that is being detached is seen when INSERT would see it. */
	partitions = RelationGetPartitionDesc(table, !IsolationUsesXactSnapshot());
	*is_leaf = true;
	if (partitions->nparts == 0)
		return InvalidOid;

	if (key->strategy == PARTITION_STRATEGY_HASH)
		index = search_hash(key, partitions->boundinfo, values, nulls);
	else if (key->strategy == PARTITION_STRATEGY_LIST)
		index = search_list(key, partitions->boundinfo, values, nulls);
	else
		index = search_range(key, partitions->boundinfo, values, nulls);
	if (index < 0)
		index = partitions->boundinfo->default_index;
	if (index < 0)
		return InvalidOid;

	*is_leaf = partitions->is_leaf[index];
	return partitions->oids[index];
}

static Oid
descend(HpRouter *router, Relation parent, Relation table, ExprContext *key,
		bool *is_leaf)
{
	List *entries = level_key(router, parent, table);
	Datum values[PARTITION_MAX_KEYS];
	bool nulls[PARTITION_MAX_KEYS];

	for (int i = 0; i < list_length(entries); i++)
		values[i] = ExecEvalExpr(list_nth(entries, i), key, &nulls[i]);
	return choose_partition(table, values, nulls, is_leaf);
}

Oid
hp_route(HpRouter *router, Relation parent, ExprContext *key)
{
	bool is_leaf;
	Oid partition;

	if (!ExecCheck(router->own_bounds, key))
		return InvalidOid;

	if (router->starts_with_top)
		partition = choose_partition(parent, key->ecxt_scantuple->tts_values,
									 key->ecxt_scantuple->tts_isnull, &is_leaf);
	else
		partition = descend(router, parent, parent, key, &is_leaf);

	while (!is_leaf)
	{
		Relation table = relation_open(partition, AccessShareLock);

		partition = descend(router, parent, table, key, &is_leaf);
		relation_close(table, NoLock);
	}
	return partition;
}
