/*
 * constraints.c
 *		Give an empty table the constraints that spare its attachment a scan.
 *
 * ATTACH PARTITION reads every row, with readers locked out, unless the table
 * has a check that implies its bounds and a match for each foreign key.  On an
 * empty table those cost nothing, and the rows that follow are known to pass.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/heap.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "nodes/makefuncs.h"
#include "partitioning/partbounds.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "routing/constraints.h"

/* pg_get_constraintdef() reads with the transaction's snapshot. */
static char *
definition_of(Form_pg_constraint constraint)
{
	LOCAL_FCINFO(call, 1);
	Datum definition;

	InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){ObjectIdGetDatum(constraint->oid), false};
	definition = pg_get_constraintdef(call);
	if (call->isnull)
		ereport(
			ERROR,
			(errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			 errmsg(
				 "could not serialize access due to concurrent creation of constraint \"%s\"",
				 NameStr(constraint->conname))));
	return TextDatumGetCString(definition);
}

/*
 * A foreign key has a copy for each partition of the table that it refers to.
 */
static bool
is_hidden_copy(Form_pg_constraint constraint)
{
	HeapTuple original = SearchSysCacheCopy1(
		CONSTROID, ObjectIdGetDatum(constraint->conparentid));

	return HeapTupleIsValid(original) &&
		   ((Form_pg_constraint) GETSTRUCT(original))->conrelid ==
			   constraint->conrelid;
}

static List *
add_actions(List *actions, Form_pg_constraint constraint)
{
	const char *name = quote_identifier(NameStr(constraint->conname));
	bool is_foreign_key = constraint->contype == CONSTRAINT_FOREIGN;

	if (is_foreign_key ? is_hidden_copy(constraint) : constraint->convalidated)
		return actions;

	/* LIKE has made it valid, and some rows may not pass. */
	if (!is_foreign_key)
		actions = lappend(actions, psprintf("DROP CONSTRAINT %s", name));
	return lappend(actions, psprintf("ADD CONSTRAINT %s %s", name,
									 definition_of(constraint)));
}

List *
hp_constraint_actions(Oid parent)
{
	Relation catalog = table_open(ConstraintRelationId, AccessShareLock);
	List *actions = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&key, Anum_pg_constraint_conrelid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(parent));
	scan = systable_beginscan(catalog, ConstraintRelidTypidNameIndexId, true,
							  NULL, 1, &key);
	while ((row = systable_getnext(scan)) != NULL)
		actions = add_actions(actions, (Form_pg_constraint) GETSTRUCT(row));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return actions;
}

/* The very expression that ATTACH PARTITION will try to prove. */
static Expr *
bound_condition(Relation table, Relation parent, int modulus, int remainder)
{
	PartitionBoundSpec *bound = makeNode(PartitionBoundSpec);
	List *conditions;

	bound->strategy = PARTITION_STRATEGY_HASH;
	bound->modulus = modulus;
	bound->remainder = remainder;
	conditions = list_concat(hp_bound_conditions(parent, bound),
							 RelationGetPartitionQual(parent));
	return make_ands_explicit(
		map_partition_varattnos(conditions, 1, table, parent));
}

char *
hp_add_bound_check(Oid table, Oid parent, int modulus, int remainder)
{
	Relation child = table_open(table, NoLock);
	Relation above = table_open(parent, NoLock);
	Constraint *check = makeNode(Constraint);
	CookedConstraint *added;

	check->contype = CONSTR_CHECK;
	check->location = -1;
	check->initially_valid = true;
	hp_set_enforced(check);
	check->cooked_expr =
		nodeToString(bound_condition(child, above, modulus, remainder));
	added = linitial(AddRelationNewConstraints(child, NIL, list_make1(check),
											   false, true, true, NULL));

	table_close(above, NoLock);
	table_close(child, NoLock);
	CommandCounterIncrement();
	return added->name;
}
